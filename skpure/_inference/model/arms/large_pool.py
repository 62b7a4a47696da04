"""What keeps the cost of a posterior linear in the number of arms."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from skpure._distances import fixed_sample
from skpure._inference.model.arms.belief import Belief
from skpure._inference.model.arms.joint import JointLaw, Processes
from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import widened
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
        own = shared = noise_factor = 0.0
        for weight, process in processes:
            belief = Belief.of(process, features[process.kernel], unpulled)
            own += weight * belief.own_variance.mean()
            shared += weight * float(np.sum(belief.factor**2)) / len(probes)
            noise_factor += weight * process.noise_factor
        noisy = replace(data, variances=noise_factor * data.variances)
        self._apart = apart = IndependentArms(trend, shared, own, noisy)
        # Shuffled, so that ties do not favour the first rows.
        arms = np.random.default_rng(1).permutation(np.flatnonzero(allowed))
        ranked = arms[np.argsort(-apart.mean[arms], kind="stable")]
        self.listed = listed = np.union1d(ranked[:N_SHORTLISTED], probes)
        self._positions = np.full(len(trend), -1)
        self._positions[listed] = np.arange(len(listed))
        self._unlisted = np.flatnonzero(allowed & (self._positions < 0))
        self._joint = joint = JointLaw(processes, features_of(listed), data.on(listed))
        self.mean, self.variance = apart.mean.copy(), apart.variance.copy()
        self.mean[listed], self.variance[listed] = joint.mean, joint.variance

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
    """Arms taken as independent, each with a normal law."""

    def __init__(
        self,
        trend: FloatArray,
        trend_variance: float,
        own_variance: float,
        data: Measurements,
    ) -> None:
        errors = np.full(len(trend), np.inf)
        errors[data.arms] = data.variances
        surprise = np.zeros(len(trend))
        surprise[data.arms] = data.means - trend[data.arms]
        own = widened(np.full(len(trend), own_variance), surprise, errors)
        gain = own / (own + errors)
        self.mean = trend + gain * surprise
        self.variance = (1 - gain) ** 2 * trend_variance + 1 / (1 / own + 1 / errors)

    def exceedance(self, level: float, level_variance: float) -> FloatArray:
        """Return each arm's chance to exceed a level that is itself uncertain."""
        return ndtr((self.mean - level) / np.sqrt(self.variance + level_variance))

    def sample_best(
        self, arms: IntArray, n_samples: int, rng: np.random.Generator, n_best: int = 1
    ) -> FloatArray:
        """Draw rows of the `n_best` largest means of `arms`, by a histogram."""
        log_sds = np.log(self.variance[arms]) / 2
        bins = _bin(self.mean[arms], 200) * 100 + _bin(log_sds, 100)
        _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
        centres, sds = (
            np.bincount(bins, x) / counts for x in (self.mean[arms], np.exp(log_sds))
        )
        levels = np.linspace(centres[counts.argmax()], np.max(centres + 7 * sds), 300)
        expected_above = ndtr((centres - levels[:, None]) / sds) @ counts
        # From the top down, the means are the points of a Poisson process.
        ranks = rng.exponential(size=(n_samples, n_best)).cumsum(axis=1)
        return np.interp(-np.log(ranks), -np.log(expected_above + 1e-300), levels)


def _bin(values: FloatArray, n_bins: int) -> IntArray:
    return ((values - values.min()) / (np.ptp(values) + 1e-12) * (n_bins - 1)).astype(
        np.intp
    )
