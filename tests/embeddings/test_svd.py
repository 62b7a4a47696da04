import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist

from skpure import SVDEmbedding

containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def misfit(Z, rewards):
    """Return how far `rewards` are from every linear function of `Z`."""
    basis = np.linalg.qr(Z / np.linalg.norm(Z, axis=0)).Q
    return np.abs(rewards - basis @ (basis.T @ rewards)).max()


@containers
@pytest.mark.parametrize("shape", [(30, 5), (5, 30), (9000, 4)])
def test_matches_lapack(container, shape):
    X = normal(*shape)
    X = np.vstack([X, X[:2]])
    embedding = SVDEmbedding()
    Z = embedding.fit_transform(container(X))
    left, values, _ = np.linalg.svd(X, full_matrices=False)
    rank = min(shape)
    assert_allclose(embedding.singular_values_, values[:rank])
    assert_allclose(np.abs(Z), np.abs(left * values)[:, :rank], atol=1e-9)
    assert embedding.residual_ == 0


@containers
def test_new_rows_keep_their_inner_products_with_fitted_ones(container):
    X, new = np.split(normal(12, 20), [8])
    X[:, 3] = 0
    embedding = SVDEmbedding()
    Z = embedding.fit_transform(container(X))
    assert_allclose(embedding.transform(container(new)) @ Z.T, new @ X.T)


@pytest.mark.parametrize(("spread", "offset"), [(1e-5, 1), (1, 1e9), (1e-9, 1)])
def test_small_differences_survive_an_offset(spread, offset):
    X = spread * normal(40, 6) + offset
    assert_allclose(pdist(SVDEmbedding().fit_transform(X)), pdist(X), rtol=1e-5)


@containers
@pytest.mark.parametrize("n_rows", [35, 300])
def test_no_column_is_drowned_by_a_larger_one(container, n_rows):
    columns = normal(n_rows, 30)
    scales = np.random.default_rng(0).permutation(np.logspace(-9, 18, 30))
    X = columns * scales
    X = np.hstack([X, X[:, scales < 1e-3]])
    embedding = SVDEmbedding()
    Z = embedding.fit_transform(container(X))
    assert Z.shape[1] == 30
    assert misfit(Z, columns) < 1e-7
    assert embedding.residual_ == 0


def test_a_column_lost_in_the_rounding_of_collinear_giants_counts_as_residual():
    giant, small = normal(2, 50)
    embedding = SVDEmbedding().fit(np.c_[1e18 * giant, 3e18 * giant, small])
    assert embedding.n_components_ == 1
    assert embedding.residual_ >= np.abs(small).max()


def test_collinear_columns_give_no_component_of_noise():
    levels = np.random.default_rng(0).integers(5, size=(50_000, 3))
    X = np.eye(5)[levels].reshape(-1, 15)
    assert SVDEmbedding().fit(X).n_components_ == 13


def test_bits_do_not_overflow():
    X = np.ones((2, 300), dtype=np.uint8)
    for bits in X, X.astype(bool), sparse.csr_matrix(X):
        assert_allclose(SVDEmbedding().fit_transform(bits), np.sqrt(300))


def test_hashed_text_is_never_made_dense():
    rng = np.random.default_rng(0)
    where = np.repeat(np.arange(300), 100), rng.integers(2**22, size=30_000)
    X = sparse.csr_array((rng.uniform(1, 2, 30_000), where), shape=(300, 2**22))
    embedding = SVDEmbedding()
    Z = embedding.fit_transform(X)
    assert_allclose(Z @ Z.T, (X @ X.T).toarray(), atol=1e-9)
    assert_allclose(embedding.transform(X[:5]), Z[:5], atol=1e-9)
    assert embedding._weights.shape == (300, 300)


def test_an_offset_does_not_merge_the_other_components_into_a_tie():
    embedding = SVDEmbedding(n_components=10)
    Z = embedding.fit_transform(normal(400, 100) + 1e9)
    assert Z.shape[1] == 10
    assert_allclose(np.linalg.norm(Z, axis=0), embedding.singular_values_, rtol=1e-5)
