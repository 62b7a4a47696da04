import numpy as np
import pytest
from scipy import stats

from skpure._inference.decision.bounded_mean import lower_bound


@pytest.mark.parametrize("delta", [0.2, 0.05, 1e-4])
@pytest.mark.parametrize(
    ("hits", "n"), [(1, 1), (5, 5), (1, 30), (20, 30), (300, 300), (9_000, 10_000)]
)
def test_on_two_values_it_is_clopper_and_pearsons(hits, n, delta):
    values = 3 + 2.0 * (np.arange(n) < hits)
    share = (lower_bound(values, np.ones(n), 3, delta) - 3) / 2
    assert stats.beta.cdf(share, hits, n - hits + 1) == pytest.approx(delta, rel=0.1)


def test_it_is_the_quantile_of_randomly_weighted_means():
    rng = np.random.default_rng(0)
    values, weights = rng.lognormal(size=12), rng.integers(1, 5, 12).astype(float)
    draws = rng.exponential(size=(100_000, 13)) * np.append(weights, weights.max())
    means = draws[:, :-1] @ values / draws.sum(axis=1)
    bound = lower_bound(values, weights, 0, 0.05)
    assert np.mean(means < bound) == pytest.approx(0.05, abs=0.004)


def test_the_worst_values_show_nothing_better():
    assert lower_bound(np.full(9, -1.0), np.ones(9), -1, 0.05) == -1
