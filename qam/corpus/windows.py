"""Join an article's overlapping windows back into running text."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from qam.schema import Window, shifted

# One shared sentence may be a heading that recurs.
_LEAST_OVERLAP = 2


class Place(NamedTuple):
    """Where a window begins: the number of its passage, and of the sentence in it."""

    passage: int
    start: int


class _Passage:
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


def stitch(windows: Sequence[Window]) -> tuple[list[Window], list[Place]]:
    """The passages, each with the labels of all its windows, and the place of each window."""
    articles: dict[tuple[str, str], list[_Passage]] = defaultdict(list)
    for number, window in enumerate(windows):
        joined, article = _Passage(number, window.sentences), articles[window.doc_id, window.topic]
        article[:] = [*(passage for passage in article if not joined.absorb(passage)), joined]
    passages: list[Window] = []
    places: dict[int, Place] = {}
    for (doc_id, topic), article in articles.items():
        for passage in article:
            labels = {
                shifted(q, start): None for number, start in passage.starts.items() for q in windows[number].labels
            }
            places |= {number: Place(len(passages), start) for number, start in passage.starts.items()}
            passages.append(Window(doc_id, topic, tuple(passage.sentences), tuple(labels)))
    return passages, [places[number] for number in range(len(windows))]
