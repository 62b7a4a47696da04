"""The paths for large pools, mostly run on small ones by lowering the thresholds."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import OneHotEncoder

from skpure import MercerEmbedding, SVDEmbedding
from skpure.embeddings import _factorise_matrix, _factors
from skpure.exceptions import TruncationWarning

containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.fixture(scope="class")
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_factors, "AUTO_EXACT_RANK", 10)
        patch.setattr(_factors, "AUTO_RANKS", (40, 40))
        patch.setattr("skpure._row_blocks.BLOCK_ENTRIES", 4_000)
        patch.setattr("skpure._rows.BLOCK_ENTRIES", 4_000)
        yield


@pytest.fixture(params=["scatter matrix", "randomised"])
def svd_path(request, monkeypatch):
    if request.param == "randomised":
        monkeypatch.setattr(_factorise_matrix, "AUTO_EXACT_RANK", 10)


@pytest.mark.usefixtures("small_limits")
class TestSVD:
    @containers
    def test_agrees_with_exact(self, container, svd_path):
        X = container(normal(300, 80) * 0.8 ** np.arange(80))
        exact = SVDEmbedding(None).fit_transform(X)
        embedding = SVDEmbedding(12, random_state=0)
        assert_allclose(embedding.fit_transform(X), exact[:, :12], atol=1e-8)
        lost = np.linalg.norm(exact[:, 12:], axis=1).max()
        assert embedding.residual_ == pytest.approx(lost)

    @containers
    def test_a_low_rank_loses_nothing_and_is_silent(self, container, svd_path):
        X = normal(300, 7) @ normal(7, 80, seed=1)
        embedding = SVDEmbedding(random_state=0)
        Z = embedding.fit_transform(container(X))
        assert_allclose(Z, SVDEmbedding(None).fit_transform(X), atol=1e-9)
        assert embedding.residual_ == 0

    @containers
    @pytest.mark.parametrize("offset", [0, 1e8])
    def test_residual_is_true(self, container, offset, svd_path):
        X = normal(300, 80) + offset
        embedding = SVDEmbedding(random_state=0)
        with pytest.warns(TruncationWarning, match="embedding=.*misspecification="):
            Z = embedding.fit_transform(container(X))
        axes = embedding.transform(np.eye(80))
        assert_allclose(axes.T @ axes, np.eye(Z.shape[1]), atol=1e-12)
        lost = np.linalg.norm(X - Z @ axes.T, axis=1).max()
        assert embedding.residual_ == pytest.approx(lost)

    def test_columns_drowned_by_a_huge_one_count_as_residual(self, svd_path):
        X = normal(300, 80)
        X[:, 0] *= 1e18
        with pytest.warns(TruncationWarning):
            assert SVDEmbedding(random_state=0).fit(X).residual_ > 5

    def test_a_tie_that_runs_past_the_limit_is_dropped_whole(self):
        X = OneHotEncoder().fit_transform(list(product(range(5), range(60))))
        with pytest.warns(TruncationWarning, match="kept 5 components"):
            SVDEmbedding().fit(X)


@pytest.mark.usefixtures("small_limits")
class TestKernel:
    @pytest.mark.parametrize(
        ("kernel", "width"), [("rbf", 1), ("poly", 3), ("cosine", 9), ("ntk", 1)]
    )
    def test_a_low_rank_agrees_with_exact_and_is_silent(self, kernel, width):
        X, new = np.split(np.tanh(normal(320, width)), [300])
        exact = MercerEmbedding(kernel, n_components=None)
        pivoted = MercerEmbedding(kernel, random_state=0)
        Z, expected = pivoted.fit_transform(X), exact.fit_transform(X)
        assert_allclose(Z @ Z.T, expected @ expected.T, atol=1e-9)
        assert_allclose(Z[:, :2], expected[:, :2], atol=1e-8)
        assert_allclose(
            pivoted.transform(new) @ Z.T, exact.transform(new) @ expected.T, atol=1e-7
        )
        assert pivoted.residual_ == 0

    @given(
        kernel=st.sampled_from(["rbf", "laplacian", "tanimoto", "ntk"]),
        width=st.integers(2, 12),
        seed=st.integers(0, 99),
    )
    def test_residual_is_true_and_bounds_the_bias(self, kernel, width, seed):
        twins = np.arange(150) % 120
        X = normal(120, width, seed=seed)[twins]
        embedding = MercerEmbedding(kernel, random_state=seed)
        with pytest.warns(TruncationWarning, match="150 x .*misspecification="):
            Z = embedding.fit_transform(X)
        assert_array_equal(Z, Z[twins])
        assert_allclose(embedding.transform(X), Z, atol=1e-8)
        assert_allclose(Z.T @ Z, np.diag(embedding.singular_values_**2), atol=1e-8)
        # Only a projection leaves a positive semi-definite rest, and the largest
        # root of its diagonal is then the worst bias of a reward of norm 1.
        exact = MercerEmbedding(kernel, n_components=None).fit_transform(X)
        rest = exact @ exact.T - Z @ Z.T
        assert np.linalg.eigvalsh(rest)[0] > -1e-9
        assert embedding.residual_ == pytest.approx(np.sqrt(rest.diagonal().max()))

    def test_a_lone_distant_row_is_kept(self):
        X = normal(2000, 2)
        X[123] = 50
        embedding = MercerEmbedding(n_components=39, random_state=0).fit(X)
        assert np.linalg.norm(embedding.transform(X[[123]])) == pytest.approx(1)

    def test_the_seed_fixes_the_result_despite_rounding(self):
        X = OneHotEncoder().fit_transform(list(product(range(6), repeat=3)))
        embedding = MercerEmbedding(gamma=0.2, n_components=20, random_state=3)
        Z = embedding.fit_transform(X)
        assert_array_equal(clone(embedding).fit_transform(X), Z)
        rotated = X @ np.linalg.qr(normal(18, 18)).Q
        assert_allclose(clone(embedding).fit_transform(rotated), Z, atol=1e-8)

    def test_unrelated_rows_leave_everything_in_the_residual(self):
        embedding = MercerEmbedding("precomputed", n_components=5)
        with pytest.warns(TruncationWarning, match="kept 0 components"):
            Z = embedding.fit_transform(sparse.eye_array(100))
        assert_array_equal(Z, np.zeros((100, 1)))
        assert embedding.residual_ == pytest.approx(1)

    def test_single_precision_is_not_taken_for_an_indefinite_kernel(self):
        gram = rbf_kernel(normal(300, 1), gamma=0.2).astype(np.float32)
        embedding = MercerEmbedding("precomputed", random_state=0)
        Z = embedding.fit_transform(gram)
        assert_allclose(Z @ Z.T, gram, atol=1e-4)
        assert 0 < embedding.residual_ < 0.02

    @pytest.mark.parametrize(
        "kernel",
        [
            "sigmoid",
            cdist,
            lambda A, B: -A @ B.T,
            lambda A, B: 1.0 * (cdist(A, B) < 1),
            lambda A, B: rbf_kernel(A, B + 1),
        ],
    )
    def test_an_indefinite_kernel_is_noticed(self, kernel):
        with pytest.raises(ValueError, match="not positive semi-definite"):
            MercerEmbedding(kernel, random_state=0).fit(normal(300, 3))


@pytest.mark.slow
def test_a_large_pool_needs_no_square_array():
    X = np.linspace(0, 1, 100_000)[:, None]
    embedding = MercerEmbedding(random_state=0)
    Z = embedding.fit_transform(X)[::997]
    assert_allclose(Z @ Z.T, rbf_kernel(X[::997], gamma=embedding.gamma_), atol=1e-10)
    assert embedding.residual_ == 0


@pytest.mark.parametrize("make", [SVDEmbedding, MercerEmbedding])
@pytest.mark.parametrize("n_components", [None, 20_000])
def test_too_large_a_job_is_refused_with_its_size(make, n_components):
    X = sparse.eye_array(50_000)
    with pytest.raises(ValueError, match=r'50,000 rows .* GB.*n_components="auto"'):
        make(n_components=n_components).fit(X)
