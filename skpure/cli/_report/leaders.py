"""The report's table of leading arms, with what was measured of each."""

from typing import NamedTuple

import numpy as np

from skpure._run.ledger import TOLD
from skpure._text import cell_text, one_line
from skpure._typing import FloatArray
from skpure.campaign import Campaign
from skpure.cli._report.bars import Bar, place_bars
from skpure.cli._report.words import Words
from skpure.identifiers._base import run_of
from skpure.plot._rows import is_answer, leading_rows, line_to_pass

_MOST_COLUMNS, _LONGEST_CELL = 8, 120
_MOST_SELECTED = 50  # that are listed without being asked for
_MOST_VALUES = 4


class Leader(NamedTuple):
    """A row of the table. `rank` is blank for a baseline that is not among the best."""

    arm: int
    rank: str
    cells: list[str]
    is_selected: bool
    is_baseline: bool
    expected: str
    likely: str
    bar: Bar
    n_results: int
    measured: str


class Leaders(NamedTuple):
    """The table. `n_unlisted` more arms are selected than it has room for."""

    columns: list[str]
    rows: list[Leader]
    n_unlisted: int
    has_threshold: bool


def tabulate_leaders(campaign: Campaign, words: Words, top: int) -> Leaders | None:
    """The selected arms, the next best up to `top`, and the baseline."""
    identifier = campaign.identifier
    run = run_of(identifier)
    n_ranked = max(top, min(len(run.selected), _MOST_SELECTED))
    table = leading_rows(identifier, n_ranked)
    if table["mean"].isna().all():
        return None
    own = campaign.arm_table(table.index.to_numpy()).iloc[:, :_MOST_COLUMNS]
    if own.columns.empty:
        own = own.assign(**{"No.": table.index})
    means = table["mean"]
    ends = np.c_[means, table.get("lower", means), table.get("upper", means)]
    line, told = line_to_pass(identifier), run.ledger.status == TOLD
    bars, selected, rows = place_bars(ends, line), is_answer(table), []
    for i, (arm, *cells) in enumerate(own.itertuples(name=None)):
        results = run.ledger.reward[told & (run.ledger.arm == arm)]
        mean, low, high = map(words.number, ends[i])
        rows.append(
            Leader(
                arm=arm,
                rank=str(i + 1) * (i < n_ranked),
                cells=[one_line(cell_text(cell), _LONGEST_CELL) for cell in cells],
                is_selected=bool(selected[i]),
                is_baseline=arm == run.setting.question.baseline,
                expected=mean,
                likely=f"{low} to {high}" * (low != high),
                bar=bars[i],
                n_results=len(results),
                measured=_list_results(results, words),
            )
        )
    n_unlisted = len(run.selected) - int(selected.sum())
    return Leaders(list(own), rows, n_unlisted, line is not None)


def _list_results(results: FloatArray, words: Words) -> str:
    if len(results) <= _MOST_VALUES:
        return "; ".join(map(words.number, results)) or "never measured"
    mean, low, high = map(words.number, (results.mean(), results.min(), results.max()))
    return f"average {mean} ({low} to {high})"
