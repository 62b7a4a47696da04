"""Turn the model's predictions of cells into weights for draws, and their worth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from skpure._inference.betting.draw_weights import ErrorLaw, Shortfalls
from skpure._inference.betting.row_bettor import RowBettor
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.proof.rows import Rows
from skpure._row_blocks import row_blocks
from skpure._typing import BoolArray, FloatArray, IntArray

# A longer row is judged from this many cases, unless under a tenth of it is unseen:
# a quicker round, or better bets.
_SURVEYED_CASES, _NEARLY_FULL = 1000, 0.1
# The gap that draws are designed for, as a share of all that the row could yet gain.
_LEAST_GAP, _MOST_GAP = 1e-4, 0.9
# Posterior draws: a steadier `p_best`, or a quicker round.
_N_SAMPLES = 256


class TableAdvice(NamedTuple):
    """What is known of a table, and what the model believes of it, right or wrong."""

    rows: Rows
    seen: sparse.csr_array  # of booleans, arms by cases
    means: FloatArray
    sds: FloatArray
    p_best: FloatArray  # the chance to be among the `n_best` best
    last_of_best: float  # the expected mean of the last of those
    # From arms and cases (None for all), the mean and the variance of each cell.
    predict: Callable[[IntArray, IntArray | None], tuple[FloatArray, ...]]

    @classmethod
    def of(
        cls,
        posterior: TablePosterior,
        rows: Rows,
        n_best: int,
        rng: np.random.Generator,
    ) -> Self:
        """Summarise a posterior that was fitted to the cells of `rows`."""

        def room(means: FloatArray) -> FloatArray:
            """The most variance that the range leaves to readings with these means."""
            return (means - rows.low) * (rows.high - means)

        def predict(arms: IntArray, cases: IntArray | None) -> tuple[FloatArray, ...]:
            means, variances = posterior.predict_cells(arms, cases)
            if not (noise := posterior.cells.noise):
                return means, variances
            # Noise may gather mid-range, and bets that ignore that lose for good.
            rooms = room(posterior.cells.rewards)
            typical = max(rooms.mean(), noise) if rooms.size else np.inf
            return means, variances + noise * np.maximum(room(means) / typical, 1)

        arms, cases = posterior.cells[:2]
        shape = len(rows.sums), rows.n_cases
        allowed = posterior.shortlist
        draws = posterior.sample(_N_SAMPLES, allowed, rng)
        best = np.argpartition(-draws, n_best - 1, axis=1)[:, :n_best]
        return cls(
            rows,
            sparse.csr_array((np.ones(len(arms), dtype=bool), (arms, cases)), shape),
            posterior.mean.clip(rows.lower, rows.upper),
            posterior.sd,
            np.bincount(allowed[best].ravel(), minlength=shape[0]) / _N_SAMPLES,
            float(np.take_along_axis(draws, best, axis=1).min(axis=1).mean()),
            predict,
        )


@dataclass(frozen=True)
class CaseDesign:
    """For each arm, draws that should show its mean to be `gaps` below a height.

    Those of the arms marked `above` should show it to be that far above one. The end
    of the range that lies towards the height must be finite.
    """

    table: TableAdvice
    gaps: FloatArray
    above: BoolArray

    def bettor(self) -> RowBettor:
        """Sizes the bets on these draws."""
        rows, surveyed, laws = self.table.rows, [], []
        for part, cells, units, roots in self._surveys(np.arange(len(self.gaps))):
            widths = np.minimum((rows.high - rows.low) / units, 1e9)[:, None]
            law = cells.error_law(roots, widths * self._case_weights)
            # From totals over the surveyed cells to means over the whole row.
            scales = units * rows.n_unknown[part] / rows.n_cases
            scales /= np.maximum(cells.unseen.sum(axis=1), 1)
            up = self.above[part]
            rises, falls = np.where(up, [law.falls, law.rises], [law.rises, law.falls])
            errors = np.where(up, -scales, scales)[:, None] * law.errors
            sizes = np.maximum(scales * np.array([rises, falls, *law[-2:]]), 1e-100)
            surveyed.append(part)
            laws.append(ErrorLaw(errors, law.chances, *sizes))
        order = np.concatenate(surveyed).argsort()
        law = ErrorLaw(*(np.concatenate(x)[order] for x in zip(*laws, strict=True)))
        if rows.target.repeats_cells:  # no reading narrows what a mean may be
            law = law._replace(drops=np.full(len(order), 1e-100))
        return RowBettor(rows, self.table.means, law)

    def weights(self, arms: IntArray) -> tuple[FloatArray, FloatArray]:
        """The weights and the controls of every case, with a row for each of `arms`."""
        roots = np.zeros(len(self.gaps))
        for part, *_, part_roots in self._surveys(arms):
            roots[part] = part_roots
        cells, units = self._shortfalls(arms, None)
        weights, controls = cells.design(roots[arms])
        ends, signs = self._ends(arms)
        controls = ends - signs * units[:, None] * controls / self._case_weights
        rows = self.table.rows
        is_plain = rows.target.weights is None
        return weights, controls if is_plain else controls.clip(rows.low, rows.high)

    @property
    def _case_weights(self) -> FloatArray | float:
        """Shortfalls are multiplied by these, so that a row's total is its mean's."""
        weights = self.table.rows.target.weights
        return 1.0 if weights is None else np.where(weights > 0, weights, 1.0)

    def _surveys(
        self, arms: IntArray
    ) -> Iterator[tuple[IntArray, Shortfalls, FloatArray, FloatArray]]:
        """Some arms at a time: their cells, their unit and their root divergences."""
        rows = self.table.rows
        some = np.random.default_rng(0).permutation(rows.n_cases)[:_SURVEYED_CASES]
        whole = rows.n_unknown[arms] < _NEARLY_FULL * rows.n_cases
        whole |= len(some) == rows.n_cases or rows.target.weights is not None
        for group, cases in ((arms[whole], None), (arms[~whole], np.sort(some))):
            width = rows.n_cases if cases is None else len(cases)
            for block in row_blocks(len(group), 32 * width):
                part = group[block]
                cells, units = self._shortfalls(part, cases)
                to_gain = units * np.maximum(rows.n_unknown[part], 1) / rows.n_cases
                gaps = np.clip(self.gaps[part] / to_gain, _LEAST_GAP, _MOST_GAP)
                yield part, cells, units, cells.root_divergences(gaps)

    def _shortfalls(
        self, arms: IntArray, cases: IntArray | None
    ) -> tuple[Shortfalls, FloatArray]:
        """The predictions, and the unit that each arm's are in."""
        means, variances = self.table.predict(arms, cases)
        seen, target = self.table.seen[arms], self.table.rows.target
        unseen = ~(seen if cases is None else seen[:, cases]).toarray()
        unseen |= target.repeats_cells
        if target.weights is not None:  # then there is a column for every case
            unseen &= target.weights > 0
        ends, signs = self._ends(arms)
        distances = np.maximum(signs * (ends - means), 0) * unseen * self._case_weights
        units = distances.sum(axis=1) / np.maximum(unseen.sum(axis=1), 1)
        units = np.maximum(units, 1e-3 * self.gaps[arms])
        scales = 1 / units[:, None]
        variances = variances * (scales * self._case_weights) ** 2
        return Shortfalls(distances * scales, variances, unseen), units

    def _ends(self, arms: IntArray) -> tuple[FloatArray, FloatArray]:
        """Columns of the end that shortfalls are measured from, and its direction."""
        rows, up = self.table.rows, self.above[arms, None]
        return np.where(up, rows.low, rows.high), np.where(up, -1.0, 1.0)
