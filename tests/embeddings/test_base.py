"""The rules that every embedding keeps."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks

from skpure import MercerEmbedding, SVDEmbedding

KERNELS = ["rbf", "linear", "poly", "laplacian", "cosine", "tanimoto", "ntk"]
EMBEDDINGS = [SVDEmbedding(), *map(MercerEmbedding, KERNELS)]
every_embedding = pytest.mark.parametrize("embedding", EMBEDDINGS, ids=repr)
both_classes = pytest.mark.parametrize("make", [SVDEmbedding, MercerEmbedding])


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def one_hot_grid(*levels):
    return OneHotEncoder().fit_transform(list(product(*map(range, levels))))


def expected_failures(embedding):
    if getattr(embedding, "kernel", None) != "precomputed":
        return {}
    reason = "The check passes a matrix that is not positive semi-definite."
    checks = "check_estimators_dtypes", "check_positive_only_tag_during_fit"
    return dict.fromkeys(checks, reason)


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    [*EMBEDDINGS, MercerEmbedding("precomputed")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@both_classes
@given(seed=st.integers(0, 99), n_rows=st.integers(1, 30), wanted=st.integers(1, 8))
def test_truncation_keeps_the_top_and_reports_the_rest(make, seed, n_rows, wanted):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 6))[rng.integers(n_rows, size=n_rows)]
    full = make().fit_transform(X)
    embedding = make(n_components=wanted)
    Z = embedding.fit_transform(X)

    assert Z.shape[1] == embedding.n_components_ == min(wanted, full.shape[1])
    assert_allclose(Z, full[:, :wanted], atol=1e-10)
    assert_allclose(Z.T @ Z, np.diag(embedding.singular_values_**2), atol=1e-10)
    assert (np.diff(embedding.singular_values_) <= 0).all()
    lost = np.linalg.norm(full[:, wanted:], axis=1).max()
    assert embedding.residual_ == pytest.approx(lost)
    assert_allclose(embedding.transform(X), Z, atol=1e-10)


@pytest.mark.parametrize(
    ("make", "cuts"),
    [(SVDEmbedding, [1, 10]), (MercerEmbedding, [1, 10, 37, 64])],
)
def test_no_tie_of_a_one_hot_grid_is_split(make, cuts):
    X = one_hot_grid(4, 4, 4)
    for wanted in 1, 2, 9, 10, 11, 37, 38:
        expected = min((cut for cut in cuts if cut >= wanted), default=cuts[-1])
        assert make(n_components=wanted).fit(X).n_components_ == expected


@both_classes
def test_output_does_not_depend_on_how_ties_were_computed(make):
    X = one_hot_grid(4, 4, 3)
    rotation = np.linalg.qr(normal(11, 11)).Q
    Z = make().fit_transform(X)
    assert_allclose(make().fit_transform(X @ rotation), Z, atol=1e-9)


@every_embedding
def test_order_of_rows_and_sparsity_do_not_matter(embedding):
    X = np.maximum(normal(25, 6), -0.5) + 0.5
    order = np.random.default_rng(0).permutation(25)
    Z = clone(embedding).fit_transform(X)
    assert_allclose(clone(embedding).fit_transform(X[order]), Z[order], atol=1e-8)
    assert (Z.max(axis=0) >= -Z.min(axis=0)).all()
    for fitted, given_ in product([X, sparse.csc_matrix(X)], repeat=2):
        assert_allclose(clone(embedding).fit(fitted).transform(given_), Z, atol=1e-8)


@every_embedding
def test_equal_rows_get_equal_bits(embedding):
    twins = np.arange(131) % 37
    X = normal(37, 19)[twins]
    embedding = clone(embedding)
    for Z in embedding.fit_transform(X), embedding.transform(X):
        assert_array_equal(Z, Z[twins])


@every_embedding
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.parametrize("n_rows", [1, 7])
def test_constant_input_gives_one_constant_column(embedding, container, value, n_rows):
    X = container(np.full((n_rows, 3), value))
    embedding = clone(embedding)
    Z = embedding.fit_transform(X)
    assert_array_equal(Z, np.full((n_rows, 1), Z[0, 0]))
    assert embedding.residual_ == 0
    assert_allclose(embedding.transform(X), Z)


@both_classes
def test_y_is_never_touched(make):
    class Untouchable:
        def __getattribute__(self, name):
            raise AssertionError(f"y.{name} was read")

    assert len(make().fit(np.eye(3), Untouchable()).transform(np.eye(3))) == 3
    assert len(make().fit_transform(np.eye(3), Untouchable())) == 3


@both_classes
def test_after_the_usual_encoders_with_named_output(make):
    table = pd.DataFrame(
        {"base": [*"aabc"], "heat": [20, 40, 40, 90], "note": ["dry", "wet"] * 2},
        index=[*"wxyz"],
    )
    encode = make_column_transformer(
        (OneHotEncoder(), ["base"]),
        (StandardScaler(), ["heat"]),
        (TfidfVectorizer(), "note"),
        sparse_threshold=1,
    )
    assert make_pipeline(encode, make()).fit_transform(table).shape == (4, 4)

    numbers = pd.get_dummies(table)
    Z = make(n_components=2).set_output(transform="pandas").fit_transform(numbers)
    assert list(Z) == [f"{make.__name__.lower()}{i}" for i in range(2)]
    assert list(Z.index) == [*"wxyz"]


@both_classes
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_missing_values_are_named(make, container, value, word):
    with pytest.raises(ValueError, match=word):
        make().fit(container([[1.0, 2.0], [value, 0.0]]))


@both_classes
@pytest.mark.parametrize("n_components", [0, -1, 2.5, "all"])
def test_bad_n_components_is_named(make, n_components):
    with pytest.raises((TypeError, ValueError), match="n_components"):
        make(n_components=n_components).fit(np.eye(3))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_column_of_text_is_named(dtype):
    table = pd.DataFrame(
        {"dose": [1, 2], "base": pd.Series(["KOH", "DBU"], dtype=dtype)}
    )
    with pytest.raises(ValueError, match=r"'base' of X has 'KOH'.*OneHotEncoder"):
        MercerEmbedding().fit(table)
