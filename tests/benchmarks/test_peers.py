import numpy as np
import peers
import pytest

MEANS = np.array([0.0, 0.0, 0.3, 0.0, -0.5])


@pytest.mark.parametrize(
    "method", [peers.lucb_plus_plus, peers.kim_nelson, peers.top_two, peers.lin_gap_e]
)
def test_a_peer_finds_the_only_good_arm(method):
    rng = np.random.default_rng(0)
    found = [
        method(lambda arm: rng.normal(MEANS[arm], 0.5), np.eye(5), 0.29, 0.05, 0.5)[0]
        for _ in range(40)
    ]
    assert found.count(2) >= 37
