import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from skpure import BayesianIdentifier, MercerEmbedding, SVDEmbedding
from skpure._inference.model.arms import large_pool
from skpure._inference.model.arms.posterior import ArmPrior
from skpure._methods import models
from skpure._run import amendments
from skpure.oracles import BernoulliOracle, GaussianOracle

DOSES = np.linspace(0, 1, 24)[:, None]
CURVE = np.sin(3 * DOSES[:, 0])


def regret(finder, means):
    return means.max() - means[finder.best_arm_]


@pytest.mark.slow
def test_it_stops_on_a_good_arm_about_as_often_as_it_says():
    right = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12, 2))
        means = 0.3 * (seed % 2) * X[:, 0] + rng.normal(0, 0.3, 12)
        finder = BayesianIdentifier(epsilon=0.2, random_state=seed)
        finder.fit(X, GaussianOracle(means, 0.5, seed))
        assert finder.guarantee_.kind == "estimated"
        assert finder.guarantee_.met
        right.append(regret(finder, means) <= 0.2)
    assert sum(right) >= 18


@pytest.mark.slow
def test_it_finds_a_needle_among_useless_features():
    means = np.r_[np.full(29, 0.3), 0.7]
    found = 0
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(30, 1))
        finder = BayesianIdentifier(random_state=seed)
        found += finder.fit(X, BernoulliOracle(means, seed)).best_arm_ == 29
    assert found >= 5


def test_the_epsilon_stated_at_the_end_of_a_budget_covers_the_regret():
    covered = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        means = rng.normal(0, 0.5, 15)
        finder = BayesianIdentifier(epsilon=0.01, max_pulls=60, random_state=seed)
        finder.start(rng.normal(size=(15, 1)))
        for _ in range(2):
            arms = finder.ask(30)
            finder.tell(arms, rng.normal(means[arms]))
        assert finder.done_
        assert finder.guarantee_.epsilon < 4
        covered.append(regret(finder, means) <= finder.guarantee_.epsilon)
    assert sum(covered) >= 27


def test_equal_rewards_of_unknown_range_support_no_early_claim():
    finder = BayesianIdentifier(epsilon=0.005, random_state=0).start(np.eye(10))
    finder.tell(finder.ask(200), np.zeros(200))
    assert finder.guarantee_.kind == "none"
    with pytest.warns(ConvergenceWarning, match="1,000 rewards was 0"):
        finder.tell(finder.ask(800), np.zeros(800))
    assert finder.done_


def test_a_few_failures_do_not_show_that_nothing_succeeds():
    finder = BayesianIdentifier(reward_range=(0, 1), random_state=0).start(np.eye(2))
    finder.tell(finder.ask(20), np.zeros(20))
    assert not finder.done_
    with pytest.warns(ConvergenceWarning, match="nothing tells the arms apart"):
        assert finder.run(lambda arms: np.zeros(len(arms))).guarantee_.met
    assert finder.n_pulls_ < 200


@pytest.mark.parametrize("max_pulls", [None, 1000])
def test_plates_are_full_and_avoid_what_is_pending(max_pulls):
    X = np.random.default_rng(0).normal(size=(60, 30))
    finder = BayesianIdentifier(noise=0.02, max_pulls=max_pulls, random_state=0).start(
        X
    )
    first, second = finder.ask(25), finder.ask(25)
    assert len(first) == len(second) == 25
    assert len(np.intersect1d(first, second)) <= 2
    assert len(finder.ask(1)) == 1
    assert len(finder.ask(900)) == 900
    assert len(finder.ask()) == 0


@pytest.mark.parametrize("max_pulls", [None, 480])
def test_early_plates_are_not_spent_on_an_arbitrary_leader(max_pulls):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.5, 150)
    finder = BayesianIdentifier(max_pulls=max_pulls, random_state=0)
    finder.start(rng.normal(size=(150, 2)))
    for most in (3, 96 // 3):
        arms = finder.ask(96)
        assert np.bincount(arms).max() <= most
        finder.tell(arms, rng.normal(means[arms]))


def test_the_field_narrows_as_the_budget_runs_out():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.5, 80)
    finder = BayesianIdentifier(epsilon=0.02, max_pulls=192, random_state=0)
    finder.start(rng.normal(size=(80, 1)))
    widths = []
    while not finder.done_:
        arms = finder.ask(48)
        finder.tell(arms, rng.normal(means[arms], 0.7))
        widths.append(len(set(arms)))
    assert widths[0] > 35
    assert widths[-1] < 15


def test_blocks_keep_a_lucky_plate_from_deciding():
    rng = np.random.default_rng(0)
    means = np.r_[1.0, np.zeros(5)]
    arms = np.r_[np.repeat([0, 1, 2, 3], 10), np.repeat([2, 3, 4, 5], 10)]
    plates = np.repeat(["Monday", "Tuesday"], 40)
    rewards = rng.normal(means[arms] + 5 * (plates == "Tuesday"), 0.2)
    told, untold = (BayesianIdentifier(random_state=0).start(np.eye(6)) for _ in "ab")
    amendments.observe(told._run, arms, rewards, plates)
    amendments.observe(untold._run, arms, rewards)
    assert told.best_arm_ == 0
    assert untold.best_arm_ in (4, 5)
    assert_allclose(told.estimated_means_, means + 2.5, atol=0.15)


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize("n_blocks", [1, 4, 10**6])
def test_runs_with_blocks_end_and_survive_being_pickled(noise, n_blocks, monkeypatch):
    rng = np.random.default_rng(0)
    finder = BayesianIdentifier(noise=noise, random_state=0).start(DOSES)
    while not finder.done_:
        twin = pickle.loads(pickle.dumps(finder))
        arms = finder.ask(40)
        assert_array_equal(twin.ask(40), arms)
        blocks = rng.integers(n_blocks, size=40)
        finder.tell(arms, CURVE[arms] + 0.3 * np.sin(blocks), blocks)
        assert finder.n_pulls_ < 1000
    assert regret(finder, CURVE) <= 0.1
    monkeypatch.delattr(ArmPrior, "condition")
    twin = pickle.loads(pickle.dumps(finder))
    assert twin.summary().equals(finder.summary())
    assert twin.guarantee_ == finder.guarantee_


