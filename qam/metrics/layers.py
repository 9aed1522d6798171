"""Agreement on an argument's structure, a layer at a time. docs/agreement.md defines the layers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qam.metrics.agreement import clusters_of, measure_agreement
from qam.metrics.bootstrap import percentile_interval, resampled_totals
from qam.metrics.labels import label_key
from qam.metrics.ratings import Ratings

CLAIM, STANCE, LINK, TYPE = LAYERS = ("claim", "stance", "link", "type")
# The labels of the two layers that ask whether something is there at all.
MARKED = {CLAIM: "Claim", LINK: "Evidence"}
UNMARKED = "No"
SETTLED_CLAIMS = "the settled claims"

_UNMARKED_KEYS = frozenset({"no", "0", "not", "none", "o"})
_NO_ITEMS = {
    CLAIM: "no sentence was read by two annotators",
    STANCE: "no claim has a stance from two annotators",
    LINK: "no claim's evidence was sought by two annotators",
    TYPE: "no link has a type from two annotators",
}


@dataclass
class Rated:
    """One round's ratings. Where it has `layers`, `overall` is the first of them, with its stances if it has any.

    `conditional_on` names the claims whose candidates are the link layer's items. `all_links` is what the link F1
    counts, where that is more than those items.
    """

    overall: Ratings
    layers: dict[str, Ratings] = field(default_factory=dict)
    conditional_on: str = ""
    all_links: Ratings | None = None

    @classmethod
    def in_layers(cls, given: dict[str, Ratings], conditional_on: str, all_links: Ratings | None = None) -> "Rated":
        """A layer without ratings keeps no labels either, as a table cannot tell of them."""
        layers = {name: given[name] if name in given and given[name].items else Ratings([]) for name in LAYERS}
        first = next((name for name in LAYERS if layers[name].items), CLAIM)
        overall = _with_stances(layers[CLAIM], layers[STANCE]) if first == CLAIM else layers[first]
        return cls(overall, layers, conditional_on, all_links)


def empty_layers(stances: list[str], types: list[str]) -> dict[str, Ratings]:
    labels = {CLAIM: [MARKED[CLAIM], UNMARKED], STANCE: stances, LINK: [MARKED[LINK], UNMARKED], TYPE: types}
    return {name: Ratings(its, anonymous=True) for name, its in labels.items()}


def _unmarked(ratings: Ratings) -> list[str]:
    return [label for label in ratings.labels if label_key(label) in _UNMARKED_KEYS]


def _with_stances(claims: Ratings, stances: Ratings) -> Ratings:
    """Each claim under its stance, as a campaign asks for it. The claims alone if one of them has none."""
    unmarked, items = _unmarked(claims), dict(claims.items)
    for item, given in claims.items.items():
        if marking := [name for name, label in given.items() if label not in unmarked]:
            its_stances = stances.items.get(item, {})
            if not all(name in its_stances for name in marking):
                return claims
            items[item] = given | {name: its_stances[name] for name in marking}
    if not stances.items or not set(unmarked).isdisjoint(stances.labels):
        return claims
    changed = claims.changed_after_ruling + stances.changed_after_ruling
    return replace(claims, labels=[*stances.labels, *unmarked], items=items, changed_after_ruling=changed)


def pooled_f1(ratings: Ratings, seed: int) -> dict[str, Any]:
    """Twice the marks that two annotators share, over the marks of both, each summed over items and pairs."""
    unmarked = _unmarked(ratings)
    if len(ratings.labels) > 1 and not unmarked:
        return {"value": None, "interval": None, "reason": f"no label is called {UNMARKED!r}"}
    shared: Counter[str] = Counter()
    marks: dict[str, int] = defaultdict(int)
    for item, cluster in clusters_of(ratings)[1].items():
        given = ratings.items[item]
        marking = sum(label not in unmarked for label in given.values())
        # Each mark is in a pair with every other reader of the item.
        marks[cluster] += marking * (len(given) - 1)
        shared[cluster] += marking * (marking - 1)
    if not any(marks.values()):
        return {"value": None, "interval": None, "reason": "nobody marked any"}
    kinds = sorted(Counter((shared[cluster], count) for cluster, count in marks.items()).items())
    counts, copies = np.array([kind for kind, _ in kinds], dtype=np.float64), np.array([n for _, n in kinds])
    totals = np.concatenate(list(resampled_totals(counts, seed, copies)))
    totals = totals[totals[:, 1] > 0]
    return {"value": shared.total() / sum(marks.values()), "interval": percentile_interval(totals[:, 0] / totals[:, 1])}


def measure_round(rated: Rated, seed: int = 0) -> dict[str, Any]:
    report = measure_agreement(rated.overall, seed)
    if not rated.layers:
        return report
    layers = {name: measure_agreement(ratings, seed, _NO_ITEMS[name]) for name, ratings in rated.layers.items()}
    for name, ratings in ((CLAIM, rated.layers[CLAIM]), (LINK, rated.all_links or rated.layers[LINK])):
        is_empty = ratings is rated.layers[name] and not layers[name]["items"]
        layers[name]["f1"] = dict(layers[name]["cohen_kappa"]) if is_empty else pooled_f1(ratings, seed)
    layers[LINK]["conditional_on"] = rated.conditional_on
    return report | {"layers": layers}
