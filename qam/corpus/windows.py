"""Excerpts are a view of a document. `cut` makes them, and `join` makes documents of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from qam.schema import Argument, Document, Key, Sentence, Window, shifted

# As in QAM: a claim, and fifteen sentences on either side.
WINDOW_SIZE = 31
STRIDE = 15
# One shared sentence may be a heading that recurs.
_LEAST_OVERLAP = 2


class Place(NamedTuple):
    """Where an excerpt begins: the number of its document, and of the sentence in it."""

    document: int
    start: int


def as_document(window: Window) -> Document:
    return _of_passages((window.doc_id, window.topic), [window.sentences], Argument.of(window.labels))


def as_window(excerpt: Document) -> Window:
    """It cannot hold a claim without evidence."""
    return Window(excerpt.id, excerpt.topic, excerpt.plain, excerpt.labels)


def excerpt_at(document: Document, start: int) -> Document:
    excerpt = document.only(range(start, min(start + WINDOW_SIZE, len(document.sentences))))
    if not (argument := excerpt.argument):
        return excerpt
    return replace(excerpt, argument=replace(argument, links=dict(sorted(argument.links.items()))))


def cut(documents: Sequence[Document]) -> tuple[list[Document], list[Place]]:
    """Overlapping excerpts that cover the documents, and the place of each."""
    places = [
        Place(number, start)
        for number, document in enumerate(documents)
        if document.sentences
        for start in range(0, max(1, len(document.sentences) - WINDOW_SIZE + STRIDE), STRIDE)
    ]
    return [excerpt_at(documents[number], start) for number, start in places], places


class _Passage:
    """Excerpts that overlap, as running text. `starts` says where each of them begins, by its number."""

    def __init__(self, number: int, sentences: Sequence[str]) -> None:
        self.sentences = list(sentences)
        self.starts = {number: 0}

    def absorb(self, other: "_Passage") -> bool:
        """Take in the other if the two agree, sentence for sentence, wherever they overlap."""
        ours, theirs = self.sentences, other.sentences
        shifts = [n for n, text in enumerate(ours) if text == theirs[0]]
        shifts += (-n for n, text in enumerate(theirs) if n and text == ours[0])
        for shift in shifts:
            first, last = max(0, shift), min(len(ours), shift + len(theirs))
            enough = last - first >= min(_LEAST_OVERLAP, len(ours), len(theirs))
            if enough and ours[first:last] == theirs[first - shift : last - shift]:
                before = theirs[: first - shift]
                self.sentences = [*before, *ours, *theirs[last - shift :]]
                starts = self.starts | {number: start + shift for number, start in other.starts.items()}
                self.starts = {number: start + len(before) for number, start in starts.items()}
                return True
        return False


def join(excerpts: Sequence[Document], *, apart: bool = False) -> tuple[list[Document], list[Place]]:
    """A document for each article, and the place of each excerpt.

    Excerpts that overlap become one passage. An article's passages are its paragraphs, or, with `apart`, documents of
    their own.
    """
    articles: dict[Key, list[_Passage]] = defaultdict(list)
    for number, excerpt in enumerate(excerpts):
        joined, article = _Passage(number, excerpt.plain), articles[excerpt.key]
        article[:] = [*(passage for passage in article if not joined.absorb(passage)), joined]
    documents: list[Document] = []
    places: dict[int, Place] = {}
    for key, article in articles.items():
        article.sort(key=lambda passage: min(passage.starts))
        for passages in [[passage] for passage in article] if apart else [article]:
            offsets = accumulate((len(passage.sentences) for passage in passages), initial=0)
            starts = {
                n: offset + at for its, offset in zip(passages, offsets, strict=False) for n, at in its.starts.items()
            }
            places |= {number: Place(len(documents), start) for number, start in starts.items()}
            argument = Argument.of(
                shifted(q, start) for number, start in starts.items() for q in excerpts[number].labels
            )
            documents.append(_of_passages(key, [passage.sentences for passage in passages], argument))
    return documents, [places[number] for number in range(len(excerpts))]


def _of_passages(key: Key, passages: Sequence[Sequence[str]], argument: Argument) -> Document:
    sentences: list[Sentence] = []
    paragraphs: list[int] = []
    offset = 0
    for paragraph, passage in enumerate(passages):
        for sentence in passage:
            sentences.append(Sentence(sentence, offset, offset + len(sentence), sentence))
            paragraphs.append(paragraph)
            offset += len(sentence) + 1
        offset += 1  # Paragraphs are two characters apart, and sentences one.
    text = "\n\n".join(map(" ".join, passages))
    return Document(*key, text, tuple(sentences), tuple(paragraphs), (None,) * len(sentences), {}, argument)
