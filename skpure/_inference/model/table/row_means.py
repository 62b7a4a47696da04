"""Add up each row of a fitted table. Only its unknown cells make it uncertain."""

from typing import NamedTuple

import numpy as np

from skpure._inference.model.table.cells import FittedTable
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray


class RowMeans(NamedTuple):
    """In shares. The covariance is ``factor @ factor.T + diag(lone_variance)``."""

    predicted: FloatArray  # the unknown cells' part of the mean
    factor: FloatArray
    lone_variance: FloatArray
    noise: FloatArray  # the part of that which is the unknown cells' own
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
        cells, predictions = table.cells_of(arms), table.predict(arms)
        unknown = np.ones((len(arms), n_groups))
        unknown[cells[1], layout.cases[cells[0]]] = table.unknown[cells[0]]
        slopes = unknown * predictions.slopes * masses
        by_case = slopes[:, :, None] * layout.columns.loadings[arms, None]
        slope, noise = slopes.sum(axis=1), (unknown * predictions.noise) @ squares
        factor = slope[:, None] * fit.factor[arms]
        factor += by_case.reshape(len(arms), -1) @ case_factor
        lone = noise + slope**2 * fit.lone_error[arms]
        part = RowMeans(
            (unknown * predictions.shares) @ masses, factor, lone, noise, slope
        )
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
