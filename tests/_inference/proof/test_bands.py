"""The e-processes without features, against sums over single rewards."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure._inference.proof import bands
from skpure._inference.proof.bands import (
    BandBets,
    Rewards,
    add_round,
    first_edges,
    regrid,
)
from skpure._inference.proof.betting import BoundedGame, SubGaussianGame
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.tally import Sample

EPSILON = 0.1
GAMES = [BoundedGame(0, 1), SubGaussianGame(0.5)]


def outer_edges(game):
    return first_edges(Goal(EPSILON, 1.0, np.ones(1, bool)), game.low, game.high)


def random_bets(game, rng, n_arms):
    outer = outer_edges(game)
    edges = np.union1d(outer, rng.uniform(EPSILON, 1, rng.integers(1, 8)))
    below, above = rng.integers(190, 240, (2, n_arms, len(edges) - 1), dtype=np.uint8)
    return BandBets(edges, below, np.arange(1, n_arms), above[None, 1:])


def blank(game, edges, n_arms):
    return regrid(Evidence.blank(n_arms, outer_edges(game)), edges)


def cell_of(edges, best_mean):
    return np.searchsorted(edges, best_mean) - 1


def exact(game, bets, sample, rival, mu):
    """The log-wealth against "rival is best, with mean mu", arm 0 being backed."""
    cell = cell_of(bets.edges, mu)
    left, right = bets.edges[cell : cell + 2]
    below = game.bets(bets.below[rival, cell], left) * np.isfinite(left)
    above = game.mirrored().bets(bets.above[0, rival - 1, cell], EPSILON - right)
    above *= np.isfinite(right)
    own, theirs = (sample.rewards[sample.arms == arm] for arm in (0, rival))
    return (
        game.log_growth(below, mu, theirs).sum()
        + game.log_growth(above, EPSILON - mu, -own).sum()
    )


@pytest.mark.parametrize("game", GAMES)
@given(seed=st.integers(0, 10_000))
def test_stored_evidence_never_exceeds_the_true_process(game, seed):
    """Whatever the best mean is, and however the cells are split and merged."""
    rng = np.random.default_rng(seed)
    best_means = rng.uniform(EPSILON if game.low == 0 else -1, min(game.high, 2), 20)
    evidence, truth = Evidence.blank(3, outer_edges(game)).backing(0), np.zeros(20)
    for _ in range(4):
        bets = random_bets(game, rng, 3)
        arms = rng.permutation(np.r_[0, 1, 2, rng.integers(0, 3, 9)])
        sample = Sample(arms, rng.integers(0, 5, 12) / 4, arms)
        evidence = add_round(
            regrid(evidence, bets.edges), EPSILON, bets, Rewards.of(game, sample)
        )
        truth += [exact(game, bets, sample, 2, mu) for mu in best_means]
        stored = evidence.totals[0].min(axis=0)[2, cell_of(bets.edges, best_means)]
        assert (stored <= truth + 1e-9).all()


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("in_small_blocks", [False, True])
def test_evidence_is_exact_at_the_ends_of_cells(game, in_small_blocks, monkeypatch):
    if in_small_blocks:
        monkeypatch.setattr(
            bands, "row_blocks", lambda n, _: [slice(i, i + 4) for i in range(0, n, 4)]
        )
    rng = np.random.default_rng(1)
    bets, arms = random_bets(game, rng, 3), np.arange(30) % 3
    sample = Sample(arms, rng.random(30).round(1), arms)
    start = blank(game, bets.edges, 3).backing(0)
    total = add_round(start, EPSILON, bets, Rewards.of(game, sample)).totals[0]
    for cell, edge in enumerate(bets.edges[1:-1]):
        assert_allclose(total[1, 1, cell], exact(game, bets, sample, 1, edge))
        after = exact(game, bets, sample, 1, edge + 1e-12)
        assert_allclose(total[0, 1, cell + 1], after)


@pytest.mark.parametrize("game", GAMES)
@given(seed=st.integers(0, 10_000), best=st.floats(0.11, 0.99))
def test_wealth_has_mean_at_most_one_when_the_candidate_is_bad(game, seed, best):
    """Summed over every outcome of two coin flips of each arm."""
    bets, arms = random_bets(game, np.random.default_rng(seed), 2), np.arange(4) % 2
    start, cell = blank(game, bets.edges, 2).backing(0), cell_of(bets.edges, best)
    means, mean = np.array([best - EPSILON, best])[arms], 0.0
    for flips in itertools.product([0.0, 1.0], repeat=4):
        after = add_round(
            start, EPSILON, bets, Rewards.of(game, Sample(arms, np.array(flips), arms))
        )
        chance = np.where(flips, means, 1 - means).prod()
        mean += chance * np.exp(after.totals[0, :, 1, cell].min())
    assert mean <= 1 + 1e-9


def test_a_merged_cell_is_cleared_only_if_all_its_parts_were():
    old, new = np.arange(5.0), np.array([0, 0.5, 2, 4])
    evidence = Evidence.blank(1, old)
    evidence = replace(evidence, cleared=np.array([[[True, True, True, False]]]))
    assert regrid(evidence, new).cleared[0].tolist() == [[True, True, False]]
