"""Cheap steps that get close to the best design for some arms and some differences.

Write A = Σ λ zzᵀ for weights λ on the arms z, and M = Σ μ yyᵀ for weights μ on the
differences y, each summing to one. The variance of y is yᵀA⁻¹y, and the mean variance
is tr(MA⁻¹). The gain of z is zᵀA⁻¹MA⁻¹z, the rate at which its weight lowers that mean.
By Cauchy–Schwarz, no design has a largest variance below tr(MA⁻¹)² / (largest gain).
"""

import numpy as np

from skpure._rows import squared_norms
from skpure._typing import FloatArray
from skpure.design._geometry import gram, inverse_root, quadratic_form

# A power is at most this many times its least. It is multiplied by the first factor
# while its weight keeps moving one way, and else by the second. More oscillates.
_MOST_ROOM, _SPEED_UP, _SLOW_DOWN = 6, 1.2, 0.7
# This share, spread evenly, keeps A invertible when the best design is singular.
_FLOOR = 1e-5


def normalised(weights: FloatArray, even_share: float = 0.0) -> FloatArray:
    """Scale weights to sum to one, with a share of that spread evenly."""
    return weights * ((1 - even_share) / weights.sum()) + even_share / len(weights)


def multiplicative_steps(
    arms: FloatArray,
    differences: FloatArray,
    weights: FloatArray,
    pair_weights: FloatArray,
    tol: float,
    n_steps: int,
) -> tuple[FloatArray, FloatArray]:
    """Move weight to the pairs of high variance and to the arms of high gain."""
    # The least powers are exact for linearly independent arms. The more arms there
    # are to a dimension, the less each one matters and the further it can move.
    room = min(len(arms) / arms.shape[1], _MOST_ROOM)
    move_arms, move_pairs = _Multiplier(0.5, 0.5 * room), _Multiplier(2, 2 * room)
    for step in range(1, n_steps + 1):
        root = inverse_root(arms, weights)
        whitened = differences @ root
        variances = squared_norms(whitened)
        pair_weights = move_pairs(pair_weights, variances)
        moment = gram(whitened, pair_weights)
        gains = quadratic_form(arms @ root, moment)
        lower = moment.trace() ** 2 / gains.max()
        if step == n_steps or variances.max() <= (1 + tol) * lower:
            break
        weights = move_arms(weights, gains)
    return weights, pair_weights


class _Multiplier:
    """Multiplies each weight by a power of its score, which adapts."""

    def __init__(self, least_power: float, greatest_power: float) -> None:
        self.least, self.greatest = least_power, greatest_power
        self.powers: FloatArray | float = least_power
        self.previous: FloatArray | float = 0.0

    def __call__(self, weights: FloatArray, scores: FloatArray) -> FloatArray:
        push = np.log(scores / (weights @ scores) + 1e-12)
        powers = self.powers * np.where(
            push * self.previous > 1e-18, _SPEED_UP, _SLOW_DOWN
        )
        self.powers = np.minimum(np.maximum(powers, self.least), self.greatest)
        self.previous = push
        return normalised(weights * np.exp(np.minimum(self.powers * push, 1)), _FLOOR)
