"""The report's table of the leading arms."""

from typing import NamedTuple

import numpy as np

from skpure._text import cell_text
from skpure._typing import FloatArray
from skpure._views.everyday import Everyday
from skpure._views.leaders import Leader
from skpure._views.report.bars import Bar, place_bars
from skpure._views.report.decision import Figure, figures_of
from skpure._views.standing import Standing
from skpure.plot._rows import short_label

_MOST_COLUMNS, _LONGEST_CELL = 8, 120
_MOST_SELECTED = 50  # that are listed without being asked for
_MOST_VALUES, _MOST_FIGURES = 4, 4


class LeaderRow(NamedTuple):
    """`rank` is blank for a baseline that is not among the best."""

    leader: Leader
    rank: str
    cells: list[str]
    expected: str
    likely: str
    bar: Bar
    measured: list[str]
    correction: str
    figures: list[Figure]


class LeaderTable(NamedTuple):
    """`n_unlisted` more arms are selected than it has room for.

    `block` is the noun for what some rows are corrected for, or else blank.
    """

    columns: list[str]
    rows: list[LeaderRow]
    n_unlisted: int
    has_line: bool
    block: str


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
    columns, rows = list(leaders[0].levels)[:_MOST_COLUMNS], []
    bars = place_bars([leader.interval for leader in leaders], standing.line)
    shifts = [standing.shifts.of_arm(leader.arm) for leader in leaders]
    figures = _figures(standing, words, leaders)
    for leader, rank, bar, shift in zip(leaders, ranks, bars, shifts, strict=True):
        own = [leader.columns[name] for name in columns] or [leader.arm]
        mean, low, high = leader.interval
        rows.append(
            LeaderRow(
                leader,
                rank,
                [short_label(cell_text(cell), _LONGEST_CELL) for cell in own],
                words.number(mean),
                words.span(low, high),
                bar,
                _list_results(leader.rewards, words),
                words.number(-shift, "+") if shift else "",
                figures.get(leader.arm, []),
            )
        )
    return LeaderTable(
        columns or ["No."],
        rows,
        n_selected - sum(leader.is_selected for leader in leaders),
        standing.line is not None,
        standing.shifts.noun * any(map(standing.is_material, shifts)),
    )


def _figures(
    standing: Standing, words: Everyday, leaders: list[Leader]
) -> dict[int, list[Figure]]:
    if not (decision := standing.decision):
        return {}
    candidates = decision.candidates(np.array([leader.arm for leader in leaders]))
    return {c.arm: figures_of(c, decision, words)[:_MOST_FIGURES] for c in candidates}


def _list_results(results: FloatArray, words: Everyday) -> list[str]:
    """In parts, between which a line may break."""
    if len(results) <= _MOST_VALUES:
        return "; ".join(map(words.number, results)).split() or ["never measured"]
    mean, low, high = map(words.number, (results.mean(), results.min(), results.max()))
    return [f"average {mean}", f"({low} to {high})"]
