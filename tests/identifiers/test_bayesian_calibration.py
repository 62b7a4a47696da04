"""Quick, seeded versions of examples/benchmarks/calibration.py, and cases like them."""

import calibration
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skpure import BayesianIdentifier
from skpure._run import amendments
from skpure.exceptions import AssumptionWarning

pytestmark = pytest.mark.filterwarnings("ignore::skpure.exceptions.OutlierWarning")


def observed(X, arms, rewards, **params):
    finder = BayesianIdentifier(random_state=0, **params).start(X)
    amendments.observe(finder._run, np.asarray(arms), np.asarray(rewards, dtype=float))
    return finder


@pytest.mark.parametrize(
    ("name", "plate", "n_runs", "most_pulls"),
    [
        ("few_hits", None, 8, 170),
        ("few_hits", 96, 8, 192),
        ("conversions", 5000, 6, 80_000),
        ("rare", 960, 8, 9000),
        ("skewed", 96, 10, 2000),
        ("often_zero", 96, 12, 750),
        ("smooth", None, 2, 600),
        ("spike", None, 6, 400),
        ("random", 960, 8, np.inf),
    ],
)
def test_awkward_problems_end_on_a_good_arm(name, plate, n_runs, most_pulls):
    runs = pd.DataFrame(
        calibration.run_once(name, seed, plate=plate) for seed in range(n_runs)
    )
    assert runs["wrong"].sum() <= (n_runs + 2) // 6
    assert runs["pulls"].median() <= most_pulls
    assert runs["covered"].mean() >= 0.88


def test_one_conversion_in_sixty_visitors_ends_no_test():
    rewards = np.arange(60) == 0
    finder = observed(
        np.eye(2), np.arange(60) % 2, rewards, epsilon=0.01, reward_range=(0, 1)
    )
    assert not finder.done_
    assert finder.summary()["p_good"].max() < 0.9


def test_arms_read_once_support_no_claim():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    yields = np.clip(50 + 10 * X[:, 0] + rng.normal(0, 20, 300), 0, 100)
    finder = observed(X, np.arange(300), yields, epsilon=5, reward_range=(0, 100))
    assert finder.guarantee_.kind == "none"
    assert finder.summary()["p_good"].max() < 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_mistyped_reward_is_measured_again_and_loses(seed):
    rng, means = np.random.default_rng(seed), np.linspace(20, 70, 20)
    rewards = rng.normal(means, 2)
    rewards[5] *= 10
    finder = observed(np.eye(20), np.arange(20), rewards, epsilon=3)
    assert finder.run(lambda arms: rng.normal(means[arms], 2)).best_arm_ >= 18


def test_one_arms_penalty_leaves_the_other_losses_alone():
    rng, arms = np.random.default_rng(0), np.tile(np.arange(20), 3)
    losses = np.r_[np.linspace(0.15, 0.3, 19), 9999]
    rewards = np.where(arms < 19, rng.normal(losses[arms], 0.005), 9999)
    finder = observed(np.eye(20), arms, rewards, epsilon=0.01, greater_is_better=False)
    assert_allclose(finder.estimated_means_, losses, atol=0.01)


def test_estimates_do_not_depend_on_epsilon():
    rng = np.random.default_rng(0)
    X, arms, rewards = rng.random((30, 2)), rng.integers(30, size=90), rng.random(90)
    tables = [
        observed(X, arms, rewards, epsilon=epsilon).summary().sort_index()
        for epsilon in (0.001, 0.5)
    ]
    assert_array_equal(*(table[["mean", "lower", "upper"]] for table in tables))


def test_arms_just_beyond_the_range_are_told_apart():
    rng, arms = np.random.default_rng(0), np.tile(np.arange(5), 10)
    means = np.array([0, 0, 60, 101, 105])
    with pytest.warns(AssumptionWarning):
        finder = observed(
            np.eye(5), arms, rng.normal(means[arms]), epsilon=1, reward_range=(0, 100)
        )
    assert finder.best_arm_ == 4
    assert finder.guarantee_.met
    assert_allclose(finder.estimated_means_, means, atol=1)
