"""One topic's figures, as `qam study --json` prints them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qam.metrics.agreement.labels import label_order
from qam.metrics.shares import UNCHECKED, corrected_shares, trust_in
from qam.schema import Side
from qam.workflows.study.check import Checked
from qam.workflows.study.documents import Entry, Topic
from qam.workflows.study.points import Point, is_matched, takes_a_side

_SIDES = list(Side)
_LARGEST_CAMPAIGNS = 5


class _Sample:
    """The hand check of a topic. A copy is taken to have its original's side."""

    def __init__(self, topic: Topic, checked: Checked) -> None:
        self._checked = checked
        self._trust = trust_in(*self._labels(topic.distinct), len(_SIDES))

    def _labels(self, entries: Sequence[Entry]) -> tuple[Any, Any]:
        model = [_SIDES.index(entry.side or Side.NEITHER) for entry in entries]
        person = [_SIDES.index(self._checked[entry]) if entry in self._checked else UNCHECKED for entry in entries]
        return np.array(model, dtype=np.int64), np.array(person, dtype=np.int64)

    def figures(self, entries: Sequence[Entry]) -> dict[str, Any]:
        weights = Counter(entry.original or entry for entry in entries)
        shares: dict[str, Any] = {side.value: {"value": None, "interval": None} for side in _SIDES}
        if any(entry.side for entry in entries):
            model, person = self._labels(list(weights))
            values, bounds = corrected_shares(
                model, person, np.array(list(weights.values()), float), len(_SIDES), self._trust
            )
            shares = {
                side.value: {"value": float(values[n]), "interval": None if bounds is None else bounds[n].tolist()}
                for n, side in enumerate(_SIDES)
            }
        return {"documents": len(entries), "checked": len(weights.keys() & self._checked.keys()), "shares": shares}


def _points(entries: Sequence[Entry], makers: Mapping[Point, Sequence[Entry]], count_copies: bool) -> dict[str, Any]:
    """A point's share is of the documents that the model puts on its side."""
    sides = Counter(its.side for entry in entries if takes_a_side(its := entry.original or entry))
    sizes = {point: sum(entry.sent if count_copies else 1 for entry in its) for point, its in makers.items()}
    points = [
        {"point": point.name, "stance": point.side and point.side.value, "text": point.text, "documents": size}
        | {"share": size / sides[point.side] if size else 0.0}
        for point, size in sorted(sizes.items(), key=lambda its: (its[0].side != Side.SUPPORT, -its[1]))
    ]
    covered = {side: sum(size for point, size in sizes.items() if point.side == side) for side in sides}
    uncovered = {
        str(side or ""): {"documents": size - covered[side], "share": 1 - covered[side] / size}
        for side, size in sorted(sides.items(), key=lambda its: its[0] != Side.SUPPORT)
    }
    return {"points": points, "uncovered": uncovered, "in_other_languages": sum(not is_matched(its) for its in entries)}


def topic_figures(
    topic: Topic, checked: Checked, makers: Mapping[Point, Sequence[Entry]], *, count_copies: bool
) -> dict[str, Any]:
    sample, distinct = _Sample(topic, checked), topic.distinct
    entries = topic.entries if count_copies else distinct
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.group].append(entry)
    letters = sorted((entry for entry in distinct if entry.sent > 1), key=lambda entry: -entry.sent)
    return {
        "topic": topic.name,
        "topic_read_as": topic.read_as,
        **sample.figures(entries),
        "copies": len(topic.entries) - len(distinct),
        "unread": topic.unread.total(),
        "model_right": sum(checked.get(entry) == entry.side for entry in distinct if entry.side),
        "model_shares": _Sample(topic, {}).figures(entries)["shares"],
        "with_copies": sample.figures(topic.entries),
        "without_copies": sample.figures(distinct),
        "groups": {name: sample.figures(groups[name]) for name in sorted(groups, key=label_order) if name},
        "campaigns": [
            {"id": entry.document.id, "documents": entry.sent, "text": " ".join(entry.document.plain)}
            | {"side": (side := checked.get(entry, entry.side)) and side.value}
            for entry in letters[:_LARGEST_CAMPAIGNS]
        ],
        **_points(entries, makers, count_copies),
    }
