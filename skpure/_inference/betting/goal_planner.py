"""What a goal of a proof by heights should cost, and the bets for it. Any are valid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.special import ndtr

from skpure._inference.betting.bet_sizing import cautious_gaps
from skpure._inference.proof.bands import BandBets, band_ends
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal, undecided
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray

# Posterior standard deviations by which to lower a candidate's mean, in planning. Less
# is quicker, unless the mean was a lucky one.
_CANDIDATE_DOUBT = 0.3
# Gaps are taken to be at least this multiple of ε. A lower one wastes pulls on near
# ties, and a higher one bets too much on them.
LEAST_GAP = 0.5
# A rival's bet is halved at a height that its mean is this many standard deviations
# above. More keeps evidence for a mean that may yet fall, and loses more if it stays.
_BENEFIT_OF_DOUBT = 0.7
# A bet is at most that which should win this multiple of its deficit, for a rival and
# for a candidate. More would be no use if it won, and would cost if it lost.
_RIVAL_COVER, _CANDIDATE_COVER = 1.5, 0.65
# A candidate bets for at least this share of a deficit, should the rival fall short.
_LEAST_SHARE_OF_DEFICIT = 1 / 12
# The candidates' pulls are sought among these, and then among these multiples of the
# best, against so many pairs of a candidate and a rival: a closer plan, or a quicker.
_COARSE, _FINE = np.r_[0, 5.0 ** np.arange(16)], 1.25 ** np.arange(-5, 6)
_MAX_PLANNED_PAIRS = 2000


class Prospects(Protocol):
    """What pulls should prove of means that are below heights. Arguments broadcast."""

    @property
    def n_left(self) -> FloatArray | IntArray:
        """How many more pulls each arm can have."""

    def mirrored(self) -> Self:
        """For the same pulls, and negated rewards."""

    def evidence(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, n: FloatArray
    ) -> FloatArray:
        """The log-evidence that `n` more pulls should give."""

    def pulls(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, nats: FloatArray
    ) -> FloatArray:
        """The pulls that should give `nats` of it."""

    def stakes(
        self,
        arms: IntArray,
        lowest: FloatArray,
        gaps: FloatArray,
        n: FloatArray | IntArray,
        nats: FloatArray,
    ) -> IntArray:
        """Kelly's stakes for `gaps`, or smaller ones if `n` pulls need only `nats`."""


