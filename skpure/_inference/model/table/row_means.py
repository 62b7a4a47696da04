"""Add up each row of a fitted table. Only its unknown cells make it uncertain."""

from typing import NamedTuple

import numpy as np

from skpure._inference.model.table.cells import FittedTable
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray

# The share of a cell's noise that may be a trend with the cases' ease: some arms gain
# less than others from an easy case.
_TILT = 0.1


class RowMeans(NamedTuple):
    """In shares. The covariance is ``factor @ factor.T + diag(lone_variance)``."""

    predicted: FloatArray  # the unknown cells' part of the mean
    factor: FloatArray
    lone_variance: FloatArray
    noise: FloatArray  # the part of that which is the unknown cells' own
    tilt: FloatArray  # and the part that is due to their being easier, or harder
    slope: FloatArray  # of the mean, in the arm's effect


def row_means(table: FittedTable, weights: FloatArray) -> RowMeans:
    """Average over the cases, with `weights` that sum to 1."""
    fit, layout = table.fit, table.layout
    n_groups, rank = fit.case.shape
    masses, squares = (
        np.bincount(table.group, w, n_groups) for w in (weights, weights**2)
    )
    # The cases of a group err independently.
    roots = fit.root * (np.sqrt(squares) / (masses + 1e-300))[:, None, None]
    case_factor = fit.case_factor()

    def rows(arms: IntArray) -> tuple[RowMeans, FloatArray]:
        """All but for the cases' own errors, and how the means move with those."""
        (cells, places), predictions = table.cells_of(arms), table.predict(arms)
        unknown, groups = np.ones((len(arms), n_groups)), layout.cases[cells]
        unknown[places, groups] = table.unknown[cells]
        slopes = unknown * predictions.slopes * masses
        by_case = slopes[:, :, None] * layout.columns.loadings[arms, None]
        slope, noise = slopes.sum(axis=1), (unknown * predictions.noise) @ squares
        factor = slope[:, None] * fit.factor[arms]
        factor += by_case.reshape(len(arms), -1) @ case_factor
        predicted, counts = (unknown * predictions.shares) @ masses, layout.counts[arms]
        # What the model adds because the unknown cases are easier than those met.
        on_met = np.bincount(places, predictions.shares[places, groups], len(arms))
        allowance = predicted - unknown @ masses * on_met / np.maximum(counts, 1)
        tilt = _TILT * table.dispersion[arms] * allowance**2 * (counts > 0)
        tilt /= fit.prior.case[0] * (predictions.slopes @ masses)
        lone = noise + tilt + slope**2 * fit.lone_error[arms]
        part = RowMeans(predicted, factor, lone, noise, tilt, slope)
        by_error = np.einsum("gsr,igr->igs", roots, by_case, optimize=rank > 1)
        return part, by_error.reshape(len(arms), -1)

    # Of the cases' errors, only the directions that move the shortlist stay joint.
    directions = np.linalg.qr(rows(layout.shortlist)[1].T)[0]
    parts = []
    for block in row_blocks(layout.n_arms, n_groups * rank):
        part, by_error = rows(np.arange(layout.n_arms)[block])
        joint = by_error @ directions
        apart = np.einsum("ik,ik->i", by_error, by_error) - np.sum(joint**2, axis=1)
        lone = part.lone_variance + np.maximum(apart, 0)
        parts.append(
            part._replace(factor=np.c_[part.factor, joint], lone_variance=lone)
        )
    return RowMeans(*map(np.concatenate, zip(*parts, strict=True)))
