"""The predicted best bet is good."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy, norm

from skpure._inference.betting.bet_sizing import (
    BoundedBettor,
    SubGaussianBettor,
    cautious_gaps,
)
from skpure._inference.tally import Sample


@pytest.mark.parametrize("bettor", [BoundedBettor(0, 10), SubGaussianBettor(3.0)])
def test_stakes_invert_bets(bettor):
    stakes = np.arange(250)
    assert bettor.stakes(bettor.bets(stakes, 4.0), 4.0).tolist() == stakes.tolist()


@pytest.mark.parametrize(("mean", "level"), [(0.3, 0.6), (0.05, 0.1), (0.8, 0.95)])
def test_the_best_bet_on_a_coin_grows_by_the_divergence(mean, level):
    rate = BoundedBettor(0, 1).kelly(level, mean, 1.0)[1]
    assert_allclose(rate, entropy([mean, 1 - mean], [level, 1 - level]))


def test_coins_have_the_greatest_dispersion_and_constants_the_least():
    rng = np.random.default_rng(0)
    arms = np.repeat(np.arange(4), 200)

    def dispersions(rewards):
        tally = Sample(arms, rewards, arms).tally()
        return BoundedBettor(0, 1).dispersions(tally, 4)

    assert_allclose(dispersions(1.0 * (rng.random(800) < 0.3 * arms)), 1, atol=0.01)
    assert dispersions(np.full(800, 0.4)).max() < 0.01


@pytest.mark.parametrize(("gap", "sd"), [(1, 0.01), (1, 0.3), (1, 1), (0, 0.5)])
def test_the_cautious_gap_is_the_mean_weighted_by_cost(gap, sd):
    x = np.linspace(0.2, 8, 100_000)
    expected = np.average(x, weights=norm.pdf(x, gap, sd) / x**2)
    assert_allclose(cautious_gaps(np.array([gap]), np.array([sd]), 0.2), expected, 0.06)
