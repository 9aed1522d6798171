"""Chance-corrected agreement on nominal labels. docs/agreement.md defines each statistic."""

from collections import Counter, defaultdict
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from qam.metrics.bootstrap import RESAMPLES, Floats, percentile_interval, resampled_totals
from qam.metrics.ratings import Ratings
from qam.metrics.tally import Tally

COEFFICIENTS = ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1")

_NO_ITEMS = "no item has two labels"
_ONE_LABEL = "everyone used one label, so agreement by chance is certain"
_ROUNDING = 1e-9
# The statistics hold several arrays of this size at once.
_SUMS_AT_ONCE = 500_000


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(np.abs(denominator) > _ROUNDING, numerator / denominator, np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def _statistics(tally: Tally, summed: Floats) -> dict[str, Floats]:
    """Every statistic for each row of `summed`; NaN where it is undefined."""
    totals = tally.totals(summed)
    shares, values = totals.shares / totals.items[:, None], totals.votes.sum(1)
    observed = totals.agreement / totals.items
    fleiss_chance = (shares**2).sum(1)
    gwet_chance = (shares * (1 - shares)).sum(1) / np.float64(len(tally.labels) - 1)
    alpha_chance = values**2 - (totals.votes**2).sum(1)

    shared = totals.first.sum(2)  # [resample, pair]
    by_chance = totals.first * totals.second / np.maximum(shared, 1)[..., None]
    pair_chance, label_chance = by_chance.sum(2), by_chance.sum(1)
    possible, label_answers = shared - pair_chance, totals.first.sum(1) + totals.second.sum(1)
    pairs = np.arange(len(tally.pairs)).repeat(2)
    members = sparse.csr_array((np.ones(len(pairs)), (pairs, tally.pairs.ravel())))  # [pair, annotator]
    return {
        "observed_agreement": observed,
        # A kappa is 1 less the ratio of the disagreements to those that chance would give.
        "cohen_kappa": 1 - _ratio(shared.sum(1) - totals.label_matches.sum(1), possible.sum(1)),
        "fleiss_kappa": _ratio(observed - fleiss_chance, 1 - fleiss_chance),
        "krippendorff_alpha": 1 - _ratio((values - 1) * (values - totals.matches), alpha_chance),
        "gwet_ac1": _ratio(observed - gwet_chance, 1 - gwet_chance),
        # One label against the rest: the same pooled kappa, on the 2 x 2 tables.
        "labels": 1 - _ratio(label_answers - 2 * totals.label_matches, label_answers - 2 * label_chance),
        "annotators": 1 - _ratio(shared @ members - totals.annotator_matches, possible @ members),
    }


def _estimates(tally: Tally, sums: Any) -> dict[str, Floats]:
    return {name: values[0] for name, values in _statistics(tally, tally.weights[None] @ sums).items()}


def _bootstrap(tally: Tally, sums: Any, cluster_of: dict[str, str], seed: int) -> dict[str, Floats]:
    """Clusters with the same patterns are merged and sorted, so neither ids nor row order affect the interval."""
    members = defaultdict(list)
    for item, pattern in tally.pattern_of.items():
        members[cluster_of[item]].append(pattern)
    kinds = sorted(Counter(tuple(sorted(found)) for found in members.values()).items())
    rows, columns = zip(*((row, n) for row, (found, _) in enumerate(kinds) for n in found), strict=True)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, columns))) @ sums
    copies = np.array([count for _, count in kinds])
    batches = [_statistics(tally, summed) for summed in resampled_totals(counts, seed, copies, _SUMS_AT_ONCE)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _gwet_standard_error(tally: Tally, ac1: float) -> float:
    """Gwet's (2008) linearised estimate."""
    votes, weights = tally.votes, tally.weights
    raters = votes.sum(1)
    shares, agreement = votes / raters[:, None], (votes * (votes - 1)).sum(1) / (raters * (raters - 1))
    item_chance = shares @ (1 - np.average(shares, axis=0, weights=weights)) / (len(tally.labels) - 1)
    chance = np.average(item_chance, weights=weights)
    influence = (agreement - chance - 2 * (1 - ac1) * (item_chance - chance)) / (1 - chance)
    return float(np.sqrt(np.average((influence - ac1) ** 2, weights=weights) / weights.sum()))


def _figure(key: str, value: float, samples: Floats, reason: str = _ONE_LABEL) -> dict[str, Any]:
    if not np.isfinite(value):
        return {key: None, "interval": None, "reason": reason}
    return {key: float(value), "interval": percentile_interval(samples)}


def _kappa_with_error(confusion: Floats) -> tuple[float, float]:
    """Cohen's kappa, and its large-sample standard error (Fleiss, Cohen and Everitt, 1969).

    statsmodels gives the same, but takes seconds over the pairs of 50 annotators.
    """
    items = confusion.sum()
    shares = confusion / items
    first, second = shares.sum(1), shares.sum(0)
    chance = first @ second
    kappa = 1 - (1 - confusion.trace() / items) / (1 - chance)
    # What an item in each cell adds to kappa. The variance is that of this over the items.
    influence = (np.eye(len(shares)) - (1 - kappa) * np.add.outer(second, first)) / (1 - chance)
    deviation = influence - (shares * influence).sum()
    return float(kappa), float(np.sqrt((shares * deviation**2).sum() / items))


def _pair(a: str, b: str, confusion: Floats) -> dict[str, Any]:
    items = int(confusion.sum())
    pair = {"a": a, "b": b, "items": items, "observed_agreement": float(confusion.trace() / items)}
    figure: dict[str, Any]
    if confusion.diagonal().max() == items:
        figure = {"kappa": None, "standard_error": None, "interval": None, "reason": _ONE_LABEL}
    else:
        kappa, error = _kappa_with_error(confusion)
        interval = [max(-1.0, kappa - 1.959964 * error), min(1.0, kappa + 1.959964 * error)]
        figure = {"kappa": kappa, "standard_error": error, "interval": interval}
    if a > b:
        pair, confusion = pair | {"a": b, "b": a}, confusion.T
    return pair | figure | {"confusion": confusion.astype(int).tolist()}


def clusters_of(ratings: Ratings) -> tuple[str, dict[str, str]]:
    """What the bootstrap resamples, and the one of those that each item with two labels belongs to."""
    articles = {item: ratings.articles.get(item, "") for item, given in ratings.items.items() if len(given) > 1}
    if all(articles.values()) and len(set(articles.values())) > 1:
        return "articles", articles
    return "items", {item: item for item in articles}


def pooled_kappa(ratings: Ratings) -> float | None:
    """The headline figure alone, without the cost of an interval."""
    tally = Tally(ratings)
    kappa = _estimates(tally, tally.sums())["cohen_kappa"] if tally.pattern_of else np.nan
    return float(kappa) if np.isfinite(kappa) else None


def measure_agreement(ratings: Ratings, seed: int = 0, if_empty: str = _NO_ITEMS) -> dict[str, Any]:
    """Every statistic with its 95% interval, as `qam iaa --json` prints them. `if_empty` is a reason."""
    tally = Tally(ratings)
    labels, names = tally.labels, tally.annotators
    confusions = tally.confusions()
    # Pairs rotate and have no first rater, so each pair of answers counts from both sides.
    confusion = (confusions.sum(0) + confusions.sum(0).T).astype(int)
    mixed_up = [(int(confusion[i, j]), labels[i], labels[j]) for i, j in combinations(range(len(labels)), 2)]
    pairs = [_pair(names[a], names[b], counts) for (a, b), counts in zip(tally.pairs, confusions, strict=True)]
    report: dict[str, Any] = {
        "items": len(tally.pattern_of),
        "items_with_one_label": len(ratings.items) - len(tally.pattern_of),
        "changed_after_ruling": ratings.changed_after_ruling,
        "annotators": sorted(names),
        **{name: _figure("value", np.nan, np.empty(0), if_empty) for name in ("observed_agreement", *COEFFICIENTS)},
        "pairs": sorted(pairs, key=itemgetter("a", "b")),
        "labels": {},
        "per_annotator": {},
        "confusion": {"labels": labels, "counts": confusion.tolist()},
        "most_confused": [{"labels": pair, "count": n} for n, *pair in sorted(mixed_up, key=lambda m: -m[0]) if n],
        "bootstrap": None,
    }
    if not tally.pattern_of:
        return report

    over, clusters = clusters_of(ratings)
    sums = tally.sums()
    samples = _bootstrap(tally, sums, clusters, seed)
    report["bootstrap"] = {"over": over, "resamples": RESAMPLES, "seed": seed}
    estimates = _estimates(tally, sums)
    for name in ("observed_agreement", *COEFFICIENTS):
        report[name] = _figure("value", float(estimates[name]), samples[name])
    if report["gwet_ac1"]["value"] is not None:
        report["gwet_ac1"]["standard_error"] = _gwet_standard_error(tally, report["gwet_ac1"]["value"])
    votes, items_with = tally.given(), tally.weights @ (tally.votes > 0)
    for n, label in enumerate(labels):
        used = int(votes[:, n].sum())
        figure = _figure(
            "kappa", estimates["labels"][n], samples["labels"][:, n], _ONE_LABEL if used else "nobody used it"
        )
        report["labels"][label] = {**figure, "ratings": used, "items": int(items_with[n])}
    for n, name in sorted(enumerate(names), key=itemgetter(1)):
        given = {label: int(votes[n, k]) for k, label in enumerate(labels)}
        figure = _figure("kappa", estimates["annotators"][n], samples["annotators"][:, n])
        report["per_annotator"][name] = {**figure, "items": sum(given.values()), "labels": given}
    return report
