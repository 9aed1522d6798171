"""Chance-corrected agreement on nominal labels. docs/agreement.md defines each statistic.

Every statistic is a function of sums over items, so one matrix of such sums serves the estimate and its bootstrap.
"""

import warnings
from collections import Counter, defaultdict
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from qam.metrics.bootstrap import RESAMPLES, Floats, percentile_interval, resampled_totals
from qam.metrics.ratings import Ratings

COEFFICIENTS = ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1")

_NO_ITEMS = "no item has two labels"
_ONE_LABEL = "everyone used one label, so agreement by chance is certain"
_ROUNDING = 1e-9

# Who gave which label to an item, as sorted (annotator, label) indices.
_Pattern = tuple[tuple[int, int], ...]


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(np.abs(denominator) > _ROUNDING, numerator / denominator, np.nan)


class _Tally:
    """The items that have two or more labels, reduced to the sums that the statistics need."""

    def __init__(self, ratings: Ratings) -> None:
        items = {item: given for item, given in ratings.items.items() if len(given) > 1}
        self.labels = ratings.labels
        self.annotators = sorted({name for given in items.values() for name in given})
        who, what = ({name: n for n, name in enumerate(names)} for names in (self.annotators, self.labels))
        self.pattern_of = {
            item: tuple(sorted((who[name], what[label]) for name, label in given.items()))
            for item, given in items.items()
        }
        self.patterns = Counter(dict(sorted(Counter(self.pattern_of.values()).items())))
        self.confusions: dict[tuple[int, int], Floats] = defaultdict(lambda: np.zeros((len(what), len(what))))
        for pattern, count in self.patterns.items():
            for (a, label_a), (b, label_b) in combinations(pattern, 2):
                self.confusions[a, b][label_a, label_b] += count
        self.pairs = {pair: n for n, pair in enumerate(sorted(self.confusions))}
        self._pairs_of = np.array([[n in pair for n in who.values()] for pair in self.pairs], dtype=np.float64)
        self._item_columns = 3 + 2 * len(what)
        self.sums = self._sums_by_pattern()

    def _sums_by_pattern(self) -> Any:
        """A row per pattern: the item's own terms, then for each pair its two marginals and its diagonal."""
        size = len(self.labels)
        sums = sparse.lil_array((len(self.patterns), self._item_columns + 3 * size * len(self.pairs)))
        for row, pattern in enumerate(self.patterns):
            votes, raters = np.bincount([label for _, label in pattern], minlength=size), len(pattern)
            matches = (votes * (votes - 1)).sum() / (raters - 1)
            sums[row, : self._item_columns] = [1, matches / raters, matches, *(votes / raters), *votes]
            for (a, label_a), (b, label_b) in combinations(pattern, 2):
                start = self._item_columns + 3 * size * self.pairs[a, b]
                sums[row, start + label_a] = sums[row, start + size + label_b] = 1
                sums[row, start + 2 * size + label_a] = label_a == label_b
        return sums.tocsr()

    def estimates(self) -> dict[str, Floats]:
        totals = np.array([list(self.patterns.values())], dtype=np.float64) @ self.sums
        return {name: values[0] for name, values in self.statistics(totals).items()}

    @np.errstate(divide="ignore", invalid="ignore")
    def statistics(self, totals: Floats) -> dict[str, Floats]:
        """Every statistic for each row of `totals`; NaN where it is undefined."""
        size = len(self.labels)
        items, agreement, matches = totals[:, :3].T
        shares, votes = totals[:, 3 : 3 + size] / items[:, None], totals[:, 3 + size : self._item_columns]
        observed, values = agreement / items, votes.sum(1)
        fleiss_chance = (shares**2).sum(1)
        gwet_chance = (shares * (1 - shares)).sum(1) / np.float64(size - 1)

        # Each is [resample, pair, label].
        first, second, both = np.moveaxis(totals[:, self._item_columns :].reshape(len(totals), -1, 3, size), 2, 0)
        shared = first.sum(2, keepdims=True)
        by_chance = first * second / np.maximum(shared, 1)
        gained, possible = (both - by_chance).sum(2), shared[..., 0] - by_chance.sum(2)
        return {
            "observed_agreement": observed,
            "cohen_kappa": _ratio(gained.sum(1), possible.sum(1)),
            "fleiss_kappa": _ratio(observed - fleiss_chance, 1 - fleiss_chance),
            "krippendorff_alpha": 1 - _ratio((values - 1) * (values - matches), values**2 - (votes**2).sum(1)),
            "gwet_ac1": _ratio(observed - gwet_chance, 1 - gwet_chance),
            # One label against the rest: the same pooled kappa, on the 2 x 2 tables.
            "labels": _ratio(2 * (both - by_chance).sum(1), (first + second - 2 * by_chance).sum(1)),
            "annotators": _ratio(gained @ self._pairs_of, possible @ self._pairs_of),
        }

    def bootstrap(self, cluster_of: dict[str, str], seed: int) -> dict[str, Floats]:
        """Clusters with the same patterns are merged and sorted, so neither ids nor row order affect the interval."""
        position = {pattern: n for n, pattern in enumerate(self.patterns)}
        members = defaultdict(list)
        for item, pattern in self.pattern_of.items():
            members[cluster_of[item]].append(position[pattern])
        kinds = sorted(Counter(tuple(sorted(found)) for found in members.values()).items())
        rows, columns = zip(*((row, n) for row, (found, _) in enumerate(kinds) for n in found), strict=True)
        counts = sparse.csr_array((np.ones(len(rows)), (rows, columns))) @ self.sums
        copies = np.array([count for _, count in kinds])
        batches = [self.statistics(totals) for totals in resampled_totals(counts, seed, copies)]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def gwet_standard_error(self, ac1: float) -> float:
        """Gwet's (2008) linearised estimate."""
        size, weights = len(self.labels), np.array(list(self.patterns.values()))
        terms = self.sums[:, : 3 + size].toarray()
        item_chance = terms[:, 3:] @ (1 - np.average(terms[:, 3:], axis=0, weights=weights)) / (size - 1)
        chance = np.average(item_chance, weights=weights)
        influence = (terms[:, 1] - chance - 2 * (1 - ac1) * (item_chance - chance)) / (1 - chance)
        return float(np.sqrt(np.average((influence - ac1) ** 2, weights=weights) / weights.sum()))


