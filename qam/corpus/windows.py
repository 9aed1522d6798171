"""Windows are a view of a document. `cut` makes them, and `join` makes documents of them; nothing else converts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from qam.schema import Argument, Document, Quadruplet, Sentence, Window, shifted

# As in QAM: a claim, and fifteen sentences on either side.
WINDOW_SIZE = 31
STRIDE = 15
# One shared sentence may be a heading that recurs.
_LEAST_OVERLAP = 2


class Place(NamedTuple):
    """Where a window begins: the number of its document, and of the sentence in it."""

    document: int
    start: int


def cut(documents: Sequence[Document], *, whole: bool = False) -> tuple[list[Window], list[Place]]:
    """Overlapping windows that cover the documents, and the place of each. With `whole`, one for each document.

    A window has the links that lie inside it. It cannot hold a claim without evidence.
    """
    windows, places = [], []
    for number, document in enumerate(documents):
        texts = tuple(sentence.plain for sentence in document.sentences)
        if not texts:
            continue
        size = len(texts) if whole else WINDOW_SIZE
        by_claim: dict[int, list[Quadruplet]] = defaultdict(list)
        for label in sorted((document.argument or Argument()).quadruplets):
            by_claim[label.claim].append(label)
        for start in range(0, max(1, len(texts) - size + STRIDE), STRIDE):
            inside = range(start, start + size)
            labels = (shifted(q, -start) for claim in inside for q in by_claim[claim] if q.evidence in inside)
            windows.append(Window(document.id, document.topic, texts[start : inside.stop], tuple(labels)))
            places.append(Place(number, start))
    return windows, places


class _Passage:
    """Windows that overlap, as running text. `starts` says where each of them begins, by its number."""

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


def join(windows: Sequence[Window], *, apart: bool = False) -> tuple[list[Document], list[Place]]:
    """A document for each article, and the place of each window.

    Windows that overlap become one passage. An article's passages are its paragraphs, or, with `apart`, documents of
    their own.
    """
    articles: dict[tuple[str, str], list[_Passage]] = defaultdict(list)
    for number, window in enumerate(windows):
        joined, article = _Passage(number, window.sentences), articles[window.key]
        article[:] = [*(passage for passage in article if not joined.absorb(passage)), joined]
    documents: list[Document] = []
    places: dict[int, Place] = {}
    for key, article in articles.items():
        article.sort(key=lambda passage: min(passage.starts))
        for passages in [[passage] for passage in article] if apart else [article]:
            document, starts = _document_of(key, passages, windows)
            places |= {number: Place(len(documents), start) for number, start in starts.items()}
            documents.append(document)
    return documents, [places[number] for number in range(len(windows))]


def _document_of(
    key: tuple[str, str], passages: Sequence[_Passage], windows: Sequence[Window]
) -> tuple[Document, dict[int, int]]:
    """Also returns where each of the passages' windows begins in the document."""
    sentences: list[Sentence] = []
    paragraphs: list[int] = []
    starts: dict[int, int] = {}
    offset = 0
    for paragraph, passage in enumerate(passages):
        starts |= {number: len(sentences) + start for number, start in passage.starts.items()}
        for sentence in passage.sentences:
            sentences.append(Sentence(sentence, offset, offset + len(sentence), sentence))
            paragraphs.append(paragraph)
            offset += len(sentence) + 1
        offset += 1  # Paragraphs are two characters apart, and sentences one.
    text = "\n\n".join(" ".join(passage.sentences) for passage in passages)
    argument = Argument.of(shifted(q, start) for number, start in starts.items() for q in windows[number].labels)
    return Document(*key, text, tuple(sentences), tuple(paragraphs), (None,) * len(sentences), {}, argument), starts
