"""Pulls may be late because of their value, as saturated wells and non-sales are."""

import numpy as np
from scipy.special import ndtri

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.reward_shape import Bounds
from skpure._inference.question.base import NEVER
from skpure._typing import BoolArray, FloatArray, IntArray

# Late pulls count against an arm once they are more than this share of its pulls.
_SMALL_SHARE = 0.05


def late_shares(counts: IntArray, late: IntArray) -> FloatArray:
    """The share of each arm's pulls that are late, or 0 if it is small."""
    shares = late / np.maximum(counts + late, 1)
    return shares * (shares > _SMALL_SHARE)


def if_late_pulls_object(
    answer: Selection, counts: IntArray, late: IntArray, bounds: Bounds, delta: float
) -> tuple[float, BoolArray]:
    """Return the margin if the `late` pulls go against the answer, and who is to blame.

    Without a range, they lie as far beyond the rewards so far as those are spread.
    """
    (posterior, question, selected, epsilon), comparisons = answer, answer.comparisons
    shares = late_shares(counts, late) * posterior.allowed
    if not shares.any():
        return 0.0, shares > 0
    spread = bounds.most - bounds.least
    low = bounds.low if np.isfinite(bounds.low) else bounds.least - spread
    high = bounds.high if np.isfinite(bounds.high) else bounds.most + spread
    error, margin = -ndtri(delta) * posterior.sd * (shares > 0), 0.0
    sides, is_to_blame = comparisons.sides.copy(), np.zeros(len(shares), dtype=bool)
    for way in 1, -1:  # a reference can do harm either way
        if question.reference is not None:
            sides[question.reference] = way
        worst = (1 - shares) * (posterior.mean + sides * error)
        worst += shares * np.where(sides > 0, high, low)
        margin = max(margin, question.regret(selected, worst, posterior.allowed))
        is_to_blame |= sides * (worst - comparisons.bar(worst)) > epsilon
    is_to_blame[comparisons.pivots] = margin > epsilon
    return margin if margin < NEVER else np.inf, is_to_blame & (shares > 0)
