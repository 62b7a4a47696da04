"""What the planners of both proofs share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from skpure._inference.planning.forecast import (
    Forecast,
    RoundSizes,
    cautious_gaps,
    round_at_random,
)
from skpure._inference.planning.linear_forecast import linear_forecast
from skpure._inference.proof.contrasts import LinearClass
from skpure._inference.tally import Tally


@given(st.integers(0, 1000), st.integers(1, 10**7))
def test_shares_are_rounded_to_an_exact_total(seed, size):
    rng = np.random.default_rng(seed)
    weights = np.r_[0, rng.exponential(size=9) ** 8, 0]
    counts = round_at_random(weights, size, rng)
    assert counts.sum() == size
    assert counts[0] == counts[-1] == 0
    assert np.abs(counts - size * weights / weights.sum()).max() <= 1


def test_a_round_is_whole_batches_or_the_rest_of_the_budget():
    sizes = [RoundSizes(96, 500, 0, 0).size(wanted) for wanted in (1, 200, 480, np.inf)]
    assert sizes == [96, 192, 480, 480]
    assert RoundSizes(96, 50, 0, 0).size(1) == 50


@pytest.mark.parametrize(("gap", "sd"), [(1, 0.01), (1, 0.3), (1, 1), (0, 0.5)])
def test_the_cautious_gap_is_the_mean_weighted_by_cost(gap, sd):
    x = np.linspace(0.2, 8, 100_000)
    expected = np.average(x, weights=norm.pdf(x, gap, sd) / x**2)
    assert_allclose(cautious_gaps(np.array([gap]), np.array([sd]), 0.2), expected, 0.06)


@pytest.mark.parametrize("generosity", [1, 1000])
def test_the_linear_forecast_is_calibrated_however_loose_the_bound(generosity):
    rng = np.random.default_rng(0)
    features, arms = rng.standard_normal((200, 60)), np.arange(0, 200, 5)
    means = 7 + features @ rng.standard_normal(60) / np.sqrt(60)
    seen = means[arms] + rng.standard_normal(40) / 2
    tally = Tally(arms, np.full(40, 4), seen, np.zeros(40))
    blank = Forecast(*[None] * 7)._replace(tally=tally)
    forecast = linear_forecast(blank, LinearClass(generosity * features, 0, 1))
    errors = forecast.means - means
    scores = [
        np.delete(errors - errors[a], a) / np.delete(forecast.difference_sds(a), a)
        for a in range(20)
    ]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.4
    assert errors.std() < 0.8 * means.std()
