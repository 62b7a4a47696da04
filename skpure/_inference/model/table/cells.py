"""What a fitted table says of single cells, measured or not."""

from typing import NamedTuple

import numpy as np

from skpure._inference.model.table.effects import fit_effects
from skpure._inference.model.table.features import ArmColumns
from skpure._inference.model.table.linear import CellIndex
from skpure._inference.model.table.link import ends_of, expected_share
from skpure._typing import FloatArray, IntArray

# The most measured arms have a joint law. The work grows with the cube of their number.
N_JOINT = 64


class MeasuredCells(NamedTuple):
    """Cells, each at most once. Larger rewards are better.

    `errors` are the rewards' variances about their cells' values: the `noise` of a
    reading over the number of readings. If there is none, no cell is worth repeating.
    """

    arms: IntArray
    cases: IntArray
    rewards: FloatArray
    errors: FloatArray | float = 0.0
    noise: float = 0.0


class Predictions(NamedTuple):
    """Some arms' cells as if none were measured, in shares, a column for each group."""

    shares: FloatArray
    slopes: FloatArray  # of the share, in the effects
    case_error: FloatArray  # the variance of the case's effect on that arm
    noise: FloatArray  # the variance that the cell has alone


class FittedTable:
    """The model of the cells, in shares of the `width` above `low`.

    Each measured case is a group of its own, and all the others make the last one.
    Arrays over the measured cells are in the order of the `layout`.
    """

    def __init__(
        self,
        columns: ArmColumns,
        cells: MeasuredCells,
        n_cases: int,
        low: float,
        high: float,
    ) -> None:
        self.low, top = ends_of(cells.rewards, low, high)
        self.width, n_arms = top - self.low, len(columns.trend)
        order = np.lexsort((cells.cases, cells.arms))
        arms, self.cases = cells.arms[order], cells.cases[order]
        self.rewards = cells.rewards[order]
        errors = np.broadcast_to(cells.errors, len(arms))[order] / self.width**2
        self.errors = errors
        self.shares = np.clip((self.rewards - self.low) / self.width, 0, 1)

        measured = np.unique(cells.cases)
        self.group = np.full(n_cases, len(measured))
        self.group[measured] = np.arange(len(measured))
        counts = np.bincount(arms, minlength=n_arms)
        standing = counts + np.bincount(arms, self.shares, n_arms) / (counts + 1)
        shortlist = np.sort(np.argsort(-standing, kind="stable")[:N_JOINT])
        self.layout = CellIndex(
            columns, arms, self.group[self.cases], len(measured) + 1, shortlist
        )
        self.fit, self.dispersion, self.expected, self.slopes = fit_effects(
            self.layout, self.shares, errors
        )
        # How much of each measured cell its readings leave unknown.
        self.unknown = errors / (errors + self.dispersion[arms] * self.slopes)
        # An error that all arms share is taken up by the cases.
        apart = self.fit.factor - counts @ self.fit.factor / max(len(arms), 1)
        self.effect_error = np.einsum("ik,ik->i", apart, apart) + self.fit.lone_error
        root = self.fit.root
        self._case_errors = (root.transpose(0, 2, 1) @ root).reshape(len(root), -1)

    def predict(
        self, arms: IntArray, groups: IntArray | slice = slice(None)
    ) -> Predictions:
        """Predict the cells of `arms`, on all or some `groups` of cases."""
        return self._predict(
            self.fit.effect[arms],
            self.layout.columns.loadings[arms],
            self.effect_error[arms],
            self.dispersion[arms],
            groups,
        )

    def predict_new(self, effect: FloatArray, loadings: FloatArray) -> FloatArray:
        """Return the expected shares of arms with no cell, in each group."""
        errors = np.full(len(effect), self.fit.prior.own)
        return self._predict(effect, loadings, errors, errors, slice(None)).shares

    def cells_of(self, arms: IntArray) -> tuple[IntArray, IntArray]:
        """Return the cells of distinct `arms`, and each one's place among those."""
        places = np.full(self.layout.n_arms, -1)
        places[arms] = np.arange(len(arms))
        cells = np.flatnonzero(places[self.layout.arms] >= 0)
        return cells, places[self.layout.arms[cells]]

    def _predict(
        self,
        effect: FloatArray,
        loadings: FloatArray,
        effect_error: FloatArray,
        dispersion: FloatArray,
        groups: IntArray | slice,
    ) -> Predictions:
        squares = np.einsum("ir,is->irs", loadings, loadings)
        squares = squares.reshape(len(effect), self.layout.rank**2)
        case_error = squares @ self._case_errors[groups].T
        shares, slopes = expected_share(
            effect[:, None] + loadings @ self.fit.case[groups].T,
            effect_error[:, None] + case_error,
        )
        return Predictions(shares, slopes, case_error, dispersion[:, None] * slopes)
