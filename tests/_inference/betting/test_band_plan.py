"""The planner without features, given the true means, against the known optimum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_means import sure_of
from scipy.optimize import minimize_scalar

from skpure._inference.betting.band_plan import plan_bands
from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.proof.bands import Rewards, first_edges
from skpure._inference.proof.betting import BoundedGame, SubGaussianGame
from skpure._inference.proof.evidence import NO_CANDIDATE
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.settling import settle_bands
from skpure._inference.tally import Sample

EPSILON, THRESHOLD = 0.05, 6.0
GAUSSIAN = SubGaussianGame(0.5)


def opening(goal, game=GAUSSIAN):
    return goal.opening(first_edges(goal, game.low, game.high))


def plan(means, counts, game=GAUSSIAN, candidate=NO_CANDIDATE, allowed=None, **sizes):
    goal = Goal(
        EPSILON, THRESHOLD, np.ones(len(means), bool) if allowed is None else allowed
    )
    evidence = goal.clear(opening(goal, game).backing(candidate))
    sizes = RoundSizes(**{"batch": 1, "left": 10**9, "spent": 0, "n_small": 0} | sizes)
    advice, rng = sure_of(means, counts), np.random.default_rng(0)
    return plan_bands([evidence], [goal], game, advice, sizes, rng)


def fewest_pulls(means):
    """For normal noise: every rival has gap² / (2σ²(1/n + 1/m)) of evidence."""
    needs = 2 * GAUSSIAN.noise**2 * THRESHOLD / (means[0] - means[1:] + EPSILON) ** 2
    return minimize_scalar(
        lambda n: n + (1 / (1 / needs - 1 / n)).sum(),
        bounds=(1.001 * needs.max(), 100 * needs.max()),
    ).fun


MEANS = [np.array([0.6, 0.5]), np.r_[0.6, np.full(9, 0.5)], np.linspace(0.7, 0.2, 20)]


@pytest.mark.parametrize("means", MEANS)
def test_the_predicted_cost_is_that_of_the_optimal_allocation(means):
    predicted = plan(means, 100, candidate=0).pulls_to_go
    assert predicted == pytest.approx(fewest_pulls(means), rel=0.1)


@pytest.mark.parametrize("means", MEANS)
def test_rewards_at_their_means_are_certified_near_the_optimal_cost(means):
    goal, rng = (
        Goal(EPSILON, THRESHOLD, np.ones(len(means), bool)),
        np.random.default_rng(0),
    )
    evidence = opening(goal)
    counts = np.ones(len(means), int)
    for n_rounds in range(60):
        advice, sizes = (
            sure_of(means, counts),
            RoundSizes(1, 10**9, counts.sum(), n_rounds),
        )
        new, candidates, (bets,), _ = plan_bands(
            [evidence], [goal], GAUSSIAN, advice, sizes, rng
        )
        arms = np.repeat(np.arange(len(means)), new)
        rewards = Rewards.of(GAUSSIAN, Sample(arms, means[arms], arms))
        evidence = settle_bands(evidence, goal, candidates, bets, rewards)
        counts = counts + new
        if evidence.cleared.all():
            break
    assert evidence.candidates == (0,)
    assert 0.99 < counts.sum() / fewest_pulls(means) < 1.5


def test_a_slightly_better_arm_does_not_displace_the_candidate_but_a_far_better_does():
    assert plan([0.5, 0.502, 0.2], 100, candidate=0).candidates == (0,)
    assert plan([0.5, 0.6, 0.2], 100, candidate=0).candidates == (1,)


@pytest.mark.parametrize("game", [GAUSSIAN, BoundedGame(0, 1)])
@given(seed=st.integers(0, 1000), batch=st.integers(1, 99), left=st.integers(1, 999))
def test_a_round_fits_its_limits_and_spares_excluded_arms(game, seed, batch, left):
    rng = np.random.default_rng(seed)
    means, allowed = rng.random(6).round(1), rng.permutation(6) < 4
    means[~allowed] = 0
    means[allowed.argmax()] += 0.01
    proposal = plan(
        means, rng.integers(1, 50), game, allowed=allowed, batch=batch, left=left
    )
    size = proposal.counts.sum()
    assert size == left or (0 < size < left and size % batch == 0)
    assert not proposal.counts[~allowed].any()
    assert len(proposal.bets[0].below) == np.count_nonzero(proposal.counts)
