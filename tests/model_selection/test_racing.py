"""RacingSearchCV beside GridSearchCV, the reference for all that it returns."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpure.model_selection import RacingSearchCV

IRIS = load_iris(return_X_y=True)
DIABETES = load_diabetes(return_X_y=True)
ALPHAS = {"alpha": [0.01, 0.1, 1, 10, 100]}
SPLITS = ShuffleSplit(8, test_size=0.3, random_state=0)


def split_scores(search, key="test_score"):
    results = search.cv_results_
    return np.transpose([results[f"split{j}_{key}"] for j in range(search.n_splits_)])


def race_and_compare(
    estimator, grid, data, epsilon, metric="score", fit=None, **shared
):
    """Check all that a race has in common with the full search, and return it."""
    full = GridSearchCV(estimator, grid, **shared).fit(*data, **fit or {})
    race = RacingSearchCV(estimator, grid, epsilon=epsilon, random_state=0, **shared)
    results = race.fit(*data, **fit or {}).cv_results_
    assert results.keys() - full.cv_results_.keys() == {"n_fits"}
    assert len(pd.DataFrame(results)[list(full.cv_results_)]) == len(results["params"])
    assert results["params"] == full.cv_results_["params"]
    for key in (key[7:] for key in results if key.startswith("split0_")):
        scores = split_scores(race, key)
        is_run = ~np.isnan(scores)
        assert_allclose(scores[is_run], split_scores(full, key)[is_run])
        assert_array_equal(is_run.sum(axis=1), results["n_fits"])
        for column in (f"mean_{key}", f"std_{key}"):
            whole = is_run.all(axis=1)
            assert_allclose(results[column][whole], full.cv_results_[column][whole])
    assert race.n_fits_ == results["n_fits"].sum()
    means = full.cv_results_[f"mean_test_{metric}"]
    assert race.best_score_ == pytest.approx(means[race.best_index_])
    assert race.best_score_ >= full.best_score_ - epsilon
    assert results[f"rank_test_{metric}"].argmin() == race.best_index_
    assert race.best_params_ == results["params"][race.best_index_]
    assert race.guarantee_.met
    return race


class Lookup(BaseEstimator):
    """Scores a row of a table. Split j is sample j, and a NaN there fails the fit."""

    def __init__(self, cells=None, row=0):
        self.cells, self.row = cells, row

    def fit(self, X, y=None):
        if np.isnan(self.score(X)):
            raise ValueError("This cell is broken.")
        return self

    def score(self, X, y=None):
        return self.cells(self.row, X[0])


def race_table(table, **options):
    n_rows, n_splits = np.shape(table)
    defaults = {"epsilon": 0.01, "refit": False, "random_state": 0}
    return RacingSearchCV(
        Lookup(lambda row, split: table[row][split]),
        {"row": list(range(n_rows))},
        cv=[([j], [j]) for j in range(n_splits)],
        **defaults | options,
    ).fit(np.arange(n_splits))


def hill(n_rows=20, n_splits=20, seed=0):
    """Scores that peak in the middle row, on splits of very unequal difficulty."""
    rng = np.random.default_rng(seed)
    means = 0.8 - np.linspace(-0.5, 0.5, n_rows) ** 2
    noise = rng.normal(0, 0.01, (n_rows, n_splits))
    return means[:, None] + rng.uniform(-0.1, 0.1, n_splits) + noise


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # the checks provoke failing fits
@parametrize_with_checks(
    [
        RacingSearchCV(
            Ridge(), {"alpha": [0.1, 1]}, epsilon=0.1, cv=2, error_score="raise"
        )
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_default_splits_are_five_folds_ten_times():
    grid = {"max_depth": [1, 2, None], "min_samples_leaf": [1, 40]}
    tree = DecisionTreeClassifier(random_state=0)
    race = RacingSearchCV(tree, grid, epsilon=0.02, random_state=3).fit(*IRIS)
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=3)
    best = tree.set_params(**race.best_params_)
    assert_allclose(
        split_scores(race)[race.best_index_], cross_val_score(best, *IRIS, cv=cv)
    )
    assert race.n_fits_ < 6 * 50 / 2
    copy = pickle.loads(pickle.dumps(race))
    assert_array_equal(
        copy.predict_proba(IRIS[0]), best.fit(*IRIS).predict_proba(IRIS[0])
    )
    assert copy.guarantee_ == race.guarantee_
    assert copy.classes_.tolist() == [0, 1, 2]


def test_lists_of_grids_with_none_text_and_estimators():
    pipe = Pipeline([("scale", None), ("model", SVC())])
    grids = [
        {"scale": [None, StandardScaler()], "model__gamma": ["scale", 0.001, 0.1]},
        {"model__class_weight": [None, {0: 1, 1: 9, 2: 1}]},
        {
            "model": [DecisionTreeClassifier(random_state=0)],
            "model__max_depth": [1, None],
        },
        {},
    ]
    race_and_compare(pipe, grids, IRIS, 0.02, cv=3, return_train_score=True)


def test_groups_and_fit_parameters():
    rng = np.random.default_rng(0)
    fit = {"groups": rng.integers(9, size=442), "sample_weight": rng.random(442)}
    race = race_and_compare(Ridge(), ALPHAS, DIABETES, 0.01, fit=fit, cv=GroupKFold(6))
    refitted = Ridge(**race.best_params_).fit(*DIABETES, fit["sample_weight"])
    assert_allclose(race.best_estimator_.coef_, refitted.coef_)


def test_metadata_routing():
    rng = np.random.default_rng(0)
    fit = {name: rng.integers(1, 9, 442) for name in ("groups", "to_fit", "to_score")}
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="to_fit")
        scorer = make_scorer(mean_squared_error, greater_is_better=False)
        scorer.set_score_request(sample_weight="to_score")
        race_and_compare(
            ridge, ALPHAS, DIABETES, 50, fit=fit, cv=GroupKFold(4), scoring=scorer
        )


def test_a_precomputed_kernel_in_nested_cross_validation():
    X, y = IRIS
    svc, grid = SVC(kernel="precomputed"), {"C": [1e-5, 1]}
    race = race_and_compare(svc, grid, (X @ X.T, y), 0.02, cv=3)
    assert_array_equal(
        cross_val_score(race, X @ X.T, y, cv=2),
        cross_val_score(SVC(kernel="linear"), X, y, cv=2),
    )


def test_no_targets_and_named_columns():
    frame = pd.DataFrame(IRIS[0], columns=list("abcd"))
    grid = {"bandwidth": [0.03, 0.3, 3]}
    race = race_and_compare(KernelDensity(), grid, (frame,), 5, cv=SPLITS)
    assert race.feature_names_in_.tolist() == list("abcd")


def two_metrics(estimator, X, y):
    return {"alpha": estimator.alpha, "r2": estimator.score(X, y)}


@pytest.mark.parametrize("scoring", [["neg_median_absolute_error", "r2"], two_metrics])
def test_of_several_metrics_the_race_is_on_that_of_refit(scoring):
    shared = {"cv": SPLITS, "scoring": scoring, "refit": "r2"}
    race = race_and_compare(Ridge(), ALPHAS, DIABETES, 0.01, "r2", **shared)
    assert race.score(*DIABETES) == race.best_estimator_.score(*DIABETES)
    with pytest.raises(ValueError, match="refit must be set to a scorer key"):
        race.set_params(refit=True).fit(*DIABETES)


def test_without_refit_the_race_is_on_the_first_metric():
    race = RacingSearchCV(
        Ridge(), ALPHAS, epsilon=1, cv=SPLITS, scoring=two_metrics, refit=False
    ).fit(*DIABETES)
    assert race.cv_results_["n_fits"][-1] == 8
    assert race.cv_results_["rank_test_alpha"][-1] == 1
    assert not hasattr(race, "best_params_")
    assert not hasattr(race, "predict")


def test_the_guarantee_does_not_cover_what_a_callable_prefers():
    race = race_table(hill(), refit=lambda results: results["rank_test_score"].argmin())
    assert race.guarantee_.met
    race = race_table(hill(), refit=lambda results: 0)
    assert race.best_estimator_.row == race.best_index_ == 0
    assert race.guarantee_.kind == "none"


def test_mean_scores_allow_for_the_difficulty_of_the_splits_that_were_run():
    table = hill()
    race = race_table(table)
    tried = race.cv_results_["n_fits"] > 0
    plain = np.nanmean(split_scores(race)[tried], axis=1)
    errors = [
        np.median(np.abs(means - table.mean(axis=1)[tried]))
        for means in (race.cv_results_["mean_test_score"][tried], plain)
    ]
    assert errors[0] < errors[1]
    assert race.n_fits_ < table.size / 2


@pytest.mark.slow
@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize("broken", [np.s_[10, :], np.s_[10, 7], np.s_[1:, 3]])
def test_a_setting_whose_fit_fails_ranks_last(broken, certify):
    table = hill(12, 10)
    table[10] += 0.25
    table[broken] = np.nan
    with (
        pytest.warns(FitFailedWarning, match="This cell is broken"),
        pytest.warns(UserWarning, match="test scores are non-finite"),
    ):
        race = race_table(table, certify=certify, max_score=1)
    ranks, means = race.cv_results_["rank_test_score"], table.mean(axis=1)
    assert ranks[10] == ranks.max()
    assert np.isnan(race.cv_results_["mean_test_score"][10])
    assert race.best_score_ == pytest.approx(means[race.best_index_])
    assert race.best_score_ >= np.nanmax(means) - 0.01
    assert race.guarantee_.kind == ("certified" if certify else "estimated")


def test_settings_that_diverge_do_not_hold_the_race_up():
    table = hill()
    table[:5] = -(10 ** np.random.default_rng(0).uniform(15, 22, (5, 20)))
    race = race_table(table, max_score=1)
    assert race.best_score_ >= table.mean(axis=1).max() - 0.01
    assert race.n_fits_ < table.size / 3
    means = race.cv_results_["mean_test_score"]
    assert means[:5].max() < -1e14
    assert_allclose(means[8:12], table[8:12].mean(axis=1), atol=0.05)


@pytest.mark.parametrize("certify", [False, True])
def test_a_split_on_which_all_settings_diverge_decides_the_race(certify):
    table = hill(12, 6)
    table[:, 3] = -1e9 * np.linspace(2, 1, 12)
    race = race_table(table, max_score=1, certify=certify)
    assert (race.best_index_, race.guarantee_.met) == (11, True)


@pytest.mark.parametrize("seeds", [[0, 1], [0, None]])
def test_the_guarantee_says_if_fits_may_be_random(seeds):
    pipe = Pipeline([("tree", DecisionTreeClassifier())])
    race = RacingSearchCV(pipe, {"tree__random_state": seeds}, epsilon=0.1, cv=2)
    words = str(race.fit(*IRIS).guarantee_)
    assert ("no fixed random_state" in words) == (None in seeds)


def test_error_score():
    grid = {"alpha": [-1, 0.1]}
    with pytest.warns(FitFailedWarning):
        race_and_compare(Ridge(), grid, DIABETES, 0.01, cv=3, error_score=0)
    race = RacingSearchCV(Ridge(), grid, epsilon=0.01, error_score="raise")
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        race.fit(*DIABETES)


def test_a_search_in_which_everything_fails_ends_early():
    with pytest.raises(ValueError, match=r"All the \d\d fits failed"):
        race_table(np.full((10, 50), np.nan))


def test_a_split_that_fails_for_every_setting_leaves_no_guarantee():
    table = hill(3, 10)
    table[:, 4] = np.nan
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        race = race_table(table)
    assert (race.best_index_, race.guarantee_.kind) == (0, "none")
    assert np.isnan(race.best_score_)


@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize("score", [0, 0.5, 1, 1 + 2e-16])
def test_constant_scores(score, certify):
    race = race_table(np.full((6, 10), score), certify=certify, max_score=1)
    assert race.guarantee_.met
    assert race.guarantee_.kind == ("certified" if certify else "estimated")
    assert_allclose(race.cv_results_["mean_test_score"], score)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A certificate needs")
@settings(max_examples=20)
@given(
    shape=st.tuples(st.integers(1, 7), st.integers(1, 6)),
    max_fits=st.none() | st.integers(1, 30),
    certify=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_small_table_and_budget(shape, max_fits, certify, seed):
    table = np.random.default_rng(seed).integers(0, 5, shape) / 4
    race = race_table(table, max_fits=max_fits, certify=certify, max_score=1)
    assert race.n_fits_ == np.isfinite(split_scores(race)).sum()
    assert race.n_fits_ <= (max_fits or table.size)
    assert race.cv_results_["rank_test_score"].argmin() == race.best_index_
    if race.n_fits_ == table.size:
        assert race.best_index_ == table.mean(axis=1).argmax()
    if max_fits is None:
        assert race.guarantee_.met
        assert race.best_score_ == table[race.best_index_].mean()


def test_a_spent_budget_says_what_it_reached():
    race = race_table(hill(), epsilon=0.0001, max_fits=40)
    assert race.n_fits_ == 40
    assert not race.guarantee_.met
    regret = hill().mean(axis=1).max() - hill()[race.best_index_].mean()
    assert regret <= race.guarantee_.epsilon_measured < 0.1
    assert race.guarantee_.epsilon_measured <= race.guarantee_.epsilon


@pytest.mark.slow
def test_a_certificate_finds_a_setting_that_wins_on_few_splits():
    table = hill(8, 20)
    table[0] = table[4] - 0.02
    table[0, :4] += 0.3
    for seed in range(3):
        race = race_table(table, certify=True, max_score=table.max(), random_state=seed)
        assert (race.best_index_, race.guarantee_.kind) == (0, "certified")


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_a_certificate_takes_its_bound_from_the_scorer(scoring):
    race = RacingSearchCV(Ridge(), ALPHAS, epsilon=0.1, certify=True, cv=3)
    race.set_params(scoring=scoring).fit(*DIABETES)
    assert race.guarantee_.kind == "certified"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"certify": True}, "needs the highest score.*max_score"),
        ({"certify": "yes"}, "certify"),
        ({"max_score": np.nan}, "max_score"),
        ({"max_fits": 0}, "max_fits"),
        ({"epsilon": 0}, "epsilon"),
        ({"delta": 1}, "delta"),
        ({"param_grid": []}, "0 settings"),
        ({"param_grid": {"rows": [1, 2]}}, "Invalid parameter 'rows'"),
        ({"param_grid": {"row": range(50_001)}}, "50,000 settings.*coarser grid"),
        ({"param_grid": dict.fromkeys("abcdefg", range(999))}, "50,000 settings"),
        ({"cv": []}, "0 splits"),
    ],
)
def test_bad_parameters_cost_no_fit(options, message):
    never = Lookup(lambda row, split: pytest.fail("A fit was made."))
    race = RacingSearchCV(never, {"row": [0, 1]}, epsilon=0.1).set_params(**options)
    with pytest.raises(ValueError, match=message):
        race.fit(np.arange(9))


WILD = [np.nan, -np.inf, np.inf, -1e200, 1e200, -1.7e308, -1e30, -1e9]


def wild_table(seed):
    """A small table with wild scores in some cells, in a row or in a column."""
    rng = np.random.default_rng(seed)
    table = hill(rng.integers(1, 9), rng.integers(1, 7), seed)
    for _ in range(rng.integers(1, 3)):
        shape = [table.shape, (len(table), 1), table.shape[1:]][rng.integers(3)]
        is_wild = rng.random(shape) < rng.choice([0.1, 0.3, 0.8])
        wild = rng.choice(WILD) * rng.uniform(0.5, 1, table.shape)
        table = np.where(is_wild, wild, table)
    return table


def check_wild_race(seed, max_fits, certify):
    table = wild_table(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("ignore", FitFailedWarning)
        try:
            race = race_table(table, max_fits=max_fits, certify=certify, max_score=1)
        except ValueError as error:
            if "fits failed" in str(error) and (max_fits or np.isnan(table).all()):
                return
            raise
    assert race.n_fits_ <= (max_fits or table.size)
    assert not np.isnan(split_scores(race)[race.best_index_]).all()
    assert race.cv_results_["rank_test_score"][race.best_index_] == 1
    with np.errstate(all="ignore"):
        means = table.mean(axis=1)
    # A score above max_score that was never seen is beyond any race.
    if not (max_fits or (table > 1).any()) and np.isfinite(means).any():
        assert race.guarantee_.met
        assert race.best_score_ == means[race.best_index_]
        assert race.best_score_ >= np.nanmax(means) - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize("max_fits", [None, 7])
@pytest.mark.parametrize("seed", range(8))
def test_a_race_finishes_on_any_wild_scores(seed, max_fits, certify):
    check_wild_race(seed, max_fits, certify)


@pytest.mark.parametrize("wild", [-1e200, -1e20])
def test_a_late_divergence_costs_few_fits(wild):
    table = hill()
    table[[9, 10], [4, 15]] = wild
    race = race_table(table)
    assert race.best_score_ >= table.mean(axis=1).max() - 0.01
    assert race.guarantee_.met
    assert race.n_fits_ < table.size / 2


def test_a_budget_is_not_spent_on_settings_that_diverge():
    table = hill()
    table[::3] = -1e20
    race = race_table(table, max_fits=60, max_score=1)
    assert table[race.best_index_].mean() >= table.mean(axis=1).max() - 0.02
    assert race.cv_results_["n_fits"][::3].sum() < 20


def test_a_score_too_high_for_the_model_wins():
    table = hill(6, 5)
    table[0] = 1e200
    race = race_table(table)
    assert (race.best_index_, race.guarantee_.met) == (0, True)
    assert "the recommended setting is within 0.01" in str(race.guarantee_)


@pytest.mark.filterwarnings("ignore")
def test_a_split_that_none_can_score_is_found_without_a_full_search():
    table = hill(30, 40)
    table[:, 7] = np.nan
    race = race_table(table)
    assert race.guarantee_.kind == "none"
    assert race.n_fits_ < table.size / 3


@pytest.mark.parametrize("max_fits", range(1, 12, 2))
def test_on_a_small_budget_nothing_is_made_up(max_fits):
    race = race_table(hill(), max_fits=max_fits)
    results, n_fits = race.cv_results_, race.cv_results_["n_fits"]
    assert n_fits[race.best_index_] > 0
    assert_array_equal(np.isnan(results["mean_test_score"]), n_fits == 0)
    assert_array_equal(np.isnan(results["std_test_score"]), n_fits < 2)


def test_a_second_metric_with_cliffs_follows_its_own_scores():
    first = hill()
    second = (first - first.mean(axis=1)[:, None]) + 0.8 * (np.arange(20) % 2)[:, None]

    def both(model, X, y=None):
        return {"first": first[model.row, X[0]], "second": second[model.row, X[0]]}

    results = race_table(first, scoring=both).cv_results_
    assert_allclose(results["mean_test_second"], second.mean(axis=1), atol=0.04)


class Recorder:
    """A callback that notes each call, and the task's place in the tree."""

    max_propagation_depth = 1

    def __init__(self):
        self.calls = []

    def setup(self, estimator, context):
        self.calls.append("setup")

    def teardown(self, estimator, context):
        self.calls.append("teardown")

    def on_fit_task_begin(self, estimator, context, *, X=None, metadata=None):
        self._note("begin", context, np.shape(X), list(metadata or ()))

    def on_fit_task_end(self, estimator, context):
        self._note("end", context)

    def _note(self, *facts):
        event, task, *data = facts
        parent = task.parent and task.parent.task_id
        self.calls.append(repr((event, task.task_name, task.task_id, parent, data)))


def test_callbacks_hear_what_they_would_of_a_full_search():
    pytest.importorskip("sklearn.callback")
    shared = LogisticRegression(tol=1), {"C": [1, 1.01]}
    heard = []
    for search in GridSearchCV(*shared), RacingSearchCV(*shared, epsilon=1e-9):
        search.set_params(cv=2).set_callbacks(recorder := Recorder())
        search.fit(*IRIS, sample_weight=np.ones(150))
        heard.append(recorder.calls)
    assert search.n_fits_ == 4
    assert sorted(heard[1]) == sorted(heard[0])
    assert heard[1][:3] + heard[1][-3:] == heard[0][:3] + heard[0][-3:]


def test_workers_change_nothing(capsys):
    serial = race_table(hill())
    with parallel_config(backend="threading"):
        parallel = race_table(hill(), n_jobs=4, verbose=1)
    assert_array_equal(split_scores(parallel), split_scores(serial))
    assert f" to {serial.n_fits_} of at most 400" in capsys.readouterr().out
