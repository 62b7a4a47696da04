"""What the planner of a proof is told by the model."""

import numpy as np
import pytest

from skpure import CertifiedIdentifier
from skpure._run.amendments import observe


def advice_after(successes, n_pulls, **question):
    """The model's own means and the advice, for coins that have no features."""
    finder = CertifiedIdentifier(reward_range=(0, 1), random_state=0, **question)
    run = finder.start(np.zeros((len(successes), 1)))._run
    rewards = 1.0 * (np.arange(n_pulls) < np.c_[successes])
    observe(run, np.repeat(np.arange(len(successes)), n_pulls), rewards.ravel())
    posterior, rng = run.method.bayesian.posterior(run.facts), np.random.default_rng(0)
    return posterior.mean, run.method.proof.advice(posterior, run.facts, rng)


def test_an_exception_among_equals_is_followed_up_before_the_model_believes_in_it():
    modelled, advice = advice_after([17] + [8, 9, 10] * 60, 30)
    assert modelled[0] < 0.35 < 0.4 < advice.means[0] < 17 / 30
    assert advice.p_best[0] > 0.9
    assert (advice.means[1:] == modelled[1:]).all()


def test_the_chances_are_those_of_being_among_the_best_few():
    _, advice = advice_after([90, 70, 50, 50, 10], 100, n_best=3)
    assert advice.p_best == pytest.approx([1, 1, 0.5, 0.5, 0], abs=0.15)
