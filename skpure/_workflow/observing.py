"""Results that were not asked for, less those that a campaign has already."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import skpure
from skpure._tables.table import Form, Table
from skpure._text import cell_text
from skpure._workflow.catalogue import catalogues, own_columns
from skpure._workflow.rewards import read_blocks, read_rewards, read_with_rewards

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


class Measurement(NamedTuple):
    """Two measurements are one only if all of this is the same."""

    arm: int
    reward: float
    block: str | None
    case: int | None = None


class Measurements(NamedTuple):
    """The new rows of a file, and what became of the rest."""

    new: dict[int, Measurement]  # by the number of its row
    n_known: int
    n_blank: int
    n_cancelled: int
    unstored: list[str]


def read_measurements(
    campaign: Campaign,
    path: str,
    form: Form,
    reward_column: str | None,
    blocks: Sequence[str],
    again: bool,
) -> Measurements:
    """Find each row's arm and case. With `again`, no row counts as known."""
    table, reward_column = read_with_rewards(campaign, path, form, reward_column)
    cells = read_rewards(campaign, table, reward_column, blocks)
    filled = rows = [position for position, cell in enumerate(cells) if cell]
    used, record = [reward_column], campaign.pull_table()
    if column := table.find("pull"):
        if status := table.find("status"):
            rows = [r for r in rows if table.columns[status][r].lower() != "cancelled"]
            used += filter(None, map(table.find, ("pull", "round", "status", "well")))
            takes_blocks = isinstance(campaign.identifier, skpure.BayesianIdentifier)
            if takes_blocks and table.find("block"):
                blocks = blocks or ["block"]
        asked = set(record["pull"][record["status"] != "cancelled"])
        for row in rows:
            if table.columns[column][row].lower() in asked:
                raise table.error(row, "this pull is in the campaign. Give it to tell.")
    if not filled:
        raise ValueError(f"{table.source} holds no rewards.")
    labels = read_blocks(table, blocks) or [None] * len(table)
    found = []
    for each in catalogues(campaign):
        matched, unmatched = each.find(table, rows, used)
        for row, problem in unmatched.items():
            raise table.error(row, problem)
        found.append(matched.values())
    measured = {
        row: Measurement(arm, float(cells[row]), labels[row], *case)
        for row, arm, *case in zip(rows, *found, strict=True)
    }
    if campaign.n_cases:
        measured = _not_yet_pulled(table, measured, record)
    new = list(measured) if again else _not_yet_observed(table, measured, record)
    if campaign.n_cases:
        _warn_of_averages(table, {row: measured[row] for row in new}, record)
    known = [*used, *blocks, *own_columns(campaign, table)]
    counts = len(rows) - len(new), len(table) - len(filled), len(filled) - len(rows)
    by_row = {table.row_numbers[row]: measured[row] for row in new}
    return Measurements(by_row, *counts, table.others(known))


def _not_yet_pulled(
    table: Table, measured: dict[int, Measurement], record: pd.DataFrame
) -> dict[int, Measurement]:
    """A cell that was asked for has one reward, which a file may only repeat."""
    told = record.query("round > 0 and status == 'told'")
    pulls = {(old.arm, old.case): old for old in told.itertuples()}
    for row, new in measured.items():
        old = pulls.get((new.arm, new.case))
        if old and not math.isclose(new.reward, old.reward, rel_tol=1e-12):
            raise table.error(
                row,
                f"this arm was already measured on this case, and gave "
                f"{old.reward:.12g} ({old.pull}). To replace that, use correct.",
            )
    return {row: m for row, m in measured.items() if (m.arm, m.case) not in pulls}


def _warn_of_averages(
    table: Table, new: dict[int, Measurement], record: pd.DataFrame
) -> None:
    observed = record.query("round == 0 and status == 'told'")
    seen = set(zip(observed["arm"], observed["case"], strict=True))
    for row, (arm, _, _, case) in new.items():
        if (arm, case) in seen:
            table.warn(row, "this repeats an arm on a case. Repeats are averaged.")
            return
        seen.add((arm, case))


def _not_yet_observed(
    table: Table, measured: dict[int, Measurement], record: pd.DataFrame
) -> list[int]:
    unmatched: dict[Measurement, list[str]] = defaultdict(list)
    for old in record[record["round"] == 0].itertuples():
        block, case = cell_text(old.block) or None, getattr(old, "case", None)
        unmatched[Measurement(old.arm, old.reward, block, case)].append(old.pull)
    new = []
    for row, measurement in measured.items():
        if unmatched[measurement]:
            unmatched[measurement].pop()
        else:
            new.append(row)
    # A mended observation must not join its typo, unless that was voided.
    told = set(record["pull"][record["status"] == "told"])
    gone = {
        measurement._replace(reward=0): (pull, measurement)
        for measurement, pulls in unmatched.items()
        for pull in told.intersection(pulls)
    }
    for row in new if len(new) < len(measured) else ():
        if earlier := gone.get(measured[row]._replace(reward=0)):
            raise table.error(
                row,
                "the file repeats earlier observations, but not this arm's "
                f"{earlier[1].reward:.12g} ({earlier[0]}). If you mended that reward, "
                "give the pull to correct. If the row is new, observe it from a file "
                "of its own.",
            )
    left = {m._replace(block=None): m.block for m, ids in unmatched.items() if ids}
    twins = [(measured[row].block, measured[row]._replace(block=None)) for row in new]
    if len(new) > 1 and all(m in left and bool(b) != bool(left[m]) for b, m in twins):
        raise ValueError(
            f"{table.source} was observed before, with another choice of --block. To "
            "count it twice, give --again."
        )
    return new
