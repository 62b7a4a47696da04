"""Tests of whether rewards contradict the noise level or the linear model."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

_LOG_FALSE_ALARM_ODDS = math.log(1000)
# More steps sharpen the test where there is misspecification, and cost time.
_MAX_STEPS = 200


def chi2_limit(dof: int) -> float:
    """What `dof` squared 1-sub-Gaussian terms exceed at most once in 1,000 times.

    The bound is that of Hsu, Kakade and Zhang (2012).
    """
    x = _LOG_FALSE_ALARM_ODDS
    return dof + 2 * math.sqrt(dof * x) + 2 * x


def audit_noise(noise: float, tally: Tally, epsilon: float) -> float:
    """The noise to test against: never so small that rounding error fails a test."""
    return max(noise, 1e-12 * float(np.abs(tally.means).max()), 1e-3 * epsilon)


def excess_scatter(
    sample: Sample, rounds: IntArray, noise: float, epsilon: float
) -> float | None:
    """The standard deviation of repeated pulls, if it is too large for `noise`."""
    # Repeats count within a round only. Across rounds an arm is pulled again
    # because it looked good, which inflates its scatter, if there is any noise.
    n_arms = int(sample.arms.max()) + 1
    stages = rounds.astype(np.int64) * (noise > 0)
    groups, keys = pd.factorize(stages * n_arms + sample.arms)
    tally = sample._replace(arms=groups).tally()
    noise = audit_noise(noise, tally, epsilon)
    # Every stage is tested again, so that later rounds cannot dilute a failure.
    scatters = np.bincount(keys // n_arms, tally.scatter).cumsum()
    repeats = np.bincount(keys // n_arms, tally.counts - 1).cumsum()
    for scatter, dof in zip(scatters, repeats, strict=True):
        if scatter / noise**2 > chi2_limit(int(dof)):
            return float(np.sqrt(scatter / dof))
    return None


class Misfit(NamedTuple):
    """A lack of fit, and its degrees of freedom.

    It is taken within rounds and summed, since means that are pooled over adaptive
    rounds give false alarms.
    """

    statistic: float = 0.0
    dof: int = 0

    def plus(self, other: Self) -> Self:
        """The lack of fit of both together."""
        return type(self)(self.statistic + other.statistic, self.dof + other.dof)

    @property
    def is_excessive(self) -> bool:
        """Whether noise alone would hardly ever give this much."""
        return self.statistic > chi2_limit(self.dof)


def lack_of_fit(
    Z: FloatArray, tally: Tally, noise: float, norm: float, misspecification: float
) -> float:
    """Bound from below the least ``sum(n * (mean - h)**2) / noise**2`` over models.

    A model is ``h = c + Z @ theta + eta``, with any c, ``|theta| <= norm`` (which may
    be infinite) and each ``|eta| <= misspecification``. `Z` has a row for each arm
    of `tally`. If a model is true, the result is under ``chi2_limit(len(Z))``.
    """
    root = np.sqrt(tally.counts)
    centred = Z - np.average(Z, axis=0, weights=tally.counts)
    if math.isinf(norm):  # then no column is too small to matter
        centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    U, s, _ = np.linalg.svd(root[:, None] * centred, full_matrices=False)
    rank = np.count_nonzero(s > s.max(initial=0) * max(Z.shape) * np.finfo(float).eps)
    U, s = U[:, :rank], s[:rank]
    means = tally.means - np.average(tally.means, weights=tally.counts)

    def residual(values: FloatArray) -> FloatArray:
        y = root * (values - np.average(values, weights=tally.counts))
        projection = U.T @ y
        return y - U @ (projection * _shrinkage(projection, s, norm))

    # Alternate between theta and eta. By duality each residual gives a lower bound
    # on the distance, so stopping early cannot cause a false alarm.
    eta, distance = np.zeros(len(means)), 0.0
    for _ in range(_MAX_STEPS if misspecification else 1):
        r = residual(means - eta)
        length = np.linalg.norm(r)
        if length <= 1e-3 * noise:
            break
        slack = misspecification * np.abs(root * r).sum() - (root * r) @ eta
        distance = max(distance, length - slack / length)
        eta = np.clip(eta + r / root, -misspecification, misspecification)
    return float((distance / noise) ** 2)


def _shrinkage(projection: FloatArray, s: FloatArray, norm: float) -> FloatArray:
    """The factors of the ridge fit whose coefficients just fit inside `norm`."""
    if np.linalg.norm(projection / s) <= norm:
        return np.ones(len(s))
    largest = 2 * np.linalg.norm(projection * s) / norm

    def excess(log_ridge: float) -> float:
        ridge = largest * math.exp(log_ridge)
        return float(np.linalg.norm(projection * s / (s**2 + ridge)) / norm - 1)

    log_ridge = brentq(excess, -200, 0) if excess(-200) > 0 else -200
    return s**2 / (s**2 + largest * math.exp(log_ridge))
