"""Score and compare files of predictions against a gold file."""

from typing import Any, cast

from qam.files.text import PathLike
from qam.metrics.comparison import paired_difference
from qam.metrics.extraction import report, sampled, signature
from qam.metrics.results import Comparison, Difference, Evaluation
from qam.metrics.trials import Trial, read_predictions, read_trial

__all__ = ["comparison", "evaluate", "evaluation", "read_predictions"]


def evaluation(trial: Trial, seed: int, system: int = 0) -> Evaluation:
    return cast(Evaluation, report(trial.counts(system), trial.malformed(system), seed))


def comparison(trial: Trial, seed: int) -> Comparison:
    """Of the trial's two systems. The figures at the top are of the first unit, in the fullest view of the gold."""
    a, b = trial.counts(0), trial.counts(1)

    def difference(unit: str, view: str) -> Difference | None:
        rows_a, rows_b = a[unit][view], b[unit][view]
        return None if rows_a is None or rows_b is None else paired_difference([rows_a], [rows_b], seed, sampled(unit))

    units = {unit: {view: difference(unit, view) for view in views} for unit, views in a.items()}
    unit, view = next(iter(units)), trial.view
    headline = {"signature": signature(seed, unit), "unit": unit, "view": view, **(units[unit][view] or {})}
    return cast(Comparison, headline | units)


def evaluate(
    gold: PathLike, predictions: PathLike, *, template: str = "default", scheme: PathLike | None = None, seed: int = 0
) -> dict[str, Any]:
    """`qam.evaluate` without its page, for records."""
    return dict(evaluation(read_trial(gold, [predictions], template, scheme), seed))
