"""Tests of whether rewards contradict the noise level or the linear model."""

import math

import numpy as np
from scipy.optimize import brentq

from skpure._inference.tally import Tally
from skpure._typing import FloatArray

_LOG_FALSE_ALARM_ODDS = math.log(1000)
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
