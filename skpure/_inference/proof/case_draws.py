"""Draw an arm's unknown cells so that each gives an unbiased estimate of its mean.

Case i is drawn with chance q, in proportion to its weight among the cases that are
left. With any `controls` m, its reward y estimates the total of those cases,
each of which counts v times, by

    Σ v m + v[i] (y - m[i]) / q.

Good weights and controls make that estimate steady. No choice makes it biased.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.proof.betting import SHARES
from skpure._inference.proof.rows import Rows
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray


class Draws(NamedTuple):
    """Drawn cells, by increasing arm and then in the order of drawing.

    A reward y estimates the total of the cells that were left before its draw by
    ``offset + scale * y``. No case and reward could have taken that outside
    ``[least, most]``.
    """

    arms: IntArray
    cases: IntArray
    offsets: FloatArray
    scales: FloatArray
    least: FloatArray
    most: FloatArray


def draw_round(
    rows: Rows,
    counts: IntArray,
    design: Callable[[IntArray], tuple[FloatArray, FloatArray]],
    rng: np.random.Generator,
) -> Draws:
    """Draw `counts` cases for every arm, by the weights and controls of `design`.

    The round's stakes must be fixed before this, and so cannot depend on the cases.
    """
    arms = np.flatnonzero(counts)
    parts = (
        draw_cases(rows, arms[block], counts[arms[block]], *design(arms[block]), rng)
        for block in row_blocks(len(arms), 8 * rows.n_cases)
    )
    return Draws(*map(np.concatenate, zip(*parts, strict=True)))


def draw_cases(
    rows: Rows,
    arms: IntArray,
    counts: IntArray,
    weights: FloatArray,
    controls: FloatArray,
    rng: np.random.Generator,
) -> Draws:
    """Draw `counts` cases for each of `arms`: with replacement if cells are noisy.

    `weights` and `controls` have a row for each of `arms` and a column for each case.
    A weight is 0 if its cell is known or does not count, and positive otherwise.
    """
    unseen, values = weights > 0, rows.target.case_weights
    is_fair = (unseen.sum(axis=1) == rows.n_unknown[arms]).all()
    if not is_fair or unseen[:, values == 0].any() or any(counts > rows.capacity[arms]):
        raise RuntimeError("Every unseen case, and no other, needs a chance of a draw.")
    controls = np.where(unseen, controls, 0.0)
    inverses = np.divide(1, weights, np.full(weights.shape, np.nan), where=unseen)
    if replaces := rows.target.repeats_cells:
        chances = weights / weights.sum(axis=1, keepdims=True, dtype=float)
        order = np.array([rng.choice(len(p), counts.max(), p=p) for p in chances])
    else:  # Exponential clocks ring in the order of successive draws. NaN is last.
        clocks = rng.standard_exponential(weights.shape) * inverses
        order = _smallest_first(clocks, int(counts.max()))
    inverses *= values
    drawn = np.arange(order.shape[1]) < counts[:, None]

    def drawn_and_left(terms: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The term of each drawn case, and the total of those it was drawn from."""
        taken = np.take_along_axis(terms, order, axis=1).astype(float)
        totals = terms.sum(axis=1, keepdims=True, dtype=float)
        gone = taken * (not replaces)
        return taken[drawn], (totals - gone.cumsum(axis=1) + gone)[drawn]

    def furthest(distances: FloatArray) -> FloatArray:
        return np.repeat(np.fmax.reduce(distances * inverses, axis=1), counts)

    weight, total_weight = drawn_and_left(weights)
    control, total_control = drawn_and_left(values * controls)
    scales = total_weight / weight
    return Draws(
        np.repeat(arms, counts),
        order[drawn],
        total_control - scales * control,
        scales * values[order[drawn]],
        total_control - total_weight * furthest(controls - rows.low),
        total_control + total_weight * furthest(rows.high - controls),
    )


def _smallest_first(keys: FloatArray, n: int) -> IntArray:
    """The columns of each row's `n` smallest keys, in increasing order of key."""
    columns = np.argpartition(keys, n - 1, axis=1)[:, :n]
    ranks = np.take_along_axis(keys, columns, axis=1).argsort(axis=1)
    return np.take_along_axis(columns, ranks, axis=1)


class MeanEstimates(NamedTuple):
    """One estimate a draw, unbiased for its arm's mean given all earlier draws."""

    arms: IntArray  # in increasing order
    values: FloatArray
    lows: FloatArray
    highs: FloatArray

    @classmethod
    def of(cls, rows: Rows, draws: Draws, rewards: FloatArray) -> Self:
        """`rows` is what was known before the draws, and `rewards` are theirs."""
        # A reward outside the range withdraws the guarantee; it need not give NaN.
        totals = draws.offsets + draws.scales * rewards
        totals = totals.clip(draws.least, draws.most)
        arms, starts = np.unique(draws.arms, return_index=True)
        known = rewards * rows.weights_once_seen(draws.cases)
        seen = np.concatenate(
            [
                np.cumsum(np.r_[rows.sums[arm], own[:-1]])
                for arm, own in zip(arms, np.split(known, starts[1:]), strict=True)
            ]
        )
        means = (seen + np.array([totals, draws.least, draws.most])) / rows.n_cases
        return cls(draws.arms, *means)

    def mirrored(self) -> Self:
        """The estimates from negated rewards."""
        return type(self)(self.arms, -self.values, -self.highs, -self.lows)

    def log_growth(
        self, which: IntArray, stakes: IntArray, lowest: FloatArray, heights: FloatArray
    ) -> FloatArray:
        """The bets of `BoundedGame`, with each estimate's own top of the range."""
        room = self.highs[which] - lowest
        # Without room the height is out of the arm's reach, and no bet is needed.
        bets = SHARES[stakes] / np.where(room > 0, room, np.inf)
        return np.log1p(bets * (heights - self.values[which]))
