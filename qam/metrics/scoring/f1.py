"""F1 with its interval, means over seeds and differences between systems, from counts per document."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from qam.metrics.intervals import Figures, Floats, Interval, intervals, jackknife, tested_differences
from qam.metrics.scoring.results import Difference


def f1_of(totals: Floats) -> Floats:
    """The last axis is (predicted, gold, correct)."""
    size = totals[..., 0] + totals[..., 1]
    f1: Floats = np.divide(2 * totals[..., 2], size, out=np.zeros_like(size), where=size > 0)
    return f1


def f1_figures(f1: Floats, labels: Floats) -> Figures:
    """`labels` are those of both sides. A match takes two at once, so a low F1 rests on half as many trials."""
    return Figures(f1, np.zeros_like(f1), labels, labels * (1 + f1) / 2)


def mean_figures(totals: Floats) -> Figures:
    """`totals` is [row, figure, run, (predicted, gold, correct)]."""
    figures = f1_figures(f1_of(totals).mean(-1), totals[..., :2].sum(-1).mean(-1))
    return figures._replace(trials=figures.trials * totals.shape[-2])


def difference_figures(a: Figures, b: Figures) -> Figures:
    return Figures(a.value - b.value, a.floor - 1, (a.cases + b.cases) / 2, (a.trials + b.trials) / 2)


def _mean(totals: Floats) -> Figures:
    return mean_figures(totals.reshape(len(totals), 1, -1, 3))


def f1_interval(runs: Sequence[Floats], seed: int = 0, unit: str = "document") -> Interval:
    """Of the mean F1 of runs, each with a row of (predicted, gold, correct) for each document."""
    return intervals(jackknife(np.hstack(runs), _mean, seed), unit)[0]


def paired_difference(a: Sequence[Floats], b: Sequence[Floats], seed: int = 0, unit: str = "document") -> Difference:
    """The mean F1 of the runs `a` minus that of the runs `b`. Both get the same resampled documents."""

    def difference(totals: Floats) -> Figures:
        return difference_figures(*map(_mean, np.split(totals, [3 * len(a)], axis=1)))

    f1_a, f1_b = (float(np.mean([f1_of(counts.sum(axis=0)) for counts in runs])) for runs in (a, b))
    ((interval, p_value),) = tested_differences(np.hstack([*a, *b]), difference, seed, unit)
    figures = {"f1_a": f1_a, "f1_b": f1_b, "difference": f1_a - f1_b, **interval.as_keys(), "p_value": p_value}
    return cast(Difference, figures | {"within_noise": p_value is None or p_value >= 0.05})
