"""A model beside the people: its agreement with them, and whether it could stand in for one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr

from qam.metrics.agreement.coefficients import measure_agreement, pooled_kappa
from qam.metrics.agreement.ratings import Answers, Ratings
from qam.metrics.intervals import ITEM, LEAST_CASES, Figures, Floats, intervals, jackknife, only
from qam.metrics.scoring.f1 import f1_figures, f1_of

# How much less often than a person a model may win: 0.2 for experts, this for trained annotators, 0.1 for a crowd.
DEFAULT_EPSILON = 0.15
LEAST_ITEMS = 30
_FALSE_DISCOVERIES = 0.05
_ROUNDING = 1e-9


def with_each_person(ratings: Ratings, model: str) -> Ratings:
    """An item for each label of a person's beside the model's. Those of one item are resampled together."""
    pairs = Ratings(ratings.labels)
    shared: dict[tuple[str, str, str], dict[str, str]] = {}
    for item, given in ratings.items.items():
        for name in given.keys() - {model} if model in given else ():
            key = f"{name} {item}"
            pairs.items[key] = shared.setdefault(
                (name, given[name], given[model]), {name: given[name], model: given[model]}
            )
            pairs.articles[key] = ratings.articles.get(item) or item
    return pairs


def _kappa(ratings: Ratings, pairs: Ratings, items: int, seed: int) -> dict[str, Any]:
    kappa: dict[str, Any] = measure_agreement(pairs, seed, "no item has a label from it and from a person")[
        "cohen_kappa"
    ]
    if kappa["interval"] and not ratings.articles and items < LEAST_CASES:
        return kappa | {"interval": None, "interval_reason": only(items, ITEM)}
    return kappa


def _wins(answers: Answers, model: str, unmarked: Collection[str]) -> dict[str, Counter[int]]:
    """By person, the items on which they alone win (1), the model alone (-1), or both (0)."""
    leads: dict[str, Counter[int]] = defaultdict(Counter)
    for given, items in answers:
        if model in given and len(given) > 2 and not all(label in unmarked for label in given.values()):
            for name in given.keys() - {model}:
                rest = [label for other, label in given.items() if other not in (name, model)]
                leads[name][int(np.sign(rest.count(given[name]) - rest.count(given[model])))] += items
    return leads


def _p_value(leads: Counter[int], epsilon: float) -> float:
    """Of a one-sided t-test that the person's mean lead is below epsilon."""
    items = leads.total()
    mean = (leads[1] - leads[-1]) / items
    variance = (leads[1] + leads[-1] - items * mean**2) / (items - 1)
    return (
        float(stdtr(items - 1, (mean - epsilon) / np.sqrt(variance / items)))
        if variance > 0
        else float(mean >= epsilon)
    )


def _rejected(p_values: Sequence[float]) -> int:
    """How many the Benjamini-Yekutieli procedure rejects."""
    step = _FALSE_DISCOVERIES / len(p_values) / sum(1 / rank for rank in range(1, len(p_values) + 1))
    return max((rank for rank, p in enumerate(sorted(p_values), 1) if p <= rank * step), default=0)


def alternative_annotator_test(
    answers: Answers, model: str, kappa: float | None, unmarked: Collection[str], epsilon: float
) -> dict[str, Any]:
    """Calderon, Reichart and Dror (2025). Items to which all gave an `unmarked` label are left out.

    Where people often differ, a model that always gives the commonest label wins often enough to pass. So its `kappa`
    with the people must also be half of theirs with each other.
    """
    tested = {name: its for name, its in _wins(answers, model, unmarked).items() if its.total() >= LEAST_ITEMS}
    result: dict[str, Any] = {"winning_rate": None, "advantage": None, "epsilon": epsilon, "passes": None}
    result |= {"people": len(tested)}
    if tested:
        rate = _rejected([_p_value(its, epsilon) for its in tested.values()]) / len(tested)
        advantage = float(np.mean([1 - its[1] / its.total() for its in tested.values()]))
        result |= {"winning_rate": rate, "advantage": advantage, "passes": rate >= 0.5}
    else:
        marked = " and that somebody marked" if unmarked else ""
        result["reason"] = f"no person has {LEAST_ITEMS} items that another and the model labelled too{marked}"
    compared = [(given, items) for given, items in answers if model in given]
    among_people = [({n: its for n, its in given.items() if n != model}, items) for given, items in compared]
    least = (pooled_kappa(its for its in among_people if len(its[0]) > 1) or 0) / 2 if tested else 0
    has_enough = sum(items for _, items in compared) >= LEAST_ITEMS
    if kappa is not None and has_enough and result["passes"] is not False and kappa <= least + _ROUNDING:
        result |= {"passes": False, "reason": "its kappa with the people is not half of theirs with each other"}
    return result


def measure_model(ratings: Ratings, model: str, unmarked: Collection[str], epsilon: float, seed: int) -> dict[str, Any]:
    """`ratings` have the model as one more annotator."""
    items = sum(model in given and len(given) > 1 for given in ratings.items.values())
    kappa = _kappa(ratings, with_each_person(ratings, model), items, seed)
    test = alternative_annotator_test(ratings.grouped.answers, model, kappa["value"], unmarked, epsilon)
    return {"items": items, "cohen_kappa": kappa, "alt_test": test}


def _losses(totals: Floats) -> Figures:
    """The columns are the marks of the cheaper way, those of two people, and those that are the same."""
    kept, final = totals[:, 2:] / totals[:, 1:2], totals[:, 1:2]
    f1 = f1_figures(f1_of(totals)[:, None], totals[:, :2].sum(1, keepdims=True))
    return Figures.joined([Figures(1 - kept, np.zeros_like(kept), final, final), f1])


def measure_second_reading(counts: Mapping[str, Sequence[Sequence[float]]], seed: int) -> dict[str, Any]:
    """By question, what one person and the model would have lost. `counts` has a row for each document."""
    figures: dict[str, Any] = {}
    for question, rows in counts.items():
        if marks := round(sum(row[1] for row in rows)):
            spread = jackknife(np.array(rows), _losses, seed)
            found = zip(("missed", "f1"), spread.figures.value, intervals(spread, "document"), strict=True)
            figures[question] = {"documents": len(rows), "marks": marks}
            figures[question] |= {name: {"value": float(value), **its.as_keys()} for name, value, its in found}
    return figures
