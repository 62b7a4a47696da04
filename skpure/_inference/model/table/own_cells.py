"""What each arm's own cells say of its mean, whatever the other arms' means are.

The other arms only tell how hard each case is. The arm's effect is moved along a grid,
and each point gives a likelihood of its cells and a mean of its row.
"""

from collections.abc import Callable

import numpy as np

from skpure._inference.model.table.cell_effects import Effects, ScoreBounds
from skpure._inference.model.table.truncated_normal import log_mass
from skpure._typing import FloatArray, IntArray

# The grid, in standard errors of the effect.
_STEPS = np.array([-12, -6, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 6, 12])


class OwnCells:
    """The likelihood of the means of the measured `arms`, which peaks at `means`.

    ``row_means(arms, shifts)`` gives their means if their effects were so much larger.
    """

    def __init__(
        self,
        effects: Effects,
        cells: ScoreBounds,
        row_means: Callable[[IntArray, FloatArray], FloatArray],
    ) -> None:
        self.arms, rows = np.unique(cells.arms, return_inverse=True)
        stretch, sd = effects.stretch[cells.cases], effects.sd_given_arm
        information = np.bincount(rows, effects.information, len(self.arms))
        unit = 1 / np.sqrt(information + 1)
        lower, upper = ((end - effects.mean_given_arm) / sd for end in cells[2:])
        step = unit[rows] * stretch / sd
        logs = np.column_stack(
            [
                np.bincount(rows, log_mass(lower - k * step, upper - k * step))
                for k in _STEPS
            ]
        )
        self._logs = logs - logs.max(axis=1, keepdims=True)
        self._grid = row_means(self.arms, unit[:, None] * _STEPS)
        self._slack = 1e-9 * np.abs(self._grid).max(initial=0)  # for rounding
        self.means = self._grid[np.arange(len(logs)), logs.argmax(axis=1)]
        self.sds = np.ptp(self._grid[:, np.abs(_STEPS) <= 1], axis=1) / 2

    def log_likelihood(self, means: FloatArray) -> FloatArray:
        """Compare other `means`, with a column for each arm, with their own."""
        rows = np.arange(len(self.arms))
        left = np.sum(self._grid[:, 1:-1] < means[..., None], axis=-1)
        start, end = self._grid[rows, left], self._grid[rows, left + 1]
        part = (means - start) / (end - start + 1e-100)
        logs = self._logs[rows, left]
        logs = logs + np.clip(part, 0, 1) * (self._logs[rows, left + 1] - logs)
        # No effect gives a mean beyond the grid, as when a row is full.
        least, most = self._grid[:, 0] - self._slack, self._grid[:, -1] + self._slack
        return np.where((means < least) | (means > most), -np.inf, logs)
