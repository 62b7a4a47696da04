"""Put the arms' features on the scale at which a fresh network learns well."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skpure._log_scale import LogScale, guess_log_scale
from skpure._row_blocks import row_blocks
from skpure._rows import dense, squared_norms, take
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

# A column under this share of the widest one's range may hold only jitter.
_NARROW = 0.01


@dataclass(frozen=True)
class InputMap:
    """The map from a row x to ``(x - shift) * scale``, followed by `constants`.

    First, each row (column, anchor, knee) of `logs` puts a column on a log scale.
    """

    shift: FloatArray
    scale: FloatArray
    constants: FloatArray
    logs: FloatArray = field(default_factory=lambda: np.empty((0, 3)))

    @classmethod
    def identity(cls, X: Matrix) -> Self:
        """Leave rows as they are."""
        return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]), np.empty(0))

    @classmethod
    def to_unit_ball(cls, X: Matrix) -> Self:
        """Remove each column's offset and unit, and make the longest row 1 long."""
        low, high = (np.ravel(dense(v)).astype(float) for v in (X.min(0), X.max(0)))
        shift = np.ravel(X.mean(axis=0, dtype=np.float64))
        logs = _find_log_scales(X)
        logged, values = _take_logs(X, logs)
        low[logged], high[logged] = values.min(axis=0), values.max(axis=0)
        shift[logged] = values.mean(axis=0)
        # Stretching a column that varies by rounding alone would make noise a feature.
        varies = high - low > 1e-13 * np.maximum(high, -low)
        ranges = np.where(varies, high - low, 0)
        narrow = np.flatnonzero(varies & (ranges < ranges.max() * _NARROW))
        for part in row_blocks(len(narrow), X.shape[0]):
            columns = narrow[part]
            ranges[columns[_holds_jitter(dense(X[:, columns]))]] = ranges.max()
        scale = np.divide(1, ranges, out=np.zeros(len(low)), where=varies)
        by_range = cls(shift, scale, np.empty(0), logs)
        blocks = (by_range(X[rows]) for rows in row_blocks(*X.shape))
        longest = max(squared_norms(block).max() for block in blocks) ** 0.5
        return replace(by_range, scale=scale / (longest or 1.0))

    @classmethod
    def without_biases(cls, X: Matrix) -> Self:
        """Suit a network with no biases, which is linear along each ray from zero.

        Rows of unit length, which the theory assumes, lie on separate rays already.
        Others get a constant column.
        """
        if np.allclose(squared_norms(X), 1, rtol=0, atol=1e-6):
            return cls.identity(X)
        ball = cls.to_unit_ball(X)
        return replace(
            ball, scale=ball.scale * 0.5**0.5, constants=np.array([0.5**0.5])
        )

    @property
    def n_outputs(self) -> int:
        """The length of a mapped row."""
        return len(self.shift) + len(self.constants)

    def __call__(self, X: Matrix) -> FloatArray:
        """Return the mapped rows as a dense array."""
        inputs = np.empty((X.shape[0], self.n_outputs))
        scaled = inputs[:, : len(self.shift)]
        scaled[:] = dense(take(X, slice(None)))
        logged, values = _take_logs(scaled, self.logs)
        scaled[:, logged] = values
        scaled -= self.shift
        scaled *= self.scale
        inputs[:, len(self.shift) :] = self.constants
        return inputs


def _find_log_scales(X: Matrix) -> FloatArray:
    """Find the columns whose rows crowd too closely for a network to tell apart."""
    filled = np.flatnonzero(np.ravel((X != 0).sum(axis=0)) > X.shape[0] / 2)
    found = [
        (column, *scale)
        for part in row_blocks(len(filled), X.shape[0])
        for column, values in zip(
            filled[part], dense(X[:, filled[part]]).T, strict=True
        )
        if (scale := guess_log_scale(values.astype(float)))
    ]
    return np.array(found).reshape(-1, 3)


def _take_logs(X: Matrix, logs: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the columns named in `logs`, and their values on a log scale."""
    columns = logs[:, 0].astype(np.intp)
    return columns, LogScale(logs[:, 1], logs[:, 2])(dense(X[:, columns]))


def _holds_jitter(columns: FloatArray) -> BoolArray:
    """Find the columns in which most rows tie, and most values are lone strays.

    A column that is narrow because of its unit is different: its levels all repeat,
    or hardly any do.
    """
    ordered = np.sort(columns, axis=0)
    steps = np.pad(ordered[1:] != ordered[:-1], [(1, 1), (0, 0)], constant_values=True)
    n_values, n_strays = steps[1:].sum(axis=0), (steps[1:] & steps[:-1]).sum(axis=0)
    return (n_values <= len(columns) / 4) & (n_strays > n_values / 2)
