"""The posterior over the arms' mean rewards: an average of Gaussian processes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas
from scipy.special import expit
from sklearn.utils.extmath import row_norms

from skpure._inference.kernel_basis import (
    Geometry,
    KernelBasis,
    KernelFeatures,
    evenly_spaced,
)
from skpure._inference.model_grid import (
    INTERCEPT_SD,
    OUTLIER_VARIANCE,
    Measurements,
    Process,
    likely_processes,
    outlier_log_odds,
)
from skpure._inference.reward_noise import noise_variances, reward_moments
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

MAX_EXACT_ARMS = 1000
_RANK = 64
_N_LANDMARKS = 256
_MAX_FITTED = 2000
_N_SHORTLISTED = 1500
_N_PROBES = 500


class RewardModel:
    """What is believed of the mean rewards of the rows of `Z` before any pull."""

    def __init__(self, Z: Matrix, max_exact_arms: int = MAX_EXACT_ARMS) -> None:
        self.Z = sparse.csr_array(Z) if sparse.issparse(Z) else np.asarray(Z)
        self.arms = np.arange(Z.shape[0])
        self.geometry = Geometry(self.Z[evenly_spaced(self.arms, 500)])
        self.is_exact = len(self.arms) <= max_exact_arms
        if self.is_exact:
            self.basis = KernelBasis(self.geometry, self.Z, _RANK)
            self.features = self.basis.features(self.Z)

    def fit(
        self,
        counts: IntArray,
        means: FloatArray,
        scatter: FloatArray,
        *,
        resolution: float,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        allowed: BoolArray | None = None,
    ) -> "Posterior":
        """Condition on each arm's count, mean and sum of squared deviations."""
        means = np.where(counts > 0, means, 0.0)
        variance = noise_variances(
            counts,
            means,
            scatter,
            noise=noise,
            reward_range=reward_range,
            resolution=resolution,
        )
        centre, spread = reward_moments(counts, means, scatter)
        scale = max(spread, resolution**2, float(variance.mean())) ** 0.5
        with np.errstate(divide="ignore"):
            errors = np.maximum(variance / scale**2, 1e-12) / counts
        data = Measurements(
            (means - centre) / scale, errors, np.zeros((len(counts), 0))
        )
        allowed = np.ones(len(counts), dtype=bool) if allowed is None else allowed
        return Posterior(self, data, centre, scale, variance, allowed)


@dataclass(frozen=True)
class _Belief:
    """One process on some arms: normal, but for arms that may be outliers."""

    weight: float
    mean: FloatArray
    factor: FloatArray
    own_variance: FloatArray
    p_outlier: FloatArray
    outlier_mean: FloatArray
    outlier_variance: FloatArray


