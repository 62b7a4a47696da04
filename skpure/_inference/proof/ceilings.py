"""Bound the means by bets: steps D1 to D3 of doc/methods/certified_decisions.rst.

A *side* is an outcome with a sign. A floor under a mean is a ceiling on the other side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.proof.betting import SHARES, Game
from skpure._inference.proof.case_draws import Draws, MeanEstimates
from skpure._inference.proof.rows import Rows
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray, IntArray


class Wagers(NamedTuple):
    """A round's frozen bets on one side: a stake for each of its arms, in their order.

    Each is a bet against a mean of `pivots`. With cases, that leaves out the part of
    the mean which known cells make up.
    """

    stakes: IntArray
    pivots: FloatArray

    def take(self, columns: IntArray | BoolArray) -> Self:
        """Those on some of the arms."""
        return type(self)(self.stakes[columns], self.pivots[columns])


class Lines(NamedTuple):
    """Bets, each with log-evidence ``growth + slope * (s - pivot)`` at a height s."""

    arms: IntArray
    growths: FloatArray
    slopes: FloatArray
    pivots: FloatArray


@dataclass(frozen=True)
class Ceilings:
    """For each arm, the sum of its lines on one side, and the lowest ceiling so far.

    The pulls that were `passed` over lacked their reading when a later round's counted.
    """

    slopes: FloatArray
    intercepts: FloatArray
    lowest: FloatArray
    passed: IntArray

    @classmethod
    def blank(cls, n_arms: int) -> Self:
        """Before any bet."""
        none = np.zeros(n_arms)
        return cls(none, none, np.full(n_arms, np.inf), np.empty(0, np.intp))

    def after(self, lines: Lines, needed: float) -> Self:
        """Step D3: a mean is below any height where the evidence reaches `needed`."""
        n_arms, terms = len(self.slopes), lines.growths - lines.slopes * lines.pivots
        slopes = self.slopes + np.bincount(lines.arms, lines.slopes, n_arms)
        intercepts = self.intercepts + np.bincount(lines.arms, terms, n_arms)
        ceilings = np.full(n_arms, np.inf)
        np.divide(needed - intercepts, slopes, out=ceilings, where=slopes > 0)
        lowest = np.minimum(self.lowest, ceilings)
        return replace(self, slopes=slopes, intercepts=intercepts, lowest=lowest)


def bounds_of(accounts: Sequence[Ceilings], certain: FloatArray) -> FloatArray:
    """The ceilings on pairs of opposite sides, by bets or as they are `certain` to be.

    Bets may be wrong. Those that certainty refutes are left out, and a ceiling that is
    under its floor changes places with it, so some means always fit the result.
    """
    opposite = np.arange(len(certain)) ^ 1
    by_bets = np.array([account.lowest for account in accounts])
    bounds = np.minimum(
        np.where(by_bets < -certain[opposite], np.inf, by_bets), certain
    )
    return np.maximum(bounds, -bounds[opposite])


def lines_of_pulls(game: Game, arms: IntArray, wagers: Wagers, told: Sample) -> Lines:
    """Step D1, for independent pulls of `arms`. A reading of NaN carries no bet."""
    has_bet = np.isfinite(told.rewards)
    has_bet &= (wagers.pivots < game.high)[np.searchsorted(arms, told.arms)]
    read = Sample(told.arms[has_bet], told.rewards[has_bet], told.blocks[has_bet])
    pulled, values, counts = game.condense(read)
    stakes, pivots = wagers.take(np.searchsorted(arms, pulled))
    bets = game.bets(stakes, pivots)
    growths = game.log_growth(bets, pivots, values)
    return Lines(pulled, counts * growths, counts * bets, pivots)


def lines_of_draws(
    blank: Rows, known: Sample, draws: Draws, wagers: Wagers, readings: FloatArray
) -> Lines:
    """Step D2, for `draws` from the cells that were not `known`. The range has a top.

    A reading of NaN counts as that top if cells are exact, and else carries no bet.
    """
    rows = blank.with_cells(
        known.arms, known.cases, np.nan_to_num(known.rewards, nan=blank.high)
    )
    estimates = MeanEstimates.of(rows, draws, np.nan_to_num(readings, nan=blank.high))
    _, first, column = np.unique(draws.arms, return_index=True, return_inverse=True)
    # No reading enters the room, so a higher one can only lower the evidence.
    rooms = (draws.most[first] / rows.n_cases - wagers.pivots)[column]
    rooms *= 1 - (np.arange(len(column)) - first[column]) / rows.capacity[draws.arms]
    counts = np.isfinite(readings) | rows.target.is_one_table
    which = np.flatnonzero(counts & (rooms > 0) & (wagers.stakes[column] > 0))
    shares, highs = SHARES[wagers.stakes[column[which]]], estimates.highs[which]
    bets = shares / rooms[which]
    growths = np.log1p(bets * (highs - estimates.values[which]) - shares)
    return Lines(draws.arms[which], growths, bets, highs - rooms[which])


def mirrored_draws(draws: Draws) -> Draws:
    """The same draws, from the table of negated readings."""
    return draws._replace(offsets=-draws.offsets, least=-draws.most, most=-draws.least)
