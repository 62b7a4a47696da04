"""Estimates and their intervals, placed on a scale that several rows share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_MARGIN = 4.0  # percent of the width, so that a dot at either end is whole


class Bar(NamedTuple):
    """Positions in percent of the width. `line` is a value to compare with."""

    middle: float
    low: float
    high: float
    line: float | None


def place_bars(rows: ArrayLike, line: float | None) -> list[Bar]:
    """Place rows of an estimate and its two ends. An infinite end is at the edge."""
    rows = np.asarray(rows, dtype=float).reshape(-1, 3)
    values = np.append(rows, [] if line is None else line)
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=np.inf), finite.max(initial=-np.inf)
    scale = [low, high if high > low else low + 1], [_MARGIN, 100 - _MARGIN]
    places = np.interp(np.where(np.isnan(values), low, values), *scale).round(1)
    at = None if line is None else float(places[-1])
    triples = places[: rows.size].reshape(-1, 3).tolist()
    return [Bar(middle, start, end, at) for middle, start, end in triples]
