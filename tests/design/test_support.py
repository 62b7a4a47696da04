import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure.design._support import caratheodory

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "arms",
    [
        RNG.standard_normal((11, 1)),
        RNG.standard_normal((2500, 6)),
        RNG.standard_cauchy((200, 4)),
        np.array(list(itertools.product([0.0, 1.0], repeat=7))),
        np.vander(np.linspace(0, 1, 500), 6),
        np.repeat(np.eye(3), 10, axis=0),
    ],
)
@pytest.mark.parametrize("unevenness", [0, 10])
def test_few_arms_carry_the_same_information(arms, unevenness):
    n_arms, dimension = arms.shape
    weights = np.random.default_rng(1).random(n_arms) ** unevenness
    weights /= weights.sum()
    reduced = caratheodory(arms, weights)
    assert reduced.min() >= 0
    assert reduced.sum() == pytest.approx(1)
    assert np.count_nonzero(reduced) <= dimension * (dimension + 1) // 2 + 1
    ratio = np.linalg.solve((arms.T * weights) @ arms, (arms.T * reduced) @ arms)
    assert_allclose(np.linalg.eigvals(ratio), 1, atol=1e-5)
