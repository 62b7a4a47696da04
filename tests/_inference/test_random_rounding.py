import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure._inference.random_rounding import round_at_random, round_within


@given(
    weights=st.lists(st.floats(0, 1e6), min_size=1, max_size=20).filter(any),
    total=st.integers(1, 10**7),
)
def test_rounding_keeps_the_total_and_the_shares(weights, total):
    weights = np.array(weights)
    counts = round_at_random(weights, total, np.random.default_rng(0))
    assert counts.sum() == total
    assert np.abs(counts - weights / weights.sum() * total).max() <= 1
    assert not counts[weights == 0].any()


def test_each_count_is_its_share_on_average():
    rng, shares = np.random.default_rng(0), np.array([0.05, 1.3, 0, 0.65, 1])
    counts = [round_at_random(7 * shares, 3, rng) for _ in range(4000)]
    assert_allclose(np.mean(counts, axis=0), shares, atol=0.025)


def test_what_exceeds_a_cap_goes_to_the_weighted_before_the_rest():
    weights, caps = np.array([9.0, 1, 0]), np.array([2, 5, 5])
    rng = np.random.default_rng(0)
    assert list(round_within(weights, caps, 6, rng)) == [2, 4, 0]
    assert list(round_within(weights, caps, 9, rng)) == [2, 5, 2]
