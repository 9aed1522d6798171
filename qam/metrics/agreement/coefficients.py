"""Chance-corrected agreement on nominal labels. docs/agreement.md defines each statistic."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from qam.metrics.agreement.ratings import Grouped, Ratings
from qam.metrics.agreement.tally import Tally
from qam.metrics.intervals import ITEM, LEAST_CASES, Figures, Floats, Interval, intervals, jackknife, only

COEFFICIENTS = ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1")
OVERALL = ("observed_agreement", *COEFFICIENTS)

_NO_ITEMS = "no item has two labels"
_ONE_LABEL = "everyone used one label, so agreement by chance is certain"
_ROUNDING = 1e-9
# On fewer, a pair's own chance agreement is so far off that the jackknife cannot mend a pooled kappa's bias.
_LEAST_ITEMS_A_PAIR = 3


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(np.abs(denominator) > _ROUNDING, numerator / denominator, np.nan)


def _corrected(value: Floats, chance: Floats, answers: Floats) -> Figures:
    """A coefficient as a share of its range. Two answers are a case.

    Where most answers are one label, chance is above a half. Then the cases are the other answers, the coefficient
    can hardly fall below 0, and it varies like an F1.
    """
    value, chance, answers = (its.reshape(len(its), -1) for its in (value, chance, answers))
    lesser = np.minimum(chance, 1 - chance)
    cases = answers / 2 * (1 - chance) / (1 - lesser)
    trials = cases * (1 - (chance - lesser) * (1 - value.clip(0)) / 2)
    return Figures(value, -lesser / (1 - lesser), cases, trials)


def _kappa(disagreements: Floats, by_chance: Floats, pairs: Floats, answers: Floats) -> Figures:
    """1 less the ratio of the disagreements to those that chance would give, among so many pairs of answers."""
    return _corrected(1 - _ratio(disagreements, by_chance), 1 - by_chance / pairs, answers)


@np.errstate(divide="ignore", invalid="ignore")
def statistics(tally: Tally, summed: Floats) -> Figures:
    """For each row of `summed`: those `OVERALL`, then each label's kappa and each annotator's. NaN is undefined."""
    totals = tally.totals(summed)
    shares, answers = totals.shares / totals.items[:, None], totals.votes.sum(1)
    observed = totals.agreement / totals.items
    fleiss_chance = (shares**2).sum(1)
    gwet_chance = (shares * (1 - shares)).sum(1) / np.float64(len(tally.labels) - 1)
    alpha = 1 - _ratio((answers - 1) * (answers - totals.matches), answers**2 - (totals.votes**2).sum(1))

    shared = totals.first.sum(2)  # [row, pair]
    by_chance = totals.first * totals.second / np.maximum(shared, 1)[..., None]
    possible, label_answers = shared - by_chance.sum(2), totals.first.sum(1) + totals.second.sum(1)
    pairs = np.arange(len(tally.pairs)).repeat(2)
    members = sparse.csr_array((np.ones(len(pairs)), (pairs, tally.pairs.ravel())))  # [pair, annotator]
    all_shared, with_others, own = shared.sum(1), shared @ members, totals.annotator_answers
    return Figures.joined(
        [
            _corrected(observed, np.zeros_like(observed), answers),
            _kappa(all_shared - totals.label_matches.sum(1), possible.sum(1), all_shared, answers),
            _corrected(_ratio(observed - fleiss_chance, 1 - fleiss_chance), fleiss_chance, answers),
            _corrected(alpha, fleiss_chance, answers),
            _corrected(_ratio(observed - gwet_chance, 1 - gwet_chance), gwet_chance, answers),
            # One label against the rest: the same pooled kappa, on the 2 x 2 tables.
            _kappa(
                label_answers - 2 * totals.label_matches,
                label_answers - 2 * by_chance.sum(1),
                all_shared[:, None],
                answers,
            ),
            # However many others there are, each comparison has the annotator's own answer in it.
            _kappa(
                with_others - totals.annotator_matches,
                possible @ members,
                with_others,
                4 * own * with_others / (own + with_others),
            ),
        ]
    )


def pair_figures(totals: Floats) -> Figures:
    """The last axis has how often one of two gave each label, how often the other did, and then their matches."""
    first, second = np.split(totals[..., :-1], 2, axis=-1)
    items = first.sum(-1)
    return _kappa(items - totals[..., -1], items - (first * second).sum(-1) / items, items, 2 * items)


def pair_sums(first: Any, second: Any, labels: int) -> Floats:
    """For items with these two labels, a row each of what `pair_figures` reads."""
    return np.column_stack([np.eye(labels)[first], np.eye(labels)[second], first == second])


def _cluster_kinds(tally: Tally, grouped: Grouped) -> tuple[Any, Any]:
    """[kind of cluster, pattern], and the copies of each kind. Sorted, so that neither ids nor row order matter."""
    found: Counter[tuple[tuple[int, int], ...]] = Counter()
    for members, copies in grouped.clusters:
        found[tuple(sorted((tally.patterns[answers], items) for answers, items in members.items()))] += copies
    kinds = sorted(found.items())
    rows, columns, items = zip(*((row, *its) for row, (kind, _) in enumerate(kinds) for its in kind), strict=True)
    return sparse.csr_array((np.array(items, dtype=float), (rows, columns))), np.array([count for _, count in kinds])


def _pair_intervals(
    tally: Tally, confusions: Floats, unit: str, kinds: Any, copies: Any, seed: int
) -> Iterator[Interval]:
    answers, by_pattern, labels = tally.by_annotator(), kinds.T.tocsr(), len(tally.labels)
    for (a, b), confusion in zip(tally.pairs, confusions, strict=True):
        if confusion.sum() < LEAST_CASES:  # Most pairs of a crowd.
            yield Interval(None, only(int(confusion.sum()), ITEM))
            continue
        if unit == ITEM:
            first, second = confusion.nonzero()
            counts, its_copies = pair_sums(first, second, labels), confusion[first, second].astype(np.int64)
        else:
            patterns, ours, theirs = np.intersect1d(answers[a][0], answers[b][0], True, return_indices=True)
            counts = by_pattern[patterns].T @ pair_sums(answers[a][1][ours], answers[b][1][theirs], labels)
            counts, its_copies = counts[counts.any(1)], copies[counts.any(1)]
        yield intervals(jackknife(counts, pair_figures, seed, its_copies), unit)[0]


def _gwet_standard_error(tally: Tally, ac1: float) -> float:
    """Gwet's (2008) linearised estimate."""
    votes, weights = tally.votes, tally.weights
    raters = votes.sum(1)
    shares, agreement = votes / raters[:, None], (votes * (votes - 1)).sum(1) / (raters * (raters - 1))
    item_chance = shares @ (1 - np.average(shares, axis=0, weights=weights)) / (len(tally.labels) - 1)
    chance = np.average(item_chance, weights=weights)
    influence = (agreement - chance - 2 * (1 - ac1) * (item_chance - chance)) / (1 - chance)
    return round(float(np.sqrt(np.average((influence - ac1) ** 2, weights=weights) / weights.sum())), 12)


