"""Scores on parts of a corpus: by type, stance, distance, topic and metadata."""

import json
import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qam.metrics.intervals import Floats, Interval
from qam.metrics.scoring.cases import Case
from qam.metrics.scoring.f1 import f1_interval, f1_of, paired_difference
from qam.schema import Quadruplet

NOT_GIVEN = "(not given)"
MOST_VALUES = 100
_MOST_NUMBERS = 12
_RANGES = 5
_DATE = re.compile(r"\d{4}-\d\d-\d\d\b.*")
# Each with the greatest distance that it holds.
_DISTANCES = {
    "4 or more before": -4,
    "2 or 3 before": -2,
    "1 before": -1,
    "the claim itself": 0,
    "1 after": 1,
    "2 after": 2,
    "3 to 5 after": 5,
    "6 or more after": math.inf,
}


class Slice(NamedTuple):
    """`counts` has (predicted, gold, correct) for each system. `interval` is of F1, or for two systems of A - B."""

    name: str
    documents: int
    counts: list[list[int]]
    f1: list[float]
    interval: list[float] | None
    interval_reason: str


def _interval(rows: Floats, seed: int) -> Interval:
    """`rows` has the counts of each document and system."""
    if rows.shape[1] == 1:
        return f1_interval([rows[:, 0]], seed)
    difference = paired_difference([rows[:, 0]], [rows[:, 1]], seed)
    return Interval(difference["interval"], difference.get("interval_reason", ""))


def _slices(cases: Sequence[Case], name_of: Callable[[int, Quadruplet], str], seed: int) -> list[Slice]:
    """`name_of` gives a label's slice, from the number of its case."""
    shape = (len(cases[0].systems), 3)
    # A text under two topics is two cases, and one document.
    counts: dict[str, dict[str, Floats]] = defaultdict(lambda: defaultdict(lambda: np.zeros(shape)))
    for number, case in enumerate(cases):
        for label in case.gold.counted.union(*(found.counted for found in case.systems)):
            wanted, predicted = label in case.gold.counted, [label in found.counted for found in case.systems]
            counts[name_of(number, label)][case.document.id] += [(p, wanted, p and wanted) for p in predicted]
    slices = []
    for name, documents in sorted(counts.items()):
        rows = np.array(list(documents.values()))
        totals = rows.sum(axis=0)
        slices.append(
            Slice(name, len(rows), totals.astype(int).tolist(), f1_of(totals).tolist(), *_interval(rows, seed))
        )
    return slices


def _as_text(value: object) -> str:
    text = value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return text or NOT_GIVEN


def _in_order(values: set[str]) -> list[str] | None:
    """None unless all are numbers, or all are dates."""
    if all(_DATE.fullmatch(value) for value in values):
        return sorted(values)
    try:
        return sorted(sorted(values), key=float)
    except ValueError:
        return None


def _groups(values: Sequence[str]) -> tuple[dict[str, str], bool]:
    """The slice of each value, and whether their order means something. Many numbers or dates become ranges."""
    ordered = _in_order(set(values) - {NOT_GIVEN})
    if ordered is None:
        common = {value for value, _ in Counter(values).most_common(MOST_VALUES)}
        return {value: value if value in common else "(all others)" for value in values}, False
    size = 1 if len(ordered) <= _MOST_NUMBERS else math.ceil(len(ordered) / _RANGES)
    ranges = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    names = {value: run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in ranges for value in run}
    return names | {NOT_GIVEN: NOT_GIVEN}, True


def _sorted_as(slices: list[Slice], names: Sequence[str]) -> list[Slice]:
    return sorted(slices, key=lambda one: names.index(one.name))


def _by_value(cases: Sequence[Case], values: Sequence[str], seed: int) -> list[Slice]:
    groups, have_order = _groups(values)
    slices = _slices(cases, lambda number, _: groups[values[number]], seed)
    return _sorted_as(slices, list(dict.fromkeys(groups.values()))) if have_order else _largest_first(slices)


def _largest_first(slices: list[Slice]) -> list[Slice]:
    return sorted(slices, key=lambda one: -one.counts[0][1])


def label_slices(cases: Sequence[Case], parts: Sequence[str], seed: int) -> Iterator[tuple[str, list[Slice]]]:
    """A predicted label counts under its own type and stance, and a gold one under the gold's."""
    if "type" in parts:
        yield "type", _largest_first(_slices(cases, lambda _, label: label.type or NOT_GIVEN, seed))
    if "stance" in parts:
        yield "stance", _largest_first(_slices(cases, lambda _, label: str(label.stance or NOT_GIVEN), seed))
    if "link" in parts:
        names, bounds = list(_DISTANCES), list(_DISTANCES.values())
        slices = _slices(cases, lambda _, label: names[bisect_left(bounds, label.evidence - label.claim)], seed)
        yield "distance from claim to evidence, in sentences", _sorted_as(slices, names)


def document_slices(cases: Sequence[Case], columns: Sequence[str], seed: int) -> Iterator[tuple[str, list[Slice]]]:
    yield "topic", _by_value(cases, [case.document.topic for case in cases], seed)
    for column in columns:
        yield column, _by_value(cases, [_as_text(case.document.metadata.get(column)) for case in cases], seed)
