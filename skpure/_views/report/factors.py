"""The report's tables of what the factors do, one at a time and two together."""

from typing import NamedTuple

import numpy as np

from skpure._views.everyday import Everyday
from skpure._views.report.bars import Bar, place_bars
from skpure._views.report.tiles import Tile
from skpure._views.standing import Standing
from skpure.plot._rows import short_label
from skpure.plot._shades import darker_is_better

_LONGEST_LEVEL = 60


class EffectRow(NamedTuple):
    """`verdict` is "better", "worse" or "unclear"."""

    name: str
    effect: str
    bar: Bar
    verdict: str


class EffectTable(NamedTuple):
    """A factor, without `n_hidden` middling levels."""

    name: str
    rows: list[EffectRow]
    n_hidden: int
    caution: str


class PairTable(NamedTuple):
    """Each row has a level, and a tile with its number of results for each column."""

    rows_name: str
    columns_name: str
    columns: list[str]
    rows: list[tuple[str, list[tuple[Tile, int]]]]
    is_average: bool
    is_partial: bool
    has_answer: bool
    has_predictions: bool


def tabulate_effects(standing: Standing, words: Everyday) -> list[EffectTable]:
    """A table for each factor, all on one scale."""
    effects = [
        effect for factor in standing.factors.effects for effect in factor.effects
    ]
    ends = np.array([(e.size, e.size - e.error, e.size + e.error) for e in effects])
    bars = iter(place_bars(ends, 0.0))
    largest = max((abs(effect.size) for effect in effects), default=0)
    decimals = words.decimals + (largest < 10.0 ** (1 - words.decimals))
    caution = (
        f"Each {standing.shifts.noun} had only one of these, so these differences may "
        f"be partly those between {words.noun(standing.shifts.noun, True)}."
    )
    return [
        EffectTable(
            factor.name,
            [
                EffectRow(
                    _level(effect.level),
                    words.number(effect.size, "+", decimals),
                    next(bars),
                    effect.verdict,
                )
                for effect in factor.effects
            ],
            factor.n_hidden,
            caution * (factor.name in standing.confounded),
        )
        for factor in standing.factors.effects
    ]


def tabulate_pair(standing: Standing, words: Everyday) -> PairTable | None:
    """The two factors that say most between them, if any two are crossed."""
    if (pair := standing.factors.pair()) is None:
        return None
    means = pair.means.to_numpy()
    is_measured = pair.counts > 0
    shades = darker_is_better(means[is_measured], standing.sign > 0)

    def tile(i: int, j: int) -> tuple[Tile, int]:
        if np.isnan(means[i, j]):
            return Tile("–", "predicted", "not a candidate"), 0
        text, chosen = words.number(means[i, j]), " chosen" * bool(pair.chosen[i, j])
        if not is_measured[i, j]:
            return Tile(f"({text})", f"predicted{chosen}"), 0
        shaded = Tile(text, chosen).shaded(means[i, j], shades)
        return shaded, int(pair.counts[i, j])

    return PairTable(
        str(pair.means.index.name),
        str(pair.means.columns.name),
        list(map(_level, pair.means.columns)),
        [
            (_level(level), [tile(i, j) for j in range(means.shape[1])])
            for i, level in enumerate(pair.means.index)
        ],
        pair.is_average,
        pair.is_partial,
        bool(pair.chosen.any()),
        bool((np.isfinite(means) & ~is_measured).any()),
    )


def _level(name: str) -> str:
    return short_label(name, _LONGEST_LEVEL) or "(blank)"
