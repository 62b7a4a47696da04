from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from orders import chance_of, drawn_in_order

from skpure._inference.proof.bands import BandBets, clear_within
from skpure._inference.proof.case_draws import Draws
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.rows import Rows
from skpure._inference.proof.table import settle_draws, strongest_account
from skpure._inference.target import Target

BOTH = np.ones(2, dtype=bool)


def rows_of(scores, seen, low=0.0, high=1.0):
    rows = Rows.blank(len(scores), Target(scores.shape[1]), low, high)
    return rows.with_cells(*np.nonzero(seen), scores[seen])


def proved_arm(evidence, goal, rows):
    evidence = strongest_account(evidence, goal, rows)
    return evidence.candidates[0] if evidence.cleared.all() else None


def test_bounds_are_the_extremes_over_all_completions():
    scores = np.array([[0.5, 2, -1], [1, 1, 0.0], [0, 0, 0]])
    seen = np.array([[1, 0, 1], [1, 1, 1], [0, 0, 0]], dtype=bool)
    means = [
        np.where(seen, scores, ends).mean(axis=1) for ends in product([-1, 2], repeat=3)
    ]
    rows = rows_of(scores, seen, -1, 2)
    np.testing.assert_allclose(rows.lower, np.min(means, axis=0))
    np.testing.assert_allclose(rows.upper, np.max(means, axis=0))
    unbounded = rows_of(scores, seen, -np.inf, 2)
    np.testing.assert_allclose(unbounded.lower, [-np.inf, 2 / 3, -np.inf])


@pytest.mark.parametrize("seed", range(10))
def test_a_band_is_cleared_if_every_possible_level_in_it_is(seed):
    rng = np.random.default_rng(seed)
    edges, floor, ceilings = np.linspace(0, 1, 5), rng.random() / 2, rng.random(30)
    kept = rng.uniform(0, 3, (2, 30, 4))
    evidence = replace(Evidence.blank(30, edges), kept=kept)
    shares = np.linspace(0, 1, 4001)[1:, None, None]
    levels = edges[:-1] + shares / 4
    possible = (levels > floor) & (levels <= ceilings[:, None])
    short = (1 - shares) * kept[0] + shares * kept[1] < 1
    cleared = clear_within(evidence, 1, np.array([floor]), ceilings).cleared[0]
    np.testing.assert_array_equal(cleared, ~(possible & short).any(axis=0))


@pytest.mark.parametrize("ends", [(0, 1), (-np.inf, 1), (0, np.inf), (-np.inf, np.inf)])
def test_a_whole_table_is_an_exact_answer_and_nothing_less_is_without_bets(ends):
    scores, goal = np.array([[0.1, 0.9, 0.2], [0.9, 0.1, 0.8]]), Goal(0.01, 3.0, BOTH)
    blank = Evidence.blank(2, np.array([ends[0] + 0.01, ends[1]]))
    seen = np.ones((2, 3), dtype=bool)
    assert proved_arm(blank, goal, rows_of(scores, seen, *ends)) == 1
    seen[0, 0] = False  # a 1 here would make arm 0 the better by 0.1
    assert proved_arm(blank, goal, rows_of(scores, seen, *ends)) is None


def test_an_excluded_arm_is_never_the_answer():
    scores = np.array([[0.1, 0.2], [0.9, 0.8], [0.5, 0.5]])
    goal = Goal(0.01, 3.0, np.array([True, False, True]))
    rows = rows_of(scores, np.ones((3, 2), dtype=bool))
    assert proved_arm(Evidence.blank(3, np.array([0.01, 1])), goal, rows) == 2


def chance_of_certifying_arm_1(scores, goal, weights, controls, stake):
    """Over every pair of orders, in rounds of one and then two cells an arm."""
    edges = np.r_[0.1, 0.45, 0.49, 0.51, 0.55, 1]
    stakes = np.full((2, 5), stake, np.uint8)
    bets, total = BandBets(edges, stakes, np.array([0]), stakes[None, :1]), 0.0
    for orders in product(permutations(range(4), 3), repeat=2):
        evidence = Evidence.blank(2, edges).backing(1)
        seen = np.zeros((2, 4), dtype=bool)
        for part in (slice(1), slice(1, 3)):
            rows = rows_of(scores, seen)
            each = [
                drawn_in_order(
                    rows, a, orders[a][part], weights[a] * ~seen[a], controls
                )
                for a in range(2)
            ]
            draws = Draws(*map(np.concatenate, zip(*each, strict=True)))
            rewards = scores[draws.arms, draws.cases]
            evidence = settle_draws(evidence, goal, rows, (1,), bets, draws, rewards)
            seen[draws.arms, draws.cases] = True
        chance = np.prod([*map(chance_of, orders, weights)])
        total += chance * evidence.cleared.all()
    return total


@pytest.mark.slow
@pytest.mark.parametrize("weights", [np.ones((2, 4)), np.array([[1.0, 1, 2, 3]] * 2)])
def test_the_exact_chance_of_a_false_certificate_is_at_most_delta(weights):
    # Arm 0 is better by just over ε, all of it from a case that the model dismisses.
    scores = np.array([[1, 0.4, 0.3, 0.3], [0, 0.5, 0.5, 0.599]])
    delta = 0.5
    goal = Goal(0.1, -np.log(delta), BOTH)
    chance = chance_of_certifying_arm_1(scores, goal, weights, np.full(4, 0.4), 230)
    assert 0.05 < chance <= delta
