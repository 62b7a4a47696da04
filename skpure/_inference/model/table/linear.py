"""Solve a linear mixed model of a table's cells, in time linear in their number.

For arm i on case j,

    x[i, j] = trend[i] @ coefficients + own[i] + loadings[i] @ case[j] + noise.

The cases are integrated out one by one, and then the coefficients. The means are exact.
Of the arms' own parts, only those on a shortlist keep their covariances.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skpure._inference.model.matrices import indicator, inverse
from skpure._inference.model.table.features import ArmColumns
from skpure._typing import FloatArray, IntArray

_TOLERANCE = 0.01  # the squared error of all own parts together, in standard errors


class CellIndex:
    """Which cells were measured, in the order of their `arms`."""

    def __init__(
        self,
        columns: ArmColumns,
        arms: IntArray,
        cases: IntArray,
        n_cases: int,
        shortlist: IntArray,
    ) -> None:
        self.columns, self.arms, self.cases = columns, arms, cases
        self.shortlist, self.loadings = shortlist, columns.loadings[arms]
        self.n_arms, self.rank = columns.loadings.shape
        self.counts = np.bincount(arms, minlength=self.n_arms)
        self.by_case = indicator(cases, n_cases)
        self._entries = (
            (cases[:, None] * self.rank + np.arange(self.rank)).ravel(),
            np.append(0, self.counts.cumsum()) * self.rank,
        )

    def by_arm(self, values: FloatArray) -> FloatArray:
        """Sum a value of each cell, for every arm."""
        return np.bincount(self.arms, values, self.n_arms).astype(float)

    def as_table(self, vectors: FloatArray) -> sparse.csr_array:
        """Lay out a vector of each cell with a row for each arm, case after case."""
        shape = self.n_arms, self.by_case.shape[0] * self.rank
        return sparse.csr_array((vectors.ravel(), *self._entries), shape=shape)


class Variances(NamedTuple):
    """The prior variance of an own part, of each coefficient and of each case term."""

    own: float
    coefficients: FloatArray
    case: FloatArray


class LinearFit:
    """The posterior, given each cell's `x` and the precision of its noise.

    Given the arms' effects, case j has the covariance ``root[j].T @ root[j]``.
    """

    def __init__(
        self, layout: CellIndex, prior: Variances, x: FloatArray, weights: FloatArray
    ) -> None:
        self.layout, self.prior = layout, prior
        arms, cases, loadings = layout.arms, layout.cases, layout.loadings
        trend, listed, rank = layout.columns.trend, layout.shortlist, layout.rank

        squares = np.einsum("mr,ms->mrs", weights[:, None] * loadings, loadings)
        precision = layout.by_case @ squares.reshape(len(x), rank**2)
        self.root = _inverse_roots(
            precision.reshape(-1, rank, rank) + np.diag(1 / prior.case)
        )
        whitened = np.einsum("mrs,ms->mr", self.root[cases], loadings)
        self.case_error = np.einsum("mr,mr->m", whitened, whitened)  # in each cell
        self._coupling = coupling = layout.as_table(weights[:, None] * whitened)
        as_cases = (layout.by_case @ (whitened * (weights * x)[:, None])).ravel()
        target = layout.by_arm(weights * x) - coupling @ as_cases
        # The share of each cell that its case does not explain.
        self.kept = 1 - weights * self.case_error
        self.information = layout.by_arm(weights * self.kept)  # on each arm's effect

        totals, back = layout.by_arm(weights), coupling.T
        mixed = totals[:, None] * trend - coupling @ (back @ trend)
        given_own = inverse(trend.T @ mixed + np.diag(1 / prior.coefficients))
        self._moves = moves = mixed @ given_own  # of the coefficients, by each own part
        diagonal, dense = totals + 1 / prior.own, coupling[listed].toarray()
        joint = np.diag(diagonal[listed]) - dense @ dense.T
        self._joint = inverse(joint - moves[listed] @ mixed[listed].T)
        shared = np.einsum("ip,ip->i", moves, mixed)
        self.own_error = 1 / (self.information - shared + 1 / prior.own)
        self.own_error[listed] = self._joint.diagonal()
        self.lone_error = self.own_error.copy()  # what no other arm shares
        self.lone_error[listed] = 0
        self._coefficient_error = given_own + (moves.T * self.lone_error) @ moves

        # Conjugate gradients, which take one step if all arms are on the shortlist.
        self.own, direction, last = np.zeros(len(totals)), 0.0, np.inf
        residual = target - moves @ (target @ trend)
        for _ in totals:
            step = self.lone_error * residual
            step[listed] = self._joint @ residual[listed]
            if ((size := residual @ step) < _TOLERANCE and last < np.inf) or size <= 0:
                break
            direction, last = step + size / last * direction, size
            pushed = diagonal * direction - coupling @ (back @ direction)
            pushed -= moves @ (direction @ mixed)
            length = size / (direction @ pushed)
            self.own += length * direction
            residual -= length * pushed

        self.coefficients = given_own @ (target @ trend) - self.own @ moves
        self.effect = self.own + trend @ self.coefficients
        self.case = self._unwhitened(as_cases - back @ self.effect)[..., 0]
        self.fitted = self.effect[arms] + np.sum(loadings * self.case[cases], axis=1)
        self.pull = weights * (x - self.fitted)

    @cached_property
    def factor(self) -> FloatArray:
        """The effects' covariance is ``factor @ factor.T + diag(lone_error)``."""
        trend, listed = self.layout.columns.trend, self.layout.shortlist
        root = np.linalg.cholesky(self._joint)
        of_listed = -trend @ (self._moves[listed].T @ root)
        of_listed[listed] += root
        return np.c_[trend @ np.linalg.cholesky(self._coefficient_error), of_listed]

    def case_factor(self) -> FloatArray:
        """Return how each case's terms move with the columns of `factor`."""
        moves = -self._unwhitened(self._coupling.T @ self.factor)
        return moves.reshape(-1, self.factor.shape[1])

    def freedom(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return how far the cells determine each term, in the order of `Variances`."""
        moves, prior = self._moves[self.layout.shortlist], self.prior
        errors = self._coefficient_error.diagonal()
        errors = errors + np.sum(self._joint @ moves * moves, axis=0)
        return (
            1 - self.own_error / prior.own,
            np.maximum(1 - errors / prior.coefficients, 0),
            1 - np.sum(self.root**2, axis=1) / prior.case,
        )

    def _unwhitened(self, terms: FloatArray) -> FloatArray:
        return self.root.transpose(0, 2, 1) @ terms.reshape(*self.root.shape[:2], -1)


def _inverse_roots(matrices: FloatArray) -> FloatArray:
    if matrices.shape[1] == 1:  # far quicker
        return 1 / np.sqrt(matrices)
    return np.linalg.inv(np.linalg.cholesky(matrices))
