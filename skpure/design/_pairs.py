"""The pairs of points that lie furthest apart, without an array of all pairs."""

from typing import NamedTuple

import numpy as np

from skpure._typing import FloatArray, IntArray
from skpure.design._geometry import squared_norms, tie_breakers

BLOCK_SIZE = 2**16


class FarPairs(NamedTuple):
    """Pairs (a row each), their squared distances, and a bound on all others'."""

    pairs: IntArray
    distances: FloatArray
    bound: float


def far_pairs(points: FloatArray, budget: float, enough: float = 0.0) -> FarPairs:
    """Give outlying points their furthest partners, and bound the squared diameter.

    Points are taken from the outside in. Two of them are no further apart than the
    sum of their radii, so a pair is skipped if that cannot exceed `enough` or the
    largest distance so far. The same sum bounds whatever is left when `budget`
    distances have been computed.
    """
    n = len(points)
    centred = points - points.mean(axis=0)
    squares = squared_norms(centred)
    order = np.argsort(-squares * tie_breakers(n))
    centred, squares = centred[order], squares[order]
    radii = np.sqrt(np.maximum.accumulate(squares[::-1])[::-1])
    depths = -radii
    found, distances = [], []
    largest = skipped = 0.0
    start = 0
    while start < n - 1:
        reach = np.sqrt(enough or largest)
        stop = int(np.searchsorted(depths, radii[start] - reach, side="right"))
        if budget <= 0:
            stop = start
        stop = max(stop, start + 1 if start else 2)
        if stop < n:
            skipped = max(skipped, (radii[start] + radii[stop]) ** 2)
        if stop == start + 1:
            break
        end = min(stop, start + max(16, BLOCK_SIZE // (stop - start)))
        block = (-2 * centred[start:end]) @ centred[start:stop].T
        block += squares[start:stop]
        partners = block.argmax(axis=1)
        rows = np.arange(end - start)
        found.append(start + np.column_stack([rows, partners]))
        distances.append(block[rows, partners] + squares[start:end])
        largest = max(largest, distances[-1].max())
        budget -= block.size
        start = end
    pairs = np.sort(order[np.concatenate(found)], axis=1)
    return FarPairs(pairs, np.concatenate(distances), float(max(largest, skipped)))
