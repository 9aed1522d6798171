"""Corpora that people annotated elsewhere, one for each: whose each is, and which documents they share."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from qam.corpus.entries import fold_keys
from qam.corpus.folders import CORPUS_FILES, DOCUMENTS_FILE
from qam.corpus.splits import read_documents
from qam.errors import QamError
from qam.metrics.agreement.corpus_layers import Shared
from qam.metrics.agreement.ratings import ReadAs
from qam.schema import Argument, Document

log = logging.getLogger(__name__)

CORPUS_LAYOUT = "corpus"

_Key = tuple[str, str]


def is_corpus_folder(path: Path) -> bool:
    return any((path / name).is_file() for name in CORPUS_FILES)


def is_corpus_json(content: Any) -> bool:
    """Documents or windows. A row of ratings may have a text too, but no list of sentences."""
    first = content[0] if isinstance(content, list) and content else content
    keys = fold_keys(first) if isinstance(first, dict) else {}
    return "topic" in keys and isinstance(keys.get("sentences", keys.get("sents")), list)


def owners(paths: Sequence[Path]) -> dict[str, Path]:
    """Each corpus is named after the last part of its path that tells it from the others."""
    parts = []
    for path in map(Path, map(os.path.abspath, paths)):
        own = () if path.name == DOCUMENTS_FILE else (path.name if path.is_dir() else path.stem,)
        parts.append((*path.parent.parts, *(name.removesuffix(".documents") for name in own)))
    if len(set(parts)) < len(parts):
        twice = next(path for path, its in zip(paths, parts, strict=True) if parts.count(its) > 1)
        raise QamError(f"{twice} is given twice, or another corpus has its name. Give one for each annotator.")
    while len({its[-1] for its in parts}) == 1:
        parts = [its[:-1] for its in parts]
    depth = next(n for n in range(1, max(map(len, parts)) + 1) if len({its[-n:] for its in parts}) == len(parts))
    return {"/".join(its[-depth:]): path for its, path in zip(parts, paths, strict=True)}


def _annotated(path: Path) -> dict[_Key, Document]:
    documents = read_documents(path)
    annotated: dict[_Key, Document] = {}
    for document in documents:
        if document.argument is not None and annotated.setdefault(document.key, document) != document:
            raise QamError(f"{path} has the document {document.id!r} in two splits. Name the file of one split.")
    if not annotated:
        raise QamError(
            f"{path}: none of its documents is annotated, so there is nothing to compare. Import the texts with "
            "their .ann files, or name the workspace in which they are being annotated."
        )
    if unannotated := sum(document.argument is None for document in documents):
        log.warning("%s: %d document(s) are not annotated, so they count as not read.", path, unannotated)
    return annotated


def _require_same_sentences(one: Document, other: Document, paths: tuple[Path, Path]) -> None:
    """Spacing and line ends may differ, since labels go by the sentence."""
    ours, theirs = ([" ".join(sentence.plain.split()) for sentence in d.sentences] for d in (one, other))
    if ours == theirs:
        return
    number, *texts = next((n, a, b) for n, (a, b) in enumerate(zip_longest(ours, theirs, fillvalue="")) if a != b)
    alike = next(n for n, (a, b) in enumerate(zip_longest(*texts)) if a != b)
    start = max(0, alike - 30)
    first, second = (repr(text[start : start + 70]) if text else "missing" for text in texts)
    if "".join(one.text.split()) == "".join(other.text.split()):
        cause, remedy = "is split into other sentences", "Import both with the same --sentences and version of qam"
    else:
        cause, remedy = "has another text", "Give both the same text or, if they are two documents, two ids"
    raise QamError(
        f"The document {one.id!r} {cause} in {paths[0]} than in {paths[1]}, so its labels cannot be compared. "
        f"Sentence {number} is {first} in one, and {second} in the other. {remedy}."
    )


def _other_topics(holders: Mapping[_Key, Mapping[str, Document]]) -> str:
    """A hint, if someone has a document only under another topic than the others."""
    topics: dict[str, dict[str, str]] = defaultdict(dict)
    for (doc_id, topic), its in holders.items():
        topics[doc_id] |= dict.fromkeys(its, topic)
    for (doc_id, topic), its in holders.items():
        others = {name: theirs for name, theirs in topics[doc_id].items() if name not in its}
        if others:
            name, theirs = next(iter(others.items()))
            return (
                f"The document {doc_id!r} has the topic {topic!r} for {next(iter(its))} and {theirs!r} for {name}, "
                "so it counts as two. Import with the same topic to compare them."
            )
    return ""


def _warn_of_missing_links(shared: Sequence[Shared], corpora: Mapping[str, Path]) -> None:
    linking = {name for _, readings in shared for name, reading in readings.items() if reading.links}
    for name in sorted({name for _, readings in shared for name in readings} - linking) if linking else ():
        log.warning("%s has no link in the shared documents. That counts as finding no evidence.", corpora[name])


def _reading(name: str, path: Path, documents: int, shared: int) -> ReadAs:
    return {
        "file": str(path),
        "tab": None,
        "layout": CORPUS_LAYOUT,
        "rows": documents,
        "item_columns": [],
        "annotator_column": None,
        "label_columns": [],
        "annotators": [name],
        "columns_left_out": [],
        "tabs_left_out": [],
        "shared_documents": shared,
    }


def shared_documents(corpora: Mapping[str, Path]) -> tuple[list[Shared], list[ReadAs]]:
    """The documents that two or more of the annotators have annotated, and how each corpus was read."""
    holders: dict[_Key, dict[str, Document]] = defaultdict(dict)
    for name, path in corpora.items():
        for key, document in _annotated(path).items():
            if holders[key]:
                first, theirs = next(iter(holders[key].items()))
                _require_same_sentences(theirs, document, (corpora[first], path))
            holders[key][name] = document
    shared = [
        Shared(next(iter(its.values())), {name: d.argument or Argument() for name, d in its.items()})
        for its in holders.values()
        if len(its) > 1
    ]
    ids = {name: [doc_id for (doc_id, _), its in holders.items() if name in its] for name in corpora}
    hint = _other_topics(holders)
    if not shared:
        examples = "; ".join(f"{name} has {', '.join(map(repr, its[:2]))}" for name, its in list(ids.items())[:3])
        remedy = hint or f"A document is known by its id and topic ({examples}). Give the same ones the same ids."
        raise QamError(f"No document is annotated in two of the corpora. {remedy}")
    if hint:
        log.warning("%s", hint)
    _warn_of_missing_links(shared, corpora)
    return shared, [
        _reading(name, path, len(ids[name]), sum(name in readings for _, readings in shared))
        for name, path in corpora.items()
    ]
