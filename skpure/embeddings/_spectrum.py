"""Ties between singular values, and one reproducible basis for each."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray


def cut_points(singular_values: ArrayLike) -> IntArray:
    """Return the numbers of leading components that can be kept, splitting no tie.

    `singular_values` must not increase. The last cut keeps them all.

    >>> cut_points([3.0, 2.0, 2.0, 1.0])
    array([1, 3, 4])
    """
    values = np.asarray(singular_values, dtype=float)
    if not values.any():
        return np.arange(1, len(values) + 1)[-1:]
    upper, lower = values[:-1] / values[0], values[1:] / values[0]
    # A Gram matrix gives the squares to a fixed precision, so small values are
    # known to fewer digits than large ones. The cap keeps a dense spectrum from
    # merging into one long tie.
    tolerance = np.clip(1e-14 / np.maximum(upper, 1e-7) ** 2, 1e-8, 1e-4)
    gaps = np.flatnonzero(upper - lower > tolerance * upper)
    return np.append(gaps + 1, len(values))


def fix_basis(features: FloatArray, weights: FloatArray, values: FloatArray) -> None:
    """Remove in place the freedom that an SVD has in its signs and within ties.

    The columns of `weights` undergo whatever those of `features` do.
    """
    blocks = row_blocks(*features.shape)
    for start, stop in pairwise([0, *cut_points(values)]):
        if stop - start > 1:
            _align_tie(features[:, start:stop], weights[:, start:stop], blocks)

    # The largest entry is made positive. Symmetric problems have several of them,
    # equal but for rounding, and there the first one decides.
    peaks = np.maximum(features.max(axis=0), -features.min(axis=0))
    signs = np.zeros(len(peaks))
    for rows in blocks:
        block = features[rows]
        is_peak = np.abs(block) >= (1 - 1e-6) * peaks
        found = np.flatnonzero(is_peak.any(axis=0) & (signs == 0))
        signs[found] = np.copysign(1, block[is_peak[:, found].argmax(axis=0), found])
    features *= signs
    weights *= signs


def _align_tie(features: FloatArray, weights: FloatArray, blocks: list[slice]) -> None:
    """Rotate a tie onto fixed probe vectors, which forgets the basis it came in."""
    rng = np.random.default_rng(0)
    overlap = np.zeros((features.shape[1],) * 2)
    for rows in blocks:
        overlap += features[rows].T @ (rng.random(features[rows].shape) - 0.5)
    rotation = np.linalg.qr(overlap).Q
    for rows in blocks:
        features[rows] = features[rows] @ rotation
    weights[:] = weights @ rotation
