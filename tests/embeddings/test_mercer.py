import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils import get_tags

from skpure import MercerEmbedding
from skpure.embeddings._kernels import ntk

containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


@containers
@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        ("rbf", {"gamma": 0.7}),
        ("laplacian", {"gamma": 0.7}),
        ("chi2", {"gamma": 0.7}),
        ("poly", {"gamma": 0.7, "degree": 2, "coef0": 3}),
        ("cosine", {}),
        ("linear", {}),
    ],
)
def test_inner_products_are_scikit_learns_kernel(container, kernel, params):
    everything = uniform(30, 4)
    everything[3] = everything[0]
    X, new = np.split(everything, [24])
    embedding = MercerEmbedding(kernel, kernel_params=params)
    Z = embedding.fit_transform(container(X))
    gram = pairwise_kernels(everything, X, metric=kernel, **params)
    assert_allclose(Z @ Z.T, gram[:24], atol=1e-11)
    assert_allclose(embedding.transform(container(new)) @ Z.T, gram[24:], atol=1e-9)
    spectrum = np.linalg.eigvalsh(gram[:24])[::-1][: Z.shape[1]]
    assert_allclose(embedding.singular_values_**2, spectrum, atol=1e-11)
    assert embedding.residual_ == 0
    assert embedding.gamma_ == params.get("gamma")


def test_ntk_takes_its_depth():
    X = uniform(10, 3)
    Z = MercerEmbedding("ntk", kernel_params={"depth": 5}).fit_transform(X)
    assert_allclose(Z @ Z.T, ntk(X, X, 5))


def of_rows(x, y, gamma):
    return np.exp(-gamma * np.sum((x - y) ** 2))


@containers
@pytest.mark.parametrize(
    ("kernel", "params"),
    [(of_rows, {"gamma": 0.5}), (rbf_kernel, {"gamma": 0.5}), (RBF(1.0), None)],
)
def test_callables_of_rows_and_of_matrices(container, kernel, params):
    X = uniform(8, 3)
    embedding = MercerEmbedding(kernel, kernel_params=params).fit(container(X))
    Z = pickle.loads(pickle.dumps(embedding)).transform(container(X))
    assert_allclose(Z @ Z.T, rbf_kernel(X, gamma=0.5))


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_dot_product_of_rows_is_not_taken_for_one_of_matrices(width):
    X = uniform(6, width)
    Z = MercerEmbedding(np.dot).fit_transform(X)
    assert_allclose(Z @ Z.T, X @ X.T)


def test_a_callable_of_sparse_rows():
    X = uniform(5, 3)
    embedding = MercerEmbedding(lambda x, y: x.multiply(y).sum())
    Z = embedding.fit_transform(sparse.csr_array(X))
    assert_allclose(Z @ Z.T, X @ X.T)


@containers
def test_precomputed_matches_the_named_kernel(container):
    X, new = np.split(uniform(20, 3), [15])
    X[4] = X[1]
    named, given = MercerEmbedding(gamma=2), MercerEmbedding("precomputed")
    Z = given.fit_transform(container(rbf_kernel(X, gamma=2)))
    assert_allclose(Z, named.fit_transform(X), atol=1e-9)
    cross = container(rbf_kernel(new, X, gamma=2))
    assert_allclose(given.transform(cross), named.transform(new), atol=1e-9)
    assert get_tags(given).input_tags.pairwise
    assert not get_tags(named).input_tags.pairwise


def test_rows_nearly_equal_stay_apart():
    X = 1e-5 * uniform(200, 10) + np.repeat([1000, 1001], 100)[:, None]
    embedding = MercerEmbedding(gamma=1)
    Z = embedding.fit_transform(X)
    expected = np.sqrt(-2 * np.expm1(-pdist(X, "sqeuclidean")))
    assert_allclose(pdist(Z), expected, rtol=1e-3)
    assert embedding.residual_ == 0


def test_differences_lost_to_rounding_count_as_residual():
    X = uniform(50, 3)
    embedding = MercerEmbedding(gamma=1e-16)
    Z = embedding.fit_transform(X)
    lost = np.abs(pdist(Z) - np.sqrt(2e-16) * pdist(X)).max()
    assert lost / 2 <= embedding.residual_ < 1e-5


def test_a_gram_matrix_in_single_precision_is_accepted():
    gram = rbf_kernel(uniform(200, 2)).astype(np.float32)
    embedding = MercerEmbedding("precomputed")
    Z = embedding.fit_transform(gram)
    assert_allclose(Z @ Z.T, gram, atol=1e-5)
    assert 0 < embedding.residual_ < 0.01


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"kernel": "sigmoid", "gamma": 3}, None, "not positive semi-definite"),
        ({"kernel": "additive_chi2"}, None, "not positive semi-definite"),
        ({"kernel": cdist}, None, "not positive semi-definite"),
        ({"kernel": "precomputed"}, -np.eye(2), "not positive semi-definite"),
        ({"kernel": "precomputed"}, [[1, 2], [2, 1]], "not positive semi-definite"),
        ({"kernel": "precomputed"}, [[1, 2], [1, 2]], "not symmetric"),
        ({"kernel": lambda x, y: x[0]}, None, "not symmetric"),
        ({"kernel": "precomputed"}, None, r"square .* \(20, 3\)"),
        ({"kernel": lambda x, y: np.nan}, None, "kernel gave NaN"),
        ({"kernel": lambda x, y: x * y}, None, r"must return a number .* \(3,\)"),
        ({"kernel": "gauss"}, None, "kernel must be .* 'tanimoto'.* 'gauss'"),
        ({"gamma": "scale"}, None, "gamma must be"),
        ({"gamma": 0}, None, "gamma == 0"),
        ({"gamma": np.nan}, None, "gamma == nan"),
        ({"gamma": 1, "kernel_params": {"gamma": 2}}, None, "given twice"),
        ({"kernel_params": {"degree": 2}}, None, "'degree'.* does not take"),
        ({"kernel": "ntk", "kernel_params": {"depth": 0}}, None, "depth == 0"),
    ],
)
def test_errors_name_the_cause(params, X, message):
    with pytest.raises(ValueError, match=message):
        MercerEmbedding(**params).fit(uniform(20, 3) if X is None else X)


def test_a_broken_callable_shows_its_own_error():
    with pytest.raises(ZeroDivisionError):
        MercerEmbedding(lambda x, y: 1 / 0).fit(np.eye(3))
