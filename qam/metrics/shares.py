"""Shares of documents, from a model's labels on all and a person's on a random sample: prediction-powered inference.

The shares are of these very documents, so an interval shrinks to nothing as all of them are checked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from qam.metrics.intervals import Floats

UNCHECKED = -1
# As if the sample had so many more errors. One that shows none would otherwise leave no doubt.
_UNSEEN_ERRORS = 2

Labels = NDArray[np.int64]


class Shares(NamedTuple):
    """By class. There are no `intervals` unless two documents are checked, or all."""

    values: Floats
    intervals: Floats | None


def trust_in(model: Labels, person: Labels, classes: int) -> float:
    """The weight of the model's labels that makes the intervals narrowest (PPI++). A useless model gets 0."""
    is_checked = person != UNCHECKED
    guessed, given = (np.eye(classes)[labels[is_checked]] for labels in (model, person))
    if not len(guessed) or not (spread := guessed.var(0).sum()):
        return float((guessed == given).all())
    return float(np.clip(((guessed - guessed.mean(0)) * (given - given.mean(0))).mean(0).sum() / spread, 0, 1))


def corrected_shares(model: Labels, person: Labels, weights: Floats, classes: int, trust: float) -> Shares:
    """A document counts as often as its weight says. A checked one has the person's label.

    Each other has the model's, times `trust`, plus the mean by which that fell short in the sample.
    """
    is_checked, weights, guessed = person != UNCHECKED, weights / weights.sum(), np.eye(classes)[model]
    given, checked, others = np.eye(classes)[person[is_checked]], int(is_checked.sum()), weights[~is_checked]
    known = weights[is_checked] @ given
    if not len(others):
        return Shares(known, np.column_stack([known, known]))
    if checked < 2:
        return Shares(known + others @ guessed[~is_checked], None)
    errors = given - trust * guessed[is_checked]
    unknown = trust * others @ guessed[~is_checked] + others.sum() * errors.mean(0)
    # The more errors it shows, the less that matters, and at the variance of a fair coin not at all.
    unseen = _UNSEEN_ERRORS * (1 - 4 * errors.var(0)).clip(0) ** 2
    variance = (errors.var(0) * checked + unseen) / (checked - 1)
    # The mean error is in doubt, and so is each unchecked document's own.
    reach = stdtrit(checked - 1, 0.975) * np.sqrt(variance * (others.sum() ** 2 / checked + others @ others))
    possible = unknown.clip(0)
    possible *= others.sum() / possible.sum()
    bounds = np.column_stack([np.minimum(unknown - reach, possible), np.maximum(unknown + reach, possible)])
    return Shares(known + possible, (known[:, None] + bounds.clip(0, others.sum())).clip(0, 1))
