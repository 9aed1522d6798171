"""Each side's main points, and the documents that make them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qam.labels import fold
from qam.models.points.matching import SURE, Vectors, find_points, match
from qam.schema import Argument, Side
from qam.workflows.study.documents import Entry, Topic

# A longer document is matched by its claims.
_LONGEST_COMMENT = 400
_MOST_PASSAGES = 8
# Shorter ones give no reason. One in which no claim was found needs twice as many.
_LEAST_WORDS_OF_A_POINT = 6
# Past so many points, one that a single document makes is no main point.
_FEW_POINTS = 3


@dataclass(eq=False)
class Point:
    """`name` is empty until it is numbered. `side` is None for a model without stances."""

    name: str
    topic: str
    side: Side | None
    text: str


class Match(NamedTuple):
    """A document's best point, and the `passage` of it that came closest."""

    point: Point
    score: float
    passage: str


def is_matched(entry: Entry) -> bool:
    """The encoder reads English alone."""
    return entry.language in ("", "en")


def _passages(entry: Entry) -> list[str]:
    document, argument = entry.document, entry.document.argument or Argument()
    if len(whole := " ".join(document.plain)) <= _LONGEST_COMMENT:
        return [whole]
    claims = sorted(argument.claims, key=lambda claim: -argument.claim_scores.get(claim, 0))
    own = [document.plain[claim] for claim in claims if str(argument.claims[claim]) == str(entry.side)]
    others = [text for text in document.plain if len(text.split()) >= _LEAST_WORDS_OF_A_POINT]
    return (own or others or [whole])[:_MOST_PASSAGES]


def _could_be_a_point(entry: Entry, passage: str) -> bool:
    has_claim = bool(entry.document.argument and entry.document.argument.claims)
    return len(passage.split()) >= _LEAST_WORDS_OF_A_POINT * (1 if has_claim else 2)


def takes_a_side(entry: Entry) -> bool:
    return (
        entry.side != Side.NEITHER if entry.side else bool(entry.document.argument and entry.document.argument.claims)
    )


class PointFinder:
    """It encodes all texts at once, since that is faster. `given` points take the place of those that it would find."""

    def __init__(
        self, topics: Sequence[Topic], given: Sequence[Point] | None, encode: Callable[[Sequence[str]], Vectors]
    ) -> None:
        self._given = given
        self._passages = {its: _passages(its) for topic in topics for its in topic.distinct if is_matched(its)}
        texts = list(
            {text: 0 for its in self._passages.values() for text in its} | {its.text: 0 for its in given or ()}
        )
        self._row_of, self._vectors = {text: row for row, text in enumerate(texts)}, encode(texts)

    def _of(self, texts: Iterable[str]) -> Vectors:
        return self._vectors[[self._row_of[text] for text in texts]]

    def _matched(self, entries: Sequence[Entry], points: Sequence[Point], *, settle: bool = True) -> dict[Entry, Match]:
        owned = [(entry, text) for entry in entries for text in self._passages[entry]]
        if not (owned and points):
            return {}
        said = {fold(text) for _, text in owned}
        are_comments = [fold(point.text) in said or not settle for point in points]
        texts = [*(text for _, text in owned), *(point.text for point in points)]
        found = match(self._of(texts), texts, are_comments, settle=settle)
        best_last = np.argsort(found.chances, kind="stable").tolist()
        return {owned[n][0]: Match(points[found.points[n]], float(found.chances[n]), owned[n][1]) for n in best_last}

    def _found(self, topic: str, side: Side | None, entries: Sequence[Entry]) -> list[Point]:
        texts = [text for entry in entries for text in self._passages[entry] if _could_be_a_point(entry, text)]
        points = [
            Point("", topic, side, text)
            for text in dict.fromkeys(texts[n] for n in find_points(self._of(texts), texts))
        ]
        counts = counted(self._matched(entries, points), points)
        ranked = sorted((point for point in points if counts[point]), key=lambda point: -len(counts[point]))
        return [point for rank, point in enumerate(ranked) if rank < _FEW_POINTS or len(counts[point]) > 1]

    def of_topic(self, topic: Topic) -> tuple[list[Point], dict[Entry, Match]]:
        """A document is matched among the points of its own side. Any other has a best point too, but a poor score."""
        entries = [entry for entry in topic.distinct if entry in self._passages]
        points = [point for point in self._given or () if point.topic == topic.name]
        matches: dict[Entry, Match] = {}
        for side in (Side.SUPPORT, Side.AGAINST, None):
            own = [entry for entry in entries if entry.side == side and takes_a_side(entry)]
            points += self._found(topic.name, side, own) if self._given is None else []
            matches |= self._matched(own, [point for point in points if point.side == side])
        others = self._matched([entry for entry in entries if entry not in matches], points, settle=False)
        return points, matches | {entry: its._replace(score=its.score * SURE) for entry, its in others.items()}


def is_sure(found: Match) -> bool:
    return found.score > SURE


def counted(matches: Mapping[Entry, Match], points: Sequence[Point]) -> dict[Point, list[Entry]]:
    """The documents that make each point, the surest first."""
    makers: dict[Point, list[Entry]] = {point: [] for point in points}
    for entry, found in sorted(matches.items(), key=lambda its: -its[1].score):
        if is_sure(found):
            makers[found.point].append(entry)
    return makers