def _figure(key: str, value: float, samples: Floats, reason: str = _ONE_LABEL) -> dict[str, Any]:
    if not np.isfinite(value):
        return {key: None, "interval": None, "reason": reason}
    return {key: float(value), "interval": percentile_interval(samples)}


def _pair(a: str, b: str, confusion: Floats) -> dict[str, Any]:
    from statsmodels.stats.inter_rater import cohens_kappa

    items = int(confusion.sum())
    pair = {"a": a, "b": b, "items": items, "observed_agreement": float(confusion.trace() / items)}
    figure: dict[str, Any]
    if confusion.diagonal().max() == items:
        figure = {"kappa": None, "standard_error": None, "interval": None, "reason": _ONE_LABEL}
    else:
        with warnings.catch_warnings(action="ignore"):  # It also computes a z-test, which may divide by zero.
            result = cohens_kappa(confusion)
        kappa, error = float(result.kappa), float(np.sqrt(max(result.var_kappa, 0)))
        interval = [max(-1.0, kappa - 1.959964 * error), min(1.0, kappa + 1.959964 * error)]
        figure = {"kappa": kappa, "standard_error": error, "interval": interval}
    return pair | figure | {"confusion": confusion.astype(int).tolist()}


def pooled_kappa(ratings: Ratings) -> float | None:
    """The headline figure alone, without the cost of an interval."""
    tally = _Tally(ratings)
    kappa = tally.estimates()["cohen_kappa"] if tally.patterns else np.nan
    return float(kappa) if np.isfinite(kappa) else None


def measure_agreement(ratings: Ratings, seed: int = 0) -> dict[str, Any]:
    """Every statistic with its 95% interval, as `qam iaa --json` prints them."""
    tally = _Tally(ratings)
    labels = tally.labels
    ordered = sum(tally.confusions.values(), np.zeros((len(labels), len(labels))))
    # Pairs rotate and have no first rater, so the pooled matrix is symmetric.
    confusion = (ordered + ordered.T - np.diag(ordered.diagonal())).astype(int)
    mixed_up = [(int(confusion[i, j]), labels[i], labels[j]) for i, j in combinations(range(len(labels)), 2)]
    report: dict[str, Any] = {
        "items": len(tally.pattern_of),
        "items_with_one_label": len(ratings.items) - len(tally.pattern_of),
        "changed_after_ruling": ratings.changed_after_ruling,
        "annotators": tally.annotators,
        **{name: _figure("value", np.nan, np.empty(0), _NO_ITEMS) for name in ("observed_agreement", *COEFFICIENTS)},
        "pairs": [_pair(tally.annotators[a], tally.annotators[b], tally.confusions[a, b]) for a, b in tally.pairs],
        "labels": {},
        "per_annotator": {},
        "confusion": {"labels": labels, "counts": confusion.tolist()},
        "most_confused": [{"labels": pair, "count": n} for n, *pair in sorted(mixed_up, key=lambda m: -m[0]) if n],
        "bootstrap": None,
    }
    if not tally.patterns:
        return report

    articles = {item: ratings.articles.get(item, "") for item in tally.pattern_of}
    by_article = all(articles.values()) and len(set(articles.values())) > 1
    samples = tally.bootstrap(articles if by_article else {item: item for item in articles}, seed)
    report["bootstrap"] = {"over": "articles" if by_article else "items", "resamples": RESAMPLES, "seed": seed}
    estimates = tally.estimates()
    for name in ("observed_agreement", *COEFFICIENTS):
        report[name] = _figure("value", float(estimates[name]), samples[name])
    if report["gwet_ac1"]["value"] is not None:
        report["gwet_ac1"]["standard_error"] = tally.gwet_standard_error(report["gwet_ac1"]["value"])
    votes = Counter(vote for pattern in tally.pattern_of.values() for vote in pattern)
    for n, label in enumerate(labels):
        used = sum(count for (_, given), count in votes.items() if given == n)
        figure = _figure(
            "kappa", estimates["labels"][n], samples["labels"][:, n], _ONE_LABEL if used else "nobody used it"
        )
        report["labels"][label] = {**figure, "ratings": used}
    for n, name in enumerate(tally.annotators):
        given = {label: votes[n, k] for k, label in enumerate(labels)}
        figure = _figure("kappa", estimates["annotators"][n], samples["annotators"][:, n])
        report["per_annotator"][name] = {**figure, "items": sum(given.values()), "labels": given}
    return report
