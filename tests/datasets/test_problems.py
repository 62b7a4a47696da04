import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skpure.datasets import (
    make_digit_problem,
    make_high_dimensional_example,
    make_linear_clusters,
    make_nonlinear_clusters,
)


@pytest.mark.parametrize("make", [make_linear_clusters, make_nonlinear_clusters])
def test_clusters_have_full_rank_but_two_large_directions(make):
    X, oracle = make(100, 12, random_state=0)
    assert_allclose(np.sort(oracle.means), np.repeat([0.4, 0.8], 50), atol=1e-4)
    spectrum = np.linalg.svd(X, compute_uv=False)
    assert spectrum[1] > 1 > 1e-3 > spectrum[2] > spectrum[-1] > 1e-7
    assert_array_equal(X, make(100, 12, random_state=0)[0])


def test_linear_clusters_satisfy_a_norm_bound_of_one():
    X, oracle = make_linear_clusters(random_state=1)
    theta = np.linalg.lstsq(X, oracle.means, rcond=None)[0]
    assert_allclose(X @ theta, oracle.means)
    assert np.linalg.norm(theta) <= 1


def test_the_high_dimensional_example_has_the_stated_gaps():
    X, oracle = make_high_dimensional_example(30, epsilon=0.05)
    gaps = oracle.means[0] - oracle.means
    assert np.linalg.matrix_rank(X) == 30
    assert ((gaps[1:31] > 0) & (gaps[1:31] < 0.05)).all()
    assert ((gaps[31:] > 0.05) & (gaps[31:] < 0.15)).all()


def test_any_images_keep_their_labels():
    labels = np.repeat(np.arange(10), 3)
    images = labels[:, None, None] * np.ones((1, 2, 2))
    X, oracle = make_digit_problem(images, labels.astype(str), n_per_digit=2)
    assert X.shape == (20, 4)
    expected = [{7: 1, 1: 0.8, 2: 0.8, 9: 0.8}.get(digit, 0.5) for digit in X[:, 0]]
    assert_array_equal(oracle.means, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 2)),), "both"),
        ((np.ones((2, 2)), [1, 10]), "0 to 9"),
        ((np.ones((2, 2)), [1, 1]), "only 2"),
    ],
)
def test_bad_images_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_digit_problem(*arguments)
