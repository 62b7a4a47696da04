"""What keeps the cost of a posterior linear in the number of arms."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr

from skpure._distances import fixed_sample
from skpure._inference.model.arms.belief import Belief
from skpure._inference.model.arms.joint import JointLaw, Processes
from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import Outliers
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import BoolArray, FloatArray, IntArray

N_LANDMARKS = 256
N_FITTED = 3000
N_SHORTLISTED = 1500
N_PROBES = 500


def choose_landmarks(arms: IntArray, data: Measurements) -> IntArray:
    """Return the rows on which kernels are exact: first, promising pulled arms."""
    promise = data.means / (1 + data.variances)
    best = data.arms[np.argsort(-promise, kind="stable")[:N_LANDMARKS]]
    return np.union1d(best, fixed_sample(arms, min(N_LANDMARKS - len(best), 64)))


def thin(data: Measurements) -> Measurements:
    """Keep the most precise measurements, and some others, to fit the trend to.

    Choosing them by reward would bias the fit.
    """
    order = data.arms[np.argsort(data.variances, kind="stable")]
    precise, others = np.split(order, [N_FITTED // 2])
    return data.on(np.union1d(precise, fixed_sample(others, N_FITTED // 2)))


class PoolLaw:
    """The `Law` of a large pool: joint for the best by mean, and for some probes.

    The other arms count as independent, around the `trend` of their features, with the
    variances that are typical of the probes.
    """

    def __init__(
        self,
        processes: Processes,
        features_of: Callable[[IntArray], Sequence[KernelFeatures]],
        data: Measurements,
        trend: FloatArray,
        allowed: BoolArray,
    ) -> None:
        self.probes = probes = fixed_sample(np.arange(len(trend)), N_PROBES)
        features, unpulled = features_of(probes), data.on(probes[:0]).on(probes)
        own = shared = noise_factor = outlier_rate = outlier_variance = 0.0
        for weight, process in processes:
            belief = Belief.of(process, features[process.kernel], unpulled)
            own += weight * belief.own_variance.mean()
            shared += weight * float(np.sum(belief.factor**2)) / len(probes)
            noise_factor += weight * process.noise_factor
            if process.outliers:
                outlier_rate += weight * process.outliers.rate
                outlier_variance = max(outlier_variance, process.outliers.variance)
        outliers = Outliers(outlier_rate, outlier_variance) if outlier_rate else None
        noisy = replace(data, variances=noise_factor * data.variances)
        self._apart = apart = IndependentArms(trend, shared, own, outliers, noisy)
        # Shuffled, so that ties do not favour the first rows.
        arms = np.random.default_rng(1).permutation(np.flatnonzero(allowed))
        ranked = arms[np.argsort(-apart.mean[arms], kind="stable")]
        self.listed = listed = np.union1d(ranked[:N_SHORTLISTED], probes)
        self._positions = np.full(len(trend), -1)
        self._positions[listed] = np.arange(len(listed))
        self._unlisted = np.flatnonzero(allowed & (self._positions < 0))
        self._joint = joint = JointLaw(processes, features_of(listed), data.on(listed))
        self.mean, self.variance = apart.mean.copy(), apart.variance.copy()
        self.own_variance = np.full(len(trend), own)
        self.mean[listed], self.variance[listed] = joint.mean, joint.variance
        self.own_variance[listed] = joint.own_variance

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        positions, means = self._positions[arms], np.empty((n_samples, len(arms)))
        is_joint = positions >= 0
        means[:, is_joint] = self._joint.sample(n_samples, positions[is_joint], rng)
        apart = arms[~is_joint]
        means[:, ~is_joint] = rng.normal(
            self.mean[apart], np.sqrt(self.variance[apart]), (n_samples, len(apart))
        )
        return means

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        if not (n_best := min(n_best, len(self._unlisted))):
            return np.empty((n_samples, 0))
        return self._apart.sample_best(self._unlisted, n_samples, rng, n_best)

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        chances = self._apart.exceedance(self.mean[arm] + margin, self.variance[arm])
        chances[self.listed] = self._joint.exceedance(self._positions[arm], margin)
        return chances

    def shared_covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        rows, columns = self._positions[first], self._positions[second]
        total = np.zeros((len(first), len(second)))
        total[np.ix_(rows >= 0, columns >= 0)] = self._joint.shared_covariance(
            rows[rows >= 0], columns[columns >= 0]
        )
        return total


class IndependentArms:
    """Arms taken as independent, each with a normal law and an outlier's law.

    `weights`, `centres` and `variances` have one row for each of the two laws.
    """

    def __init__(
        self,
        trend: FloatArray,
        trend_variance: float,
        own_variance: float,
        outliers: Outliers | None,
        data: Measurements,
    ) -> None:
        own = own_variance + np.array([[0.0], [outliers.variance if outliers else 0]])
        errors = np.full(len(trend), np.inf)
        errors[data.arms] = data.variances
        surprise = np.zeros(len(trend))
        surprise[data.arms] = data.means - trend[data.arms]
        gain = own / (own + errors)
        self.centres = trend + gain * surprise
        self.variances = (1 - gain) ** 2 * trend_variance + 1 / (1 / own + 1 / errors)
        p_outlier = np.full(len(trend), outliers.rate if outliers else 0.0)
        if outliers:
            odds = outliers.log_odds(surprise[data.arms], own_variance + data.variances)
            p_outlier[data.arms] = expit(odds)
        self.weights = np.array([1 - p_outlier, p_outlier])
        self.mean = np.sum(self.weights * self.centres, axis=0)
        spread = self.variances + (self.centres - self.mean) ** 2
        self.variance = np.sum(self.weights * spread, axis=0)

    def exceedance(self, level: float, level_variance: float) -> FloatArray:
        """Return each arm's chance to exceed a level that is itself uncertain."""
        leads = (self.centres - level) / np.sqrt(self.variances + level_variance)
        return np.sum(self.weights * ndtr(leads), axis=0)

    def sample_best(
        self, arms: IntArray, n_samples: int, rng: np.random.Generator, n_best: int = 1
    ) -> FloatArray:
        """Draw rows of the `n_best` largest means of `arms`, by a histogram."""
        centres, weights = self.centres[:, arms].ravel(), self.weights[:, arms].ravel()
        log_sds = np.log(self.variances[:, arms].ravel()) / 2
        sds = np.exp(log_sds)
        cells = _bin(centres, 200) * 100 + _bin(log_sds, 100)
        counts = np.bincount(cells, weights)
        used = counts > 1e-12
        counts, centres, sds = (
            counts[used],
            *(
                np.bincount(cells, weights * x)[used] / counts[used]
                for x in (centres, sds)
            ),
        )
        # The normal laws need a finer grid than the far wider ones of outliers.
        start = centres[counts.argmax()]
        levels = start + np.geomspace(1e-3, 1, 300) * np.max(centres - start + 7 * sds)
        expected_above = ndtr((centres - levels[:, None]) / sds) @ counts
        # From the top down, the means are the points of a Poisson process.
        ranks = rng.exponential(size=(n_samples, n_best)).cumsum(axis=1)
        return np.interp(-np.log(ranks), -np.log(expected_above + 1e-300), levels)


def _bin(values: FloatArray, n_bins: int) -> IntArray:
    return ((values - values.min()) / (np.ptp(values) + 1e-12) * (n_bins - 1)).astype(
        np.intp
    )
