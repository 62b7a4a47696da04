"""A primal-dual interior-point method, for some arms and some differences.

Variances fall in proportion to the pulls, so the best design is also the least total
weight that gives every difference a precision (1 / variance) of at least 1. Precision
is concave and nearly linear in the weights, so that Mehrotra's predictor-corrector
steps converge in about ten. `_multiplicative` explains the gains and the lower bound.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from skpure._rows import squared_norms
from skpure._typing import FloatArray
from skpure.design._geometry import gram, inverse_root, quadratic_form
from skpure.design._multiplicative import normalised

MAX_STEPS = 40
# The start has this share of its weights spread evenly, and a step goes at most this
# far towards the boundary. Points nearer to it can only take short steps.
_EVEN_SHARE, _TO_BOUNDARY = 0.2, 0.95
# A step aims at no less than this share of the gap, nor of `tol`. Aiming lower makes
# light weights shrink faster than their gains settle.
_LEAST_OF_GAP, _LEAST_OF_TOL = 0.03, 0.3


def interior_point(
    arms: FloatArray,
    differences: FloatArray,
    weights: FloatArray,
    pair_weights: FloatArray,
    tol: float,
) -> tuple[FloatArray, FloatArray]:
    """Return weights on the arms and on the pairs whose gap is at most `tol`.

    If rounding stops the method first, return the closest that it came.
    """
    n = len(arms)
    best, least_gap = (weights, pair_weights), np.inf
    weights, pair_weights = (normalised(w, _EVEN_SHARE) for w in best)
    root = inverse_root(arms, weights)
    largest = squared_norms(differences @ root).max()
    differences = differences / np.sqrt(largest / _TO_BOUNDARY)
    Z, Y = arms @ root, differences @ root
    gains = quadratic_form(Z, gram(Y, pair_weights))
    # Entry by entry, these two stay positive while their product goes to zero.
    primal = np.concatenate([weights, 1 / squared_norms(Y) - 1])
    dual = np.concatenate([np.maximum(1 - gains, 0) + _EVEN_SHARE / 2, pair_weights])

    for _ in range(MAX_STEPS):
        try:
            primal, dual = _step(Z, Y, primal, dual, tol)
        except LinAlgError:
            break
        root = inverse_root(arms, primal[:n])
        Z, Y = arms @ root, differences @ root
        variances = squared_norms(Y)
        pair_weights = normalised(dual[n:])
        moment = gram(Y, pair_weights)
        lower = moment.trace() ** 2 / quadratic_form(Z, moment).max()
        gap = variances.max() * primal[:n].sum() / lower - 1
        if gap < least_gap:
            best, least_gap = (normalised(primal[:n]), pair_weights), gap
        if gap <= tol:
            break
    return best


def _step(
    Z: FloatArray, Y: FloatArray, primal: FloatArray, dual: FloatArray, tol: float
) -> tuple[FloatArray, FloatArray]:
    """Move (weights, pairs' slacks) and (arms' slacks, pairs' multipliers).

    The arms Z and differences Y are in coordinates where the information matrix is I.
    """
    n = len(Z)
    variances = squared_norms(Y)
    multipliers, ratio = dual[n:], dual / primal
    residual = 1 / variances - 1 - primal[n:]
    jacobian = (Y / variances[:, None]) @ Z.T
    jacobian *= jacobian

    hessian = Z @ gram(Y, 2 * multipliers / variances**2) @ Z.T
    hessian *= Z @ Z.T
    # Leaving out the negative terms only shortens the step.
    hessian += gram(jacobian, np.maximum(ratio[n:] - 2 * multipliers * variances, 0))
    hessian[np.diag_indices(n)] += ratio[:n]
    factor = cho_factor(hessian.T, lower=True, overwrite_a=True, check_finite=False)

    def moves(products: FloatArray) -> tuple[FloatArray, FloatArray]:
        wanted = products / primal
        rhs = wanted[:n] - 1 + (wanted[n:] - ratio[n:] * residual) @ jacobian
        move = cho_solve(factor, rhs, check_finite=False)
        move = np.concatenate([move, jacobian @ move + residual])
        return _inside(primal, move), _inside(dual, wanted - dual - ratio * move)

    move, dual_move = moves(np.zeros_like(primal))
    total = float(primal @ dual)
    progress = float((primal + move) @ (dual + dual_move)) / total
    shrink = max(progress**3, _LEAST_OF_GAP, _LEAST_OF_TOL * tol / total)
    correction = max(1 - shrink, 0) * move * dual_move
    move, dual_move = moves(shrink * total / len(primal) - correction)
    return primal + move, dual + dual_move


def _inside(point: FloatArray, move: FloatArray) -> FloatArray:
    """Shorten a move so that a positive point stays positive."""
    return move / max(1.0, (-move / point).max() / _TO_BOUNDARY)
