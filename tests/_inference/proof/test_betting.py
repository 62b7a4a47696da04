"""Each single bet is fair under its hypothesis."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure._inference.proof.betting import BoundedGame, SubGaussianGame

ALL_STAKES = np.arange(256)
shares = st.floats(0.001, 0.999)


@given(st.integers(0, 10_000), shares, shares)
def test_a_bounded_bet_has_mean_at_most_one(seed, level_share, lowest_share):
    rng = np.random.default_rng(seed)
    game = BoundedGame(-3.0, 7.0)
    rewards, chances = np.r_[-3, 7, rng.uniform(-3, 7, 3)], rng.dirichlet([0.3] * 5)
    level = -3 + level_share * (chances @ rewards + 3)
    bets = game.bets(ALL_STAKES, -3 + lowest_share * (level + 3))
    wealth = np.exp(game.log_growth(bets[:, None], level, rewards))
    assert wealth.min() > 0
    assert (wealth @ chances).max() <= 1 + 1e-12


def test_a_gaussian_bet_has_mean_one_at_the_boundary():
    game = SubGaussianGame(2.0)
    nodes, weights = np.polynomial.hermite_e.hermegauss(100)
    bets = game.bets(np.arange(235), 5.0)
    wealth = np.exp(game.log_growth(bets[:, None], 5.0, 5 + 2 * nodes))
    assert_allclose(wealth @ weights / weights.sum(), 1)


@given(shares)
def test_a_sub_gaussian_bet_has_mean_at_most_one_on_a_coin(p):
    game = SubGaussianGame(0.5)
    growth = game.log_growth(game.bets(ALL_STAKES, p)[:, None], p, np.array([0, 1]))
    assert (np.exp(growth) @ [1 - p, p]).max() <= 1 + 1e-12
