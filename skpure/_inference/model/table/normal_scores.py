"""Put scores of any distribution on a normal scale, and carry predictions back.

A score is modelled as ``T(x)``, with x normal and T a non-decreasing function read
from the quantiles of the scores (a Gaussian copula; Hoff, 2007). T is flat where many
scores tie, so such a score only places x in an interval. Scores of 0 and 1 thus get a
probit model, yields that pile up at 0 a censored one, and skewed amounts a logarithm.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtri

from skpure._typing import BoolArray, FloatArray

# A value that holds this share of the scores is a step of T. Rarer ties are chance.
_TIED_SHARE = 0.02
# A finite range counts as this many scores, spread evenly over it. With none, a few
# cases on which all arms score next to nothing would fill the whole scale.
_N_EVEN = 100
# Until a score comes within this share of an end, the range may be only a loose bound.
_TIGHT = 0.1
# Closer knots would follow the noise in the quantiles.
_KNOT_SPACING = 0.5
# Ranks alone would put a penalty of 9,999 next to the worst ordinary score. A gap wider
# than this, in logarithms of the typical deviation, keeps the rest of its width.
_WIDEST_GAP = 2.0
# The table of moments: how far it reaches past the scores, and its resolution.
_REACH = 6.0
_N_POINTS = 1024
_SDS = np.geomspace(0.04, 3.0, 24)


class Moments(NamedTuple):
    """The mean and variance of a score, and the slope of that mean in the mean of x."""

    mean: FloatArray
    variance: FloatArray
    slope: FloatArray


class NormalScores:
    """The function T for these `scores`, which lie between `low` and `high`."""

    def __init__(self, scores: FloatArray, low: float, high: float) -> None:
        values, counts = np.unique(scores, return_counts=True)
        if not len(values):
            values, counts = np.clip([0.0], low, high), np.ones(1, np.intp)
        edges = np.append(0, np.cumsum(counts))
        self.median = float(values[np.searchsorted(edges[1:], edges[-1] / 2)])
        deviations = np.abs(scores[scores != self.median] - self.median)
        width = high - low if 0 < high - low < np.inf else 1.0
        self._unit = float(np.median(deviations)) if len(deviations) else width

        tied = counts >= max(2, _TIED_SHARE * edges[-1])
        tied |= (values == low) | (values == high)
        # Tied scores at an end that is otherwise unknown are taken to be that end.
        self.low = values[0] if tied[0] and np.isinf(low) else low
        self.high = values[-1] if tied[-1] and np.isinf(high) else high
        below = np.array([edges[:-1], edges[1:]]) + 0.5
        n_even, slack = 0.0, min(values[0] - low, high - values[-1])
        if high - low == width and slack < _TIGHT * width:
            n_even = _N_EVEN * counts[~tied].sum() / edges[-1]
            below += n_even * (values - low) / width
        self._normal, self._compressed = _knots(
            below / (edges[-1] + 1 + n_even), self._compress(values), tied
        )
        self._tabulate()

    def intervals(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the least and the greatest x that give each score."""
        compressed = self._compress(scores)
        upper = np.interp(compressed, self._compressed, self._normal)
        lower = -np.interp(-compressed, -self._compressed[::-1], -self._normal[::-1])
        return (
            np.where(scores <= self.low, -np.inf, lower),
            np.where(scores >= self.high, np.inf, upper),
        )

    def moments(self, mean: FloatArray, variance: FloatArray) -> Moments:
        """Return the moments of T(x), for normal x of this mean and variance."""
        variance = np.clip(variance, _SDS[0] ** 2, _SDS[-1] ** 2)
        row = np.log(variance / _SDS[0] ** 2) * (0.5 / np.log(_SDS[1] / _SDS[0]))
        row = (row + 0.5).astype(np.intp)
        place = np.clip((mean - self._start) / self._step, 0, _N_POINTS - 1)
        column = (place + 0.5).astype(np.intp)
        centre, spread, slope, bend = (
            table.take(row * _N_POINTS + column) for table in self._tables
        )
        # From the nearest entry, by Taylor's formula and the heat equation.
        centre += slope * (place - column) * self._step
        centre += bend * (variance - (_SDS**2).take(row)) / 2
        return Moments(np.clip(centre, self.low, self.high), spread, slope)

    def _compress(self, scores: FloatArray) -> FloatArray:
        """Interpolating on this scale keeps T gentle beside a far outlier."""
        return np.arcsinh((scores - self.median) / self._unit)

    def _tabulate(self) -> None:
        """Smooth T and its square with normal densities of every width."""
        self._start = self._normal[0] - _REACH / 2
        self._step = (np.ptp(self._normal) + _REACH) / (_N_POINTS - 1)
        x = self._start + self._step * np.arange(_N_POINTS)
        compressed = np.interp(x, self._normal, self._compressed)
        scores = self.median + self._unit * np.sinh(compressed)
        centred = np.clip(scores, self.low, self.high) - self.median
        # The cosine transform reflects at the ends, where T is flat.
        frequencies = np.pi * np.arange(_N_POINTS) / (_N_POINTS * self._step)
        damping = np.exp(-np.minimum((_SDS[:, None] * frequencies) ** 2 / 2, 60))
        first, second = (fft.idct(fft.dct(centred**p) * damping) for p in (1, 2))
        slope = np.maximum(np.gradient(first, self._step, axis=1), 0)
        self._tables = (
            first + self.median,
            np.maximum(second - first**2, 0),
            slope,
            np.gradient(slope, self._step, axis=1),
        )


def _knots(
    edges: FloatArray, values: FloatArray, tied: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the corners of T, given the probabilities on each side of each value."""
    middles = ndtri(edges.mean(axis=0))
    kept = tied | (np.diff(middles // _KNOT_SPACING, prepend=-np.inf) > 0)
    kept[-1] = True
    normal = np.column_stack(
        [np.where(tied, ndtri(side), middles)[kept] for side in edges]
    ).ravel()
    values = np.repeat(values[kept], 2)
    widening = np.maximum(np.diff(values, prepend=values[0]) - _WIDEST_GAP, 0).cumsum()
    normal += widening - np.interp(0, values, widening)
    # Past the extreme scores, T goes on at its average slope on that side.
    sides = np.abs(values[[0, -1]]) / np.maximum(np.abs(normal[[0, -1]]), 1)
    # If all scores are equal, the first to differ may be anywhere.
    below, above = np.maximum(sides, 0.5 if np.ptp(values) else 5) * _REACH / 3
    return (
        np.r_[normal[0] - _REACH / 3, normal, normal[-1] + _REACH / 3],
        np.r_[values[0] - below, values, values[-1] + above],
    )
