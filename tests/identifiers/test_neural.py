import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpure import (
    AdaptiveElimination,
    Campaign,
    MercerEmbedding,
    NeuralElimination,
    NTKEmbedding,
)
from skpure.datasets import make_linear_clusters, make_nonlinear_clusters
from skpure.model_selection import RepeatedTrials
from skpure.oracles import GaussianOracle

torch = pytest.importorskip("torch")
pytest.importorskip("skorch")

DOSES = np.linspace(0, 1, 30)[:, None]
MEANS = np.exp(-(((DOSES[:, 0] - 0.3) / 0.15) ** 2))


def quick(steps=60, **params):
    embedding = NTKEmbedding(width=32, lr=0.02, max_epochs=steps)
    return NeuralElimination(embedding=embedding, random_state=0).set_params(**params)


def oracle(noise=0.3):
    return GaussianOracle(MEANS, noise, random_state=0)


def regret(found, means=MEANS):
    return means.max() - means[found.best_arm_]


def assert_same_run(a, b):
    assert (a.history_, a.guarantee_) == (b.history_, b.guarantee_)
    assert_array_equal(a.estimated_means_, b.estimated_means_)
    assert_array_equal(a.predict(DOSES), b.predict(DOSES))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks([quick(steps=2, embedding__width=4, max_pulls=400)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("X", "unit", "offset"),
    [
        (DOSES * 1e-6, 1e3, 1e6),
        (np.c_[DOSES * 0.01 + 1e3, np.tile([0, 1e5], 15)], -1e-4, 5),
    ],
)
def test_the_defaults_find_a_peak_in_any_units(X, unit, offset):
    source = GaussianOracle(MEANS * unit + offset, 0.3 * abs(unit), random_state=0)
    found = NeuralElimination(
        epsilon=0.1 * abs(unit), greater_is_better=unit > 0, random_state=0
    ).fit(X, source)
    assert regret(found) <= 0.1
    assert (found.guarantee_.kind, found.guarantee_.met) == ("estimated", True)
    # Later rounds see only the peak, and must not spoil the rest of the curve.
    for estimates in found.estimated_means_, found.predict(X):
        assert_allclose((estimates - offset) / unit, MEANS, atol=0.25)


def test_a_peak_among_the_lowest_of_doses_that_span_decades():
    found = NeuralElimination(random_state=0).fit(10 ** (6 * DOSES), oracle())
    assert regret(found) <= 0.1
    assert_allclose(found.predict(10 ** (6 * DOSES)), MEANS, atol=0.25)


def test_the_theorys_network_finds_the_peak():
    embedding = NTKEmbedding(init="symmetric", width=32, max_epochs=200)
    assert regret(quick(embedding=embedding).fit(DOSES + 50, oracle())) <= 0.1


def test_a_peak_that_the_network_misses_is_kept_by_its_pulls():
    means = 0.5 * DOSES[:, 0] + (np.arange(30) == 7)
    found = quick(steps=5, embedding__epsilon_bar=0)
    assert found.fit(DOSES, GaussianOracle(means, 0.1, 0)).best_arm_ == 7


def test_rounds_follow_the_algorithm(monkeypatch):
    trained_on, fit_rewards = [], NTKEmbedding.fit_rewards

    def spy(self, X, means, counts):
        trained_on.append(counts.sum())
        return fit_rewards(self, X, means, counts)

    monkeypatch.setattr(NTKEmbedding, "fit_rewards", spy)
    X, source = make_linear_clusters(20, random_state=0)
    found = quick(allocation=7, noise=2, initial_tolerance=0.5).fit(X, source)
    expected = [
        math.ceil(2**2 * 7 * 1.1 * math.log(8 * k**2 * 20**2 / 0.05) * 4**k)
        for k in (1, 2, 3, 4)  # The fourth tolerance is the first within ε.
    ]
    assert trained_on == expected == np.diff([0, *found.history_["n_pulls"]]).tolist()
    trained = found.embedding_
    assert_allclose(trained.predict_rewards(X)[found.best_arm_], 0.8, atol=0.05)


def test_arms_leave_at_the_papers_margin():
    found = quick(initial_tolerance=0.5).start(DOSES, oracle())
    arms = found.ask()
    found.tell(arms, oracle()(arms))
    gaps = found.estimated_means_.max() - found.estimated_means_
    assert_array_equal(found.eliminated_at_ == 1, gaps >= 0.5 / 8 + 3 * 0.1 / 8)
    assert (found.guarantee_.epsilon, found.guarantee_.met) == (0.5, False)


@pytest.mark.parametrize("make", [make_linear_clusters, make_nonlinear_clusters])
def test_clusters_take_one_small_round(make):
    X, source = make(300, 30, random_state=0)
    found = NeuralElimination(noise=1, initial_tolerance=0.5, random_state=0).start(X)
    arms = found.ask()
    found.tell(arms, source(arms))
    assert len(arms) <= 500
    assert found.history_["dimension"] == [2]
    assert_array_equal(found.candidates_, np.flatnonzero(source.means > 0.7))


def test_one_dimension_still_compares_arms():
    found = quick(embedding__epsilon_bar=1e9).fit(
        DOSES, GaussianOracle(-DOSES[:, 0], 0.1, 0)
    )
    assert set(found.history_["dimension"]) == {1}
    assert np.count_nonzero(found.pulls_) > 1
    assert found.best_arm_ < 15


@pytest.mark.parametrize("budget", [3, 100])
def test_a_budget_widens_the_claim_and_drops_nobody(budget):
    found = quick(max_pulls=budget).fit(DOSES, oracle(noise=1))
    assert (found.done_, found.n_pulls_, found.guarantee_.met) == (True, budget, False)
    assert found.guarantee_.epsilon > 1
    assert len(found.candidates_) == 30
    assert np.isfinite(found.estimated_means_).all()


def test_degenerate_problems():
    assert quick().fit([[1.0]], GaussianOracle([0.0])).n_pulls_ == 0
    assert "none was compared" in str(
        quick().fit(np.ones((30, 2)), oracle()).guarantee_
    )
    twins = quick().fit(sparse.csr_array(DOSES.repeat(2, 0)), MEANS.repeat(2))
    assert regret(twins, MEANS.repeat(2)) <= 0.1
    assert quick().fit(DOSES, GaussianOracle(np.ones(30), 0)).guarantee_.met


def small_module():
    nn = torch.nn
    return nn.Sequential(nn.Linear(1, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 1))


@pytest.mark.parametrize("module", [None, small_module])
def test_reopening_after_every_step_changes_nothing(module, tmp_path):
    def reopened():
        # A module comes with other weights, which must not matter.
        return Campaign.open(tmp_path / "run.db", module=module and module())

    template = quick(steps=10, embedding__module=module, embedding__epsilon_bar=0)
    source = oracle()
    Campaign.create(tmp_path / "run.db", template.set_params(noise=source.noise), DOSES)
    while len(arms := reopened().ask()):
        reopened().tell(arms, source(arms))
    assert len(reopened().identifier.history_["round"]) > 1
    assert_same_run(reopened().identifier, template.fit(DOSES, oracle()))
    assert_same_run(pickle.loads(pickle.dumps(template)), template)


def test_global_random_state_is_left_alone():
    before = torch.get_rng_state()
    quick(steps=5).fit(DOSES, oracle())
    assert torch.equal(torch.get_rng_state(), before)


def test_divergence_and_ctrl_c_lose_no_reward():
    def interrupted(*args, **kwargs):
        raise KeyboardInterrupt

    found = quick(embedding__optimizer=interrupted)
    with pytest.raises(KeyboardInterrupt):
        found.fit(DOSES, oracle())
    spent = found.n_pulls_
    found.set_params(embedding__optimizer="sgd", embedding__lr=1e4)
    with pytest.raises(FloatingPointError, match="smaller lr"):
        found.run(oracle())
    found.set_params(embedding__optimizer="adam", embedding__lr=0.02).run(oracle())
    assert found.history_["n_pulls"][0] == spent > 0
    assert regret(found) <= 0.1


def test_epsilon_bar_can_be_searched_inside_and_as_a_step():
    step = NTKEmbedding(width=32, random_state=0)
    pipeline = Pipeline([("embedding", step), ("find", AdaptiveElimination())])
    default = NeuralElimination(random_state=0).set_params(embedding__max_epochs=20)
    for estimator in default, pipeline:
        search = GridSearchCV(
            estimator,
            {"embedding__epsilon_bar": [0, 3]},
            cv=RepeatedTrials(1, random_state=0),
            error_score="raise",
            refit=False,
        ).fit(DOSES, oracle())
        assert len(set(search.cv_results_["mean_test_score"])) == 2
        assert search.best_score_ > 0.99


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"embedding": MercerEmbedding()}, "must be an NTKEmbedding"),
        ({"allocation": 0}, "allocation"),
        ({"embedding__device": "cuda:99"}, "CUDA GPUs"),
        ({"embedding__optimizer": "newton"}, "optimizer must be"),
    ],
)
def test_bad_parameters_are_refused_before_any_pull(params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick(**params).start(DOSES)


def test_a_large_pool_needs_a_limit_on_the_dimension():
    X = np.linspace(0, 1, 5001)[:, None]
    with pytest.raises(ValueError, match=r"5,001 arms.*n_components"):
        quick().start(X)
    means = np.interp(X[:, 0], DOSES[:, 0], MEANS)
    found = quick(embedding__n_components=8, initial_tolerance=0.1)
    found.fit(X, GaussianOracle(means, 0.3, random_state=0))
    assert found.history_["dimension"] == [8]
    assert regret(found, means) <= 0.1


def test_equal_rows_and_unpulled_arms_are_named():
    rows = np.repeat(np.arange(3.0), 2)[:, None]
    found = NeuralElimination(random_state=0).fit(rows, GaussianOracle(rows[:, 0], 0))
    assert "arms 4, 5, whose rows are equal" in str(found.guarantee_)
    assert f"{(found.pulls_ == 0).sum()} arms were never measured" in str(
        found.guarantee_
    )
