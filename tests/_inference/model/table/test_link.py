import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from numpy.testing import assert_allclose
from scipy.special import expit

from skpure._inference.model.table.link import ends_of, expected_share


@pytest.mark.parametrize("variance", [0.0, 0.5, 2.0])
def test_the_average_share_agrees_with_quadrature(variance):
    means, (nodes, weights) = np.linspace(-12, 12, 25), hermegauss(60)
    curve = expit(means[:, None] + np.sqrt(variance) * nodes)
    shares, slopes = expected_share(means, np.full(25, variance))
    assert_allclose(shares, curve @ weights / weights.sum(), rtol=0.08)
    assert_allclose(slopes, curve * (1 - curve) @ weights / weights.sum(), rtol=0.15)


def test_an_unstated_end_lies_beyond_the_scores_and_nearer_where_they_pile_up():
    low, high = ends_of(np.r_[np.zeros(20), 0.3, 0.9], -np.inf, np.inf)
    assert -0.01 < low < 0 < 1.2 < high
    assert ends_of(np.array([0.3, 0.9]), 0, 1) == (0, 1)
