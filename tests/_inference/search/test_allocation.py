import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skpure import BayesianIdentifier
from skpure._inference.search.allocation import greedy_design
from skpure._inference.search.batch import BatchRequest


@given(seed=st.integers(0, 1000))
def test_the_greedy_design_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    covariance, weights = (root @ root.T for root in rng.normal(size=(2, 6, 8)))
    noise, pending = rng.uniform(1, 9, 6), rng.integers(3, size=6)

    capacity = rng.integers(3, 9, size=6)

    def loss(counts):
        if (counts > capacity).any():
            return np.inf
        precision = np.linalg.inv(covariance) + np.diag((pending + counts) / noise)
        return np.trace(np.linalg.solve(precision, weights))

    counts = np.zeros(6, dtype=int)
    for _ in range(15):
        counts[np.argmin([loss(counts + one) for one in np.eye(6)])] += 1
    assert_array_equal(
        greedy_design(covariance, noise, weights, BatchRequest(15, pending, capacity)),
        counts,
    )


def test_the_opponent_of_many_rivals_does_not_take_half_of_a_plate():
    rng = np.random.default_rng(0)
    means, prices = rng.normal(50, 3, 100), rng.uniform(1, 9, 100)
    finder = BayesianIdentifier(epsilon=2, prefer=prices, random_state=0)
    arms = finder.start(np.arange(100).astype(str)).ask(200)
    finder.tell(arms, rng.normal(means[arms], 4))
    assert np.bincount(finder.ask(96)).max() <= 33
