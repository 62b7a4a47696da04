import numpy as np
import pytest
from known_means import sure_of_cells
from scipy.special import rel_entr

from skpure._inference.betting.case_design import CaseDesign
from skpure._inference.proof.case_draws import MeanEstimates, draw_round

ARM = np.array([0])


def design_for(means, variances, gap, above=False, n_arms=1):
    table = sure_of_cells(np.tile(means, (n_arms, 1)), np.tile(variances, (n_arms, 1)))
    return CaseDesign(table, np.full(n_arms, gap), np.full(n_arms, above))


def first_rate(design, level):
    bettor, sign = design.bettor(), -1 if design.above[0] else 1
    bettor = bettor.mirrored() if design.above[0] else bettor
    mean = design.table.means
    return bettor.evidence(ARM, sign * level, sign * mean, 1e-3)[0] / 1e-3


@pytest.mark.parametrize(
    ("p", "level"), [(0.5, 0.6), (0.1, 0.4), (0.9, 0.95), (0.5, 0.3)]
)
@pytest.mark.parametrize("n_cases", [300, 3000])
def test_equal_coins_give_their_kullback_leibler_divergence(p, level, n_cases):
    coins = np.full(n_cases, p)
    design = design_for(coins, coins * (1 - coins), abs(level - p), above=level < p)
    divergence = rel_entr(p, level) + rel_entr(1 - p, 1 - level)
    assert first_rate(design, level) == pytest.approx(divergence, rel=0.03)


def test_known_cells_give_nearly_the_rate_of_drawing_in_proportion_to_shortfall():
    cells = np.linspace(0.5, 1, 200)
    best = np.log((1 - 0.75) / (1 - 0.85))
    assert 0.9 * best < first_rate(design_for(cells, 0 * cells, 0.1), 0.85) <= best


@pytest.mark.parametrize("above", [False, True])
def test_simulated_draws_earn_what_is_predicted_and_beat_uniform_ones(above):
    rng, n_arms = np.random.default_rng(0), 3000
    p = np.repeat([0.01, 0.5, 0.99], [25, 10, 25])
    design, sign = design_for(p, p * (1 - p), 0.1, above, n_arms), -1 if above else 1
    level, ones = np.array([0.5 * sign + 0.1]), np.ones(n_arms, np.intp)
    bettor = design.bettor().mirrored() if above else design.bettor()
    stakes = bettor.stakes(ARM, level, np.array([0.1]), np.ones(1), np.array([99]))
    draws = draw_round(design.table.rows, ones, design.weights, rng)
    rewards = 1.0 * (rng.random(n_arms) < p[draws.cases])
    estimates = MeanEstimates.of(design.table.rows, draws, rewards)
    estimates = estimates.mirrored() if above else estimates
    earned = estimates.log_growth(np.arange(n_arms), stakes, level, level).mean()
    assert earned == pytest.approx(first_rate(design, sign * level), rel=0.2)
    assert earned > 3 * (rel_entr(0.5, 0.6) + rel_entr(0.5, 0.4))


def test_pulls_undoes_evidence():
    coins = np.full(500, 0.5)
    bettor = design_for(coins, coins / 2, 0.05).bettor()
    at = ARM, np.array([0.55]), np.array([0.5])
    assert bettor.evidence(*at, bettor.pulls(*at, np.array([3.0]))) == pytest.approx(3)
