"""What keeps the cost of a posterior linear in the number of arms."""

import numpy as np
from scipy.special import expit, ndtr

from skpure._distances import fixed_sample
from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import Outliers
from skpure._typing import FloatArray, IntArray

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
