"""The rows of the report's tables: the leading arms, and the factors' effects."""

from typing import NamedTuple

import numpy as np

from skpure._text import cell_text, one_line
from skpure._typing import FloatArray
from skpure._views.everyday import Everyday
from skpure._views.leaders import Leader
from skpure._views.report.bars import Bar, place_bars
from skpure._views.standing import Standing

_MOST_COLUMNS, _LONGEST_CELL, _LONGEST_LEVEL = 8, 120, 60
_MOST_SELECTED = 50  # that are listed without being asked for
_MOST_VALUES = 4


class LeaderRow(NamedTuple):
    """`rank` is blank for a baseline that is not among the best."""

    leader: Leader
    rank: str
    cells: list[str]
    expected: str
    likely: str
    bar: Bar
    measured: str


class LeaderTable(NamedTuple):
    """`n_unlisted` more arms are selected than it has room for."""

    columns: list[str]
    rows: list[LeaderRow]
    n_unlisted: int
    has_line: bool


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


def tabulate_leaders(
    standing: Standing, words: Everyday, top: int
) -> LeaderTable | None:
    """The selected arms, the next best up to `top`, and the baseline."""
    if not standing.has_estimates:
        return None
    n_selected = len(standing.selected)
    leaders = standing.ranking.top(max(top, min(n_selected, _MOST_SELECTED)))
    ranks = [str(i + 1) for i in range(len(leaders))]
    if standing.comparison and not any(leader.is_baseline for leader in leaders):
        leaders.append(standing.comparison.baseline)
        ranks.append("")
    columns, rows = list(leaders[0].columns)[:_MOST_COLUMNS], []
    bars = place_bars([leader.interval for leader in leaders], standing.line)
    for leader, rank, bar in zip(leaders, ranks, bars, strict=True):
        own = [leader.columns[name] for name in columns] or [leader.arm]
        cells = [one_line(cell_text(cell), _LONGEST_CELL) for cell in own]
        mean, low, high = map(words.number, leader.interval)
        likely, measured = f"{low} to {high}", _list_results(leader.rewards, words)
        rows.append(
            LeaderRow(leader, rank, cells, mean, likely * (low != high), bar, measured)
        )
    n_unlisted = n_selected - sum(leader.is_selected for leader in leaders)
    return LeaderTable(columns or ["No."], rows, n_unlisted, standing.line is not None)


def tabulate_effects(standing: Standing, words: Everyday) -> list[EffectTable]:
    """A table for each factor, all on one scale."""
    effects = [effect for factor in standing.effects for effect in factor.effects]
    ends = np.array([(e.size, e.size - e.error, e.size + e.error) for e in effects])
    bars = iter(place_bars(ends, 0.0))
    largest = max((abs(effect.size) for effect in effects), default=0)
    decimals = words.decimals + (largest < 10.0 ** (1 - words.decimals))
    return [
        EffectTable(
            factor.name,
            [
                EffectRow(
                    one_line(effect.level, _LONGEST_LEVEL) or "(blank)",
                    words.number(effect.size, "+", decimals),
                    next(bars),
                    effect.verdict,
                )
                for effect in factor.effects
            ],
            factor.n_hidden,
        )
        for factor in standing.effects
    ]


def _list_results(results: FloatArray, words: Everyday) -> str:
    if len(results) <= _MOST_VALUES:
        return "; ".join(map(words.number, results)) or "never measured"
    mean, low, high = map(words.number, (results.mean(), results.min(), results.max()))
    return f"average {mean} ({low} to {high})"
