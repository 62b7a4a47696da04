"""The e-process under a linear model, against the worst model of the class."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from skpure._inference.proof.contrasts import (
    DIRECT,
    RIDGES,
    ContrastBets,
    Contrasts,
    LinearClass,
    add_round,
)
from skpure._inference.proof.evidence import Evidence
from skpure._inference.tally import Tally


@pytest.mark.parametrize("dimension", [2, 12])
def test_weights_give_the_ridge_estimate(dimension):
    rng = np.random.default_rng(0)
    features, means = rng.standard_normal((9, dimension)), rng.standard_normal(6)
    arms, counts = np.arange(2, 8), rng.integers(1, 9, 6) * 1.0
    contrasts = Contrasts(LinearClass(features, 0, 1), 0, arms, counts)
    ridge = Ridge(contrasts.top * RIDGES[8]).fit(features[arms], means, counts)
    fitted = ridge.predict(features)
    weights = contrasts.weights(np.arange(9), np.full(9, 8))
    assert_allclose(weights @ means, fitted - fitted[0], atol=1e-10)


@given(st.integers(0, 10_000), st.integers(0, DIRECT), st.sampled_from([0.0, 0.3]))
def test_the_bias_is_that_of_the_worst_model(seed, ridge, slack):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((6, 4)) + 100
    arms, rival = np.sort(rng.choice(6, 4, replace=False)), np.array([5])
    counts = rng.integers(1, 9, 4) * 1.0
    contrasts = Contrasts(LinearClass(features, slack, 1), 0, arms, counts)
    weights = contrasts.weights(rival, np.array([ridge]))
    miss = np.bincount(arms, weights[0], 6) - [-1, 0, 0, 0, 0, 1]
    theta = miss @ features / max(np.linalg.norm(miss @ features), 1e-300)
    worst = 1000 + features @ theta + slack * np.sign(miss)
    assert_allclose(contrasts.bias(rival, weights), miss @ worst, atol=1e-8)


@pytest.mark.parametrize("ridge", [0, 9, 12, DIRECT])
@pytest.mark.parametrize(("account", "lead"), [("if_bad", 0.1), ("if_good", 0.0)])
def test_wealth_has_mean_one_under_the_worst_model(ridge, account, lead):
    """By quadrature, with the estimate pulled down as far as the bias allows."""
    model = LinearClass(np.array([[0.0], [1.0]]), slack=0.02, noise=0.5)
    arms, counts, rival = np.arange(2), np.array([3, 5]), np.array([1])
    contrasts = Contrasts(model, 0, arms, 1.0 * counts)
    weights = contrasts.weights(rival, np.array([ridge]))
    means = np.array([0, 1]) * (lead - contrasts.bias(rival, weights)) / weights[0, 1]
    stakes = np.array([220], np.uint8)
    bets = ContrastBets(rival, np.array([ridge]), stakes, stakes)
    nodes, chances = np.polynomial.hermite_e.hermegauss(8)
    mean = 0.0
    for pair in map(list, itertools.product(range(8), repeat=2)):
        seen = means + 0.5 * nodes[pair] / np.sqrt(counts)
        tally = Tally(arms, counts, seen, np.zeros(2))
        after = add_round(Evidence.blank(2).backing(0), model, 0.1, bets, tally)
        mean += chances[pair].prod() * np.exp(getattr(after, account).ravel()[1])
    assert_allclose(mean / chances.sum() ** 2, 1, rtol=1e-6)
