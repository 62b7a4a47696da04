import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skpure.oracles import BernoulliOracle, GaussianOracle, ResampleOracle


@pytest.mark.parametrize(
    ("oracle", "sd"),
    [
        (GaussianOracle([0.2, 0.5], 2, random_state=0), [2, 2]),
        (BernoulliOracle([0.2, 0.5], random_state=0), [0.4, 0.5]),
        (ResampleOracle([[0.2], [0, 0, 1.5]], random_state=0), [0, 0.5**0.5]),
    ],
)
def test_pulls_have_the_right_mean_and_spread(oracle, sd):
    rewards = oracle(np.tile([0, 1], 50_000)).reshape(-1, 2)
    assert_allclose(oracle.means, [0.2, 0.5])
    assert_allclose(rewards.mean(axis=0), [0.2, 0.5], atol=0.03)
    assert_allclose(rewards.std(axis=0), sd, atol=0.02)


def test_a_view_remembers_its_rows():
    view = GaussianOracle([10, 11, 12, 13], noise=0)[np.array([3, 1, 0]), ...][[2, 0]]
    assert (len(view), view.shape) == (2, (2,))
    assert_array_equal(view([0, 1]), [10, 13])
    assert_array_equal(view.means, [10, 13])


def test_a_view_has_the_same_noise_in_any_process_and_unlike_other_views():
    oracle = GaussianOracle(np.zeros(3))
    copy = pickle.loads(pickle.dumps(oracle))
    draws = oracle[[0, 1, 2]]([0])
    assert copy[[0, 1, 2]]([0]) == draws
    assert draws not in (oracle[[0, 2, 1]]([0]), oracle([0]), oracle([0]))


def test_a_data_frame_gives_one_arm_a_row():
    assert ResampleOracle(pd.DataFrame([[1, 3], [5, 7], [0, 0]])).means.tolist() == [
        2,
        6,
        0,
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GaussianOracle([0, np.nan]), "NaN"),
        (lambda: GaussianOracle([[0, 1]]), "vector"),
        (lambda: GaussianOracle([0], noise=-1), "noise"),
        (lambda: BernoulliOracle([1.5]), r"\[0, 1\]"),
        (lambda: ResampleOracle([[1], []]), r"samples\[1\]"),
        (lambda: ResampleOracle([[1, 200]], (0, 100)), "200"),
        (lambda: GaussianOracle([0])([-1]), "no arm -1"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("samples", [{0: [1, 2]}, pd.Series([1, 2]).groupby([0, 0])])
def test_samples_by_key_are_refused(samples):
    with pytest.raises(TypeError, match="order of the rows of X"):
        ResampleOracle(samples)
