"""Many standard deviations, each seen in a few residuals, that share their strength."""

from typing import NamedTuple

import numpy as np

from skpure._typing import FloatArray

# The prior guess of the variance among the logarithms, and how many it is worth.
_SPREAD, _SPREAD_WEIGHT = 0.06, 3.0
# The prior variance of their trend with a covariate on the scale of normal scores.
_TREND_VARIANCE = 0.1
_MAX_STEP = 0.5


class LogScales(NamedTuple):
    """The posterior of their logarithms, which are normal about a linear trend."""

    mean: FloatArray
    variance: FloatArray
    spread: float

    @classmethod
    def flat(cls, size: int) -> "LogScales":
        """Return the prior of `size` scales."""
        return cls(np.zeros(size), np.full(size, _SPREAD), _SPREAD)

    def moment(self, power: int) -> FloatArray:
        """Return the mean of this power of each scale."""
        return np.exp(power * self.mean + power**2 * self.variance / 2)

    def improved(
        self, squares: FloatArray, freedom: FloatArray, covariate: FloatArray
    ) -> "LogScales":
        """Take one Newton step.

        `squares` are the sums of squared residuals in units of the present scales,
        with their degrees of `freedom`.
        """
        information = freedom + np.maximum(squares, freedom)
        target = information * self.mean + squares - freedom
        shrinkage = 1 / (1 + self.spread * information)
        trend = covariate * (
            (shrinkage * target)
            @ covariate
            / ((shrinkage * information) @ covariate**2 + 1 / _TREND_VARIANCE)
        )
        own = self.spread * shrinkage * (target - information * trend)
        spread = (_SPREAD_WEIGHT * _SPREAD + own @ own) / (
            _SPREAD_WEIGHT + np.sum(1 - shrinkage)
        )
        step = np.clip(trend + own - self.mean, -_MAX_STEP, _MAX_STEP)
        return LogScales(self.mean + step, self.spread * shrinkage, float(spread))
