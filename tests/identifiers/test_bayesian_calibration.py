"""Quick, seeded versions of examples/benchmarks/calibration.py, and cases like them."""

import bayesian_questions
import calibration
import numpy as np
import pandas as pd
import pytest
from awkward_problems import random_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

from skpure import BayesianIdentifier
from skpure._run import amendments
from skpure.exceptions import AssumptionWarning

pytestmark = pytest.mark.filterwarnings("ignore::skpure.exceptions.OutlierWarning")


def observed(X, arms, rewards, **params):
    finder = BayesianIdentifier(random_state=0, **params).start(X)
    amendments.observe(finder._run, np.asarray(arms), np.asarray(rewards, dtype=float))
    return finder


def most_wrong(n_runs):
    """A method that is wrong in 17% of runs exceeds this nine times in ten."""
    return binom.ppf(0.1, n_runs, 0.17) - 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "plate", "n_runs", "most_pulls"),
    [
        ("spike", 48, 30, 200),
        ("planted few_hits", 48, 20, 200),
        ("often_zero", 192, 60, 1200),
        ("skewed", 384, 40, 2700),
        ("conversions", 10_000, 22, 80_000),
        ("rare", 2400, 22, 19_200),
    ],
)
def test_awkward_problems_end_on_a_good_arm(name, plate, n_runs, most_pulls):
    runs = pd.DataFrame(
        calibration.run_once(name, seed, plate=plate) for seed in range(n_runs)
    )
    assert runs["wrong"].sum() <= most_wrong(n_runs)
    assert runs["pulls"].median() <= most_pulls
    assert runs["covered"].mean() >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "plate"), [("skewed losses", 96), ("coins near 1", 960)]
)
def test_near_ties_are_told_apart(noise, plate):
    n_runs, n_wrong = 40, 0
    for seed in range(n_runs):
        rng = np.random.default_rng(seed)
        problem = random_problem(rng, pool=12, means="near ties", noise=noise)[1]
        finder = BayesianIdentifier(random_state=seed, **problem.params)
        finder.start(problem.X)
        while not finder.done_:
            arms = finder.ask(plate)
            finder.tell(arms, problem.oracle(arms))
        n_wrong += not problem.is_good(finder.best_arm_)
    assert n_wrong <= most_wrong(n_runs)


def test_a_repeat_that_agrees_by_luck_does_not_shrink_the_intervals():
    rng, means = np.random.default_rng(0), np.linspace(0, 3, 24)
    rewards = rng.normal(means)
    arms, rewards = np.r_[np.arange(24), 23], np.r_[rewards, rewards[23] + 0.03]
    table = observed(np.eye(24), arms, rewards).summary().sort_index()
    assert np.mean((table["lower"] <= means) & (means <= table["upper"])) >= 0.9


def test_no_percentage_covers_a_pool_that_is_out_of_reach():
    rng = np.random.default_rng(0)
    X, arms = rng.random((3000, 1)), np.r_[np.arange(60), np.zeros(30, int)]
    X[0] = 1.05
    rewards, params = rng.normal(X[arms, 0], 0.02), {"epsilon": 0.1, "noise": 0.02}
    finder = observed(X, arms, rewards, **params)
    assert finder.done_
    assert not finder.guarantee_.met
    assert finder.guarantee_.epsilon_measured == 0.1 < finder.guarantee_.epsilon
    assert "among those that were measured" in str(finder.guarantee_)
    trusting = observed(X, arms, rewards, trust_features=True, **params).guarantee_
    assert trusting.met
    assert "trust_features=True" in " ".join(trusting.assumptions)
    assert not observed(X, arms, rewards, trust_features=False, **params).done_


@pytest.mark.parametrize("seed", range(2))
def test_a_budget_ends_on_a_leader_that_was_measured_again(seed):
    rng = np.random.default_rng(seed)
    means = rng.exponential(size=100)
    finder = BayesianIdentifier(noise=0.1, max_pulls=40, random_state=seed)
    finder.fit(rng.random((100, 2)), lambda arms: rng.normal(means[arms], 0.1))
    assert finder.summary().loc[finder.best_arm_, "n_pulls"] >= 2
    assert finder.guarantee_.epsilon_measured < finder.guarantee_.epsilon == np.inf


def test_successes_that_are_told_first_end_no_run():
    finder = BayesianIdentifier(epsilon=0.03, reward_range=(0, 1), random_state=0)
    arms = finder.start(np.eye(2)).ask(2000)
    sales = np.random.default_rng(0).random(2000) < np.array([0.3, 0.1])[arms]
    finder.tell(arms[sales], np.ones(sales.sum()))
    assert not finder.guarantee_.met
    finder.tell(arms[~sales], np.zeros((~sales).sum()))
    assert (finder.best_arm_, finder.guarantee_.met) == (0, True)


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


@pytest.mark.slow
def test_the_lift_of_a_lone_winner_is_covered_although_the_model_shrinks_it():
    # An interval about the shrunk lift misses in five of these runs.
    seeds = range(50_000, 50_018)
    runs = [bayesian_questions.run_once("rare", "lift", seed, None) for seed in seeds]
    assert sum(is_missed for _, is_missed, _ in runs) <= 2
