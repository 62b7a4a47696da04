"""The design that minimises the largest variance of a difference of targets."""

from dataclasses import dataclass

import numpy as np

from skpure._typing import FloatArray, IntArray
from skpure.design._geometry import Whitener, distinct_rows, squared_norms


@dataclass(frozen=True, eq=False)
class Design:
    """Shares of the pulls, with proof of how good they are."""

    weights: FloatArray
    value: float
    lower_bound: float


def solve_design(Z: FloatArray, targets: IntArray, tol: float = 0.01) -> Design:
    """Solve for the rows `targets` of `Z`, with no checks and no warning."""
    from scipy.optimize import nnls

    Z = np.asarray(Z, dtype=float)
    first, label = distinct_rows(Z)
    chosen = np.unique(label[targets])
    weights = np.zeros(len(Z))
    if len(chosen) == 1:
        weights[targets[0]] = 1
        return Design(weights, 0.0, 0.0)
    whiten = Whitener.of(Z[first])
    if whiten.rank == len(first):
        weights[first[chosen]] = 1 / len(chosen)
        return Design(weights, 2.0 * len(chosen), 2.0 * len(chosen))
    U, T = whiten(Z[first]), whiten(Z[first[chosen]] - Z[first[chosen[0]]])
    lam, mu = np.full(len(U), 1 / len(U)), np.ones((len(T), len(T)))
    value, lower, best = np.inf, 0.0, lam

    def variances(lam: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        root = np.linalg.inv(np.linalg.cholesky((U.T * lam) @ U)).T
        W = T @ root
        s = squared_norms(W)
        return U @ root, W, np.maximum(s[:, None] + s - 2 * W @ W.T, 0)

    for _ in range(1000):
        X, W, v = variances(lam)
        if v.max() < value:
            value, best = v.max(), lam
        mu = mu * (v / v.max()) ** 2 + 1e-30
        mu /= mu.sum()
        M = 2 * W.T @ (mu.sum(axis=1)[:, None] * W - mu @ W)
        g = np.maximum(np.einsum("ij,ij->i", X @ M, X), 0)
        lower = max(lower, np.trace(M) ** 2 / g.max())
        if value <= (1 + tol) * lower:
            break
        lam = lam * np.sqrt(g)
        lam = (1 - 1e-4) * lam / lam.sum() + 1e-4 / len(U)
    i, j = np.triu_indices(whiten.rank)
    if len(U) > len(i) + 1:
        X = variances(best)[0]
        moments = np.vstack([(X[:, i] * X[:, j]).T, np.ones(len(U))])
        best = nnls(moments, moments @ best, maxiter=30 * len(U))[0]
        best /= best.sum()
    weights[first] = best
    return Design(weights, float(variances(best)[2].max()), float(lower))
