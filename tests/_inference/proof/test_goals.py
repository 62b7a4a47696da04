"""The steps of the proof in doc/methods/certified_questions.rst."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import best_arms_goals, line_goals, proved_answer

ALL, ONE_CELL = np.ones(5, dtype=bool), np.arange(2.0)
THRESHOLD = -np.log(0.05)
pairs = st.lists(st.integers(0, 4), min_size=2, max_size=2, unique=True)


@given(st.lists(pairs, min_size=1, max_size=10), st.integers(0, 1000))
def test_each_account_is_at_most_the_wealth_whichever_others_are_low(rounds, seed):
    rng, evidence, sums = np.random.default_rng(seed), Evidence.blank(5), np.zeros(5)
    for candidates in rounds:
        growth = rng.standard_normal(2)
        sums[candidates] += growth
        evidence = evidence.backing(*candidates)
        if_bad = evidence.if_bad + growth[:, None, None, None]
        evidence = replace(evidence, if_bad=if_bad)
    for is_low in map(np.array, itertools.product([False, True], repeat=5)):
        assert (evidence.totals[is_low[rounds[-1]]] <= sums[is_low].sum() + 1e-9).all()


def test_the_arms_that_could_be_wronged_share_delta():
    allowed = np.array([True, True, False, True, True])
    for goals, n_shares in [
        (best_arms_goals(0.1, THRESHOLD, allowed, 3), 3),
        (line_goals(0.1, THRESHOLD, allowed, 0.5, None), 4),
        (line_goals(0.1, THRESHOLD, allowed, 0.0, 1), 3),
    ]:
        for goal in goals:
            assert n_shares * np.exp(-goal.threshold) == pytest.approx(0.05)


def test_a_rival_stands_until_it_is_cleared_against_every_candidate():
    (goal,) = best_arms_goals(0.1, THRESHOLD, ALL, 2)
    won = np.zeros((2, 2, 5, 1))
    won[:, :, 2], won[0, :, 3] = 9, 9
    evidence = goal.clear(replace(goal.opening(ONE_CELL).backing(0, 1), if_bad=won))
    assert_array_equal(evidence.standing, [0, 0, 0, 1, 1])
    assert proved_answer([goal], [evidence], np.zeros(5)) is None


def test_a_dropped_candidate_has_to_be_ruled_out_like_any_rival():
    (goal,) = best_arms_goals(0.1, THRESHOLD, ALL, 2)
    kept = np.zeros((2, 5, 1))
    kept[:, 2:] = 9
    evidence = goal.clear(replace(goal.opening(ONE_CELL), kept=kept).backing(0, 1))
    assert_array_equal(proved_answer([goal], [evidence], np.zeros(5)), [0, 1])
    assert_array_equal(goal.clear(evidence.backing(0, 2)).standing, [0, 1, 0, 0, 0])


@pytest.mark.parametrize(("estimate", "answer"), [(0.0, [1]), (1.0, [1, 3, 4])])
def test_the_estimates_place_only_arms_that_may_go_on_either_side(estimate, answer):
    goals = line_goals(0.1, THRESHOLD, ALL, 0.2, baseline=0)
    may_be_left_out, may_be_selected = np.array([[0, 0, 1, 1, 1], [0, 1, 0, 1, 1]]) > 0
    accounts = [
        goals[0].opening(ONE_CELL).conceding(may_be_left_out),
        goals[1].opening(ONE_CELL).conceding(may_be_selected),
    ]
    estimates = np.r_[0.3, np.full(4, estimate)]
    assert_array_equal(proved_answer(goals, accounts, estimates), answer)
    accounts[1] = goals[1].opening(ONE_CELL)
    assert proved_answer(goals, accounts, estimates) is None
