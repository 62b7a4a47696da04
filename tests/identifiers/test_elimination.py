"""The elimination methods: their guarantee, their audit and their dimensions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skpure import (
    RAGE,
    ActionElimination,
    AdaptiveElimination,
    AnytimeElimination,
    FixedElimination,
    MercerEmbedding,
    SVDEmbedding,
)
from skpure._run.amendments import exclude
from skpure.datasets import (
    make_digit_problem,
    make_high_dimensional_example,
    make_linear_clusters,
)
from skpure.exceptions import AssumptionWarning
from skpure.oracles import GaussianOracle, ResampleOracle

# One arm at 0.101 and the rest at 0: any other answer is wrong at epsilon = 0.1.
RIVALS = np.eye(5)
THETA = np.array([0, 0, 0, 0.101, 0])
HARD_CASES = {
    "rivals": (RIVALS, RIVALS @ THETA, 1),
    "duplicates": (np.tile(RIVALS, (3, 1)), np.tile(THETA, 3), 1),
    "offset": (RIVALS + 50, THETA - 1e6, 1),
    "thousands": (RIVALS, 5000 + 1e4 * THETA, 1e4),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
@pytest.mark.parametrize("case", HARD_CASES)
@pytest.mark.parametrize(
    "method", [AdaptiveElimination, FixedElimination, RAGE, ActionElimination]
)
def test_a_wrong_certificate_is_rarer_than_delta(method, case):
    X, means, unit = HARD_CASES[case]
    own = {"C": unit} if "C" in method().get_params() else {}
    identifier = method(epsilon=0.1 * unit, delta=0.2, **own)
    n_runs, n_wrong, n_certified = 40, 0, 0
    for seed in range(n_runs):
        identifier.set_params(random_state=seed)
        identifier.fit(X, GaussianOracle(means, 0.3 * unit, seed))
        certified = identifier.guarantee_.kind == "certified"
        n_certified += certified
        n_wrong += certified and means[identifier.best_arm_] < means.max()
    assert n_wrong <= 0.2 * n_runs
    assert n_certified >= n_runs - 2


@pytest.mark.slow
@pytest.mark.parametrize("method", [RAGE(audit=False), ActionElimination()], ids=repr)
def test_the_epsilon_claimed_at_a_budget_covers_the_regret(method):
    means, n_missed, n_wrong = np.array([0, 0, 0, 0.5, 0]), 0, 0
    for seed in range(100):
        found = clone(method).set_params(max_pulls=25, delta=0.2)
        found.fit(RIVALS, GaussianOracle(means, 1, seed))
        assert found.guarantee_.kind == "certified"
        n_wrong += found.best_arm_ != 3
        n_missed += found.best_arm_ != 3 and found.guarantee_.epsilon < 0.5
    assert n_wrong > 20  # so the case does bite
    assert n_missed <= binom.ppf(0.99, 100, 0.42 * 0.2)


def test_what_an_embedding_truncates_is_counted():
    # The leading direction favours arm 0; a small one decides for arm 2.
    X = np.array([[1.0, 0], [-1, 0], [0.9, 0.3], [-0.9, 0.3], [0, -0.3]])
    means = X @ [0.3, 0.95]
    identifier = AdaptiveElimination(C=1, embedding=SVDEmbedding(n_components=1))
    with pytest.warns(ConvergenceWarning, match="out of reach"):
        identifier.fit(X, GaussianOracle(means, 0.01, 0))
    claim = identifier.guarantee_
    assert (claim.kind, claim.met) == ("certified", False)
    assert 0.1 < means.max() - means[identifier.best_arm_] <= claim.epsilon

    baseline = RAGE(embedding=SVDEmbedding(n_components=1), audit=False)
    assert (
        baseline.fit(X, GaussianOracle(means, 0.01, 0)).guarantee_.kind == "estimated"
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("slack", [0.005, 0.02, 0.2])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_worst_case_misspecification_is_covered(slack, noise):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = np.repeat(rng.uniform(-1, 1, (15, 3)), 2, axis=0)
        means = X @ [0.2, 0.1, 0] + slack * np.tile([-1, 1], 15)
        found = AdaptiveElimination(C=1, misspecification=slack, random_state=seed)
        claim = found.fit(X, GaussianOracle(means, noise, seed)).guarantee_
        assert claim.kind == "certified"
        assert means.max() - means[found.best_arm_] <= claim.epsilon + 1e-12
        assert claim.met or slack > 0.005


@pytest.mark.parametrize("n_arms", [250, 1000])
def test_clusters_take_few_dimensions_and_pulls(n_arms):
    for seed in range(3):
        X, oracle = make_linear_clusters(n_arms, random_state=seed)
        found = AdaptiveElimination(C=1, noise=1, audit=False).fit(X, oracle)
        assert max(found.history_["dimension"]) <= 3
        assert found.n_pulls_ <= 2500
        assert found.guarantee_.kind == "certified"
        assert oracle.means[found.best_arm_] > 0.7


def test_rage_pays_for_dimensions_and_the_embedding_does_not():
    def pulls(method, d):
        return method.fit(*make_high_dimensional_example(d, random_state=0)).n_pulls_

    fixed = FixedElimination(C=1, audit=False)
    assert pulls(fixed, 40) < 2 * pulls(fixed, 5)
    assert pulls(RAGE(audit=False), 40) > 4 * pulls(RAGE(audit=False), 5)


def test_the_dimension_grows_as_the_tolerance_shrinks():
    X = np.linspace(0, 1, 60)[:, None]
    identifier = AdaptiveElimination(
        C=2, embedding=MercerEmbedding(gamma=3), audit=False
    )
    means = np.exp(-3 * (X[:, 0] - 0.4) ** 2)
    identifier.set_params(epsilon=0.01).fit(X, GaussianOracle(means, 0.2, 0))
    dimensions = identifier.history_["dimension"]
    assert dimensions == sorted(dimensions)
    assert dimensions[0] < dimensions[-1] < 10
    assert means[identifier.best_arm_] >= means.max() - 0.01


def test_the_first_round_follows_the_formula():
    # For two arms the design value is 4.
    found = RAGE(audit=False, initial_tolerance=0.5, noise=2).start([[0], [1]])
    assert len(found.ask()) == np.ceil(2 * 2**2 * 1.1 * 4 * np.log(4 / 0.05) / 0.5**2)


def test_no_dimension_splits_a_tie():
    grid = OneHotEncoder().fit_transform(np.indices((4, 3)).reshape(2, -1).T)
    found = AnytimeElimination(n_components=2).fit(
        grid, GaussianOracle(np.zeros(12), 0)
    )
    assert found.history_["dimension"] == [3]


def test_eliminated_at_matches_the_history():
    found = ActionElimination().fit(np.eye(4), GaussianOracle([0, 0.75, 1, 1], 0.5, 0))
    left = found.eliminated_at_
    for k, n in zip(
        found.history_["round"], found.history_["n_candidates"], strict=True
    ):
        assert np.count_nonzero((left == 0) | (left > k)) == n
    assert 0 < left[0] < left[1]


def test_equal_rows_are_named():
    found = RAGE(noise=0).fit([[0], [1], [0], [1]], [0, 1, 0, 1])
    assert "arms 1, 3, whose rows are equal" in str(found.guarantee_)


def test_rage_sees_columns_of_any_scale():
    X = np.array([[0, 0], [1e8, 0], [0, 1e-8], [1e8, 1e-8]])
    assert RAGE(noise=0).fit(X, [0, -1, 1, 0]).best_arm_ == 2


def test_a_norm_that_assumes_the_answer_is_refused():
    with pytest.warns(AssumptionWarning, match="C=1e-05"):
        found = AdaptiveElimination(C=1e-5).fit(*make_digit_problem(random_state=0))
    assert found.guarantee_.kind == "none"


@pytest.mark.parametrize("method", [AdaptiveElimination(C=10), RAGE()], ids=repr)
def test_the_audit_ends_a_run_whose_rewards_are_not_linear(method):
    X = np.linspace(-1, 1, 50)[:, None]
    with pytest.warns(AssumptionWarning, match="No linear function"):
        method.fit(X, GaussianOracle(-(X[:, 0] ** 2), 0.5, 0))
    assert (method.guarantee_.kind, method.n_pulls_) == ("none", 30 * 25)


def test_the_audit_tests_the_norm_only_where_it_matters():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (40, 2))
    oracle = GaussianOracle(X @ [5, 5], 0.1, 0)
    assert AdaptiveElimination(C=1).fit(X, oracle).guarantee_.kind == "certified"
    with pytest.warns(AssumptionWarning, match="C=1"):
        AdaptiveElimination(C=1).fit(X * [1, 1e-4], oracle)


def test_a_guessed_norm_neither_audits_nor_certifies():
    found = AdaptiveElimination().fit(*make_linear_clusters(random_state=0))
    assert found.guarantee_.kind == "estimated"
    assert set(found.history_["dimension"]) == {2}


def test_unknown_noise_is_estimated_from_thirty_arms():
    arms = AdaptiveElimination().start(np.arange(99)[:, None]).ask()
    assert np.unique(arms, return_counts=True)[1].tolist() == [4] * 30


def test_a_scaler_ahead_does_no_harm():
    X = np.random.default_rng(0).normal(100, [1, 30], (30, 2))
    means = 50 + X @ [0.3, -0.01]
    pipe = make_pipeline(StandardScaler(), SVDEmbedding(), RAGE(random_state=0))
    pipe.fit(X, GaussianOracle(means, 0.1, 0))
    assert means[pipe[-1].best_arm_] >= means.max() - 0.1
    np.testing.assert_allclose(pipe.predict(X + 1), means + 0.29, atol=0.1)


def test_yields_in_percent_from_a_table_of_categories():
    table = pd.DataFrame(
        [(a, b) for a in "ABCD" for b in "xyz"], columns=["ligand", "base"]
    )
    means = np.array([20, 30, 25, 40, 45, 35, 10, 80, 15, 60, 50, 55])
    oracle = ResampleOracle(np.c_[means - 10, means + 10], random_state=0)
    pipe = make_pipeline(
        ColumnTransformer([("levels", OneHotEncoder(), ["ligand", "base"])]),
        MercerEmbedding(),
        AdaptiveElimination(epsilon=5, reward_range=(0, 100)),
    ).fit(table, oracle)
    assert (pipe[-1].best_arm_, pipe[-1].guarantee_.kind) == (7, "estimated")


def test_text_ahead_of_an_embedding_or_inside_one():
    texts = ["be brief", "be kind", "think first", "think aloud", "be brief and kind"]
    steps = TfidfVectorizer(), SVDEmbedding()
    oracle = GaussianOracle([0, 0, 1, 0.2, 0], 0.1, 0)
    assert make_pipeline(*steps, RAGE()).fit(texts, oracle)[-1].best_arm_ == 2
    assert RAGE(embedding=make_pipeline(*steps)).fit(texts, oracle).best_arm_ == 2


def test_a_supervised_step_cannot_read_the_true_means():
    with pytest.raises(TypeError, match="only from pulls"):
        make_pipeline(SelectKBest(k=1), RAGE()).fit(RIVALS, GaussianOracle(THETA))


@pytest.mark.parametrize(
    "params",
    [
        {"C": 0},
        {"C": "big"},
        {"zeta": 0},
        {"misspecification": -1},
        {"n_components": 0},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        FixedElimination(**params).start(RIVALS)


@pytest.mark.parametrize("method", [AdaptiveElimination(C=2), RAGE()], ids=repr)
def test_truncation_that_cannot_be_counted_is_refused(method):
    X, cut = np.random.default_rng(0).random((9, 3)), SVDEmbedding(n_components=1)
    for hidden in (
        make_union(cut),
        make_pipeline(cut, StandardScaler()),
        ColumnTransformer([("cut", cut, [0, 1])]),
    ):
        with pytest.raises(ValueError, match="last step"):
            clone(method).set_params(embedding=hidden).start(X)


def test_an_exclusion_lifts_a_failed_audit_only_if_it_removes_the_cause():
    X = np.linspace(0, 1, 20)[:, None]
    oracle = GaussianOracle(X[:, 0] + 5 * (np.arange(20) == 7), 0.1, 0)
    with pytest.warns(AssumptionWarning):
        found = RAGE().fit(X, oracle)
    exclude(found._run, [0])
    assert "No linear function" in str(found.guarantee_)
    exclude(found._run, [7])
    assert (found.run(oracle).guarantee_.kind, found.best_arm_) == ("certified", 19)


def test_an_excluded_outlier_does_not_hide_the_other_arms():
    X = np.r_[np.linspace(0, 1, 20), 1e13][:, None]
    found = RAGE(noise=0.1, random_state=0).start(X)
    exclude(found._run, [20])
    assert found.run(GaussianOracle(X[:, 0], 0.1, 0)).best_arm_ == 19


def test_an_embedding_must_be_a_transformer():
    with pytest.raises(TypeError, match="such as MercerEmbedding"):
        RAGE(embedding="rbf").start(RIVALS)


def test_a_constant_column_is_no_truncation():
    found = RAGE(noise=0).fit(np.c_[np.eye(3), np.full(3, 0.1)], [0, 0.3, 0.6])
    assert (found.best_arm_, found.guarantee_.kind) == (2, "certified")
