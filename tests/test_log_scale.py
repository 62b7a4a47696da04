import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._log_scale import guess_log_scale


@pytest.mark.parametrize(
    "values", [[1, 10, 100], [1e-5, 3e-5, np.nan, 1e-3, 1e-3, 0.1], [1, 2, 3, 4, 1000]]
)
def test_positive_decades_get_the_plain_logarithm(values):
    values = np.array(values, dtype=float)
    scale = guess_log_scale(values)
    assert_allclose(scale(values), np.log(values / values[0]), atol=1e-12)
    assert np.isfinite(scale(np.array([0.0, -1e9]))).all()


@pytest.mark.parametrize(("unit", "offset"), [(1, -1), (-1e-3, 7), (1, 1e6)])
def test_a_geometric_series_is_spaced_evenly_wherever_it_starts(unit, offset):
    values = unit * 2.0 ** np.arange(11) + offset
    steps = np.diff(guess_log_scale(values)(values))
    assert_allclose(steps, np.sign(unit) * np.log(2))


@pytest.mark.parametrize(
    "values",
    [
        [],
        [np.nan],
        [1, 1000],
        np.arange(1, 1000),
        [0] * 40 + list(range(1, 30)) + list(range(50, 1000, 40)),
        (np.arange(21) > 15) + 1e-5 * np.linspace(0, 1, 21),
    ],
)
def test_even_columns_ties_and_clusters_are_left_alone(values):
    assert guess_log_scale(np.array(values, dtype=float)) is None
