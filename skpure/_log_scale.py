"""Guess whether a column of numbers is better read on a log scale."""

from typing import NamedTuple

import numpy as np

from skpure._typing import FloatArray

# Positive levels span decades if the largest is this many times the least, and their
# median is at most this share of the largest. Both hold for 1, 10, 100.
_LEAST_RATIO, _LOW_MEDIAN = 100, 0.15
# A longer step between two levels suggests that the lower ones are jitter around zero.
_LONGEST_STEP = 1e4
# Other values crowd against one end if their median is this many times nearer to it
# than to the other. Less would bend columns that are merely skewed.
_CROWDING = 8
# No logarithm spaces out ties or tight clusters. They show as this share of the values
# at one end, or as a gap of this share of the logarithms' range.
_MOST_TIED, _WIDEST_GAP = 0.3, 0.4


class LogScale(NamedTuple):
    """Increases linearly within `knee` of `anchor`, and logarithmically beyond.

    It is finite for every number, so it takes values that the guess never saw.
    """

    anchor: float | FloatArray  # arrays give each column a scale of its own
    knee: float | FloatArray

    def __call__(self, values: FloatArray) -> FloatArray:
        offsets = values - self.anchor
        return np.sign(offsets) * np.log1p(np.abs(offsets) / self.knee)


def guess_log_scale(values: FloatArray) -> LogScale | None:
    """Return a scale for values like learning rates or doses, or else None.

    NaN is ignored. Positive values that span decades get the plain logarithm, up to
    a constant. Others that crowd against one end get a knee that moves their median
    to the middle.

    >>> rates = np.array([1e-4, 1e-3, 1e-2])
    >>> guess_log_scale(rates)(rates) / np.log(10)
    array([0., 1., 2.])
    >>> guess_log_scale(np.array([20.0, 40.0, 60.0]))
    """
    ordered = np.sort(values[~np.isnan(values)])
    levels = np.unique(ordered)
    if len(levels) < 3:
        return None
    low, high = float(levels[0]), float(levels[-1])
    if (
        0 < _LEAST_RATIO * low <= high
        and np.median(levels) <= _LOW_MEDIAN * high
        and (levels[1:] <= _LONGEST_STEP * levels[:-1]).all()
    ):
        return LogScale(low, low)
    median = float(np.median(ordered))
    (near, anchor), (far, _) = sorted((abs(end - median), end) for end in (low, high))
    if not 1e-13 * far < near < far / _CROWDING:  # nearer still is a tie
        return None
    scale = LogScale(anchor, near**2 / (far - near))
    logs = scale(ordered)
    has_gap = np.diff(logs).max() >= _WIDEST_GAP * np.ptp(logs)
    return None if has_gap or np.mean(logs == 0) >= _MOST_TIED else scale
