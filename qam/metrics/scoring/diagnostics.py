"""Confusion matrices, and precision against recall."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from qam.metrics.scoring.cases import Case
from qam.metrics.scoring.slices import NOT_GIVEN


class Confusion(NamedTuple):
    """`counts` is by (gold, predicted). None on a side means that the claim or link is not there at all."""

    names: list[str]
    counts: Counter[tuple[str | None, str | None]]

    def found(self, gold: str) -> int:
        return sum(self.counts[gold, name] for name in self.names)


def _confusion(pairs: Iterable[tuple[Mapping[Any, set[Any]], Mapping[Any, set[Any]]]]) -> Confusion:
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for gold, predicted in pairs:
        for place in gold.keys() | predicted.keys():
            wanted = {str(value) for value in gold.get(place, ()) if value}
            found = {str(value or NOT_GIVEN) for value in predicted.get(place, ())}
            if place in gold and not wanted:
                continue
            # Where the windows of an article differ, one right answer among them counts as right.
            agreed = wanted & found
            counts[min(agreed or wanted, default=None), min(agreed or found, default=None)] += 1
    return Confusion(sorted({name for pair in counts for name in pair if name}), counts)


def confusions(cases: Sequence[Case], system: int, parts: Sequence[str]) -> dict[str, Confusion]:
    """Of the stances of claims, and of the types of links."""
    found = {}
    if "stance" in parts:
        found["stance"] = _confusion((case.gold.claims, case.systems[system].claims) for case in cases)
    if "type" in parts:
        found["type"] = _confusion((case.gold.links, case.systems[system].links) for case in cases)
    return found


class Point(NamedTuple):
    """Of the predictions whose score is at least `threshold`."""

    threshold: float
    precision: float
    recall: float
    f1: float


def precision_against_recall(cases: Sequence[Case], system: int) -> list[Point]:
    """A point for each score, from the highest down. Empty unless every prediction has a score."""
    ranked = []
    for case in cases:
        found = case.systems[system]
        for label in found.counted:
            if (score := found.score(label)) is None:
                return []
            ranked.append((score, label in case.gold.counted))
    gold = sum(len(case.gold.counted) for case in cases)
    points, predicted, correct = [], 0, 0
    for score, tied in groupby(sorted(ranked, reverse=True), key=lambda pair: pair[0]):
        outcomes = [is_right for _, is_right in tied]
        predicted, correct = predicted + len(outcomes), correct + sum(outcomes)
        points.append(Point(score, correct / predicted, correct / max(1, gold), 2 * correct / (predicted + gold)))
    return points
