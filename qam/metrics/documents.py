"""Precision, recall and F1 of arguments, by document, in the same six views as for windows."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from qam.metrics.extraction import VIEWS, report
from qam.metrics.intervals import Floats
from qam.schema import Argument

_EVIDENCE, _STANCE, _TYPE = 1, 2, 3

# (claim, evidence, stance, type), with only the parts that a view compares.
Unit = tuple[object, ...]


def units(argument: Argument, view: str) -> dict[Unit, Unit]:
    """What a view compares, by where it stands: a claim's sentence, or a link's two. A claim needs no link."""
    parts = VIEWS[view]
    claims = [(claim, None, stance, None) for claim, stance in argument.claims.items()]
    place = itemgetter(slice(2 if _EVIDENCE in parts else 1))
    return {
        place(row): tuple(row[part] for part in parts)
        for row in (argument.quadruplets if _EVIDENCE in parts else claims)
    }


def _row(gold: Argument, predicted: Argument, view: str) -> tuple[int, int, int]:
    """Where the gold lacks a stance or a type that the view needs, nothing can be right or wrong, so neither counts."""
    wanted, found = units(gold, view), units(predicted, view)
    for place in [place for place, unit in wanted.items() if None in unit]:
        del wanted[place]
        found.pop(place, None)
    return len(found), len(wanted), len(found.items() & wanted.items())


def scorable_views(gold: Sequence[Argument]) -> list[str]:
    """The views of which the gold has every part."""
    given = {
        _EVIDENCE: any(argument.links for argument in gold),
        _STANCE: any(any(argument.claims.values()) for argument in gold),
        _TYPE: any(any(argument.links.values()) for argument in gold),
    }
    return [view for view, parts in VIEWS.items() if all(given.get(part, True) for part in parts)]


def fullest_view(gold: Sequence[Argument]) -> str:
    return max(scorable_views(gold), key=lambda view: len(VIEWS[view]))


def document_counts(gold: Sequence[Argument], predicted: Sequence[Argument]) -> dict[str, Floats | None]:
    """For each view, a row of (predicted, gold, correct) per document. None if the gold lacks a part of it."""
    counts: dict[str, Floats | None] = dict.fromkeys(VIEWS)
    for view in scorable_views(gold):
        counts[view] = np.array([_row(*pair, view) for pair in zip(gold, predicted, strict=True)], dtype=np.float64)
    return counts


def score_documents(gold: Sequence[Argument], predicted: Sequence[Argument], *, seed: int = 0) -> dict[str, Any]:
    return report({"document": document_counts(gold, predicted)}, 0, seed)
