import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from skpure import MercerEmbedding
from skpure.embeddings._kernels import ntk, ntk_matrices, rbf, tanimoto

containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@containers
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("gap", [0, 1e7])
def test_rbf_survives_offsets_and_distant_clusters(container, offset, gap):
    X = normal(40, 3) + offset
    X[::2] += gap
    expected = np.exp(-0.3 * cdist(X, X[:25], "sqeuclidean"))
    assert_allclose(rbf(container(X), container(X[:25]), 0.3), expected, atol=1e-13)


@containers
def test_tanimoto_of_bits_is_jaccard(container):
    bits = normal(30, 12) > 0.5
    bits[:2] = False
    X = container(bits.astype(float))
    assert_allclose(tanimoto(X, X), 1 - cdist(bits, bits, "jaccard"))


def definition_3(x, y, depth):
    """Follow the definition, integrating its expectations in polar coordinates."""
    turn = (np.arange(200_000) + 0.5) * 2 * np.pi / 200_000
    circle = np.array([np.cos(turn), np.sin(turn)])
    sigma = np.array([[x @ x, x @ y], [x @ y, y @ y]])
    tilde = x @ y
    for _ in range(depth - 1):
        uv = np.linalg.cholesky(sigma) @ circle
        relu = np.maximum(uv, 0)
        sigma = 2 * 2 * relu @ relu.T / len(turn)  # the radius has mean square 2
        tilde = 2 * tilde * (uv >= 0).all(axis=0).mean() + sigma[0, 1]
    return (tilde + sigma[0, 1]) / 2, tilde


@containers
@pytest.mark.parametrize("depth", [1, 2, 3, 5])
def test_ntk_follows_its_definition(container, depth):
    X = normal(4, 3) * [[1], [2], [0.5], [1]]
    H, tilde = ntk_matrices(container(X[:1]), container(X[1:]), depth)
    expected = [definition_3(X[0], y, depth) for y in X[1:]]
    assert_allclose(np.vstack([H, tilde]).T, expected, atol=2e-4)


def test_ntk_is_exact_on_parallel_opposite_and_zero_rows():
    lengths = np.array([1, 0.3, -0.7, 0])
    x = normal(5)
    X = np.outer(lengths, x)
    expected = 1.5 * (x @ x) * np.maximum(np.outer(lengths, lengths), 0)
    assert_allclose(ntk(X, X, depth=2), expected, atol=1e-14)


def test_ntk_resolves_a_tiny_angle():
    angle = 1e-9
    X = np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
    H = ntk(X, X, depth=3)
    assert H[0, 0] - H[0, 1] == pytest.approx(1.5 * angle / np.pi, rel=1e-5)


@containers
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1e6, 0), (1, 1e9)])
@pytest.mark.parametrize(
    ("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")]
)
def test_median_gamma_in_any_units(container, unit, offset, kernel, metric):
    X = unit * normal(30, 4) + offset
    gamma = MercerEmbedding(kernel).fit(container(X)).gamma_
    assert gamma == pytest.approx(1 / np.median(pdist(X, metric)))


@pytest.mark.parametrize("jitter", [0, 1e-5])
@pytest.mark.parametrize("n_far", [50, 30, 10])
def test_median_gamma_spans_two_tight_clusters(jitter, n_far):
    X = jitter * normal(100, 4)
    X[:n_far] += 1
    assert MercerEmbedding().fit(X).gamma_ == pytest.approx(1 / 4, rel=1e-3)


def test_median_gamma_ignores_one_wild_row():
    X = normal(100, 4)
    expected = MercerEmbedding().fit(X).gamma_
    X[0] = 1e9
    assert MercerEmbedding().fit(X).gamma_ == pytest.approx(expected, rel=0.1)
