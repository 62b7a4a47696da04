"""A round of a proof: the sizes that it may take, and what a planner proposes."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from skpure._typing import FloatArray, IntArray

Bets = TypeVar("Bets")

# A round is not worth planning for fewer pulls than this, unless they should suffice.
FEW_PULLS = 16
# The least size of a round, as a share of the pulls made: fewer rounds, or less
# overshoot. So that every run ends, it rises by _GROWTH a round once a proof has had
# _MANY_SMALL rounds that each added under _SMALL of the pulls.
_LEAST_SHARE, _LEAST_SHARE_AT_END, _LEAST_SHARE_IF_LONG = 0.025, 0.01, 0.3
_SMALL, _MANY_SMALL, _GROWTH = 0.1, 16, 1.2
# An arm's count grows by at most this share in a round, as its mean may prove lower.
_ARM_GROWTH = 0.7


def steady(counts: IntArray) -> FloatArray:
    """The most pulls that a round gives arms that have had these `counts`."""
    return _ARM_GROWTH * (1 + counts)


class Proposal(NamedTuple, Generic[Bets]):
    """A round: a count for every arm, the candidates, and the bets on them."""

    counts: IntArray
    candidates: tuple[int, ...]
    bets: Bets
    pulls_to_go: float  # predicted, until the certificate


class RoundSizes(NamedTuple):
    """The sizes that a round may take: a multiple of `batch`, or all that is `left`."""

    batch: int
    left: int
    spent: int
    n_small: int  # rounds of the present proof, so far

    @classmethod
    def after(cls, earlier: Sequence[int], batch: int, left: int, spent: int) -> Self:
        """For the round that follows those of the `earlier` sizes in a proof."""
        totals = spent - np.sum(earlier) + np.cumsum(earlier)
        return cls(batch, left, spent, int(np.sum(earlier < _SMALL * totals)))

    def least(self, pulls_to_go: float) -> float:
        """A floor under the size, which is lower if twice `pulls_to_go` is."""
        growth = _GROWTH ** int(np.clip(self.n_small - _MANY_SMALL, 0, 99))
        floor = min(_LEAST_SHARE_IF_LONG, _LEAST_SHARE_AT_END * growth)
        wanted = 2 * pulls_to_go / max(self.spent, 1)
        share = np.clip(wanted, floor, max(floor, _LEAST_SHARE))
        return max(float(share) * self.spent, min(2 * pulls_to_go, FEW_PULLS))

    def size(self, wanted: float) -> int:
        """The nearest size to `wanted`."""
        batches = max(1, round(float(min(wanted, self.left)) / self.batch))
        return min(batches * self.batch, self.left)
