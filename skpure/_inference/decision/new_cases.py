"""What a sample of cases says of others like them (doc/methods/new_cases.rst)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtrit

from skpure._inference.question import Comparisons
from skpure._inference.target import Target
from skpure._typing import FloatArray, IntArray

# Arms that never differed may yet do so on this many cases in a sample of this size.
_RULE_OF_THREE = 3
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(32)


class Support(NamedTuple):
    """What some cases support of an answer, on new ones."""

    margin: float  # the answer is right to within this, with confidence 1 - δ
    least_margin: float  # what that would be if every cell were measured
    n_cases_needed: int | None  # in all, for ε; None if there is no telling


class Interval(NamedTuple):
    """An estimate for each arm, and its two-sided interval."""

    mean: FloatArray
    lower: FloatArray
    upper: FloatArray


class _Errors(NamedTuple):
    """The sampling errors of some estimates."""

    sd: FloatArray
    skew: FloatArray  # the third cumulant over the variance
    n_groups: FloatArray

    def reach(self, chance: float, sides: FloatArray | int) -> FloatArray:
        """How far beyond its estimate, on these `sides`, a truth is by this chance."""
        lopsided = (2 * ndtri(chance) ** 2 + 1) / 6 * np.maximum(sides * self.skew, 0)
        t = -stdtrit(np.maximum(self.n_groups - 1, 0.5), chance)
        return np.where(self.n_groups > 1 + 1e-9, t * self.sd + lopsided, np.inf)


@dataclass(frozen=True)
class CaseSample:
    """The arms' means over a sample of cases, and how they would vary with it.

    `influence` has a row for each arm and a column for each group of cases: by how
    much that group moves the mean. `scatter` is any further variance of an arm's own.
    """

    target: Target
    means: FloatArray
    influence: FloatArray
    n_groups: FloatArray  # how many equal groups each arm's are worth
    rewards: FloatArray  # all that were seen, to show what a case can do
    scatter: FloatArray | float = 0.0

    def intervals(self, delta: float, versus: int | None = None) -> Interval:
        """Each arm's mean on new cases, or its lead over the arm `versus`."""
        errors = self._errors(versus)
        means = self.means - (0 if versus is None else self.means[versus])
        below, above = (errors.reach(delta / 2, side) for side in (-1, 1))
        if versus is not None:
            below[versus] = above[versus] = 0
        return Interval(means, means - below, means + above)

    def support(
        self,
        comparisons: Comparisons,
        epsilon: float,
        delta: float,
        unsure: FloatArray | float = 0.0,
    ) -> Support:
        """The margin of an answer that was chosen on this sample.

        `unsure` is the error that unmeasured cells leave in each lead, with a row for
        each pivot, or just one if there is none.
        """
        rivals, sides, pivots, offset, is_contest = comparisons[:5]
        if not rivals.any():
            return Support(0.0, 0.0, self.target.n_cases)
        lines = self.means[pivots, None] if pivots.size else np.zeros((1, 1))
        misses = (sides * (self.means - lines - offset))[:, rivals]
        each = [self._errors(pivot) for pivot in pivots.tolist() or [None]]
        errors = _Errors(*np.swapaxes(each, 0, 1)[..., rivals])
        # Only comparisons that luck could have turned count towards that luck.
        is_close = misses + errors.reach(delta / misses.size, sides[rivals]) > 0
        chance = _chance_of_each(delta, max(int(is_close.sum()), 1), is_contest)
        reach = errors.reach(chance, sides[rivals])
        unseen = ndtri(delta / 2) * (unsure * np.ones((1, len(rivals))))[:, rivals]
        margin = max(float((misses + np.hypot(reach, unseen)).max()), 0.0)
        least = max(float((misses + reach).max()), 0.0)
        # More cases will take away the part of a lead that is luck.
        room = epsilon + np.maximum(-misses - errors.sd, 0)
        growth = float(((reach / room) ** 2).max())
        growth = min(growth, 1.0) if least <= epsilon else growth
        needed = growth * self.target.n_cases
        return Support(margin, least, math.ceil(needed) if needed < 1e15 else None)

    def _errors(self, versus: int | None) -> _Errors:
        influence, n_groups = self.influence, self.n_groups
        scatter = self.scatter + np.zeros(len(n_groups))
        if versus is not None:
            influence = influence - influence[versus]
            n_groups = np.minimum(n_groups, n_groups[versus])
            scatter = scatter + scatter[versus]
        levels = np.unique(self.rewards)
        step = np.diff(levels).min() if len(levels) > 1 else 0.0
        variance = (influence**2).sum(axis=1) + scatter
        # A sample understates rare events, so allow for one more of its largest.
        largest = np.abs(influence).max(axis=1)
        rare = np.maximum(largest, step / self.target.n_cases) ** 2
        unseen = _RULE_OF_THREE * (np.ptp(levels) / n_groups) ** 2
        rare = np.where(variance <= 1e-18 * unseen, unseen, rare)
        skew = (influence**3).sum(axis=1) / (variance + 1e-300)
        variance = variance * n_groups / np.maximum(n_groups - 1, 0.5) + rare
        return _Errors(np.sqrt(variance), skew, n_groups * (len(levels) > 1))


def by_group(values: FloatArray, target: Target) -> FloatArray:
    """Sum the columns of each group's cases."""
    if (groups := target.groups) is None:
        return values
    members = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
    return np.asarray(values @ members)


def effective_groups(weights: FloatArray, target: Target) -> FloatArray:
    """How many equal groups each row of weights on the cases is worth."""
    totals = by_group(weights, target)
    return totals.sum(axis=1) ** 2 / np.maximum((totals**2).sum(axis=1), 1e-300)


def among(comparisons: Comparisons, arms: IntArray) -> Comparisons:
    """The comparisons between some increasing `arms`, by their positions."""
    rivals, sides, pivots, *_ = comparisons
    kept = np.flatnonzero(np.isin(arms, pivots))
    return comparisons._replace(rivals=rivals[arms], sides=sides[arms], pivots=kept)


def _chance_of_each(delta: float, n_comparisons: int, is_contest: bool) -> float:
    """The error rate that gives `delta` for all: Dunnett's, or else Bonferroni's."""
    if not is_contest or n_comparisons == 1 or delta < 1e-8:
        return delta / n_comparisons

    def excess(z: float) -> float:
        none = ndtr(math.sqrt(2) * z + _NODES) ** n_comparisons
        return float(1 - np.average(none, weights=_NODE_WEIGHTS) - delta)

    return float(ndtr(-brentq(excess, -10, 10)))
