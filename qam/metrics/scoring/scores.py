"""Precision, recall and F1 in every unit and view, and the difference between two systems."""

from collections.abc import Callable
from typing import Any, cast

from qam.corpus.splits import Split
from qam.metrics.intervals import Floats
from qam.metrics.scoring.cases import VIEWS, Matching
from qam.metrics.scoring.f1 import f1_interval, f1_of, paired_difference
from qam.metrics.scoring.results import Comparison, Evaluation, Scores
from qam.version import __version__


def _sampled(unit: str) -> str:
    """What an interval is over, for scores by this unit."""
    return "document" if unit == "document" else "article"


def signature(seed: int, unit: str = "article", method: str = "jackknife") -> str:
    return f"qam:{__version__}|match:exact|repeats:once|{method}:{_sampled(unit)}|seed:{seed}"


def view_scores(counts: Floats, seed: int, unit: str) -> Scores:
    totals = counts.sum(axis=0)
    predicted, gold, correct = map(int, totals)
    scores = {
        "predicted": predicted,
        "gold": gold,
        "correct": correct,
        "precision": correct / predicted if predicted else 0.0,
        "recall": correct / gold if gold else 0.0,
        "f1": float(f1_of(totals)),
    }
    return cast(Scores, scores | f1_interval([counts], seed, _sampled(unit)).as_keys("f1_interval"))


def _in_every_view(matching: Matching, measure: Callable[[Floats, str], Any]) -> dict[str, Any]:
    return {
        unit: {view: None if (rows := matching.counts(unit, view)) is None else measure(rows, unit) for view in VIEWS}
        for unit in matching.units
    }


def evaluation(matching: Matching, seed: int = 0) -> Evaluation:
    units = _in_every_view(matching, lambda counts, unit: view_scores(counts[0], seed, unit))
    about = {"signature": signature(seed, next(iter(units))), "malformed": matching.malformed[0]}
    return cast(Evaluation, about | units)


def comparison(matching: Matching, seed: int) -> Comparison:
    """Of two systems. The figures at the top are of the first unit, in the fullest view of the gold."""
    units = _in_every_view(matching, lambda rows, unit: paired_difference([rows[0]], [rows[1]], seed, _sampled(unit)))
    unit, view = next(iter(units)), matching.fullest_view
    about = {"signature": signature(seed, unit, "bootstrap"), "unit": unit, "view": view}
    return cast(Comparison, about | units[unit][view] | units)


def score(gold: Split, predicted: Split, seed: int = 0) -> dict[str, Any]:
    return dict(evaluation(Matching.of(gold, predicted), seed))
