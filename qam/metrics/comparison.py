"""Means over seeds and differences between systems, from stored counts per article."""

from collections.abc import Sequence

import numpy as np

from qam.metrics.bootstrap import Floats, percentile_interval
from qam.metrics.extraction import f1_of, resampled_f1
from qam.metrics.results import Difference


def mean_f1(runs: Sequence[Floats], seed: int = 0) -> tuple[float, Floats]:
    """The mean F1 of runs, each a row of (predicted, gold, correct) per article, and that mean in each resample.

    The same seed and number of articles draw the same resamples, which is what pairs two systems.
    """
    resampled = [resampled_f1(counts, seed) for counts in runs]
    return float(np.mean([f1_of(counts.sum(axis=0)) for counts in runs])), np.mean(resampled, axis=0)


def paired_difference(a: Sequence[Floats], b: Sequence[Floats], seed: int = 0) -> Difference:
    """F1 of `a` minus F1 of `b`. The p-value is two-sided: twice the share of resamples on the rarer side of zero."""
    (f1_a, resampled_a), (f1_b, resampled_b) = mean_f1(a, seed), mean_f1(b, seed)
    differences = resampled_a - resampled_b
    rarer = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    p_value = min(1.0, 2 * (int(rarer) + 1) / (len(differences) + 1))
    return {
        "f1_a": f1_a,
        "f1_b": f1_b,
        "difference": f1_a - f1_b,
        "interval": percentile_interval(differences),
        "p_value": p_value,
        "within_noise": p_value >= 0.05,
    }
