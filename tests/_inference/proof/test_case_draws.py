from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from orders import chance_of, drawn_in_order
from scipy.stats import chisquare

from skpure._inference.proof.case_draws import MeanEstimates, draw_cases
from skpure._inference.proof.rows import Rows
from skpure._inference.target import Target

SEEDS = given(st.integers(0, 2**32))
QUICK = settings(max_examples=25, deadline=None, derandomize=True)


def awkward_row(seed, low=0.0, high=1.0):
    """Five cases, of which the first is seen, and predictions that are all wrong."""
    rng = np.random.default_rng(seed)
    row = rng.random(5).round(rng.choice([0, 2]))
    weights = np.r_[0, 10 ** rng.uniform(-2, 0, 4)]
    rows = Rows.blank(1, Target(5), low, high).with_cells(
        *np.zeros((2, 1), int), row[:1]
    )
    return row, rows, weights, rng.uniform(-1, 2, 5)


def every_order(row, rows, weights, controls, count):
    for order in permutations(range(1, 5), count):
        draws = drawn_in_order(rows, 0, order, weights, controls)
        yield order, MeanEstimates.of(rows, draws, row[draws.cases])


@QUICK
@SEEDS
def test_each_estimate_is_unbiased_given_the_earlier_draws(seed):
    row, rows, weights, controls = awkward_row(seed)
    for count in range(1, 5):
        errors = Counter()
        for order, estimates in every_order(row, rows, weights, controls, count):
            error = estimates.values[-1] - row.mean()
            errors[order[:-1]] += chance_of(order, weights) * error
        np.testing.assert_allclose(list(errors.values()), 0, atol=1e-12)


@QUICK
@SEEDS
def test_the_bounds_do_not_betray_the_case_and_hold_for_any_reward(seed):
    _, rows, weights, controls = awkward_row(seed)
    bounds = {}
    for order in permutations(range(1, 5), 3):
        draws = drawn_in_order(rows, 0, order, weights, controls)
        assert (draws.offsets >= draws.least - 1e-9).all()
        assert (draws.offsets + draws.scales <= draws.most + 1e-9).all()
        last = draws.least[-1], draws.most[-1]
        np.testing.assert_allclose(last, bounds.setdefault(order[:-1], last))


@QUICK
@SEEDS
@pytest.mark.parametrize("mirrored", [False, True])
def test_wealth_has_mean_one_at_the_true_level_and_less_below(mirrored, seed):
    row, rows, weights, controls = awkward_row(seed)
    stakes = np.random.default_rng(seed).integers(200, 256, 4)
    levels = (-1 if mirrored else 1) * row.mean() - np.array([[0], [0.05]])
    wealth = 0
    for order, estimates in every_order(row, rows, weights, controls, 4):
        estimates = estimates.mirrored() if mirrored else estimates
        growth = estimates.log_growth(np.arange(4), stakes, levels.min(), levels)
        wealth += chance_of(order, weights) * np.exp(growth.sum(axis=1))
    assert wealth[0] == pytest.approx(1)
    assert wealth[1] < 1


def test_equal_weights_and_no_controls_give_the_classical_estimate():
    row, rows = np.array([0.2, 0.9, 0.4, 0.0]), Rows.blank(1, Target(4), 0, 1)
    draws = drawn_in_order(rows, 0, (1, 3, 0), np.ones(4), np.zeros(4))
    estimates = MeanEstimates.of(rows, draws, row[draws.cases])
    np.testing.assert_allclose(estimates.values, [0.9, 0.9 / 4, (0.9 + 2 * 0.2) / 4])
    np.testing.assert_allclose(estimates.lows, [0, 0.9 / 4, 0.9 / 4])
    np.testing.assert_allclose(estimates.highs, [1, 3.9 / 4, 2.9 / 4])


def test_orders_have_their_stated_chances_and_arms_are_independent():
    n_pairs, weights = 6000, np.array([1.0, 0, 2, 5])
    arms = np.arange(2 * n_pairs)
    rows = Rows.blank(len(arms), Target(4), 0, 1).with_cells(
        arms, 0 * arms, np.zeros(len(arms))
    )
    table, counts = np.tile(weights, (len(arms), 1)), np.tile([2, 1], n_pairs)
    draws = draw_cases(rows, arms, counts, table, table, np.random.default_rng(0))
    seen = Counter(map(tuple, draws.cases.reshape(n_pairs, 3)))
    pairs = list(product(permutations([0, 2, 3], 2), permutations([0, 2, 3], 1)))
    expected = [chance_of(a, weights) * chance_of(b, weights) for a, b in pairs]
    observed = [seen[a + b] for a, b in pairs]
    assert chisquare(observed, n_pairs * np.array(expected)).pvalue > 0.01


def test_no_bet_faces_an_infinite_end():
    row, rows, weights, controls = awkward_row(0, low=-np.inf)
    _, estimates = next(every_order(row, rows, weights, controls, 3))
    bet = np.arange(3), np.full(3, 240)
    assert estimates.log_growth(*bet, 0.3, 0.3).all()
    assert not estimates.mirrored().log_growth(*bet, -0.3, -0.3).any()


@pytest.mark.parametrize("weights", [[1.0, 0, 1], [1.0, np.nan, 1]])
def test_a_case_that_could_never_be_drawn_is_refused(weights):
    with pytest.raises(RuntimeError, match="Every unseen case"):
        drawn_in_order(
            Rows.blank(1, Target(3), 0, 1), 0, (0,), np.array(weights), np.zeros(3)
        )
