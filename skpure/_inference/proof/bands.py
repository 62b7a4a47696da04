"""Evidence that assumes nothing about the features: step 2a of the manual's proof.

The unknown best mean μ lies in one of the bands between `edges`. Against "rival b
is best, with mean μ", pulls of b bet that its mean is below μ, and pulls of the
candidate bet that its mean is above μ - ε. Bets are constant within a band, so the
log-evidence is concave in μ, and its values at the two ends bound it from below.
"""

from dataclasses import replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from skpure._inference.proof.betting import N_RUNGS, Game
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.tally import Sample
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray


class BandBets(NamedTuple):
    """A round's frozen bands and stakes, with a column for each band."""

    edges: FloatArray
    below: IntArray  # on the pulls of each arm of the round, in increasing order
    rivals: IntArray
    above: IntArray  # on each candidate's pulls, against each of `rivals`


def first_edges(goal: Goal, low: float, high: float) -> FloatArray:
    """One band for every height that leaves room for a lead. Its left end is open."""
    lowest, top = (low, high) if goal.sign > 0 else (-high, -low)
    floor = 0 if goal.reference == NO_CANDIDATE else lowest
    return np.array([floor + goal.margin, top])


def band_ends(edges: FloatArray) -> FloatArray:
    """Both ends of each band. An unbounded band has its finite end twice."""
    ends = np.array([edges[:-1], edges[1:]])
    return np.where(np.isfinite(ends), ends, ends[::-1])


class Outcomes(Protocol):
    """What a round's bets are settled on: rewards, or estimates from drawn cases."""

    @property
    def arms(self) -> IntArray:
        """The arm of each outcome, in increasing order."""

    def mirrored(self) -> Self:
        """The outcomes of negated rewards."""

    def log_growth(
        self, which: IntArray, stakes: IntArray, lowest: FloatArray, heights: FloatArray
    ) -> FloatArray:
        """The evidence of outcomes `which` that their arms' means are below `heights`.

        The bets are safe from `lowest` upwards. The arguments are broadcast together.
        """


class Rewards(NamedTuple):
    """The outcomes of independent pulls, each standing for `counts` of them."""

    game: Game
    arms: IntArray
    values: FloatArray
    counts: IntArray

    @classmethod
    def of(cls, game: Game, sample: Sample) -> Self:
        """Condense a round's rewards."""
        return cls(game, *game.condense(sample))

    def mirrored(self) -> Self:
        """See `Outcomes`."""
        return self._replace(game=self.game.mirrored(), values=-self.values)

    def log_growth(
        self, which: IntArray, stakes: IntArray, lowest: FloatArray, heights: FloatArray
    ) -> FloatArray:
        """See `Outcomes`."""
        bets = self.game.bets(stakes, lowest)
        growth = self.game.log_growth(bets, heights, self.values[which])
        return self.counts[which] * growth


def add_round(
    evidence: Evidence, margin: float, bets: BandBets, outcomes: Outcomes
) -> Evidence:
    """Settle one round's bets."""
    edges, ends = bets.edges, band_ends(bets.edges)
    kept, if_bad = evidence.kept.copy(), evidence.if_bad.copy()

    # Evidence falls without limit towards an infinite end, so no bet may face one.
    below = bets.below * np.isfinite(edges[:-1])
    rows = np.unique(outcomes.arms, return_inverse=True)[1]
    entries = np.arange(len(rows))
    for block in row_blocks(len(rows), ends.size):
        growth = outcomes.log_growth(
            entries[block, None], below[rows[block]], ends[0], ends[:, None]
        )
        pulled, starts = np.unique(outcomes.arms[block], return_index=True)
        kept[:, pulled] += np.add.reduceat(growth, starts, axis=1)

    for i, candidate in enumerate(evidence.candidates):
        if_bad[i][:, bets.rivals] += _candidate_growth(
            outcomes.mirrored(),
            entries[outcomes.arms == candidate],
            bets.above[i] * np.isfinite(edges[1:]),
            margin - ends,
        )
    return replace(evidence, kept=kept, if_bad=if_bad)


def _candidate_growth(
    outcomes: Outcomes, own: IntArray, stakes: IntArray, ends: FloatArray
) -> FloatArray:
    """Many rivals share a stake, so settle each stake of each band only once."""
    bands = np.arange(ends.shape[1])
    used = np.zeros((N_RUNGS, len(bands)), dtype=bool)
    used[stakes, bands] = True
    rung, band = np.nonzero(used)
    lowest, heights = ends.min(axis=0)[band, None], ends[:, band, None]
    table = np.zeros((2, *used.shape))
    for block in row_blocks(len(own), 2 * len(rung)):
        growth = outcomes.log_growth(own[block], rung[:, None], lowest, heights)
        table[:, rung, band] += growth.sum(axis=-1)
    return table[:, stakes, bands]


def clear_within(
    evidence: Evidence, needed: float, floors: FloatArray, ceilings: FloatArray
) -> Evidence:
    """Clear what can be, if heights lie in (a candidate's floor, a rival's ceiling].

    Only that part of a band has to reach the evidence `needed`, and it may be empty.
    """
    edges = evidence.edges
    starts = np.maximum(edges[:-1], floors[:, None, None])
    stops = np.minimum(edges[1:], ceilings[:, None])
    left, right = np.nan_to_num(band_ends(edges), posinf=0, neginf=0)
    at_left, at_right = evidence.totals.swapaxes(0, 1)
    slopes = (at_right - at_left) / np.where(right > left, right - left, np.inf)
    rises = [slopes * (end.clip(left, right) - left) for end in (starts, stops)]
    least = at_left + np.minimum(*rises)
    cleared = evidence.cleared | (stops <= starts) | (least >= needed)
    return replace(evidence, cleared=cleared)


def regrid(evidence: Evidence, new: FloatArray) -> Evidence:
    """Carry lower bounds over to other bands with the same outer edges.

    A part of a band lies above the band's chord. A union of bands gets the least of
    their values, and is cleared only if they all are.
    """
    if np.array_equal(old := evidence.edges, new):
        return evidence
    both = np.union1d(old, new)
    parent = np.searchsorted(old, both[:-1], side="right") - 1
    starts = np.searchsorted(both, new[:-1])
    merged = np.diff(starts, append=len(parent)) > 1
    shares = np.zeros((2, len(parent)))
    widths = np.diff(old)[parent]
    bounded = np.isfinite(widths)
    offsets = band_ends(both)[:, bounded] - old[parent[bounded]]
    shares[:, bounded] = offsets / widths[bounded]

    def carry(values: FloatArray) -> FloatArray:
        carried = np.empty((2, values.shape[1], len(starts)), values.dtype)
        for block in row_blocks(values.shape[1], shares.size):
            left, right = values[:, block][..., parent]
            parts = (1 - shares[:, None]) * left + shares[:, None] * right
            least = np.minimum.reduceat(parts.min(axis=0), starts, axis=1)
            carried[:, block] = np.where(merged, least, parts[..., starts])
        return carried

    kept = carry(evidence.kept)
    return replace(
        evidence,
        edges=new,
        kept=kept,
        if_bad=np.array([*map(carry, evidence.if_bad)]),
        unclaimed=np.reshape([*map(carry, evidence.unclaimed)], (-1, *kept.shape)),
        cleared=np.logical_and.reduceat(evidence.cleared[..., parent], starts, axis=2),
    )
