"""The jackknife that every interval in qam comes from. docs/intervals.md gives the method and its coverage.

A *cluster* is what was sampled: a document, or an item where documents are not known. Every figure is a function of
counts that are summed over clusters, so leaving one out is a subtraction.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]

ITEM = "item"

# Below any of these, the simulations of benchmarks/coverage.py find no interval that covers 95% of the time.
LEAST_DOCUMENTS = 6
LEAST_EFFECTIVE_CLUSTERS = 4
LEAST_CASES = 15
# More different clusters than this are dealt into so many groups, which bounds the time.
_MOST_GROUPS = 2000
_NUMBERS_AT_ONCE = 500_000
_ROUNDING = 1e-9


class Figures(NamedTuple):
    """Figures that are a share of their range, from `floor` to 1. Each field is [row of totals, figure].

    `cases` is how much a figure rests on, whatever its value. `trials` is the number of coin tosses whose share of
    heads would be as precise, if the cases were independent.
    """

    value: Floats
    floor: Floats
    cases: Floats
    trials: Floats

    @classmethod
    def joined(cls, parts: Sequence["Figures"], axis: int = 1) -> "Figures":
        return cls(*(np.concatenate(field, axis) for field in zip(*parts, strict=True)))


class Interval(NamedTuple):
    """Without `bounds`, `reason` says why they are withheld."""

    bounds: list[float] | None
    reason: str = ""

    def as_keys(self, name: str = "interval") -> dict[str, Any]:
        return {name: self.bounds} if self.bounds else {name: None, "interval_reason": self.reason}


def only(number: int, unit: str) -> str:
    return f"only {number} {unit}{'' if number == 1 else 's'}"


class Jackknife(NamedTuple):
    """The figures of all clusters together, and how they move when one is left out. Each array is by figure."""

    figures: Figures
    variance: Floats
    bias: Floats
    clusters: NDArray[np.int64]
    # As many clusters of one size would be as good (Kish).
    effective_clusters: Floats

    def reasons(self, unit: str) -> list[str]:
        """For each figure, why it can have no interval, or nothing. No reason depends on how good the figure is."""

        def reason(clusters: int, effective: float, cases: float) -> str:
            if 0 < clusters < (LEAST_CASES if unit == ITEM else LEAST_DOCUMENTS):
                return only(clusters, unit)
            if not cases >= LEAST_CASES - _ROUNDING:
                return "too few cases"
            return f"a few {unit}s outweigh the rest" if effective < LEAST_EFFECTIVE_CLUSTERS else ""

        return list(map(reason, map(int, self.clusters), self.effective_clusters, self.figures.cases))


def _grouped(counts: Any, copies: NDArray[np.int64], seed: int) -> tuple[Any, NDArray[np.int64]]:
    rows = np.repeat(np.arange(len(copies)), copies)
    groups = np.random.default_rng(seed).permutation(len(rows)) % _MOST_GROUPS
    return sparse.csr_array((np.ones(len(rows)), (groups, rows))) @ counts, np.ones(_MOST_GROUPS, dtype=np.int64)


@np.errstate(divide="ignore", invalid="ignore")
def jackknife(
    counts: Any, measure: Callable[[Floats], Figures], seed: int = 0, copies: NDArray[np.int64] | None = None
) -> Jackknife:
    """`counts` is clusters x columns, and `measure` gives the figures for rows of totals of those columns.

    With `copies`, each row stands for so many clusters, and `counts` may be sparse.
    """
    if copies is None:
        counts, copies = np.unique(counts, axis=0, return_counts=True)
    totals = copies @ counts
    if len(copies) > _MOST_GROUPS:
        counts, copies = _grouped(counts, copies, seed)
    step = max(1, _NUMBERS_AT_ONCE // len(totals))
    batches = (counts[start : start + step] for start in range(0, len(copies), step))
    without = Figures.joined([measure(totals - batch) for batch in batches], axis=0)
    whole = Figures(*(field[0] for field in measure(totals[None])))
    weight = np.abs(whole.cases - np.nan_to_num(without.cases))
    weight = np.nan_to_num(weight / (copies @ weight))
    moved = np.nan_to_num(without.value - whole.value)
    # For clusters of one size, 1 - weight is the usual (n - 1) / n.
    variance, bias = (copies @ ((1 - weight) * moved**power) for power in (2, 1))
    return Jackknife(whole, variance, bias, copies @ (weight > _ROUNDING), 1 / (copies @ weight**2))


def _degrees_of_freedom(spread: Jackknife, estimated: Floats) -> Floats:
    """Satterthwaite's, for a variance of which only a share is `estimated`. A cluster of one case adds no doubt."""
    within = 1 - spread.effective_clusters / spread.figures.cases
    return np.asarray((spread.effective_clusters - 1) / np.maximum(estimated * within, 0.01) ** 2)


