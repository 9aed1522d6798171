"""Ratings of an argument's structure, in the four layers that docs/agreement.md defines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from qam.labels import MARKED, UNMARKED, Layer
from qam.metrics.agreement.labels import label_key
from qam.metrics.agreement.ratings import Ratings
from qam.schema import Document

CLAIM, STANCE, LINK, TYPE = LAYERS = tuple(layer.value for layer in Layer)
SETTLED_CLAIMS = "the settled claims"

_UNMARKED_KEYS = frozenset({"no", "0", "not", "none", "o"})


class Place(NamedTuple):
    """An item asks whether a sentence is a claim or, with `claim`, whether it is evidence for that one."""

    document: Document
    sentence: int
    claim: int | None = None


@dataclass
class Context:
    """What a page shows beside the labels, by item. Only items that somebody marked or commented on have a place.

    Only a workspace has `rulings`: the final label of each item, if it has one yet.
    """

    places: Mapping[str, Place] = field(default_factory=dict)
    rulings: Mapping[str, str | None] = field(default_factory=dict)
    notes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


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
    # Those of one annotator alone, which the ratings lack.
    unshared_documents: int = 0
    # By the name of each model: the same ratings, with it as one more annotator.
    with_models: dict[str, "Rated"] = field(default_factory=dict)
    # Of a second reader, by question: what `measure_second_reading` reads.
    second_reading: dict[str, Mapping[str, Sequence[Sequence[float]]]] = field(default_factory=dict)

    @classmethod
    def in_layers(cls, given: dict[str, Ratings], conditional_on: str, all_links: Ratings | None = None) -> "Rated":
        """A layer without ratings keeps no labels either, as a table cannot tell of them."""
        layers = {name: given[name] if name in given and given[name].items else Ratings([]) for name in LAYERS}
        first = next((name for name in LAYERS if layers[name].items), CLAIM)
        overall = _with_stances(layers[CLAIM], layers[STANCE]) if first == CLAIM else layers[first]
        return cls(overall, layers, conditional_on, all_links)

    @property
    def complete_layers(self) -> dict[str, Ratings]:
        """With every link that anyone made."""
        return self.layers | ({LINK: self.all_links} if self.all_links else {})


def rated_rounds(rounds: dict[str, dict[str, Ratings]], conditional_on: str) -> dict[str, Rated]:
    """Types alone are no layers, but the one question of a typing campaign."""
    if any(layer != TYPE for layers in rounds.values() for layer in layers):
        return {name: Rated.in_layers(layers, conditional_on) for name, layers in rounds.items()}
    labels = next(layers[TYPE].labels for layers in rounds.values() if layers)
    return {name: Rated(layers.get(TYPE, Ratings(labels))) for name, layers in rounds.items()}


def with_models(rounds: dict[str, Rated], models: Mapping[str, dict[str, Rated]]) -> dict[str, Rated]:
    """`models` has the rounds once more for each model, with it among the annotators."""
    for model, its_rounds in models.items():
        for name, rated in its_rounds.items():
            if any(model in given for given in rated.overall.items.values()) and name in rounds:
                rounds[name].with_models[model] = rated
    return rounds


def empty_layers(stances: list[str], types: list[str]) -> dict[str, Ratings]:
    labels = {CLAIM: [MARKED[CLAIM], UNMARKED], STANCE: stances, LINK: [MARKED[LINK], UNMARKED], TYPE: types}
    return {name: Ratings(its, anonymous=True) for name, its in labels.items()}


def unmarked_labels(ratings: Ratings) -> list[str]:
    return [label for label in ratings.labels if label_key(label) in _UNMARKED_KEYS]


def _with_stances(claims: Ratings, stances: Ratings) -> Ratings:
    """Each claim under its stance, as a campaign asks for it. The claims alone if one of them has none."""
    unmarked, items = unmarked_labels(claims), dict(claims.items)
    if not stances.items or not set(unmarked).isdisjoint(stances.labels):
        return claims
    for item, given in claims.items.items():
        if marking := [name for name, label in given.items() if label not in unmarked]:
            its_stances = stances.items.get(item, {})
            if not all(name in its_stances for name in marking):
                return claims
            items[item] = given | {name: its_stances[name] for name in marking}
    changed = claims.changed_after_ruling + stances.changed_after_ruling
    return replace(claims, labels=[*stances.labels, *unmarked], items=items, changed_after_ruling=changed)
