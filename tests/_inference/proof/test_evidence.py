"""The account of evidence across candidates and restarts."""

import itertools
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal, evidence_needed


def test_all_restarts_together_spend_delta():
    spent = sum(np.exp(-evidence_needed(0.05, r)) for r in range(100_000))
    assert 0.04999 < spent <= 0.05


def test_a_change_of_candidate_keeps_losses_and_drops_gains():
    evidence = Evidence.blank(3).backing(0)
    evidence = replace(evidence, if_bad=np.array([[[[0.0], [5.0], [-2.0]]]]))
    assert evidence.backing(0) is evidence
    assert_allclose(evidence.backing(1).totals.ravel(), [0, 0, -2])
    hedged = replace(evidence, if_good=np.array([[[0.0], [3.0], [1.0]]]))
    assert_allclose(hedged.backing(1).totals.ravel(), [0, 3, -2])


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12), st.integers(0, 1000))
def test_the_account_is_at_most_the_wealth_whichever_others_are_bad(candidates, seed):
    rounds = np.random.default_rng(seed).standard_normal((len(candidates), 2))
    evidence = Evidence.blank(6)
    for candidate, (if_bad, if_good) in zip(candidates, rounds, strict=True):
        evidence = evidence.backing(candidate)
        evidence = replace(
            evidence,
            if_bad=evidence.if_bad + if_bad,
            if_good=evidence.if_good + if_good,
        )
    for is_bad in map(np.array, itertools.product([False, True], repeat=6)):
        if is_bad[candidates[-1]]:
            wealth = np.where(is_bad[candidates], *rounds.T).sum()
            assert evidence.totals.max() <= wealth + 1e-12


def test_a_candidate_that_returns_gets_its_gains_back():
    evidence = replace(Evidence.blank(2).backing(0), if_bad=np.full((1, 1, 2, 1), 2.0))
    away = replace(evidence.backing(1), if_bad=np.full((1, 1, 2, 1), -0.5))
    assert (away.backing(0).totals == 1.5).all()


def test_a_cell_stays_cleared_for_its_own_candidate_only():
    goal = Goal(0.1, 3.0, np.array([True, True, True, False]))
    evidence = Evidence.blank(4, np.arange(2.0)).backing(0)
    won = np.zeros((2, 4, 1))
    won[:, 1], won[0, 2] = 3.0, 9.0  # rival 2 has enough at one end only
    evidence = goal.clear(replace(evidence, if_bad=won[None]))
    assert_array_equal(evidence.standing, [False, False, True, False])
    fallen = goal.clear(replace(evidence, if_bad=-won[None]))
    assert_array_equal(fallen.standing, evidence.standing)
    assert_array_equal(goal.clear(evidence.backing(2)).standing, [1, 1, 0, 0])


def test_starting_afresh_with_each_bad_candidate_would_be_invalid():
    """Fair bets on 100 bad candidates in turn, each dropped once it is behind."""
    n_runs, goal = 4000, Goal(0.1, np.log(10), np.ones(4100, dtype=bool))
    rng = np.random.default_rng(0)
    # Each of the first rows is a run of its own. The last rows are the candidates.
    evidence = Evidence.blank(4100)
    certified, naive = np.zeros((2, n_runs), dtype=bool)
    for candidate in range(n_runs, 4100):
        growth = rng.normal(-0.5, 1, (1, 1, 4100, 1))
        evidence = goal.clear(replace(evidence.backing(candidate), if_bad=growth))
        certified |= ~evidence.standing[:n_runs]
        naive |= growth.ravel()[:n_runs] >= goal.needed
    assert 0 < certified.mean() <= 0.1 < naive.mean()
