import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from sklearn.model_selection import GridSearchCV

from skpure import ActionElimination
from skpure.exceptions import OracleError
from skpure.model_selection import RepeatedTrials
from skpure.oracles import GaussianOracle, MatrixOracle, Oracle
from skpure.oracles._coerce import as_oracle

SCORES = np.arange(15.0).reshape(3, 5)


def look_up(arms, cases):
    return SCORES[arms, cases]


every_kind = pytest.mark.parametrize(
    "make",
    [
        lambda: MatrixOracle(SCORES, random_state=0),
        lambda: Oracle(look_up, 3, 5, searchable=True, random_state=0),
        lambda: Oracle(
            look_up, 3, 5, vectorized=False, n_jobs=3, searchable=True, random_state=0
        ),
    ],
    ids=["matrix", "vectorised", "threads"],
)


@pytest.fixture(autouse=True, scope="module")
def _threads():
    with joblib.parallel_config(backend="threading"):
        yield


@every_kind
def test_a_pull_reads_its_cell_also_through_a_view(make):
    oracle = make()
    assert_array_equal(oracle([2, 0, 2], [4, 1, 0]), [14, 1, 10])
    view = oracle[[2, 0]]
    assert (len(view), view.n_cases) == (2, 5)
    assert_array_equal(view([0, 1], cases=[3, 3]), [13, 3])


@every_kind
def test_arms_alone_get_uniform_independent_cases(make):
    cases = make()(np.zeros(2000, dtype=int)).astype(int)
    pairs = 5 * cases[::2] + cases[1::2]
    assert chisquare(np.bincount(pairs, minlength=25)).pvalue > 0.001


@given(st.integers(0, 20))
def test_drawn_cases_do_not_depend_on_batching_but_differ_between_views(cut):
    whole, parts = (MatrixOracle(SCORES, random_state=0) for _ in range(2))
    arms = np.zeros(20, dtype=int)
    rewards = whole(arms)
    assert_array_equal(rewards, [*parts(arms[:cut]), *parts(arms[cut:])])
    assert (whole[[0, 1]](arms) != rewards).any()


@pytest.mark.parametrize("vectorized", [True, False])
def test_a_retry_keeps_its_case_and_a_failure_names_it(vectorized):
    seen = []

    def func(arms, cases, rng):
        seen.extend(np.atleast_1d(cases).tolist())
        return np.nan * rng.random(np.shape(arms))

    options = {"on_failure": "retry", "retry_wait": 0, "pass_rng": True}
    with pytest.raises(OracleError, match="NaN for arm 1 on case") as raised:
        Oracle(func, 3, 1000, vectorized=vectorized, **options)([1])
    assert seen == [seen[0]] * 4
    assert f"case {seen[0]}." in str(raised.value)


def test_a_method_without_cases_finds_the_best_row_mean_also_in_a_search():
    scores = [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 0]]
    oracle = MatrixOracle(scores, (0, 1), random_state=0)
    finder = ActionElimination(epsilon=0.3, random_state=0)
    assert finder.fit(np.eye(3), oracle).best_arm_ == 1
    search = GridSearchCV(finder, {"delta": [0.1]}, cv=RepeatedTrials(3, 0))
    assert search.fit(np.eye(3), oracle).best_score_ > 0.99


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float32])
def test_a_matrix_of_any_kind_of_number_is_copied(dtype):
    scores = np.array([[1, 0, 0], [1, 1, 0]], dtype=dtype)
    oracles = MatrixOracle(scores, (-np.inf, 1)), MatrixOracle(pd.DataFrame(scores))
    scores[:] = 0
    for oracle in oracles:
        assert_allclose(oracle.means, [1 / 3, 2 / 3], rtol=1e-15)
        assert oracle([1], [1]).tolist() == [1.0]


def test_a_run_with_cases_takes_a_bare_function_or_table():
    for y in look_up, SCORES:
        assert as_oracle(y, 3, 5)([1], [2]) == [7]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: MatrixOracle(SCORES)([0], [5]), "no case 5: cases run from 0 to 4"),
        (lambda: MatrixOracle(SCORES)([0, 1], [1]), "cases has length 1"),
        (lambda: MatrixOracle(SCORES)([0], [0.5]), "cases must be .* integer"),
        (lambda: GaussianOracle([0])([0], [0]), "has none"),
        (lambda: MatrixOracle([1, 2]), "a column for each case"),
        (lambda: MatrixOracle([[1, 2], [np.nan, 3]]), "nan for arm 1 on case 0"),
        (lambda: MatrixOracle(SCORES, (0, 10)), r"lie in \[0, 10\]; got 14"),
        (lambda: MatrixOracle(SCORES, (-np.inf, np.inf)), "at most one infinite"),
        (lambda: MatrixOracle(SCORES, (np.nan, 20)), "low < high"),
        (lambda: as_oracle(MatrixOracle(SCORES), 3, 4), "4 cases, but .* has 5"),
        (lambda: as_oracle(GaussianOracle([0]), 1, 4), "4 cases, but .* has 0"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(ValueError, match=message):
        act()
