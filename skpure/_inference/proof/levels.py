"""Evidence that assumes nothing about the features: step 2a of the manual's proof.

The unknown best mean μ lies in one of the cells between `edges`. Against "rival b
is best, with mean μ", pulls of b bet that its mean is below μ, and pulls of the
candidate bet that its mean is above μ - ε. Bets are constant within a cell, so the
log-evidence is concave in μ, and its values at the two ends bound it from below.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skpure._inference.proof.betting import N_RUNGS, Game
from skpure._inference.proof.evidence import Evidence
from skpure._inference.tally import Sample
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray


class LevelBets(NamedTuple):
    """A round's frozen cells and stakes, with a column for each cell."""

    edges: FloatArray
    below: IntArray  # on the pulls of each arm of the round, in increasing order
    rivals: IntArray
    above: IntArray  # on the candidate's pulls, against each of `rivals`


def first_edges(game: Game, epsilon: float) -> FloatArray:
    """One cell for every best mean that leaves room for a bad arm."""
    return np.array([game.low + epsilon, game.high])


def cell_ends(edges: FloatArray) -> FloatArray:
    """Both ends of each cell. An unbounded cell has its finite end twice."""
    ends = np.array([edges[:-1], edges[1:]])
    return np.where(np.isfinite(ends), ends, ends[::-1])


def add_round(
    evidence: Evidence,
    game: Game,
    epsilon: float,
    bets: LevelBets,
    sample: Sample,
) -> Evidence:
    """Settle one round's bets."""
    arms, rewards, counts = game.condense(sample)
    edges, ends = bets.edges, cell_ends(bets.edges)
    kept, if_bad = evidence.kept.copy(), evidence.if_bad.copy()

    # Evidence falls without limit towards an infinite end, so no bet may face one.
    below = bets.below * np.isfinite(edges[:-1])
    rows = np.unique(arms, return_inverse=True)[1]
    for block in row_blocks(len(arms), ends.size):
        growth = counts[block, None] * game.log_growth(
            game.bets(below[rows[block]], ends[0]), ends[:, None], rewards[block, None]
        )
        pulled, starts = np.unique(arms[block], return_index=True)
        kept[:, pulled] += np.add.reduceat(growth, starts, axis=1)

    own = arms == evidence.candidate
    if_bad[:, bets.rivals] += _candidate_growth(
        game.mirrored(),
        bets.above * np.isfinite(edges[1:]),
        epsilon - ends,
        -rewards[own],
        counts[own],
    )
    return replace(evidence, kept=kept, if_bad=if_bad)


def _candidate_growth(
    game: Game,
    stakes: IntArray,
    ends: FloatArray,
    rewards: FloatArray,
    counts: IntArray,
) -> FloatArray:
    """Many rivals share a stake, so settle each stake of each cell only once."""
    cells = np.arange(ends.shape[1])
    used = np.zeros((N_RUNGS, len(cells)), dtype=bool)
    used[stakes, cells] = True
    rung, cell = np.nonzero(used)
    bets = game.bets(rung, ends.min(axis=0)[cell])
    table = np.zeros((2, *used.shape))
    for block in row_blocks(len(rewards), 2 * len(bets)):
        growth = game.log_growth(bets[:, None], ends[:, cell, None], rewards[block])
        table[:, rung, cell] += growth @ counts[block]
    return table[:, stakes, cells]


def regrid(evidence: Evidence, old: FloatArray, new: FloatArray) -> Evidence:
    """Carry lower bounds over to other cells with the same outer edges.

    A part of a cell lies above the cell's chord. A union of cells gets the least of
    their values, and is cleared only if they all are.
    """
    if np.array_equal(old, new):
        return evidence
    both = np.union1d(old, new)
    parent = np.searchsorted(old, both[:-1], side="right") - 1
    starts = np.searchsorted(both, new[:-1])
    merged = np.diff(starts, append=len(parent)) > 1
    shares = np.zeros((2, len(parent)))
    widths = np.diff(old)[parent]
    bounded = np.isfinite(widths)
    offsets = cell_ends(both)[:, bounded] - old[parent[bounded]]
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
        kept=kept,
        if_bad=carry(evidence.if_bad),
        unclaimed=np.reshape([*map(carry, evidence.unclaimed)], (-1, *kept.shape)),
        cleared=np.logical_and.reduceat(evidence.cleared[:, parent], starts, axis=1),
    )
