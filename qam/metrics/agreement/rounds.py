"""Agreement a layer at a time, with F1 where most items are "no", and the documents on which people differ."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from qam.metrics.agreement.coefficients import clusters_of, measure_agreement
from qam.metrics.agreement.layers import CLAIM, LAYERS, LINK, MARKED, STANCE, TYPE, UNMARKED, Rated, unmarked_labels
from qam.metrics.agreement.ratings import Ratings
from qam.metrics.intervals import Figures, Floats, intervals, jackknife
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
    unit, clusters = clusters_of(ratings)
    counts: dict[Hashable, list[int]] = defaultdict(lambda: [0, 0, 0])
    for item, cluster in clusters.items():
        given, its = ratings.items[item], counts[cluster]
        if marks := sum(label not in unmarked for label in given.values()):
            counts[cluster] = [its[0] + marks, its[1] + marks * (len(given) - 1), its[2] + marks * (marks - 1)]
    rows = np.array(list(counts.values()), dtype=np.float64)
    if not rows.any():
        return _undefined("nobody marked any" if counts else if_empty)
    spread = jackknife(rows, lambda totals: pooled_f1_figures(totals[:, None]), seed)
    return {"value": float(spread.figures.value[0]), **intervals(spread, unit)[0].as_keys()}


def _differences(rated: Rated) -> list[dict[str, Any]]:
    """For each document with any, the items of each layer on which people differ. Most first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for layer, ratings in rated.complete_layers.items():
        for item, given in ratings.items.items():
            if len(set(given.values())) > 1 and item in ratings.articles:
                counts[ratings.articles[item]][layer] += 1
    return [
        {"document": name, "total": its.total(), **{layer: its[layer] for layer in LAYERS}}
        for name, its in sorted(counts.items(), key=lambda entry: (-entry[1].total(), entry[0]))
    ]


def measure_round(rated: Rated, seed: int = 0) -> dict[str, Any]:
    """What `qam iaa --json` prints for one round."""
    report = measure_agreement(rated.overall, seed)
    if not rated.layers:
        return report
    layers = {}
    for name, ratings in rated.layers.items():
        layers[name] = dict(report) if ratings is rated.overall else measure_agreement(ratings, seed, _NO_ITEMS[name])
        compared = (ratings.articles.get(item) for item, given in ratings.items.items() if len(given) > 1)
        layers[name]["documents"] = len(set(compared) - {None})
    for name in MARKED:
        reason = "nobody made any link" if name == LINK and rated.all_links else _NO_ITEMS[name]
        layers[name]["f1"] = pooled_f1(rated.complete_layers[name], seed, reason)
    layers[LINK] |= {"conditional_on": rated.conditional_on, "f1_counts_every_link": rated.all_links is not None}
    return report | {"layers": layers, "differences": _differences(rated)}
