import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skpure.design import optimal_design, round_design

WEIGHTS = st.lists(
    st.one_of(st.just(0.0), st.just(1.0), st.floats(1e-300, 1e3)),
    min_size=1,
    max_size=30,
).filter(any)


@settings(max_examples=200)
@given(WEIGHTS, st.one_of(st.integers(0, 100), st.integers(0, 10**14 - 30)))
def test_counts_add_up_and_cover_each_share(weights, extra):
    shares = np.array(weights) / sum(weights)
    used = shares > 0
    counts = round_design(weights, used.sum() + extra)
    assert counts.sum() == used.sum() + extra
    assert_array_equal(counts > 0, used)
    assert (counts >= extra * shares * (1 - 1e-14)).all()


def test_shares_that_divide_evenly_are_kept():
    assert_array_equal(round_design([0.5, 0, 0.3, 0.2], 100), [50, 0, 30, 20])


def test_rounding_noise_does_not_decide_who_gets_a_spare_pull():
    noisy = 1 + 1e-15 * np.arange(6)
    assert_array_equal(round_design(noisy, 20), [4, 4, 3, 3, 3, 3])


def test_variance_under_the_counts_is_as_promised():
    Z = np.random.default_rng(0).standard_normal((40, 4))
    design = optimal_design(Z)
    counts = round_design(design.weights, 60)
    differences = (Z[:, None] - Z).reshape(-1, 4)
    covariance = np.linalg.inv((Z.T * counts) @ Z)
    largest = ((differences @ covariance) * differences).sum(axis=1).max()
    assert largest <= design.value / (60 - np.count_nonzero(counts))


@pytest.mark.parametrize(
    ("weights", "n_pulls", "message"),
    [
        ([0.5, 0.25, 0.25], 2, "each of the 3 arms"),
        ([1], 0, "n_pulls == 0"),
        ([1], 10**30, "at most 1e"),
        ([0, 0], 5, "not all zero"),
        ([], 5, "not all zero"),
        ([2, -1], 5, "non-negative"),
        ([1, np.nan], 5, "finite"),
        ([[1]], 5, "one-dimensional"),
    ],
)
def test_bad_input_names_its_cause(weights, n_pulls, message):
    with pytest.raises(ValueError, match=message):
        round_design(weights, n_pulls)
