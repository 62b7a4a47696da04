"""The law of the means under an average of Gaussian processes, in standard units."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from skpure._inference.model.arms.belief import Belief
from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import Process
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import FloatArray, IntArray

Processes = Sequence[tuple[float, Process]]  # each with its weight


class Law(Protocol):
    """A law of all the means, which is joint for the `listed` arms."""

    listed: IntArray
    probes: IntArray
    mean: FloatArray
    variance: FloatArray

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the means of `arms`, one sample a row."""

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        """Draw rows of up to `n_best` largest means of the other allowed arms."""

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return each arm's chance to lead a listed `arm` by over `margin`."""

    def shared_covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return the covariances, less what an arm shares only with itself."""


class JointLaw:
    """The `Law` of a few arms, whose `features` and `data` have a row for each."""

    def __init__(
        self,
        processes: Processes,
        features: Sequence[KernelFeatures],
        data: Measurements,
    ) -> None:
        self.listed: IntArray = np.arange(len(data.arms))
        self.probes: IntArray = self.listed
        self._weights = weights = np.array([weight for weight, _ in processes])
        self._beliefs = [Belief.of(p, features[p.kernel], data) for _, p in processes]
        means = np.array([belief.mean for belief in self._beliefs])
        self.mean = weights @ means
        self._disagreement = np.sqrt(weights)[:, None] * (means - self.mean)
        self.variance = weights @ (
            [belief.variance for belief in self._beliefs] + (means - self.mean) ** 2
        )

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        sizes = np.diff(np.round(n_samples * np.cumsum(self._weights)), prepend=0)
        each = zip(self._beliefs, sizes.astype(int), strict=True)
        return np.vstack([belief.sample(size, arms, rng) for belief, size in each])

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        return np.empty((n_samples, 0))

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        return self._weights @ [b.exceedance(arm, margin) for b in self._beliefs]

    def shared_covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        total = self._disagreement[:, first].T @ self._disagreement[:, second]
        for weight, belief in zip(self._weights, self._beliefs, strict=True):
            left = weight**0.5 * belief.factor[first]
            right = left if second is first else weight**0.5 * belief.factor[second]
            total += left @ right.T
        return total