class Posterior:
    """What is believed of the mean rewards after some pulls."""

    def __init__(
        self,
        model: RewardModel,
        data: Measurements,
        centre: float,
        scale: float,
        noise_variance: FloatArray,
        allowed: BoolArray,
    ) -> None:
        self.noise_variance = noise_variance
        self._centre, self._scale, self._allowed = centre, scale, allowed
        pulled = np.flatnonzero(np.isfinite(data.variances))
        if model.is_exact:
            self._basis, fitted = model.basis, pulled
            kernels = [
                KernelFeatures(k.values[fitted], k.residual[fitted])
                for k in model.features
            ]
        else:
            promise = data.means[pulled] / (1 + data.variances[pulled])
            landmarks = pulled[np.argsort(-promise, kind="stable")[:_N_LANDMARKS]]
            fill = evenly_spaced(model.arms, _N_LANDMARKS - len(landmarks))
            self._basis = KernelBasis(
                model.geometry, model.Z[np.union1d(landmarks, fill)], _N_LANDMARKS
            )
            fitted = np.union1d(landmarks, evenly_spaced(pulled, _MAX_FITTED))
            kernels = (
                self._basis.features(model.Z[fitted])
                if len(fitted)
                else [
                    KernelFeatures(k.values[:0], k.residual[:0])
                    for k in self._basis.features(model.Z[:1])
                ]
            )
        self._processes = likely_processes(
            kernels, _select(data, fitted), len(model.arms)
        )
        self._ranks = [k.values.shape[1] for k in kernels]

        self.mean, self.sd = np.empty((2, len(model.arms)))
        if model.is_exact:
            self.arms, self._probes, features = model.arms, model.arms, model.features
        else:
            self._probes = evenly_spaced(model.arms, _N_PROBES)
            trend = (self.predict(model.Z) - centre) / scale
            own = sum(
                w * p.own_variance(kernels[p.kernel].residual).mean()
                if len(fitted)
                else 0.0
                for w, p in self._processes
            )
            gain = own / (own + data.variances)
            self.mean = centre + scale * (trend + gain * (data.means - trend))
            best = np.argsort(np.where(allowed, -self.mean, np.inf), kind="stable")[
                :_N_SHORTLISTED
            ]
            self.arms = np.union1d(best, self._probes)
            features = self._basis.features(model.Z[self.arms])
        known = _select(data, self.arms)
        self._beliefs = [
            _believe(w, p, features[p.kernel], known) for w, p in self._processes
        ]
        mean = sum(
            b.weight * (b.mean + b.p_outlier * (b.outlier_mean - b.mean))
            for b in self._beliefs
        )
        variance = sum(
            b.weight
            * (1 - b.p_outlier)
            * (
                (b.mean - mean) ** 2
                + b.own_variance
                + row_norms(b.factor, squared=True)
            )
            + b.weight
            * b.p_outlier
            * ((b.outlier_mean - mean) ** 2 + b.outlier_variance)
            for b in self._beliefs
        )
        if not model.is_exact:
            typical = np.mean(variance[np.searchsorted(self.arms, self._probes)])
            self.sd = scale / np.sqrt(1 / typical + 1 / data.variances)
        self.mean[self.arms] = centre + scale * mean
        self.sd[self.arms] = scale * np.sqrt(variance)

    def predict(self, rows: Matrix) -> FloatArray:
        """Return the mean rewards of new arms with these features."""
        weights: dict[int, FloatArray] = {}
        intercept = 0.0
        for weight, p in self._processes:
            rank = self._ranks[p.kernel]
            weights[p.kernel] = (
                weights.get(p.kernel, 0) + weight * p.slope * p.coefficients[:rank]
            )
            intercept += weight * INTERCEPT_SD * p.coefficients[rank]
        return self._centre + self._scale * (
            intercept + self._basis.evaluate(rows, weights)
        )

    def sample(self, n_samples: int, rng: np.random.Generator) -> FloatArray:
        """Draw the means of `arms` jointly, one sample a row."""
        edges = np.round(
            n_samples * np.cumsum([0] + [b.weight for b in self._beliefs])
        ).astype(int)
        samples = rng.standard_normal((n_samples, len(self.arms)))
        for b, start, stop in zip(self._beliefs, edges, edges[1:], strict=False):
            part = samples[start:stop]
            part *= np.sqrt(b.own_variance)
            part += rng.standard_normal((len(part), b.factor.shape[1])) @ b.factor.T
            part += b.mean
            if b.p_outlier.any():
                rows, arms = np.nonzero(rng.random(part.shape) < b.p_outlier)
                part[rows, arms] = rng.normal(
                    b.outlier_mean[arms], np.sqrt(b.outlier_variance[arms])
                )
        samples *= self._scale
        samples += self._centre
        return samples

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return covariances between two lists of positions in `arms`."""
        mean = (self.mean[self.arms] - self._centre) / self._scale
        total = sum(
            b.weight
            * (
                b.factor[first] @ b.factor[second].T
                + np.outer((b.mean - mean)[first], (b.mean - mean)[second])
            )
            for b in self._beliefs
        )
        return np.where(
            first[:, None] == second,
            self.sd[self.arms[second]] ** 2,
            self._scale**2 * total,
        )

    def difference_sd(self, arm: int) -> FloatArray:
        """Return the standard deviation of each arm's mean less that of `arm`."""
        variance = self.sd**2 + self.sd[arm] ** 2
        if (position := np.flatnonzero(self.arms == arm)).size:
            variance[self.arms] -= (
                2 * self.covariance(position, np.arange(len(self.arms)))[0]
            )
        variance[arm] = 0
        return np.sqrt(np.maximum(variance, 0))


def _select(data: Measurements, arms: IntArray) -> Measurements:
    return Measurements(data.means[arms], data.variances[arms], data.shared[arms])


def _believe(
    weight: float, process: Process, features: KernelFeatures, data: Measurements
) -> _Belief:
    """Move each arm from the process's trend towards its own measurements."""
    n_arms = len(data.means)
    own = process.own_variance(features.residual)
    gain = own / (own + data.variances)
    trend = np.hstack(
        [process.slope * features.values, np.full((n_arms, 1), INTERCEPT_SD)]
    )
    expected = trend @ process.coefficients[: trend.shape[1]]
    surprise = (
        data.means - data.shared @ process.coefficients[trend.shape[1] :] - expected
    )
    loadings = np.hstack([(1 - gain)[:, None] * trend, -gain[:, None] * data.shared])
    factor = blas.dtrsm(1.0, process.cholesky, loadings.T, lower=1, overwrite_b=1).T
    p_outlier = np.full(n_arms, process.outlier_rate)
    if process.outlier_rate:
        pulled = np.isfinite(data.variances)
        p_outlier[pulled] = expit(
            outlier_log_odds(
                surprise[pulled], (own + data.variances)[pulled], process.outlier_rate
            )
        )
    wide = own + OUTLIER_VARIANCE
    wide_gain = wide / (wide + data.variances)
    return _Belief(
        weight,
        expected + gain * surprise,
        factor,
        own * (1 - gain),
        p_outlier,
        expected + wide_gain * surprise,
        wide * (1 - wide_gain),
    )
