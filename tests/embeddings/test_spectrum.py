import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.stats import ortho_group

from skpure.embeddings._spectrum import cut_points, fix_basis


@given(st.lists(st.integers(1, 4), min_size=1, max_size=8), st.integers(-200, 200))
def test_cuts_fall_between_ties_at_any_scale(sizes, exponent):
    values = np.repeat(0.1 ** np.arange(len(sizes)), sizes)
    values *= 1 - 1e-13 * np.arange(len(values))
    assert_array_equal(cut_points(values * 10.0**exponent), np.cumsum(sizes))


@pytest.mark.parametrize(
    ("values", "cuts"),
    [
        ([], []),
        ([0, 0], [2]),
        ([1, 0, 0], [1, 3]),
        ([1, 1 - 1e-6], [1, 2]),
        ([1e12, 1, 1e-3], [1, 2, 3]),
        ([1, 1.00001e-6, 1e-6], [1, 3]),  # a Gram matrix cannot tell these two apart
    ],
)
def test_cuts_of_awkward_spectra(values, cuts):
    assert_array_equal(cut_points(values), cuts)


def test_any_basis_of_a_tie_gives_the_same_features():
    values = np.array([3.0, 2, 2, 2, 1])
    features = ortho_group.rvs(20, random_state=0)[:, :5] * values
    rotation = block_diag(-1, ortho_group.rvs(3, random_state=1), -1)
    one, other, weights = features.copy(), features @ rotation, np.eye(5)
    fix_basis(one, weights, values)
    fix_basis(other, np.eye(5), values)
    assert_allclose(one, other, atol=1e-12)
    assert_allclose(features @ weights, one, atol=1e-12)
    assert_allclose(weights @ weights.T, np.eye(5), atol=1e-12)


@pytest.mark.parametrize("nudge", [-1e-14, 1e-14])
def test_rounding_does_not_choose_the_sign(nudge):
    features = np.array([[-1.0], [0.5], [1 + nudge]])
    fix_basis(features, np.ones((1, 1)), np.ones(1))
    assert features[0, 0] == 1
