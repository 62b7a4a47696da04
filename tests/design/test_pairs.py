import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from skpure.design._pairs import far_pairs


@settings(max_examples=100)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 3, 17, 200, 700]),
    st.integers(1, 6),
    st.sampled_from([0, 0.5, 0.99, 1.5, 100]),
    st.sampled_from([None, 1, 50_000]),
)
def test_the_bound_holds_whatever_is_skipped(seed, n, dimension, level, budget):
    rng = np.random.default_rng(seed)
    points = [
        rng.standard_normal((n, dimension)) + 1e4,
        rng.standard_exponential((n, dimension)) ** 3,
        rng.integers(0, 2, (n, dimension)).astype(float),
    ][seed % 3]
    diameter = pdist(points, "sqeuclidean").max()
    far = far_pairs(points, level * diameter, budget)
    direct = ((points[far.ends[0]] - points[far.ends[1]]) ** 2).sum(axis=1)
    assert far.distances == pytest.approx(direct, abs=1e-7 * diameter)
    assert far.bound >= diameter * (1 - 1e-11)
    if budget is None and level < 1:
        assert far.bound == pytest.approx(diameter, rel=1e-7)


def test_the_furthest_pair_may_avoid_the_outermost_points():
    crowd = np.tile([0.0, -0.9], (2000, 1))
    outermost = np.tile([0.0, 0.9], (100, 1))
    points = np.vstack([crowd, outermost, [[-1, -0.5], [1, -0.5]]])
    assert far_pairs(points).bound == pytest.approx(4)
    hurried = far_pairs(points, budget=1)
    assert hurried.distances.max() < 4 <= hurried.bound


def test_memory_grows_with_the_points_and_not_with_the_pairs():
    points = np.random.default_rng(0).standard_normal((30_000, 10))
    tracemalloc.start()
    far_pairs(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * points.nbytes
