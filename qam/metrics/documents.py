"""Precision, recall and F1 of arguments, by document, in the same six views as for windows."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from qam.metrics.bootstrap import Floats
from qam.metrics.extraction import VIEWS, signature, view_scores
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


def document_counts(gold: Sequence[Argument], predicted: Sequence[Argument]) -> dict[str, Floats | None]:
    """For each view, a row of (predicted, gold, correct) per document. None if the gold lacks a part of it."""
    given: dict[int, list[str | None]] = {
        _STANCE: [stance for argument in gold for stance in argument.claims.values()],
        _TYPE: [kind for argument in gold for kind in argument.links.values()],
    }
    lacking = {part for part, values in given.items() if not any(values)}
    return {
        view: None
        if lacking.intersection(parts)
        else np.array([_row(*pair, view) for pair in zip(gold, predicted, strict=True)], dtype=np.float64)
        for view, parts in VIEWS.items()
    }


def score_documents(gold: Sequence[Argument], predicted: Sequence[Argument], *, seed: int = 0) -> dict[str, Any]:
    """Intervals are a 95% bootstrap over documents."""
    counts = document_counts(gold, predicted)
    views = {view: None if rows is None else view_scores(rows, seed) for view, rows in counts.items()}
    return {"signature": signature(seed), "malformed": 0, "document": views}
