"""Problems whose arms lie very close to a space of two dimensions."""

import math

import numpy as np

from skpure._typing import FloatArray, Seed
from skpure._validation import check_count, check_number, draw_entropy
from skpure.oracles import BernoulliOracle, GaussianOracle

_GOOD_MEAN, _POOR_MEAN, _JITTER = 0.8, 0.4, 1e-5


def make_linear_clusters(
    n_arms: int = 250, n_features: int = 20, *, random_state: Seed = None
) -> tuple[FloatArray, BernoulliOracle]:
    """Two tight clusters of arms, with means 0.8 and 0.4 that are linear in `X`.

    The coefficients are the better cluster's centre, so ``C=1`` holds. Each arm is
    its centre moved by about 1e-5 along one axis (Appendix G.2 of the paper).

    Parameters
    ----------
    n_arms : int, default=250
        The number of arms, shared equally between the clusters.
    n_features : int, default=20
        The number of columns, at least 2.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the arms, their order and the oracle.

    Returns
    -------
    X : ndarray of shape (n_arms, n_features)
        The arms.
    oracle : BernoulliOracle
        Their rewards.

    Examples
    --------
    >>> X, oracle = make_linear_clusters(4, random_state=0)
    >>> sorted(oracle.means.round(2).tolist())
    [0.4, 0.4, 0.8, 0.8]
    """
    rng = np.random.default_rng(draw_entropy(random_state))
    first, second = _directions(n_features, rng)
    theta = math.sqrt(_GOOD_MEAN) * first
    sideways = second - (second @ first) * first
    poor = theta * _POOR_MEAN / _GOOD_MEAN + sideways / 2
    X = _scatter_around(theta, poor, n_arms, rng)
    return X, BernoulliOracle(X @ theta, random_state=rng)


def make_nonlinear_clusters(
    n_arms: int = 200, n_features: int = 20, *, random_state: Seed = None
) -> tuple[FloatArray, BernoulliOracle]:
    """Two tight clusters of arms whose means, 0.8 and 0.4, are their norms.

    Parameters
    ----------
    n_arms : int, default=200
        The number of arms, shared equally between the clusters.
    n_features : int, default=20
        The number of columns, at least 2.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the arms, their order and the oracle.

    Returns
    -------
    X : ndarray of shape (n_arms, n_features)
        The arms.
    oracle : BernoulliOracle
        Their rewards.

    Examples
    --------
    >>> X, oracle = make_nonlinear_clusters(random_state=0)
    >>> np.allclose(oracle.means, np.linalg.norm(X, axis=1))
    True
    """
    rng = np.random.default_rng(draw_entropy(random_state))
    first, second = _directions(n_features, rng)
    X = _scatter_around(_GOOD_MEAN * first, _POOR_MEAN * second, n_arms, rng)
    return X, BernoulliOracle(np.linalg.norm(X, axis=1), random_state=rng)


def make_high_dimensional_example(
    n_features: int = 20, *, epsilon: float = 0.1, random_state: Seed = None
) -> tuple[FloatArray, GaussianOracle]:
    """The example of Appendix B.3, where RAGE pays for dimensions that do not matter.

    Row 0 is a unit vector, the best arm and the coefficients, so ``C=1`` holds. The
    next `n_features` rows are ε-good, and the rest are about 2ε below the best. Each
    is moved a little along an axis of its own, which makes `X` of full rank.

    Parameters
    ----------
    n_features : int, default=20
        The number of columns.
    epsilon : float, default=0.1
        The ε that the problem is built for, below 0.25.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the oracle.

    Returns
    -------
    X : ndarray of shape (2 * n_features + 1, n_features)
        The arms.
    oracle : GaussianOracle
        Their rewards, with unit noise.

    Examples
    --------
    >>> X, oracle = make_high_dimensional_example(2)
    >>> oracle.means.round(2)
    array([1. , 1. , 1. , 0.8, 0.8])
    """
    d = check_count(n_features, "n_features")
    epsilon = check_number(epsilon, "epsilon", below=0.25)
    best = np.full(d, -1 / math.sqrt(d))
    nudges = np.eye(d) * epsilon / (8 * math.sqrt(2) * (2 + math.sqrt(5 * d)) * d)
    X = np.vstack([best, best + nudges, (1 - 2 * epsilon) * best + nudges])
    return X, GaussianOracle(X @ best, random_state=random_state)


def _directions(n_features: int, rng: np.random.Generator) -> FloatArray:
    pair = rng.standard_normal((2, check_count(n_features, "n_features", minimum=2)))
    return pair / np.linalg.norm(pair, axis=1, keepdims=True)


def _scatter_around(
    good: FloatArray, poor: FloatArray, n_arms: int, rng: np.random.Generator
) -> FloatArray:
    X = np.array([good, poor])[np.arange(check_count(n_arms, "n_arms", minimum=2)) % 2]
    # Taking the axes in turn ensures that enough arms span them all.
    axes = rng.permutation(np.arange(n_arms - 2) % len(good))
    X[np.arange(2, n_arms), axes] += _JITTER * rng.standard_normal(n_arms - 2)
    return rng.permutation(X)
