"""The pairs of points that lie furthest apart, without an array of all pairs."""

from typing import NamedTuple

import numpy as np

from skpure._rows import squared_norms
from skpure._typing import FloatArray, IntArray
from skpure.design._geometry import tie_breakers

# Distances computed at once: few enough to stay in the processor's cache.
BLOCK_SIZE = 2**15
# The default budget covers every pair of this many points. Past them, it is this many
# distances and this many more a point: more would narrow a design's gap, slowly.
_FEW_POINTS, _LEAST_BUDGET, _BUDGET_A_POINT = 10_000, 10**7, 100


class FarPairs(NamedTuple):
    """Pairs found, their squared distances, and a bound on that of every pair."""

    ends: IntArray
    distances: FloatArray
    bound: float


def far_pairs(
    points: FloatArray, ignore_below: float = 0.0, budget: int | None = None
) -> FarPairs:
    """Give outlying points their furthest partners, and bound the squared diameter.

    Points are taken from the outside in. Two of them are no further apart than the
    sum of their radii, so a pair is skipped if that sum, squared, is under
    `ignore_below`. The same sum bounds whatever is left once `budget` distances have
    been computed. By default that is all of them for up to 10,000 points.
    """
    n = len(points)
    if budget is None:
        budget = n * n if n <= _FEW_POINTS else _LEAST_BUDGET + _BUDGET_A_POINT * n
    lifted = _lift(points)
    order = np.argsort(-lifted[:, -1] * tie_breakers(n))
    lifted = np.take(lifted, order, axis=0)
    # No point from the i-th on has a radius above -inwards[i].
    inwards = -np.sqrt(np.maximum.accumulate(lifted[::-1, -1])[::-1])

    found, skipped, start = [], 0.0, 0
    while start < n - 1:
        stop = int(np.searchsorted(inwards, -inwards[start] - np.sqrt(ignore_below)))
        stop = max(stop if budget > 0 else 0, start + 1, 2)
        if stop < n:
            skipped = max(skipped, (inwards[start] + inwards[stop]) ** 2)
        if stop == start + 1:
            break
        height = max(16, BLOCK_SIZE // (stop - start))
        rows = np.arange(start, min(stop, start + height))
        probes = -2 * lifted[rows]
        probes[:, -1] = 1
        # Each row holds squared distances, less the squared radius of its own point.
        block = probes @ lifted[start:stop].T
        # Looking inwards only, the points do not all choose the same outlier.
        block[:, : len(rows)][np.tri(len(rows), k=-1, dtype=bool)] = -np.inf
        found.append(np.column_stack([rows, start + block.argmax(axis=1)]))
        budget -= len(rows) * (stop - start)
        start += len(rows)

    left, right = np.concatenate(found).T
    distances = squared_norms(lifted[left, :-1] - lifted[right, :-1])
    ends = np.sort(order[[left, right]], axis=0)
    return FarPairs(ends, distances, float(max(distances.max(), skipped)))


def _lift(points: FloatArray) -> FloatArray:
    """Centre the points, and append a spot on a tiny circle and the squared radius.

    The circle shrinks no distance. Where many are equal, as on a grid, it gives each
    point one furthest partner, which is not the same for all.
    """
    lifted = np.empty((len(points), points.shape[1] + 3))
    np.subtract(points, points.mean(axis=0), out=lifted[:, :-3])
    squares = squared_norms(lifted[:, :-3])
    radius = 1e-4 * np.sqrt(squares.max())
    angles = np.random.default_rng(1).uniform(0, 2 * np.pi, len(points))
    lifted[:, -3], lifted[:, -2] = radius * np.cos(angles), radius * np.sin(angles)
    lifted[:, -1] = squares + radius**2
    return lifted
