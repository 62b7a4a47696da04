"""The account of a proof: steps 3 to 5 of the one in the manual.

Each rival has one hypothesis for each cell: that it is the best arm, and that its
mean lies in that cell. A certificate needs every hypothesis to be cleared.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skpure._typing import BoolArray, FloatArray, IntArray

NO_CANDIDATE = -1
# The share of δ for the first proof. More saves it pulls, and costs each restart some.
_FIRST_SHARE = 0.9
# How many former candidates may reclaim their evidence, and in how much memory.
_MAX_FORMER = 3
_MAX_UNCLAIMED_VALUES = 400_000


def log_threshold(delta: float, n_restarts: int) -> float:
    """The log-evidence that clears a hypothesis. All proofs' errors sum to `delta`."""
    r = n_restarts
    share = (1 - _FIRST_SHARE) / (r * (r + 1)) if r else _FIRST_SHARE
    return -math.log(share * delta)


@dataclass(frozen=True)
class Evidence:
    """Log-evidence, of shape (ends of a cell, rivals, cells).

    `kept` counts for any candidate. The present candidate's rounds have added
    `if_bad` if it is more than ε below the best arm, and `if_good` if it is not.
    What some `former` candidates left `unclaimed` counts again if they return.
    """

    candidate: int
    kept: FloatArray
    if_bad: FloatArray
    if_good: FloatArray
    cleared: BoolArray  # (rivals, cells), for the present candidate
    former: IntArray
    unclaimed: FloatArray  # (former candidates, ends, rivals, cells)

    @classmethod
    def blank(cls, n_ends: int, n_arms: int) -> Self:
        """One cell, no evidence and no candidate."""
        kept, if_bad = np.zeros((2, n_ends, n_arms, 1))
        cleared = np.zeros((n_arms, 1), dtype=bool)
        nobody = np.empty(0, np.intp), np.empty((0, *kept.shape))
        return cls(NO_CANDIDATE, kept, if_bad, np.zeros((1, 1, 1)), cleared, *nobody)

    @property
    def total(self) -> FloatArray:
        """What the wealth is at least, if the present candidate is bad."""
        return self.kept + self.if_bad

    def backing(self, candidate: int) -> Self:
        """Step 4: nobody knows if the last candidate was bad, so keep the lesser."""
        if candidate == self.candidate:
            return self
        lesser = np.minimum(self.if_bad, self.if_good)
        returning = self.former == candidate
        n_remembered = min(_MAX_FORMER, _MAX_UNCLAIMED_VALUES // lesser.size)
        former = np.r_[self.candidate, self.former[~returning]]
        unclaimed = np.concatenate([[self.if_bad - lesser], self.unclaimed[~returning]])
        remembered = np.flatnonzero(former != NO_CANDIDATE)[:n_remembered]
        return type(self)(
            candidate,
            kept=self.kept + lesser,
            if_bad=self.unclaimed[returning].sum(axis=0),
            if_good=np.zeros((1, 1, 1)),
            cleared=np.zeros_like(self.cleared),
            former=former[remembered],
            unclaimed=unclaimed[remembered],
        )

    @property
    def standing(self) -> BoolArray:
        """The rivals that are yet to be cleared."""
        return np.logical_or.reduce(~self.cleared, axis=1)

    @property
    def is_complete(self) -> bool:
        """Whether the candidate is certified."""
        return self.candidate != NO_CANDIDATE and bool(self.cleared.all())

    def conceded_to(self, candidate: int) -> Self:
        """Certify an arm that is known to be good without any bet."""
        return replace(self, candidate=candidate, cleared=np.ones_like(self.cleared))


class Goal(NamedTuple):
    """What is to be proved: the tolerance, the evidence it takes, and among whom."""

    epsilon: float
    threshold: float
    allowed: BoolArray

    def clear(self, evidence: Evidence) -> Evidence:
        """Step 5: clear what has reached the threshold at both ends of its cell."""
        cleared = evidence.cleared | (evidence.total.min(axis=0) >= self.threshold)
        cleared[~self.allowed] = True
        if evidence.candidate != NO_CANDIDATE:
            cleared[evidence.candidate] = True
        return replace(evidence, cleared=cleared)
