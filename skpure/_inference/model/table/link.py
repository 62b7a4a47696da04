"""One curve from effects to scores, for passes and failures, yields and amounts.

Scores are shares of their range, and an expected share is the logistic function of the
effects. The curve is straight in the middle, and a logarithm near either end.
"""

import numpy as np
from scipy.special import expit

from skpure._typing import FloatArray

# An end that is not stated lies this far beyond the extreme score, in units of that
# score's distance from the mean. It comes closer as more scores tie there.
_HEADROOM = 0.5


def ends_of(scores: FloatArray, low: float, high: float) -> tuple[float, float]:
    """Return finite ends of the range, given those that were stated."""
    if not scores.size or not np.ptp(scores):
        centre = scores[0] if scores.size else np.clip(0.0, low, high)
        reach = max(abs(centre), 1.0)
        guesses = [centre - reach, centre + reach]
    else:
        guesses = [
            end + _HEADROOM * (end - scores.mean()) / np.count_nonzero(scores == end)
            for end in (scores.min(), scores.max())
        ]
    low, high = np.where(np.isfinite([low, high]), [low, high], guesses).tolist()
    return low, high if high > low else low + 1


def expected_share(
    mean: FloatArray, variance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the curve's average over a normal law, and its slope in the mean.

    The slope is also the average of share * (1 - share). In the middle this is MacKay's
    (1992) approximation, and in the tails the mean of a log-normal law.
    """
    loss = 1 - 1 / np.sqrt(1 + np.pi / 8 * variance)  # of slope, in the middle
    bend = np.tanh(2 * mean * loss / (variance + 1e-100))
    shares = expit(mean - variance / 2 * bend)
    return shares, (1 - loss * (1 - bend**2)) * shares * (1 - shares) + 1e-16
