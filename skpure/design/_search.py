"""Solve on working sets, adding the arms and pairs that each solution overlooks."""

from typing import NamedTuple

import numpy as np

from skpure._typing import FloatArray, IntArray
from skpure.design._geometry import (
    gram,
    inverse_root,
    quadratic_form,
    spanning_rows,
    tie_breakers,
)
from skpure.design._multiplicative import multiplicative_steps, normalised
from skpure.design._newton import interior_point
from skpure.design._pairs import FarPairs, far_pairs

MAX_SWEEPS = 100
# Give up after this many sweeps in a row that leave over this share of the gap.
_PATIENCE, _PROGRESS = 12, 0.95
# The most arms that start, and the most arms and pairs that enter in a sweep, besides
# a few for each dimension. Larger sets need fewer sweeps, each of them slower.
_FIRST_ARMS, _NEW_ARMS, _NEW_PAIRS = 1000, 200, 500
# An arm or a pair enters once its gain or variance is this share of the mean variance.
# Below 1, those that the next steps would overlook come in a sweep early.
_NEARLY_BINDING = 0.97
# Shares of an even weight: what an entrant gets, and what a member needs to stay.
_ENTRY_WEIGHT, _LEAST_WEIGHT = 0.2, 0.03
# Cheap steps in a sweep: few while the sets still change, and then more.
_FIRST_STEPS, _MOST_STEPS = 6, 32
# The interior-point method: the most entries in its matrices, and its usual steps.
_MAX_NEWTON_SIZE, _NEWTON_STEPS = 2 * 10**7, 5
# What Python's overhead adds to a cheap step, in floating-point operations.
_STEP_OVERHEAD = 3e6


class WorkingSet(NamedTuple):
    """Sorted ids of arms or of pairs, with a weight each."""

    ids: IntArray
    weights: FloatArray

    @classmethod
    def even(cls, ids: IntArray) -> "WorkingSet":
        """Give the distinct `ids` equal weights."""
        ids = np.unique(ids)
        return cls(ids, np.full(len(ids), 1 / len(ids)))

    def renewed(self, entrants: IntArray, drop_light: bool) -> "WorkingSet":
        """Let `entrants` in, with a fraction of an even weight each."""
        kept = self.ids[self.weights >= drop_light * _LEAST_WEIGHT / len(self.ids)]
        ids, weights = self.even(np.concatenate([kept, entrants]))
        weights *= _ENTRY_WEIGHT
        _, new, old = np.intersect1d(ids, self.ids, True, return_indices=True)
        weights[new] = self.weights[old]
        return WorkingSet(ids, normalised(weights))


def search(
    arms: FloatArray, points: FloatArray, tol: float
) -> tuple[WorkingSet, float, float]:
    """Design for the differences of `points`, given whitened `arms`.

    Return the design, the largest variance seen under it, and a lower bound on the
    optimum. Past 10,000 points, not every pair is seen.
    """
    n_points, rank = points.shape
    basis = spanning_rows(arms)

    def differences_of(pairs: WorkingSet) -> FloatArray:
        left, right = np.divmod(pairs.ids, n_points)
        return points[left] - points[right]

    def pair_entrants(far: FarPairs, above: float) -> IntArray:
        left, right = far.ends[
            :, _entrants(far.distances, above, _NEW_PAIRS + 2 * rank)
        ]
        return left.astype(np.int64) * n_points + right

    far = far_pairs(points)
    pairs = WorkingSet.even(pair_entrants(far, 1e-4 * far.distances.max()))
    gains = quadratic_form(arms, gram(differences_of(pairs), pairs.weights))
    design = WorkingSet.even(
        np.append(basis, _entrants(gains, -1, _FIRST_ARMS + 4 * rank))
    )

    best, value, lower = design, np.inf, 0.0
    gap, stalls, steps_taken = np.inf, 0, 0
    for _ in range(MAX_SWEEPS):
        Z, Y = arms[design.ids], differences_of(pairs)
        problem = Z, Y, design.weights, pairs.weights
        if _newton_pays(steps_taken, len(Z), len(Y), rank):
            solved = interior_point(*problem, tol / 2)
        else:
            n_steps = min(steps_taken + _FIRST_STEPS, _MOST_STEPS)
            solved = multiplicative_steps(*problem, 0.9 * tol, n_steps)
            steps_taken += n_steps
        design = WorkingSet(design.ids, solved[0])
        pairs = WorkingSet(pairs.ids, solved[1])

        root = inverse_root(Z, design.weights)
        moment = gram(Y @ root, pairs.weights)
        mean = moment.trace()
        level = _NEARLY_BINDING * mean
        gains = quadratic_form(arms @ root, moment)
        lower = max(lower, mean**2 / gains.max())
        far = far_pairs(points @ root, ignore_below=level)
        if far.distances.max() < value:
            best, value = design, far.distances.max()
        if value - lower < _PROGRESS * gap:
            gap, stalls = value - lower, 0
        else:
            stalls += 1
        if value <= (1 + tol) * lower or stalls == _PATIENCE:
            break

        # Dropping members only after progress keeps the sets from going in circles.
        entrants = np.append(basis, _entrants(gains, level, _NEW_ARMS + rank))
        design = design.renewed(entrants, drop_light=stalls == 0)
        pairs = pairs.renewed(pair_entrants(far, level), drop_light=stalls == 0)
    return best, float(value), float(lower)


def _entrants(scores: FloatArray, above: float, limit: int) -> IntArray:
    """Pick among the scores above a level: the best, and a spread of the rest.

    The best alone are often near copies of each other.
    """
    ids = np.flatnonzero(scores > above)
    if len(ids) <= limit:
        return ids
    ids = ids[np.argsort(-scores[ids] * tie_breakers(len(ids)), kind="stable")]
    spread = np.linspace(limit // 2, len(ids) - 1, limit // 2).astype(int)
    return np.concatenate([ids[: limit // 2], ids[spread]])


def _newton_pays(steps_taken: int, n_arms: int, n_pairs: int, rank: int) -> bool:
    """Tell whether the cheap steps so far cost as much as an exact solution would."""
    newton_step = n_arms**2 * (n_pairs + n_arms / 3)
    cheap_step = 4 * (n_arms + n_pairs) * rank**2 + _STEP_OVERHEAD
    fits = n_arms * (n_arms + n_pairs) <= _MAX_NEWTON_SIZE
    is_due = steps_taken * cheap_step >= _NEWTON_STEPS * newton_step
    return fits and is_due and steps_taken > _FIRST_STEPS
