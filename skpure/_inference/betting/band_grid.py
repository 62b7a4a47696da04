"""Choose the bands into which a proof divides the unknown height. Any are valid."""

import numpy as np

from skpure._inference.proof.bands import band_ends, regrid
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._typing import FloatArray

# A band's width over its distance from the centre: fewer bands, or better bets.
_WIDENING = 0.4
# The narrowest band, as a share of ε, and bounds on their number: pulls against time.
_FINEST_BAND = 0.3
_MIN_BANDS, _MAX_BANDS, _MAX_PAIRS_TIMES_BANDS = 12, 32, 1_000_000


def on_fitting_bands(
    evidence: Evidence, goal: Goal, leader: int, means: FloatArray, sds: FloatArray
) -> Evidence:
    """The evidence, on bands that are finest where rivals and `leader` should meet."""
    if leader == NO_CANDIDATE:
        return evidence
    scale, n_pairs = max(goal.epsilon, sds[leader]), goal.n_best * len(means)
    edges = refine(
        evidence.edges,
        centre=means[leader] + goal.margin - goal.epsilon / 2,
        finest=_FINEST_BAND * scale,
        reach=4 * scale + float(np.ptp(means)) + abs(goal.offset),
        max_bands=min(max(_MAX_PAIRS_TIMES_BANDS // n_pairs, _MIN_BANDS), _MAX_BANDS),
    )
    return regrid(evidence, edges)


def refine(
    edges: FloatArray, centre: float, finest: float, reach: float, max_bands: int
) -> FloatArray:
    """Halve bands until they widen in step with their distance from `centre`.

    Unbounded bands are pushed `reach` away from it. Beyond `max_bands`, those that
    can best be spared are merged.
    """

    def coarseness(left: FloatArray, right: FloatArray) -> FloatArray:
        distance = np.abs(np.clip(centre, left, right) - centre)
        return (right - left) / (finest + _WIDENING * distance)

    for side, outer, inner in ((-1, 0, 1), (1, -1, -2)):
        if np.isinf(edges[outer]) and side * (edges[inner] - centre) < reach / 2:
            edges = np.union1d(edges, [centre + side * reach])
    while True:
        left, right = band_ends(edges)
        middles = (left / 2 + right / 2)[coarseness(left, right) > 1]
        if len(finer := np.union1d(edges, middles)) == len(edges):
            break
        edges = finer
    while len(edges) > max_bands + 1:
        edges = np.delete(edges, 1 + coarseness(edges[:-2], edges[2:]).argmin())
    return edges
