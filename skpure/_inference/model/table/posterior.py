"""The posterior over the arms' means in a partly measured table of arms by cases."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from skpure._distances import fixed_sample
from skpure._inference.model.held_out import HeldOut
from skpure._inference.model.table.blind_spot import BlindSpot, blind_spot
from skpure._inference.model.table.cells import FittedTable, MeasuredCells
from skpure._inference.model.table.features import TableFeatures
from skpure._inference.model.table.own_cells import held_out_of
from skpure._inference.model.table.row_means import row_means
from skpure._row_blocks import row_blocks
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

_N_PROBES = 1000
_ENDLESS = 10**9


class TablePosterior:
    """What is believed of the means, after some `cells` that lie within the `ends`.

    An arm's mean is over all cases, with `weights` that sum to 1. A full row is exact,
    unless the cells are noisy, or were corrected with a `block_error`.
    """

    # A close call ends within a few dozen cells, which an arm's own bad cases can sway.
    lucky_looks = 10

    def __init__(
        self,
        features: TableFeatures,
        weights: FloatArray,
        cells: MeasuredCells,
        ends: tuple[float, float] = (-np.inf, np.inf),
        allowed: BoolArray | None = None,
        block_error: FloatArray | None = None,
    ) -> None:
        self._features, self.weights, self.cells = features, weights, cells
        self.n_cases, n_arms = len(weights), len(features.of_arms.trend)
        self.table = table = FittedTable(features.of_arms, cells, self.n_cases, *ends)
        self.rows = rows = row_means(table, weights)
        self.allowed: BoolArray = np.ones(n_arms, bool) if allowed is None else allowed
        self.shortlist: IntArray = np.flatnonzero(self.allowed)
        self.probes: IntArray = fixed_sample(np.arange(n_arms), _N_PROBES)
        counted = table.layout.arms[weights[table.cases] > 0]
        n_seen = np.bincount(counted, minlength=n_arms)
        self.capacity: IntArray = np.count_nonzero(weights) - n_seen
        self.capacity += _ENDLESS * (cells.noise > 0)
        self.is_noiseless = self.n_cases == 1 and not cells.noise

        is_known = weights[table.cases] * (1 - table.unknown)
        known = table.layout.by_arm(is_known * table.rewards)
        rest = np.maximum(1 - table.layout.by_arm(is_known), 0) * (rows.slope > 0)
        self.unknown_part: FloatArray = rest
        self.least, self.most = (known + rest * np.where(rest, end, 0) for end in ends)
        self.mean: FloatArray = known + rest * table.low + table.width * rows.predicted
        self._factor = table.width * rows.factor
        if block_error is not None:
            self._factor = np.c_[self._factor, block_error]
            self.least, self.most = (np.full(n_arms, end) for end in ends)
        self._lone = table.width**2 * rows.lone_variance
        self.sd: FloatArray = np.sqrt(np.sum(self._factor**2, axis=1) + self._lone)
        self.leader = int(np.where(self.allowed, self.mean, -np.inf).argmax())
        # Of one more cell, as far as it bears on its arm's mean.
        self.noise_variance: FloatArray = table.width**2 * rows.noise * self.n_cases
        self.noise_variance += cells.noise

    @cached_property
    def held_out(self) -> HeldOut:
        """Each arm by its own cells alone, and by those of all others."""
        return held_out_of(self)

    @cached_property
    def blind_spot(self) -> BlindSpot:
        """Where the cells so far could not have shown an exception."""
        return blind_spot(self.table, self.weights, self.leader)

    @cached_property
    def own_variance(self) -> FloatArray:
        """The part of each mean's variance that is not common to all arms."""
        rows, table = self.rows, self.table
        return table.width**2 * (rows.slope**2 * table.effect_error + rows.noise)

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the means of `arms`, one sample a row, in mirrored pairs."""
        half, means = (n_samples + 1) // 2, np.empty((n_samples, len(arms)))
        shared = rng.standard_normal((half, self._factor.shape[1]))
        for block in row_blocks(len(arms), n_samples):
            part = arms[block]
            moves = rng.standard_normal((half, len(part))) * np.sqrt(self._lone[part])
            moves += shared @ self._factor[part].T
            draws = self.mean[part] + np.vstack([moves, -moves])[:n_samples]
            means[:, block] = np.clip(draws, self.least[part], self.most[part])
        return means

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return no columns: `sample` draws any arm."""
        return np.empty((n_samples, 0))

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return each arm's chance to lead `arm` by over `margin`."""
        leads = self.mean - self.mean[arm] - margin
        chances = ndtr(leads / (self.difference_sd(arm) + 1e-100))
        chances[arm] = 1
        is_possible = self.most - self.least[arm] > margin
        is_possible[arm] = margin < 0
        return chances * (is_possible & self.allowed)

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return the covariances between the means of two lists of arms."""
        lone = (first[:, None] == second) * self._lone[second]
        return self._factor[first] @ self._factor[second].T + lone

    def difference_sd(self, arm: int) -> FloatArray:
        """Return the standard deviation of each arm's mean less that of `arm`."""
        shared = self._factor @ self._factor[arm]
        variance = np.maximum(self.sd**2 + self.sd[arm] ** 2 - 2 * shared, 0)
        variance[arm] = 0
        return np.sqrt(variance)

    def error_after(self, arms: IntArray, counts: IntArray) -> FloatArray:
        """Return the error variance of what `counts` more cells, or 1, would say."""
        left = np.maximum(self.capacity[arms] - counts, 0) / np.maximum(counts, 1)
        n_in_row = np.maximum(self.n_cases, self.capacity[arms])
        # Which cases suit an arm is noise too, as far as it has yet to be learnt.
        table, loadings = self.table, self.table.layout.columns.loadings[arms]
        unlearnt = np.sum(table.fit.root**2, axis=1)[table.group].T @ self.weights
        misfit = loadings[:, 1:] ** 2 @ unlearnt[1:] * self.rows.slope[arms] ** 2
        misfit *= table.width**2 / (self.unknown_part[arms] + 1e-100)
        return (self.noise_variance[arms] + misfit) / n_in_row * left

    def predict(self, rows: Matrix) -> FloatArray:
        """Return the means over all cases of new arms with these features."""
        table, (trend, _, loadings) = self.table, self._features.of(rows)
        masses = np.bincount(table.group, self.weights, len(table.fit.case))
        effects, shares = trend @ table.fit.coefficients, np.empty(len(trend))
        for block in row_blocks(len(shares), len(masses)):
            shares[block] = table.predict_new(effects[block], loadings[block]) @ masses
        return table.low + table.width * shares

    def predict_cells(
        self, arms: IntArray, cases: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the means and variances of distinct `arms` on all or distinct `cases`.

        A cell that was measured exactly has its score, and no variance.
        """
        table, cases = self.table, np.arange(self.n_cases) if cases is None else cases
        shares, slopes, _, noise = table.predict(arms, table.group[cases])
        variance = table.width**2 * (
            noise + np.maximum(shares * (1 - shares) - slopes, 0)
        )
        mean, columns = table.low + table.width * shares, np.full(self.n_cases, -1)
        columns[cases] = np.arange(len(cases))
        cells, rows = table.cells_of(arms)
        is_wanted = columns[table.cases[cells]] >= 0
        cells = cells[is_wanted]
        where, unknown = (
            (rows[is_wanted], columns[table.cases[cells]]),
            table.unknown[cells],
        )
        mean[where] = unknown * mean[where] + (1 - unknown) * table.rewards[cells]
        variance[where] *= unknown
        return mean, variance