def _figure(key: str, value: float, interval: Interval, reason: str = _ONE_LABEL) -> dict[str, Any]:
    if not np.isfinite(value):
        return {key: None, "interval": None, "reason": reason}
    return {key: float(value), **interval.as_keys()}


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


def _pair(a: str, b: str, confusion: Floats, interval: Interval) -> dict[str, Any]:
    items = int(confusion.sum())
    pair = {"a": a, "b": b, "items": items, "observed_agreement": float(confusion.trace() / items)}
    figure: dict[str, Any]
    if confusion.diagonal().max() == items:
        figure = {"kappa": None, "standard_error": None, "interval": None, "reason": _ONE_LABEL}
    else:
        kappa, error = _kappa_with_error(confusion)
        figure = {"kappa": kappa, "standard_error": error, **interval.as_keys()}
    if a > b:
        pair, confusion = pair | {"a": b, "b": a}, confusion.T
    return pair | figure | {"confusion": confusion.astype(int).tolist()}


def pooled_kappa(answers: Iterable[tuple[Mapping[str, str], int]]) -> float | None:
    """The headline figure alone. Each of the `answers` is who gave which label, and on how many items."""
    tally = Tally(list(answers))
    if not len(tally.weights):
        return None
    kappa = statistics(tally, tally.weights[None] @ tally.sums()).value[0, OVERALL.index("cohen_kappa")]
    return float(kappa) if np.isfinite(kappa) else None


