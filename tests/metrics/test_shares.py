"""Prediction-powered shares, held to ppi-python and to a simulation."""

import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from statsmodels.stats.proportion import proportion_confint

from qam.metrics.shares import UNCHECKED, corrected_shares, trust_in


def labels(size, errors, shares=(0.6, 0.3, 0.1), seed=0):
    """The truth, and a model whose errors all lean one way."""
    generator = np.random.default_rng(seed)
    truth = generator.choice(len(shares), size, p=shares)
    return truth, np.where(generator.random(size) < errors, len(shares) - 1, truth)


def shares_of(model, truth, drawn, classes=3):
    person = np.full(len(truth), UNCHECKED)
    person[drawn] = truth[drawn]
    trust = trust_in(model, person, classes)
    return corrected_shares(model, person, np.ones(len(truth)), classes, trust), trust


@pytest.mark.parametrize("errors", [0.15, 0.5])
def test_among_many_documents_the_figures_are_those_of_ppi_python(errors):
    """It takes the documents for a sample of an endless supply, which makes no difference with so many."""
    truth, model = labels(400_000, errors, (0.6, 0.4))
    (values, intervals), trust = shares_of(model, truth, np.arange(1000), 2)
    given, guessed = ((its == 0).astype(float) for its in (truth, model))
    arguments = given[:1000], guessed[:1000], guessed
    assert values[0] == pytest.approx(ppi_mean_pointestimate(*arguments, lam=trust).item(), abs=1e-9)
    assert values[0] == pytest.approx(ppi_mean_pointestimate(*arguments).item(), abs=1e-3)
    assert intervals[0] == pytest.approx(np.ravel(ppi_mean_ci(*arguments, alpha=0.05)), abs=1e-3)


@pytest.mark.parametrize(("size", "errors"), [(200, 0.05), (200, 0.3), (3000, 0.07), (3000, 0.15), (3000, 1)])
def test_the_intervals_hold_and_a_useful_model_narrows_them(size, errors):
    truth, model = labels(size, errors)
    generator, covered, ratios = np.random.default_rng(1), [], []
    for _ in range(600):
        drawn = generator.permutation(size)[:60]
        (values, intervals), _ = shares_of(model, truth, drawn)
        assert values.sum() == pytest.approx(1)
        covered.append(
            [low <= share <= high for (low, high), share in zip(intervals, np.bincount(truth) / size, strict=True)]
        )
        own = np.diff(proportion_confint((truth[drawn] == 0).sum(), 60, method="wilson")) * np.sqrt(1 - 60 / size)
        ratios.append(np.diff(intervals[0]) / own)
    assert np.mean(covered, 0).min() >= 0.93
    assert np.mean(ratios) < (1.1 if errors == 1 else 0.9)


def test_a_sample_without_an_error_leaves_doubt_until_all_are_checked():
    truth, model = labels(500, 0)
    widths = [np.diff(shares_of(model, truth, np.arange(n))[0].intervals[0]).item() for n in (30, 60, 499, 500)]
    assert widths == sorted(widths, reverse=True)
    assert (widths[1] > 0.05, widths[-1]) == (True, 0)
