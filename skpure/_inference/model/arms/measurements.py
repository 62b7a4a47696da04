"""From rewards to one measurement of each pulled arm, with a learnt error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._inference.model.arms.noise import Noise, NoiseBounds, Repeats, learn_noise
from skpure._inference.tally import Sample, Tally
from skpure._typing import BoolArray, FloatArray, IntArray

# A reward is a penalty if it lies this many times further below the upper quartile
# than the best one lies above. With less, the tail of skewed costs would count.
_FAR_BELOW = 50.0


@dataclass(frozen=True)
class Measurements:
    """Unbiased estimates of the mean rewards of increasing `arms`.

    Their errors have covariance ``diag(variances) + shared @ shared.T``.
    """

    arms: IntArray
    means: FloatArray
    variances: FloatArray
    shared: FloatArray

    def on(self, arms: IntArray) -> Self:
        """Select increasing `arms`. One that was never pulled has infinite error."""
        _, source, target = np.intersect1d(
            self.arms, arms, assume_unique=True, return_indices=True
        )
        means, variances = np.zeros(len(arms)), np.full(len(arms), np.inf)
        shared = np.zeros((len(arms), self.shared.shape[1]))
        means[target], variances[target] = self.means[source], self.variances[source]
        shared[target] = self.shared[source]
        return replace(self, arms=arms, means=means, variances=variances, shared=shared)

    def standardised(self, centre: float, scale: float) -> Self:
        """Change units, and keep exact measurements from dividing by zero."""
        return replace(
            self,
            means=(self.means - centre) / scale,
            variances=np.maximum(self.variances / scale**2, 1e-16),
            shared=self.shared / scale,
        )


def measure(
    sample: Sample, tally: Tally, n_arms: int, bounds: NoiseBounds
) -> tuple[Measurements, Noise, FloatArray]:
    """Return the arms' means, the law of the noise, and the rewards as they are."""
    noise = learn_noise(sample, tally, Repeats.of(tally), n_arms, bounds)
    errors = noise.variances[tally.arms] / tally.counts
    shared = np.zeros((len(errors), 0))
    return Measurements(tally.arms, tally.means, errors, shared), noise, sample.rewards


def find_penalties(sample: Sample) -> BoolArray:
    """Mark the rewards of arms that lie too far below the others to share a scale.

    If one arm has both such rewards and others, any arm may: they are then noise.
    """
    far = np.zeros(len(sample.arms), dtype=bool)
    if far.size:
        best, quartile = sample.rewards.max(), np.quantile(sample.rewards, 0.75)
        if best > quartile:
            far = sample.rewards < quartile - _FAR_BELOW * (best - quartile)
    return far & ~np.isin(sample.arms[far], sample.arms[~far]).any()
