"""Choose the few annotated passages that a prompt shows."""

from collections.abc import Iterator
from dataclasses import replace

from qam.corpus.splits import read_corpus
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Argument, Document

_EXAMPLES = 3
_SENTENCES = 12


def _passages(document: Document) -> Iterator[Document]:
    for start in range(0, len(document.sentences), _SENTENCES) if document.argument else ():
        if (passage := document.only(range(start, min(start + _SENTENCES, len(document.sentences))))).argument:
            # Without the rest of the text, since a workspace stores it.
            first, last = passage.sentences[0].start, passage.sentences[-1].end
            moved = tuple(its._replace(start=its.start - first, end=its.end - first) for its in passage.sentences)
            yield replace(passage, text=document.text[first:last], sentences=moved, metadata={})


def _labels(passage: Document) -> set[object]:
    argument = passage.argument or Argument()
    return {*argument.claims.values(), *argument.links.values()}


def choose_examples(corpus: PathLike) -> list[Document]:
    """Each is of another document, and shows most of the labels that are still unseen. None is of dev or test."""
    splits = read_corpus(corpus)
    allowed = [its for name, its in splits.items() if name not in ("dev", "test") or len(splits) == 1]
    allowed = allowed or [splits["dev"]]
    candidates = [its for split in allowed for text in split.passages for its in _passages(text) if _labels(its)]
    if not candidates:
        raise QamError(f"{corpus} has no annotated claim to show as an example. Name an annotated corpus.")
    chosen: list[Document] = []
    while candidates and len(chosen) < _EXAMPLES:
        seen = set().union(*map(_labels, chosen))
        chosen.append(max(candidates, key=lambda its: (len(_labels(its) - seen), len(_labels(its)), -len(its.text))))
        candidates = [its for its in candidates if its.id != chosen[-1].id]
    return chosen