@pytest.mark.parametrize("prefer", [None, np.arange(30)])
def test_without_noise_no_arm_is_pulled_twice_even_if_ties_are_finer_than_rounding(
    prefer,
):
    means = np.tile([0.0, 1e6], 15)
    finder = BayesianIdentifier(
        epsilon=1e-9, noise=0, prefer=prefer, max_pulls=60, random_state=0
    )
    finder.fit(np.ones((30, 1)), means)
    assert finder.pulls_.max() == 1
    assert prefer is None or finder.best_arm_ == 1
    assert finder.guarantee_.met
    assert regret(finder, means) == 0


def test_summary_and_predictions_describe_the_curve():
    finder = BayesianIdentifier(greater_is_better=False, random_state=0)
    table = finder.fit(DOSES, GaussianOracle(-CURVE, 0.2, 0)).summary()
    truth = -CURVE[table.index]
    assert table.index[0] == finder.best_arm_
    assert table["p_good"].iloc[0] >= 0.95
    assert table["p_good"].iloc[-1] == 0
    assert not table["in_play"].iloc[-1]
    assert ((table["lower"] < truth) & (truth < table["upper"])).mean() > 0.8
    assert_allclose(finder.predict([[0.4], [0.6]]), -np.sin([1.2, 1.8]), atol=0.15)


@pytest.mark.parametrize("embedding", [SVDEmbedding(), MercerEmbedding()])
def test_an_embedding_inside_is_the_same_as_one_before(embedding):
    finder = BayesianIdentifier(random_state=0)
    pipe = make_pipeline(clone(embedding), clone(finder))
    pipe.fit(DOSES, GaussianOracle(CURVE, 0.2, 0))
    finder.set_params(embedding=embedding).fit(DOSES, GaussianOracle(CURVE, 0.2, 0))
    assert_array_equal(finder.pulls_, pipe[-1].pulls_)
    assert regret(finder, CURVE) <= 0.1


@pytest.fixture
def few_landmarks(monkeypatch):
    monkeypatch.setattr(large_pool, "N_LANDMARKS", 32)


@pytest.mark.usefixtures("few_landmarks")
def test_a_large_sparse_pool_stays_sparse_and_yields_a_hit():
    rng = np.random.default_rng(0)
    n_arms = 20_000
    levels = rng.integers(5, size=(n_arms, 4)) + 5 * np.arange(4)
    entries = np.ones(4 * n_arms), (np.repeat(np.arange(n_arms), 4), levels.ravel())
    X = sparse.csr_array(entries, shape=(n_arms, 100_000))
    means = rng.normal(size=20)[levels].sum(axis=1)
    finder = BayesianIdentifier(epsilon=0.5, noise=0.3, max_pulls=150, random_state=0)
    tracemalloc.start()
    finder.start(X)
    while not finder.done_:
        arms = finder.ask(50)
        finder.tell(arms, rng.normal(means[arms], 0.3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert np.mean(means[finder.summary().index[:20]]) > means.max() - 0.5


@pytest.mark.usefixtures("few_landmarks")
def test_a_dull_first_plate_does_not_end_a_screen():
    rng = np.random.default_rng(0)
    finder = BayesianIdentifier(epsilon=2, noise=0.5, max_pulls=1000, random_state=0)
    arms = finder.start(rng.normal(size=(30_000, 3))).ask(96)
    assert 10_000 < np.median(arms) < 20_000
    finder.tell(arms, rng.normal(0, 0.5, 96))
    assert not finder.done_
    assert finder.guarantee_.epsilon > 4
    assert len(finder.candidates_) > 20_000


def test_a_pool_past_the_limit_is_refused():
    X = sparse.csr_array((models.MAX_ARMS + 1, 1))
    with pytest.raises(ValueError, match=r"at most 5,000,000 arms; got 5,000,001"):
        BayesianIdentifier().start(X)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 400])
def test_a_screen_follows_up_a_lone_hit_and_spends_its_budget(budget):
    """Most of 20,736 variants are dead, and each right letter doubles the rest."""
    letters = np.indices([12] * 4).reshape(4, -1).T
    n_right = (letters == 3).sum(axis=1)
    means = np.where(n_right >= 2, 2.0 ** (n_right - 1), 0)
    features, n_found = np.eye(12)[letters].reshape(len(letters), -1), 0
    for seed in range(4):
        finder = BayesianIdentifier(epsilon=2, max_pulls=budget, random_state=seed)
        finder.fit(features, GaussianOracle(means, 0.2, random_state=seed))
        assert budget is None or finder.n_pulls_ == budget
        n_found += means[finder.best_arm_] >= 4
    assert n_found == 4
