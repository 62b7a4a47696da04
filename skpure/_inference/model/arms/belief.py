"""What one fitted Gaussian process believes of some arms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas
from scipy.special import expit, ndtr

from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import INTERCEPT_SD, Process
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Belief:
    """Normal with covariance ``factor @ factor.T + diag(own_variance)``.

    With probability `p_outlier`, an arm instead has a normal law of its own.
    """

    centre: FloatArray
    factor: FloatArray
    own_variance: FloatArray
    p_outlier: FloatArray
    outlier_centre: FloatArray
    outlier_variance: FloatArray

    @classmethod
    def of(cls, process: Process, features: KernelFeatures, data: Measurements) -> Self:
        """Move each arm from the process's trend towards its own measurement."""
        n_arms = len(data.arms)
        own = process.own_variance(features.residual)
        errors = process.noise_factor * data.variances
        gain = own / (own + errors)
        trend = np.hstack(
            [process.slope * features.values, np.full((n_arms, 1), INTERCEPT_SD)]
        )
        expected = trend @ process.coefficients[: trend.shape[1]]
        of_errors = process.coefficients[trend.shape[1] :]
        surprise = data.means - data.shared @ of_errors - expected
        loadings = np.hstack(
            [(1 - gain)[:, None] * trend, -gain[:, None] * data.shared]
        )
        factor = blas.dtrsm(1.0, process.cholesky, loadings.T, lower=1, overwrite_b=1).T

        p_outlier, wide = np.zeros(n_arms), own
        if outliers := process.outliers:
            pulled = np.isfinite(errors)
            p_outlier[:] = outliers.rate
            p_outlier[pulled] = expit(
                outliers.log_odds(surprise[pulled], (own + errors)[pulled])
            )
            wide = own + outliers.variance
        return cls(
            expected + gain * surprise,
            factor,
            1 / (1 / own + 1 / errors),
            p_outlier,
            expected + wide / (wide + errors) * surprise,
            1 / (1 / wide + 1 / errors),
        )

    @property
    def mean(self) -> FloatArray:
        """The expected mean reward of each arm."""
        return self.centre + self.p_outlier * (self.outlier_centre - self.centre)

    @property
    def variance(self) -> FloatArray:
        """The variance of each arm's mean reward."""
        p, jump = self.p_outlier, self.outlier_centre - self.centre
        return (1 - p) * self._normal_variance + p * (
            self.outlier_variance + (1 - p) * jump**2
        )

    @cached_property
    def _laws(self) -> FloatArray:
        """Weights, centres and variances, each with a row for every law in use."""
        laws = [(1 - self.p_outlier, self.centre, self._normal_variance)]
        if self.p_outlier.any():
            laws.append((self.p_outlier, self.outlier_centre, self.outlier_variance))
        return np.array(laws).transpose(1, 0, 2)

    @cached_property
    def _normal_variance(self) -> FloatArray:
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
        samples = self.centre[arms] + np.vstack([moves, -moves])[:n_samples]
        if self.p_outlier.any():
            rows, columns = np.nonzero(rng.random(samples.shape) < self.p_outlier[arms])
            outliers = arms[columns]
            samples[rows, columns] = rng.normal(
                self.outlier_centre[outliers], np.sqrt(self.outlier_variance[outliers])
            )
        return samples

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return the chance that each other arm leads `arm` by more than `margin`."""
        # Rows are for the rival's two laws, and columns for those of `arm`.
        weights, centres, variances = self._laws
        spreads = variances[:, None] + variances[:, arm, None]
        spreads[0, 0] -= 2 * self.factor @ self.factor[arm]
        leads = centres[:, None] - centres[:, arm, None] - margin
        chances = ndtr(leads / np.sqrt(np.maximum(spreads, 1e-30)))
        total = np.sum(weights * (weights[:, arm] @ chances), axis=0)
        total[arm] = 0
        return total
