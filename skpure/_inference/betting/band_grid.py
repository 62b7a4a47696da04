"""Choose the cells into which a proof divides the unknown level. Any are valid."""

import numpy as np

from skpure._inference.proof.bands import cell_ends, regrid
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._typing import FloatArray

# A cell's width over its distance from the centre: fewer cells, or better bets.
_WIDENING = 0.4
# The narrowest cell, as a share of ε, and bounds on their number: pulls against time.
_FINEST_CELL = 0.3
_MIN_CELLS, _MAX_CELLS, _MAX_PAIRS_TIMES_CELLS = 12, 32, 1_000_000


def on_fitting_cells(
    evidence: Evidence, goal: Goal, leader: int, means: FloatArray, sds: FloatArray
) -> Evidence:
    """The evidence, on cells that are finest where rivals and `leader` should meet."""
    if leader == NO_CANDIDATE:
        return evidence
    scale, n_pairs = max(goal.epsilon, sds[leader]), goal.n_best * len(means)
    edges = refine(
        evidence.edges,
        centre=means[leader] + goal.margin - goal.epsilon / 2,
        finest=_FINEST_CELL * scale,
        reach=4 * scale + float(np.ptp(means)) + abs(goal.offset),
        max_cells=min(max(_MAX_PAIRS_TIMES_CELLS // n_pairs, _MIN_CELLS), _MAX_CELLS),
    )
    return regrid(evidence, edges)


def refine(
    edges: FloatArray, centre: float, finest: float, reach: float, max_cells: int
) -> FloatArray:
    """Halve cells until they widen in step with their distance from `centre`.

    Unbounded cells are pushed `reach` away from it. Beyond `max_cells`, those that
    can best be spared are merged.
    """

    def coarseness(left: FloatArray, right: FloatArray) -> FloatArray:
        distance = np.abs(np.clip(centre, left, right) - centre)
        return (right - left) / (finest + _WIDENING * distance)

    for side, outer, inner in ((-1, 0, 1), (1, -1, -2)):
        if np.isinf(edges[outer]) and side * (edges[inner] - centre) < reach / 2:
            edges = np.union1d(edges, [centre + side * reach])
    while True:
        left, right = cell_ends(edges)
        middles = (left / 2 + right / 2)[coarseness(left, right) > 1]
        if len(finer := np.union1d(edges, middles)) == len(edges):
            break
        edges = finer
    while len(edges) > max_cells + 1:
        edges = np.delete(edges, 1 + coarseness(edges[:-2], edges[2:]).argmin())
    return edges