def measure_agreement(ratings: Ratings, seed: int = 0, if_empty: str = _NO_ITEMS) -> dict[str, Any]:
    """Every statistic with its 95% interval, as `qam iaa --json` prints them. `if_empty` is a reason."""
    grouped = ratings.grouped
    tally = Tally(grouped.answers, ratings.labels, anonymous=ratings.anonymous)
    compared = int(tally.weights.sum())
    labels, names = tally.labels, tally.annotators
    confusions = tally.confusions()
    # Pairs rotate and have no first rater, so each pair of answers counts from both sides.
    confusion = (confusions.sum(0) + confusions.sum(0).T).astype(int)
    mixed_up = [(int(confusion[i, j]), labels[i], labels[j]) for i, j in combinations(range(len(labels)), 2)]
    report: dict[str, Any] = {
        "items": compared,
        "items_with_one_label": len(ratings.items) - compared,
        "changed_after_ruling": ratings.changed_after_ruling,
        "annotators": sorted(names),
        **{name: _figure("value", np.nan, Interval(None), if_empty) for name in OVERALL},
        "pairs": [],
        "labels": {},
        "per_annotator": {},
        "confusion": {"labels": labels, "counts": confusion.tolist()},
        "most_confused": [{"labels": pair, "count": n} for n, *pair in sorted(mixed_up, key=lambda m: -m[0]) if n],
        "intervals_over": None,
    }
    if not compared:
        return report

    unit, (kinds, copies) = "document" if grouped.documents else ITEM, _cluster_kinds(tally, grouped)
    spread = jackknife(kinds @ tally.sums(), lambda summed: statistics(tally, summed), seed, copies)
    figures = list(zip(spread.figures.value, intervals(spread, unit), strict=True))
    if confusions.sum() < _LEAST_ITEMS_A_PAIR * len(confusions):
        for n in (OVERALL.index("cohen_kappa"), *range(len(OVERALL), len(figures))):
            figures[n] = figures[n][0], Interval(None, figures[n][1].reason or "pairs share too few items")
    of_labels, of_annotators = figures[len(OVERALL) : -len(names)], figures[-len(names) :]
    of_pairs = zip(tally.pairs, confusions, _pair_intervals(tally, confusions, unit, kinds, copies, seed), strict=True)
    pairs = (_pair(names[a], names[b], counts, interval) for (a, b), counts, interval in of_pairs)
    report |= {"intervals_over": f"{unit}s", "pairs": sorted(pairs, key=itemgetter("a", "b"))}
    report |= {name: _figure("value", *figures[n]) for n, name in enumerate(OVERALL)}
    if report["gwet_ac1"]["value"] is not None:
        report["gwet_ac1"]["standard_error"] = _gwet_standard_error(tally, report["gwet_ac1"]["value"])
    votes, items_with = tally.given(), tally.weights @ (tally.votes > 0)
    for n, label in enumerate(labels):
        used = int(votes[:, n].sum())
        figure = _figure("kappa", *of_labels[n], _ONE_LABEL if used else "nobody used it")
        report["labels"][label] = {**figure, "ratings": used, "items": int(items_with[n])}
    for n, name in sorted(enumerate(names), key=itemgetter(1)):
        given = {label: int(votes[n, k]) for k, label in enumerate(labels)}
        figure = _figure("kappa", *of_annotators[n])
        report["per_annotator"][name] = {**figure, "items": sum(given.values()), "labels": given}
    return report
