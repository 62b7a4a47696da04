"""What the bounds prove: steps D4 to D6 of doc/methods/certified_decisions.rst.

Bounds come in an array with a column for each arm, and a row for each of the `sides`.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.proof.goals import evidence_needed
from skpure._inference.question import Question, WithinLimits
from skpure._inference.question.front import Front
from skpure._outcome import Limit, limits_of
from skpure._typing import BoolArray, FloatArray, IntArray

# The share of δ for floors. Only the answer's arms need one, and all others a ceiling.
_FLOORS_SHARE = 0.25


class Side(NamedTuple):
    """The means of an outcome, or of the reward if it has no `name`, times `sign`."""

    name: str | None
    sign: int
    needed: float  # the log-evidence that a ceiling on them takes


class Terms(NamedTuple):
    """The best arm within `limits`, the cheapest that is as good, or all of the front.

    With equal `prices` these are one question.
    """

    epsilon: float
    limits: list[Limit]
    prices: FloatArray
    is_front: bool
    allowed: BoolArray

    @classmethod
    def of(cls, question: Question, epsilon: float, allowed: BoolArray) -> Self:
        """Of a question whose second numbers, apart from limits, are known."""
        assert isinstance(question, WithinLimits)
        known = question.seconds.known
        assert known or type(question) is WithinLimits
        prices = known.values if known else np.zeros(len(allowed))
        limits = sorted(limits_of(question.seconds.outcomes))  # accounts go by position
        return cls(epsilon, limits, prices, isinstance(question, Front), allowed)

    @property
    def marks(self) -> tuple[FloatArray, FloatArray]:
        """Columns of each limit, signed so that more meets it, and of its ε."""
        pairs = [(limit.side * limit.bound, limit.epsilon) for limit in self.limits]
        table = np.array(pairs).reshape(-1, 2)
        return table[:, :1], table[:, 1:]

    def sides(self, delta: float, n_restarts: int) -> list[Side]:
        """Step D4: the reward's ceiling and floor, and then those for each limit."""
        n_prices = len(np.unique(self.prices[self.allowed]))
        n_witnesses = n_prices if self.is_front else min(n_prices, 2)
        signed = [(None, 1), *((limit.name, limit.side) for limit in self.limits)]
        n_false = {
            1: n_witnesses * len(signed) / (1 - _FLOORS_SHARE),
            -1: self.allowed.sum() / _FLOORS_SHARE,
        }
        needed = evidence_needed(delta, n_restarts)
        return [
            Side(name, sign * facing, needed + math.log(n))
            for name, sign in signed
            for facing, n in n_false.items()
        ]

    def slack(self, means: FloatArray) -> FloatArray:
        """By how many ε each arm meets the limits, from a row for each side."""
        bounds, epsilons = self.marks
        slack = ((means[2::2] - bounds) / epsilons).min(axis=0, initial=np.inf)
        return np.where(self.allowed, slack, -np.inf)

    def answer(self, bounds: FloatArray, means: FloatArray) -> IntArray | None:
        """Step D5: an answer that is right if the bounds hold, if there is one yet.

        Among several, the estimated `means` choose one that seems to meet the limits.
        """
        floors, is_likely = -bounds[1], self.slack(means) >= 0
        is_rival, is_sound = self._rivals(bounds), self._sound(bounds)
        if not (is_rival.any() or is_likely.any()):
            return np.empty(0, np.intp)
        for pool in filter(np.any, (is_sound & is_likely, is_sound)):
            if not self.is_front:
                arms = np.flatnonzero(pool)
                return arms[np.lexsort((-means[0, arms], self.prices[arms]))[:1]]
            is_step = steps(np.where(pool, floors, -np.inf), self.prices)
            reach = _best_so_far(np.where(is_step, floors, -np.inf), self.prices)
            is_unmatched = is_rival & (bounds[0] > reach + self.epsilon)
            if pool[is_unmatched].all():  # an arm matches itself
                return np.flatnonzero(is_step | is_unmatched)
        return None

    def standing(self, bounds: FloatArray) -> BoolArray:
        """The arms that the bounds do not yet rule out."""
        floors = np.where(self._meeting(bounds), -bounds[1], -np.inf)
        reach = _best_so_far(floors, self.prices * self.is_front)
        stands = self._rivals(bounds) & (bounds[0] > reach + self.epsilon)
        if self.is_front:
            return stands | steps(floors, self.prices)
        is_near = self._near_best(bounds)
        return stands | is_near & (self.prices < self.prices[self.allowed].max())

    def _meeting(self, bounds: FloatArray) -> BoolArray:
        """The arms that meet every limit to within its ε."""
        marks, epsilons = self.marks
        return self.allowed & (-bounds[3::2] >= marks - epsilons).all(axis=0)

    def _rivals(self, bounds: FloatArray) -> BoolArray:
        """The arms that may meet them all with ε to spare."""
        marks, epsilons = self.marks
        return self.allowed & (bounds[2::2] >= marks + epsilons).all(axis=0)

    def _near_best(self, bounds: FloatArray) -> BoolArray:
        """The rivals that may be within ε/2 of the best."""
        best = -bounds[1].min(where=self._meeting(bounds), initial=np.inf)
        return self._rivals(bounds) & (bounds[0] >= best - self.epsilon / 2)

    def _sound(self, bounds: FloatArray) -> BoolArray:
        """The arms that no rival could put wrong by their being selected."""
        ceilings = np.where(self._rivals(bounds), bounds[0], -np.inf)
        highest = _best_so_far(ceilings, self.prices * self.is_front)
        is_sound = self._meeting(bounds) & (highest <= self.epsilon - bounds[1])
        if self.is_front:
            return is_sound
        least = self.prices.min(where=self._near_best(bounds), initial=np.inf)
        return is_sound & (self.prices <= least)


def steps(values: FloatArray, prices: FloatArray, lead: float = 0.0) -> BoolArray:
    """From cheap to dear, the arms whose value passes the last one's by over `lead`."""
    order = np.lexsort((-values, prices))
    highest, is_step = np.maximum.accumulate(values[order]), np.zeros(len(order), bool)
    last = -np.inf
    while (place := np.searchsorted(highest, last + lead, side="right")) < len(order):
        is_step[order[place]], last = True, highest[place]
    return is_step


def _best_so_far(values: FloatArray, prices: FloatArray) -> FloatArray:
    """For each arm, the largest value of the other arms that cost no more."""
    order = np.lexsort((-values, prices))
    ranked, best = values[order], np.empty(len(values))
    before = np.r_[-np.inf, np.maximum.accumulate(ranked)[:-1]]
    after = np.r_[np.where(np.diff(prices[order]) == 0, ranked[1:], -np.inf), -np.inf]
    best[order] = np.maximum(before, after)
    return best
