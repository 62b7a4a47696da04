"""An elimination round's estimates, and the confidence widths of their differences."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from skpure._inference.tally import Tally
from skpure._typing import BoolArray, FloatArray, IntArray

# Comparing fewer pairs is still valid, but may keep a beaten arm for another round.
_MAX_COMPARISONS = 4_000_000
# Below this share of the largest singular value, a direction counts as not measured.
_RANK_TOLERANCE = 1e-11


def log_term(n_survivors: int, k: int, delta: float) -> float:
    """L = log(|S|² k² / δ), so that one width fails with chance δ / (|S|² k²).

    Only |S| - 1 one-sided widths matter in round k, those against the best arm.
    As (|S| - 1) / |S|² ≤ 1/4, all rounds together fail with chance under 0.42 δ.
    """
    return 2 * math.log(n_survivors * k) - math.log(delta)


def compare_means(
    tally: Tally, noise: float, log_term: float
) -> tuple[int, BoolArray, float]:
    """Without features: the leader's position, whom it beats, and its regret bound."""
    best = int(tally.means.argmax())
    variances = 1 / tally.counts + 1 / tally.counts[best]
    widths = noise * np.sqrt(2 * log_term * variances)
    gaps = tally.means[best] - tally.means
    return best, gaps > widths, float(np.delete(widths - gaps, best).max(initial=0))


class LeastSquares(NamedTuple):
    """Estimates for some targets, whose differences are right to within widths."""

    estimates: FloatArray
    # Distances between these rows are norms under the inverse information matrix.
    whitened: FloatArray
    spread: float
    slack: float

    def widths(self, rows: FloatArray) -> FloatArray:
        """The width of the difference between each of `rows` and each target."""
        return self.slack + self.spread * cdist(rows, self.whitened)

    def beaten(self) -> BoolArray:
        """The targets that another leads by more than their width.

        With very many targets only the leading ones get to beat the others.
        """
        n_rivals = max(1, _MAX_COMPARISONS // len(self.estimates))
        rivals = np.argsort(-self.estimates, kind="stable")[:n_rivals]
        leads = self.estimates[rivals, None] - self.estimates
        return (leads - self.widths(self.whitened[rivals])).max(axis=0) > 0

    def regret_bound(self, leader: int) -> float:
        """The most by which another target can truly lead `leader`."""
        bounds = self.estimates - self.estimates[leader]
        bounds += self.widths(self.whitened[[leader]])[0]
        return float(np.delete(bounds, leader).max(initial=0))


def fit_round(
    pulled: FloatArray,
    weights: FloatArray | IntArray,
    means: FloatArray,
    targets: FloatArray,
    noise: float,
    log_term: float,
    error: float,
) -> LeastSquares:
    """Fit `means` on the rows `pulled`, with the counts as `weights`.

    If no mean is further than `error` from a linear function, the estimate of a
    difference y has a bias of at most ``error * (2 + sqrt(N) * |y|)``, by
    Cauchy-Schwarz, and noise of scale ``noise * |y|``. Here N is the total weight
    and ``|y|`` the norm under the inverse information matrix. The first column must
    be constant.
    """
    root = np.sqrt(weights)
    few_rows = len(pulled) < pulled.shape[1]
    U, s, Vt = np.linalg.svd(root[:, None] * pulled, full_matrices=few_rows)
    rank = np.count_nonzero(s > _RANK_TOLERANCE * s[0])
    # A direction that was not measured gets a huge width, never a width of zero.
    scales = np.r_[s[:rank], np.full(len(Vt) - rank, _RANK_TOLERANCE * s[0])]
    whitened = (targets - targets[0]) @ Vt.T / scales
    centred = means - np.average(means, weights=weights)
    return LeastSquares(
        estimates=whitened[:, :rank] @ (U[:, :rank].T @ (root * centred)),
        whitened=whitened,
        spread=error * math.sqrt(weights.sum()) + noise * math.sqrt(2 * log_term),
        slack=2 * error,
    )
