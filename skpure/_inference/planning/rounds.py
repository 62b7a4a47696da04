"""A round of a proof: the sizes that it may take, and what a planner proposes."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skpure._typing import IntArray

Bets = TypeVar("Bets")

# A round is not worth planning for fewer pulls than this, unless they should suffice.
FEW_PULLS = 16
# The least size of a round, as a share of the pulls made: fewer rounds, or less
# overshoot. It rises by _GROWTH a round once a proof is long, so that every run ends.
_LEAST_SHARE, _LEAST_SHARE_AT_END, _LEAST_SHARE_IF_LONG = 0.025, 0.01, 0.3
_LONG_PROOF, _GROWTH = 26, 1.2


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
    n_rounds: int  # of the present proof, so far

    def least(self, pulls_to_go: float) -> float:
        """A floor under the size, which is lower if twice `pulls_to_go` is."""
        growth = _GROWTH ** int(np.clip(self.n_rounds - _LONG_PROOF, 0, 99))
        floor = min(_LEAST_SHARE_IF_LONG, _LEAST_SHARE_AT_END * growth)
        wanted = 2 * pulls_to_go / max(self.spent, 1)
        share = np.clip(wanted, floor, max(floor, _LEAST_SHARE))
        return max(float(share) * self.spent, min(2 * pulls_to_go, FEW_PULLS))

    def size(self, wanted: float) -> int:
        """The nearest size to `wanted`."""
        batches = max(1, round(float(min(wanted, self.left)) / self.batch))
        return min(batches * self.batch, self.left)
