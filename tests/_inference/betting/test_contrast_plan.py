"""The planner under a linear model, given the true means, against known designs."""

import numpy as np
import pytest
from known_means import sure_of

from skpure._inference.betting.contrast_plan import plan_contrasts
from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.proof.contrasts import DIRECT, LinearClass, add_round
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.tally import Tally

EPSILON, THRESHOLD = 0.01, 6.0


def plan(model, means, evidence=None, counts=1000):
    goal = Goal(EPSILON, THRESHOLD, np.ones(len(means), bool))
    evidence = evidence or Evidence.blank(len(means))
    sizes, rng = RoundSizes(1, 10**9, 0, 0), np.random.default_rng(0)
    return plan_contrasts(evidence, model, sure_of(means, counts), goal, sizes, rng)


def test_a_poor_arm_is_pulled_if_it_tells_the_best_two_apart():
    """The example of Soare, Lazaric and Munos (2014), and an arm for the constant."""
    features = np.array([[1, 0], [0, 1], [np.cos(0.1), np.sin(0.1)], [0, 0]])
    proposal = plan(LinearClass(features, 0, 1), features[:, 0])
    assert proposal.counts[1] > 0.4 * proposal.counts.sum()


def test_on_a_line_the_ends_share_the_pulls_at_the_cost_of_their_contrast():
    x = np.linspace(0, 1, 11)
    proposal = plan(LinearClass(x[:, None], 0, 1), 0.1 * x, counts=100_000)
    assert proposal.candidates == (10,)
    assert (proposal.counts[[0, 10]] > 0.45 * proposal.counts.sum()).all()
    # The far end is the hardest rival: ε is the smallest part of its margin.
    optimum = 2 * THRESHOLD * 4 / (0.1 + EPSILON) ** 2
    assert proposal.pulls_to_go == pytest.approx(optimum, rel=0.1)


def test_rewards_at_their_means_are_certified_near_the_predicted_cost():
    features = np.random.default_rng(0).standard_normal((30, 3)) / 3
    model, means = LinearClass(features, 0, 0.5), 0.5 + features[:, 0] / 3
    goal, evidence = Goal(EPSILON, THRESHOLD, np.ones(30, bool)), Evidence.blank(30)
    predicted, spent = plan(model, means).pulls_to_go, 0
    for _ in range(60):
        counts, candidates, bets, _ = plan(model, means, evidence)
        arms = np.flatnonzero(counts)
        tally = Tally(arms, counts[arms], means[arms], np.zeros(len(arms)))
        evidence = goal.clear(
            add_round(evidence.backing(*candidates), model, EPSILON, bets, tally)
        )
        spent += counts.sum()
        if evidence.cleared.all():
            break
    assert evidence.cleared.all()
    assert evidence.candidates == (means.argmax(),)
    assert spent == pytest.approx(predicted, rel=0.25)


def test_arms_are_compared_directly_if_the_features_may_miss_by_much():
    x = np.linspace(0, 1, 4)
    proposal = plan(LinearClass(x[:, None], 0.5, 1), 0.1 * x)
    assert proposal.bets.ridges.tolist() == [DIRECT] * 3
