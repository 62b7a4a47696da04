"""The steps of the proof in doc/methods/certified_questions.rst."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import goals_for, proved_answer
from skpure._inference.question import Above, Best

ALL, ONE_CELL = np.ones(5, dtype=bool), np.arange(2.0)
THRESHOLD = -np.log(0.05)
pairs = st.lists(st.integers(0, 4), min_size=2, max_size=2, unique=True)


def goals_of(question, allowed=ALL):
    """With 0.05 for the first proof's share of delta."""
    return goals_for(question, 0.1, 0.05 / 0.9, 0, allowed)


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
        (goals_of(Best(3), allowed), 3),
        (goals_of(Above(0.5), allowed), 4),
        (goals_of(Above(0.0, 1), allowed), 3),
    ]:
        for goal in goals:
            assert n_shares * np.exp(-goal.needed) == pytest.approx(0.05)


def test_a_rival_stands_until_it_is_cleared_against_every_candidate():
    (goal,) = goals_of(Best(2))
    won = np.zeros((2, 2, 5, 1))
    won[:, :, 2], won[0, :, 3] = 9, 9
    evidence = goal.clear(replace(goal.opening(ONE_CELL).backing(0, 1), if_bad=won))
    assert_array_equal(evidence.standing, [0, 0, 0, 1, 1])
    assert proved_answer([goal], [evidence], np.zeros(5)) is None


def test_a_dropped_candidate_has_to_be_ruled_out_like_any_rival():
    (goal,) = goals_of(Best(2))
    kept = np.zeros((2, 5, 1))
    kept[:, 2:] = 9
    evidence = goal.clear(replace(goal.opening(ONE_CELL), kept=kept).backing(0, 1))
    assert_array_equal(proved_answer([goal], [evidence], np.zeros(5)), [0, 1])
    assert_array_equal(goal.clear(evidence.backing(0, 2)).standing, [0, 1, 0, 0, 0])


@pytest.mark.parametrize(("estimate", "answer"), [(0.0, [1]), (1.0, [1, 3, 4])])
def test_the_estimates_place_only_arms_that_may_go_on_either_side(estimate, answer):
    goals = goals_of(Above(0.2, baseline=0))
    may_be_left_out, may_be_selected = np.array([[0, 0, 1, 1, 1], [0, 1, 0, 1, 1]]) > 0
    accounts = [
        goals[0].opening(ONE_CELL).conceding(may_be_left_out),
        goals[1].opening(ONE_CELL).conceding(may_be_selected),
    ]
    estimates = np.r_[0.3, np.full(4, estimate)]
    assert_array_equal(proved_answer(goals, accounts, estimates), answer)
    accounts[1] = goals[1].opening(ONE_CELL)
    assert proved_answer(goals, accounts, estimates) is None
