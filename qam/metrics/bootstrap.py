"""The cluster bootstrap that every interval in qam comes from."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 4_000_000

Floats = NDArray[np.float64]


def resampled_totals(
    counts: Any, seed: int, copies: NDArray[np.int64] | None = None, at_once: int = _WEIGHTS_AT_ONCE
) -> Iterator[Floats]:
    """Column totals of `counts` (clusters x columns, dense or sparse) under resampling of its rows, in batches.

    `copies` says how many identical clusters each row stands for. `at_once` bounds the numbers in a batch, and has no
    effect on the result.
    """
    rows, columns = counts.shape
    copies = np.ones(rows, dtype=np.int64) if copies is None else copies
    generator = np.random.default_rng(seed)
    batch = max(1, at_once // max(rows, columns))
    for done in range(0, RESAMPLES, batch):
        weights = generator.multinomial(copies.sum(), copies / copies.sum(), size=min(batch, RESAMPLES - done))
        yield np.asarray(weights.astype(np.float64) @ counts)


def percentile_interval(samples: Floats) -> list[float] | None:
    """The central 95% of the resamples in which the statistic is defined."""
    defined = samples[np.isfinite(samples)]
    return [float(bound) for bound in np.percentile(defined, [2.5, 97.5])] if defined.size else None
