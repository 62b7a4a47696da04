"""The account of a proof: steps 3 and 4 of the one in the manual.

Each candidate and rival have one hypothesis for each band: that the rival's mean is at
least some height in that band, and the candidate's is more than a margin below it. A
rival is ruled out once all its hypotheses are cleared.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._inference.question.base import ZERO
from skpure._typing import BoolArray, FloatArray, IntArray

NO_CANDIDATE = ZERO
# How many former candidates may reclaim their evidence, for each present one, and in
# how much memory.
_MAX_FORMER = 3
_MAX_UNCLAIMED_VALUES = 400_000


@dataclass(frozen=True)
class Evidence:
    """Log-evidence, of shape (ends of a band, rivals, bands).

    `kept` counts for any candidate. Each present candidate's rounds have added its
    `if_bad` if it is bad, and `if_good` if it is not. What some `former` candidates
    left `unclaimed` counts again if they return.
    """

    edges: FloatArray  # of the bands; empty if the proof has no heights
    candidates: tuple[int, ...]
    kept: FloatArray
    if_bad: FloatArray  # (candidates, ends, rivals, bands)
    if_good: FloatArray  # zero, unless there is only one candidate
    cleared: BoolArray  # (candidates, rivals, bands)
    former: IntArray
    unclaimed: FloatArray  # (former candidates, ends, rivals, bands)

    @classmethod
    def blank(cls, n_arms: int, edges: FloatArray | None = None) -> Self:
        """No evidence and no candidate. Without `edges`, a rival has one number."""
        shape = (1, n_arms, 1) if edges is None else (2, n_arms, len(edges) - 1)
        return cls(
            edges=np.empty(0) if edges is None else edges,
            candidates=(NO_CANDIDATE,),
            kept=np.zeros(shape),
            if_bad=np.zeros((1, *shape)),
            if_good=np.zeros((1, 1, 1)),
            cleared=np.zeros((1, *shape[1:]), dtype=bool),
            former=np.empty(0, np.intp),
            unclaimed=np.empty((0, *shape)),
        )

    @property
    def has_candidates(self) -> bool:
        """Whether any arm is backed."""
        return self.candidates != (NO_CANDIDATE,)

    @property
    def totals(self) -> FloatArray:
        """For each candidate, what the wealth is at least if that one is bad."""
        lesser = np.minimum(self.if_bad, self.if_good)
        return self.kept + self.if_bad + (lesser.sum(axis=0) - lesser)

    @property
    def standing(self) -> BoolArray:
        """The rivals that are yet to be ruled out."""
        return np.asarray(~self.cleared.all(axis=(0, 2)))

    def backing(self, *candidates: int) -> Self:
        """Step 4: nobody knows if a dropped candidate was bad, so keep the lesser."""
        if candidates == self.candidates:
            return self
        present = np.array(self.candidates)
        leaving = ~np.isin(present, candidates)
        lesser = np.minimum(self.if_bad[leaving], self.if_good)
        former = np.r_[present[leaving], self.former]
        unclaimed = np.concatenate([self.if_bad[leaving] - lesser, self.unclaimed])

        if_bad = np.zeros((len(candidates), *self.kept.shape))
        cleared = np.zeros((len(candidates), *self.kept.shape[1:]), dtype=bool)
        for i, arm in enumerate(candidates):
            if arm in self.candidates:
                old = self.candidates.index(arm)
                if_bad[i], cleared[i] = self.if_bad[old], self.cleared[old]
            else:
                if_bad[i] = unclaimed[former == arm].sum(axis=0)
        # A candidate was cleared as a rival only because it was chosen too.
        cleared[:, present[leaving]] = False

        most = min(_MAX_FORMER * len(if_bad), _MAX_UNCLAIMED_VALUES // self.kept.size)
        remembered = np.flatnonzero(~np.isin(former, [NO_CANDIDATE, *candidates]))[
            :most
        ]
        return replace(
            self,
            candidates=candidates,
            kept=self.kept + lesser.sum(axis=0),
            if_bad=if_bad,
            if_good=np.zeros((1, 1, 1)),
            cleared=cleared,
            former=former[remembered],
            unclaimed=unclaimed[remembered],
        )

    def conceding(self, rivals: BoolArray | bool) -> Self:
        """Rule out `rivals`, which are known not to lead without any bet."""
        return replace(self, cleared=self.cleared | np.reshape(rivals, (-1, 1)))