@dataclass(frozen=True)
class GoalPlanner:
    """A goal, its evidence, and what is believed of the arms, in the goal's sign."""

    goal: Goal
    evidence: Evidence
    prospects: Prospects
    means: FloatArray
    sds: FloatArray
    floors: FloatArray  # what each mean is certainly at least
    gain: float = 0.0  # by how much better candidates may yet be found

    @cached_property
    def candidates(self) -> IntArray:
        """The arms that are backed, of which there may be none."""
        return np.array([a for a in self.evidence.candidates if a != NO_CANDIDATE], int)

    @cached_property
    def deficits(self) -> FloatArray:
        """The log-evidence that is lacking, by candidate, end, rival and band."""
        return np.maximum(self.goal.needed - self.evidence.totals, 0)

    @cached_property
    def reaches(self) -> FloatArray:
        """For each candidate, the highest height that it should be able to refute."""
        if not self.evidence.has_candidates:
            return np.array([self.goal.margin])
        own = self.means - _CANDIDATE_DOUBT * self.sds
        return own[self.candidates] + self.gain + self.goal.margin

    def rival_pulls(self, n_own: FloatArray, rivals: IntArray) -> FloatArray:
        """What each rival should need, against each candidate, after each `n_own`."""
        edges, a = self.evidence.edges, self.candidates[:, None, None]
        at_ends = self.deficits[:, :, rivals] * ~self.evidence.cleared[:, None, rivals]
        deficits = np.zeros((len(at_ends), len(rivals), len(edges)))
        deficits[..., :-1] = at_ends[:, 0]
        deficits[..., 1:] = np.maximum(deficits[..., 1:], at_ends[:, 1])
        is_open = np.isfinite(edges) & deficits.any(axis=(0, 1))
        heights, left = edges[is_open], deficits[None, ..., is_open]
        if self.evidence.has_candidates:
            heights = np.maximum(heights, self.floors[a].min() + self.goal.margin)
            gains = self.prospects.mirrored().evidence(
                a,
                self.goal.margin - heights,
                self.goal.margin - self.reaches[:, None, None],
                n_own[:, None, None, None],
            )
            left = np.maximum(left - gains, 0)
        least = np.maximum(LEAST_GAP * self.goal.epsilon, self.sds[rivals] / 3)
        theirs = np.minimum(self.means[rivals], self.reaches.min() - least)
        pulls = self.prospects.pulls(rivals[:, None], heights, theirs[:, None], left)
        return pulls.max(axis=-1, initial=0)

    def bets(self, counts: IntArray, needs: FloatArray, caution: float = 1) -> BandBets:
        """Stakes on a round of `counts` pulls, out of the `needs` that are predicted.

        `caution` scales the model's standard deviations.
        """
        evidence, arms = self.evidence, np.flatnonzero(counts)
        n_bands = len(evidence.edges) - 1
        below = np.zeros((len(arms), n_bands), np.uint8)
        for block in row_blocks(len(arms), 8 * n_bands):
            below[block] = self._below(arms[block], counts[arms[block]], caution)
        # A candidate that is dropped will be a rival of the others.
        is_rival = evidence.standing & evidence.has_candidates
        is_rival[self.candidates] = len(self.candidates) > 1
        rivals = np.flatnonzero(is_rival)
        above = np.zeros((len(evidence.candidates), len(rivals), n_bands), np.uint8)
        for block in row_blocks(len(rivals), 2 * above.shape[0] * n_bands):
            above[:, block] = self._above(rivals[block], counts, needs)
        return BandBets(evidence.edges, below, rivals, above)

    def _below(self, arms: IntArray, counts: IntArray, caution: float) -> IntArray:
        ends, column = band_ends(self.evidence.edges), arms[:, None]
        # Against a line that is known, only the lowest height can be hard to refute.
        heights = ends[0] if self.goal.reference == NO_CANDIDATE else ends.mean(axis=0)
        expected, sds = heights - self.means[column], caution * self.sds[column]
        gaps = cautious_gaps(expected, sds, LEAST_GAP * self.goal.epsilon)
        # What is lost at a height that the mean is well above, candidates must make up.
        gaps *= ndtr(_BENEFIT_OF_DOUBT + expected / np.maximum(sds, 1e-300))
        nats = _RIVAL_COVER * self.deficits[:, :, arms].max(axis=(0, 1), initial=0.1)
        return self.prospects.stakes(column, ends[0], gaps, counts[:, None], nats)

    def _above(self, rivals: IntArray, counts: IntArray, needs: FloatArray) -> IntArray:
        """Bet only for the part of each deficit that the rival's pulls will leave."""
        ends, margin = band_ends(self.evidence.edges), self.goal.margin
        a, b = self.candidates[:, None, None], rivals[:, None]
        is_chosen = np.isin(b, self.candidates)
        expected = self.prospects.evidence(
            b, ends[:, None], self.means[b], needs[b] * ~is_chosen
        )
        deficits = self.deficits[:, :, rivals]
        left = np.maximum(deficits - expected, _LEAST_SHARE_OF_DEFICIT * deficits)
        # This round's part of it. Bets add nothing to a mean that will be exact.
        n, n_own = np.maximum(counts[a], 1), np.maximum(needs, counts)[a].clip(1)
        part = n / n_own * (1 - n_own / np.maximum(self.prospects.n_left[a], n_own))
        nats = _CANDIDATE_COVER * part * left.max(axis=1)
        gaps = self.reaches[:, None, None] - ends.mean(axis=0)
        stakes = self.prospects.mirrored().stakes(a, margin - ends[1], gaps, n, nats)
        return stakes * (a != b) * (is_chosen | ~self.evidence.cleared[:, rivals])


def predict_needs(planners: Sequence[GoalPlanner]) -> FloatArray:
    """The fewest further pulls of each arm that should complete the proof.

    The planners have the same candidates, and a rival needs only one of them.
    """
    first = planners[0]
    candidates, n_left = first.candidates, first.prospects.n_left
    rivals = np.flatnonzero(undecided([c.evidence for c in planners]))

    def rival_pulls(n_own: FloatArray, arms: IntArray) -> FloatArray:
        return np.min([c.rival_pulls(n_own, arms) for c in planners], axis=0)

    needs, tried, n_own = np.zeros(len(n_left)), _COARSE, np.zeros(1)
    if len(candidates):
        step = 1 + len(candidates) * len(rivals) // _MAX_PLANNED_PAIRS
        for _ in range(2):
            tried = np.unique(np.minimum(tried, n_left[candidates].max()))
            pulls = rival_pulls(tried, rivals[::step])
            theirs = pulls.max(axis=1)
            # A candidate needs only so many that no rival needs more on its account.
            suffices = (pulls <= theirs[:, None, None]).all(axis=3)
            own = np.minimum(tried[suffices.argmax(axis=1)], n_left[candidates])
            best = (own.sum(axis=1) + step * theirs.sum(axis=1)).argmin()
            needs[candidates], n_own = own[best], tried[[best]]
            tried = np.r_[tried[:best], n_own * _FINE]
    theirs = rival_pulls(n_own, rivals)[0].max(axis=0)
    needs[rivals] = np.maximum(theirs, theirs > 0)
    needs[candidates] = needs[candidates].clip(1)
    return np.minimum(needs, n_left)
