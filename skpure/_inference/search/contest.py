"""Which comparisons could still decide the final answer, once a budget is spent."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from skpure._inference.decision.scenarios import Scenarios
from skpure._inference.question import LineQuestion
from skpure._typing import BoolArray, FloatArray, IntArray

# Estimates within epsilon / SHARPNESS of each other count as a close race.
SHARPNESS = 3.0


def most_doubtful(
    among: BoolArray, chances: FloatArray, doubt: FloatArray, sizes: tuple[int, int]
) -> tuple[IntArray, int]:
    """Rank arms by their `chances`, and count those that hold nearly all the `doubt`.

    The count lies within `sizes`.
    """
    arms = np.flatnonzero(among)
    arms = arms[np.argsort(-chances[arms], kind="stable")]
    mass = np.cumsum(doubt[arms])
    size = np.searchsorted(mass, 0.99 * mass.max(initial=0)) + 1
    return arms, int(np.clip(size, *sizes))


def final_contest(
    truths: Scenarios,
    mean: FloatArray,
    covariance: FloatArray,
    errors_of: Callable[[FloatArray], FloatArray],
    scale_of: Callable[[FloatArray], float],
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh comparisons by how often they would be close calls in the end.

    The remaining pulls are shared among the arms that may be near the line, and
    simulated on each of the `truths`, so an arm that they could never bring to the line
    gets no weight. `errors_of` gives the error variances for the arms' shares, and
    `scale_of` how near is close, for rows of means. For the single best arm, the result
    is the Hessian of the expected soft maximum of the final estimates.
    """
    question = truths.question
    assert isinstance(question, LineQuestion)

    def closeness(means: FloatArray) -> FloatArray:
        weights = question.closeness(means, scale_of(means))
        weights[weights < 1e-12] = 0  # subnormal products are slow
        return weights

    shares = closeness(truths.means).sum(axis=0) + 1e-100
    if question.reference is not None:
        shares[question.reference] = np.linalg.norm(shares)
    errors = errors_of(shares / shares.sum() + 1e-9)
    surprises = rng.normal(truths.means - mean, np.sqrt(errors))
    gain = linalg.cho_solve(linalg.cho_factor(covariance + np.diag(errors)), covariance)
    return question.contrast(closeness(mean + surprises @ gain))
