"""What one fitted Gaussian process believes of some arms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas
from scipy.special import ndtr

from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import INTERCEPT_SD, Process, widened
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Belief:
    """Normal with covariance ``factor @ factor.T + diag(own_variance)``."""

    mean: FloatArray
    factor: FloatArray
    own_variance: FloatArray

    @classmethod
    def of(cls, process: Process, features: KernelFeatures, data: Measurements) -> Self:
        """Move each arm from the process's trend towards its own measurement."""
        errors = process.noise_factor * data.variances
        trend = np.hstack(
            [process.slope * features.values, np.full((len(errors), 1), INTERCEPT_SD)]
        )
        expected = trend @ process.coefficients[: trend.shape[1]]
        of_errors = process.coefficients[trend.shape[1] :]
        surprise = data.means - data.shared @ of_errors - expected
        own = widened(process.own_variance(features.residual), surprise, errors)
        gain = own / (own + errors)
        loadings = np.hstack(
            [(1 - gain)[:, None] * trend, -gain[:, None] * data.shared]
        )
        factor = blas.dtrsm(1.0, process.cholesky, loadings.T, lower=1, overwrite_b=1).T
        return cls(expected + gain * surprise, factor, 1 / (1 / own + 1 / errors))

    @cached_property
    def variance(self) -> FloatArray:
        """The variance of each arm's mean reward."""
        return self.own_variance + np.einsum("ij,ij->i", self.factor, self.factor)

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw some arms jointly, in mirrored pairs, which halve the work."""
        half = (n_samples + 1) // 2
        moves = rng.standard_normal((half, len(arms))) * np.sqrt(
            self.own_variance[arms]
        )
        moves += rng.standard_normal((half, self.factor.shape[1])) @ self.factor[arms].T
        return self.mean[arms] + np.vstack([moves, -moves])[:n_samples]

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return the chance that each other arm leads `arm` by more than `margin`."""
        shared = self.factor @ self.factor[arm]
        spreads = np.maximum(self.variance + self.variance[arm] - 2 * shared, 1e-30)
        chances = ndtr((self.mean - self.mean[arm] - margin) / np.sqrt(spreads))
        chances[arm] = 0
        return chances
