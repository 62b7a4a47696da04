"""What is particular to CertifiedIdentifier. See also test_contract.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import skpure
from skpure import CertifiedIdentifier
from skpure._methods.proofs.base import goals_of
from skpure._run.amendments import cancel, correct, exclude, observe
from skpure.exceptions import AssumptionWarning, TruncationWarning
from skpure.oracles import BernoulliOracle, GaussianOracle

X = np.linspace(0, 1, 5)[:, None]
MEANS = 0.1 + 0.8 * X[:, 0]
with_and_without_C = pytest.mark.parametrize("C", [None, 1])


def make(C=None, **params):
    return CertifiedIdentifier(C=C, **{"audit": False, "random_state": 0} | params)


def certified(finder):
    return finder.best_arm_ if finder.guarantee_.kind == "certified" else None


def play(finder, oracle, n=None):
    arms = np.r_[finder.ask(n), finder.ask()]
    finder.tell(arms, oracle(arms))
    return len(arms)


@with_and_without_C
def test_rounds_are_whole_plates(C):
    oracle = BernoulliOracle(MEANS, 0)
    finder = make(C, audit=True).start(X, oracle)
    while not finder.done_:
        assert play(finder, oracle, 48) % 48 == 0
    assert certified(finder) == 4


@with_and_without_C
def test_observed_rewards_are_never_evidence(C):
    finder = make(C, reward_range=(0, 1)).start(X)
    arms = np.repeat(np.arange(5), 1000)
    observe(finder._run, arms, BernoulliOracle(MEANS[::-1], 0)(arms))
    assert (finder.best_arm_, finder.guarantee_.kind) == (0, "estimated")
    assert not finder.done_
    assert len(finder.candidates_) == 5
    assert certified(finder.run(BernoulliOracle(MEANS, 0))) == 4


def test_observed_rewards_are_no_evidence_without_noise_either():
    finder = make(noise=0).start(X)
    observe(finder._run, np.arange(5), MEANS[::-1])
    assert certified(finder) is None
    assert certified(finder.run(MEANS)) == 4


@with_and_without_C
def test_a_correction_is_settled_with_the_stored_bets(C):
    finder = make(C).fit(X, BernoulliOracle(MEANS, 0))
    ledger, before = finder._run.ledger, finder._run.state.accounts[0].totals
    pulls = np.flatnonzero(ledger.arm == certified(finder))
    rewards = ledger.reward[pulls]
    correct(finder._run, pulls, 0 * rewards)
    assert certified(finder) is None
    assert not finder.done_
    correct(finder._run, pulls, rewards)
    assert certified(finder) == 4
    assert_array_equal(finder._run.state.accounts[0].totals, before)


def test_a_mistyped_reward_withdraws_the_guarantee_until_it_is_corrected():
    oracle = BernoulliOracle(MEANS, 0)
    finder = make().start(X, oracle)
    play(finder, oracle)
    arms = finder.ask()
    rewards = oracle(arms)
    with pytest.warns(AssumptionWarning, match="reward_range"):
        finder.tell(arms, np.r_[rewards[:-1], 85])
    assert finder.guarantee_.kind == "none"
    correct(finder._run, np.flatnonzero(finder._run.ledger.reward == 85), rewards[-1:])
    assert certified(finder.run(oracle)) == 4


@with_and_without_C
def test_an_exclusion_restarts_the_proof_on_a_smaller_share_of_delta(C):
    oracle = BernoulliOracle(MEANS, 0)
    finder = make(C).fit(X, oracle)
    exclude(finder._run, [4])
    assert certified(finder) is None
    assert finder.candidates_.tolist() == [0, 1, 2, 3]
    assert not finder._run.state.accounts[0].totals.any()
    assert_allclose(np.exp(-goals_of(finder._run.facts)[0].needed), 0.05 * 0.05)
    n_excluded = finder.pulls_[4]
    assert certified(finder.run(oracle)) == 3
    assert finder.pulls_[4] == n_excluded


def test_cancelled_pulls_are_asked_again_and_named_in_the_guarantee():
    oracle = BernoulliOracle(MEANS, 0)
    finder = make().start(X, oracle)
    play(finder, oracle)
    arms = finder.ask()
    cancel(finder._run, finder._run.ledger.pending())
    assert_array_equal(finder.ask(), arms)
    assert "cancelling" in str(finder.run(oracle).guarantee_)


def test_what_an_embedding_truncates_counts_as_misspecification():
    """The best arm differs from the worst only along the axis that is dropped."""
    rows = np.array([[-3, 0], [0, 0], [3, 0], [-3, 1.0]])
    means = rows @ [0.05, 0.7]
    embedding = skpure.SVDEmbedding(n_components=1)
    finder = make(1, embedding=embedding).fit(rows, GaussianOracle(means, 0.2, 0))
    assert certified(finder) == 3


def test_stated_misspecification_covers_equal_rows_with_unequal_means():
    rows, means = np.array([[0.0], [1], [1]]), np.array([0, 0.4, 0.8])
    finder = make(1, misspecification=0.2).fit(rows, GaussianOracle(means, 0.2, 0))
    assert certified(finder) == 2
    assert "give or take 0.2" in str(finder.guarantee_)


def test_equal_rows_are_named_with_C_and_separate_arms_without():
    rows = np.array([[0.0], [1], [1]])
    finder = make(1).fit(rows, GaussianOracle([0, 0.8, 0.8], 0.2, 0))
    assert "arms 1, 2, whose rows are equal" in str(finder.guarantee_)
    assert certified(make().fit(rows, GaussianOracle([0, 0.4, 0.8], 0.2, 0))) == 2


def test_with_C_most_arms_are_never_pulled():
    rows = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    means = rows @ [0.6, -0.8]
    finder = make(1).fit(rows, GaussianOracle(means, 0.2, 0))
    assert means[certified(finder)] >= means.max() - 0.1
    assert finder.n_pulls_ < 450


def test_a_failed_audit_ends_the_run_and_outlives_a_restart():
    rows = np.linspace(-1, 1, 20)[:, None]
    finder = make(1, audit=True)
    with pytest.warns(AssumptionWarning, match="No linear function"):
        finder.fit(rows, GaussianOracle(rows[:, 0] ** 2, 0.2, 0))
    assert (finder.guarantee_.kind, len(finder.history_["round"])) == ("none", 1)
    exclude(finder._run, [0])
    assert finder.guarantee_.kind == "none"


def test_a_C_that_assumes_the_answer_certifies_nothing():
    with pytest.warns(AssumptionWarning, match="assumes the answer"):
        finder = make(1e-5).fit(X, GaussianOracle(MEANS, 0.2, 0))
    assert (finder.best_arm_, finder.guarantee_.kind) == (4, "none")


@pytest.mark.parametrize(
    ("oracle", "params"),
    [
        (GaussianOracle(1e9 + 1e3 * MEANS, 200, 0), {"epsilon": 50}),
        (GaussianOracle(1e-9 * MEANS, 2e-10, 0), {"epsilon": 1e-10}),
        (GaussianOracle(MEANS, 1e-7, 0), {}),
        (BernoulliOracle(MEANS, 0), {"epsilon": 1e-9}),
        (BernoulliOracle([0, 0, 0, 0, 1], 0), {}),
        (BernoulliOracle(MEANS, 0), {"delta": 1e-30}),
    ],
    ids=[
        "offset",
        "tiny units",
        "tiny noise",
        "tiny epsilon",
        "extremes",
        "tiny delta",
    ],
)
def test_any_scale_certifies_in_few_rounds(oracle, params):
    finder = make(**params).fit(X, oracle)
    assert certified(finder) == 4
    assert len(finder.history_["round"]) <= 40
    assert finder._run.state.accounts[0].kept.shape[2] <= 32


@pytest.mark.parametrize("mean", [0.0, 1.0])
@pytest.mark.filterwarnings("ignore:Every one of the")
def test_rewards_that_never_leave_an_end_of_the_range(mean):
    finder = make().fit(X, BernoulliOracle(np.full(5, mean), 0))
    assert certified(finder) is not None
    assert finder.n_pulls_ < 500


def test_an_epsilon_as_wide_as_the_range_needs_no_pull():
    finder = make(epsilon=1).fit(X, BernoulliOracle(MEANS, 0))
    assert (finder.n_pulls_, finder.guarantee_.kind) == (0, "certified")


def test_a_budget_too_small_for_a_certificate_is_announced_before_any_pull():
    rows = np.linspace(0, 1, 200)[:, None]
    oracle = GaussianOracle(rows[:, 0], 0.1, 0)
    with pytest.warns(ConvergenceWarning, match="needs 400 pulls or more"):
        finder = make(max_pulls=60).start(rows, oracle)
    assert finder.n_pulls_ == 0
    assert finder.run(oracle).best_arm_ >= 180
    assert (finder.n_pulls_, finder.guarantee_.kind) == (60, "estimated")


@pytest.mark.parametrize(
    ("C", "limit"),
    [
        (None, "identifiers._certified.MAX_ARMS_WITHOUT_C"),
        (1, "_methods.proofs.contrasts.MAX_VALUES"),
    ],
)
def test_a_pool_past_the_limits_is_refused(C, limit, monkeypatch):
    monkeypatch.setattr(f"skpure.{limit}", 4)
    with pytest.raises(ValueError, match=r"at most 4\b.*BayesianIdentifier"):
        make(C).start(X)


def test_the_size_is_refused_before_the_svd_and_the_advice_works(monkeypatch):
    monkeypatch.setattr("skpure._methods.proofs.contrasts.MAX_VALUES", 120)
    wide = sparse.random(40, 500, density=0.1, format="csr", random_state=0)
    make(1, embedding=skpure.SVDEmbedding(n_components=3)).start(wide)
    make(1).start(wide[:, :3] @ sparse.eye(3, 500))  # empty columns do not count
    monkeypatch.delattr("skpure._methods.proofs.contrasts.Components")
    with pytest.raises(ValueError, match=r"40 times 40.*n_components=3\)"):
        make(1).start(wide)


def test_features_cut_too_short_for_epsilon_warn(monkeypatch):
    monkeypatch.setattr("skpure.embeddings._factors.AUTO_EXACT_RANK", 5)
    monkeypatch.setattr("skpure.embeddings._factors.AUTO_RANKS", (5, 5))
    wide = sparse.random(40, 500, density=0.1, format="csr", random_state=0)
    with pytest.warns(TruncationWarning, match="The 5 components.*every arm"):
        make(1).start(wide)
    make(1, epsilon=0.1).start(sparse.hstack([1e-3 * wide, np.c_[np.arange(40)]]))


@pytest.mark.parametrize(
    "params", [{"C": 0}, {"C": "auto"}, {"C": np.inf}, {"misspecification": -1}]
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make(**params).start(X)


def test_bets_allow_for_the_shrinkage_of_the_ridge():
    """A bet that forgets it loses every round, here even without any noise."""
    rows, means = np.array([[0, 0], [0.5, 0.5], [1, 0]]), np.array([0.05, 0.5, 0.95])
    finder = make(1, epsilon=0.25, reward_range=(0, 1), max_pulls=200)
    assert certified(finder.start(rows).run(GaussianOracle(means, 0))) == 2


def test_a_small_column_is_not_overlooked():
    rows = np.random.default_rng(1).random((200, 2)) * [100, 1]
    oracle = GaussianOracle(0.8 * rows[:, 1], 0.3, 0)
    assert rows[certified(make(1, max_pulls=1500).fit(rows, oracle)), 1] > 0.87


def test_exact_rewards_outlive_a_restart_and_can_still_be_corrected():
    finder = make(noise=0, max_pulls=5).fit(X, MEANS)
    exclude(finder._run, [4])
    assert (certified(finder), finder.done_) == (3, True)
    correct(finder._run, np.array([1]), [2.0])
    assert certified(finder) == 1


@with_and_without_C
def test_an_exclusion_before_any_reward(C):
    oracle = BernoulliOracle(MEANS, 0)
    finder = make(C).start(X, oracle)
    finder.ask()
    cancel(finder._run, finder._run.ledger.pending())
    exclude(finder._run, [4])
    assert certified(finder.run(oracle)) == 3