@np.errstate(all="ignore")
def intervals(spread: Jackknife, unit: str) -> list[Interval]:
    """Wilson's 95% interval for each figure, on as many coin tosses as would vary as much as the jackknife found."""
    value, floor, _, trials = spread.figures
    share = np.clip((value - spread.bias - floor) / (1 - floor), 0, 1)
    coin = share * (1 - share)
    # One more case, as if independent. So a figure of 0 or 1, which no cluster moves, has a width too.
    per_toss = (spread.variance / (1 - floor) ** 2 + 1 / trials**2) / (coin + 1 / trials)
    # Where clusters differ and the share is near an end, a few of them hold most errors, and a sample may miss those.
    skew = 1 + 3 * np.maximum(1 - 1 / (per_toss * trials), 0) * (1 - 2 * share) ** 2
    pull = per_toss * stdtrit(_degrees_of_freedom(spread, coin / (coin + 1 / trials)) / skew, 0.975) ** 2
    reach = np.sqrt(pull * coin + pull**2 / 4)
    low, high = (floor + (1 - floor) * (share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    bounds = np.column_stack([np.minimum(low, value), np.maximum(high, value)]).round(12).tolist()
    # As for a kappa that is pooled over very many pairs, each of which has its own chance agreement.
    is_biased = np.abs(spread.bias) > np.sqrt(spread.variance) + 1 / trials
    reasons = (
        reason or ("its parts have too few cases each" if biased else "")
        for reason, biased in zip(spread.reasons(unit), is_biased, strict=True)
    )
    return [Interval(None if reason else its, reason) for reason, its in zip(reasons, bounds, strict=True)]


@np.errstate(divide="ignore", invalid="ignore")
def tested_differences(
    counts: Floats, measure: Callable[[Floats], Figures], seed: int, unit: str, resamples: int = 2000
) -> list[tuple[Interval, float | None]]:
    """For differences of two shares: Student's 95% interval and two-sided p-value, on a bootstrap's variance."""
    spread, counts = jackknife(counts, measure, seed), counts[counts.any(1)]
    value, _, _, trials = spread.figures
    random, size = np.random.default_rng(seed), len(counts)
    # Drawing one cluster less than there are undoes the bootstrap's bias (Rao and Wu).
    drawn = (np.bincount(random.integers(size, size=max(size - 1, 0)), minlength=size) for _ in range(resamples))
    resampled = measure(np.array([weights @ counts for weights in drawn])).value.var(0, ddof=1)
    variance = resampled + 1 / trials**2
    freedom, error = _degrees_of_freedom(spread, resampled / variance), np.sqrt(variance)
    reach = stdtrit(freedom, 0.975) * error
    bounds = np.column_stack([value - reach, value + reach]).clip(-1, 1).tolist()
    p_values = (2 * stdtr(freedom, -np.abs(value) / error)).tolist()
    return [
        (Interval(None, reason), None) if reason else (Interval(its), p_value)
        for reason, its, p_value in zip(spread.reasons(unit), bounds, p_values, strict=True)
    ]
