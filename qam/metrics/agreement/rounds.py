"""Agreement a layer at a time, with F1 where most items are "no", and the documents on which people differ."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from qam.labels import MARKED, UNMARKED
from qam.metrics.agreement.coefficients import measure_agreement
from qam.metrics.agreement.layers import CLAIM, LAYERS, LINK, STANCE, TYPE, Rated, unmarked_labels
from qam.metrics.agreement.models import DEFAULT_EPSILON, measure_model, measure_second_reading, with_each_person
from qam.metrics.agreement.ratings import Ratings
from qam.metrics.intervals import ITEM, Figures, Floats, intervals, jackknife
from qam.metrics.scoring.f1 import f1_figures

_NO_ITEMS = {
    CLAIM: "no sentence was read by two annotators",
    STANCE: "no claim has a stance from two annotators",
    LINK: "no claim was searched by two annotators",
    TYPE: "no link has a type from two annotators",
}


def _undefined(reason: str) -> dict[str, Any]:
    return {"value": None, "interval": None, "reason": reason}


def pooled_f1_figures(totals: Floats) -> Figures:
    """The last axis is marks, their pairs with the item's other answers, and those of the pairs that are both marks."""
    return f1_figures(totals[..., 2] / totals[..., 1], totals[..., 0])


def pooled_f1(ratings: Ratings, seed: int, if_empty: str) -> dict[str, Any]:
    """Twice the marks that two annotators share, over the marks of both, each summed over items and pairs."""
    unmarked = unmarked_labels(ratings)
    if len(ratings.labels) > 1 and not unmarked:
        return _undefined(f"no label is called {UNMARKED!r}")
    grouped = ratings.grouped
    marks = [(sum(label not in unmarked for label in given.values()), len(given)) for given, _ in grouped.answers]
    sums = np.array([(its, its * (size - 1), its * (its - 1)) for its, size in marks], dtype=np.float64)
    if not sums.any():
        return _undefined("nobody marked any" if marks else if_empty)
    rows = np.array([list(members.values()) @ sums[list(members)] for members, _ in grouped.clusters])
    counts = rows.repeat([copies for _, copies in grouped.clusters], axis=0)
    spread = jackknife(counts, lambda totals: pooled_f1_figures(totals[:, None]), seed)
    (interval,) = intervals(spread, "document" if grouped.documents else ITEM)
    return {"value": float(spread.figures.value[0]), **interval.as_keys()}


def _differences(rated: Rated) -> list[dict[str, Any]]:
    """For each document with any, the items of each layer on which people differ. Most first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for layer, ratings in rated.complete_layers.items():
        answers, clusters, documents = ratings.grouped
        differing = {place for place, (given, _) in enumerate(answers) if len(set(given.values())) > 1}
        for document, (members, _) in zip(reversed(documents), reversed(clusters), strict=False):
            if items := sum(members[place] for place in differing.intersection(members)):
                counts[document][layer] = items
    return [
        {"document": name, "total": its.total(), **{layer: its[layer] for layer in LAYERS}}
        for name, its in sorted(counts.items(), key=lambda entry: (-entry[1].total(), entry[0]))
    ]


def _measure_model(rated: Rated, model: str, epsilon: float, seed: int) -> dict[str, Any]:
    """Few sentences are claims, so where there are layers, only those that somebody marked can test a model."""

    def measured(ratings: Ratings, *, is_sparse: bool) -> dict[str, Any]:
        return measure_model(ratings, model, unmarked_labels(ratings) if is_sparse else (), epsilon, seed)

    layers = {name: measured(ratings, is_sparse=name in MARKED) for name, ratings in rated.layers.items()}
    for name in MARKED.keys() & layers.keys():
        layers[name]["f1"] = pooled_f1(with_each_person(rated.layers[name], model), seed, "it answered none")
    is_sparse = bool(layers) and all(rated.overall is not rated.layers[name] for name in (STANCE, TYPE))
    return measured(rated.overall, is_sparse=is_sparse) | ({"layers": layers} if layers else {})


def measure_round(rated: Rated, seed: int = 0, epsilon: float = DEFAULT_EPSILON) -> dict[str, Any]:
    """What `qam iaa --json` prints for one round."""
    models = {name: _measure_model(its, name, epsilon, seed) for name, its in rated.with_models.items()}
    for name in models.keys() & rated.second_reading.keys():
        models[name]["second_reading"] = measure_second_reading(rated.second_reading[name], seed)
    return _measure_people(rated, seed) | ({"models": models} if models else {})


def _measure_people(rated: Rated, seed: int) -> dict[str, Any]:
    report = measure_agreement(rated.overall, seed)
    if not rated.layers:
        return report
    layers = {}
    for name, ratings in rated.layers.items():
        layers[name] = dict(report) if ratings is rated.overall else measure_agreement(ratings, seed, _NO_ITEMS[name])
        layers[name]["documents"] = len(ratings.grouped.documents)
    for name in MARKED:
        reason = "nobody made any link" if name == LINK and rated.all_links else _NO_ITEMS[name]
        layers[name]["f1"] = pooled_f1(rated.complete_layers[name], seed, reason)
    layers[LINK] |= {"conditional_on": rated.conditional_on, "f1_counts_every_link": rated.all_links is not None}
    return report | {"layers": layers, "differences": _differences(rated)}
