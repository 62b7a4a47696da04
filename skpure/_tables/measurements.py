"""Results that were not asked for, less those that a campaign has already."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import skpure
from skpure._tables.matching import Catalogue
from skpure._tables.results import read_blocks, read_rewards
from skpure._tables.table import Form, Table, read_table
from skpure._text import cell_text

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


class Measurement(NamedTuple):
    """Two measurements are one only if all of this is the same."""

    arm: int
    reward: float
    block: str | None


class Measurements(NamedTuple):
    """The new rows of a file, and what became of the rest."""

    new: list[Measurement]
    n_known: int
    n_blank: int
    n_cancelled: int
    unstored: list[str]


def read_measurements(
    campaign: Campaign,
    path: str,
    form: Form,
    reward_column: str,
    blocks: Sequence[str],
    again: bool,
) -> Measurements:
    """Find each row's arm. With `again`, no row counts as known."""
    table = read_table(path, form, expected=[reward_column])
    cells = read_rewards(campaign, table, reward_column, blocks)
    filled = rows = [position for position, cell in enumerate(cells) if cell]
    used, record = [table.require(reward_column)], campaign.pull_table()
    if column := table.find("pull"):
        if status := table.find("status"):
            rows = [r for r in rows if table.columns[status][r].lower() != "cancelled"]
            used += filter(None, map(table.find, ("pull", "round", "status")))
            takes_blocks = isinstance(campaign.identifier, skpure.BayesianIdentifier)
            if takes_blocks and table.find("block"):
                blocks = blocks or ["block"]
        asked = set(record["pull"][record["status"] != "cancelled"])
        for row in rows:
            if table.columns[column][row].lower() in asked:
                raise table.error(row, "this pull is in the campaign. Give it to tell.")
    if not filled:
        raise ValueError(f"{table.source} holds no rewards.")
    catalogue = Catalogue(campaign)
    labels = read_blocks(table, blocks) or [None] * len(table)
    measured = {
        row: Measurement(arm, float(cells[row]), labels[row])
        for row, arm in zip(rows, catalogue.find(table, rows, used), strict=True)
    }
    new = rows if again else _not_yet_observed(table, measured, record)
    known = [*used, *blocks, *catalogue.columns_in(table).values(), "arm"]
    counts = len(rows) - len(new), len(table) - len(filled), len(filled) - len(rows)
    return Measurements([measured[row] for row in new], *counts, table.others(known))


def _not_yet_observed(
    table: Table, measured: dict[int, Measurement], record: pd.DataFrame
) -> list[int]:
    unmatched: dict[Measurement, list[str]] = defaultdict(list)
    for old in record[record["round"] == 0].itertuples():
        key = Measurement(old.arm, old.reward, cell_text(old.block) or None)
        unmatched[key].append(old.pull)
    new = []
    for row, measurement in measured.items():
        if unmatched[measurement]:
            unmatched[measurement].pop()
        else:
            new.append(row)
    # An observation cannot be taken back, so a mended one must not join its typo.
    gone = {m._replace(reward=0): (ids[0], m) for m, ids in unmatched.items() if ids}
    for row in new if len(new) < len(measured) else ():
        if earlier := gone.get(measured[row]._replace(reward=0)):
            raise table.error(
                row,
                "the file repeats earlier observations, but not this arm's "
                f"{earlier[1].reward:.12g} ({earlier[0]}). If you mended that reward, "
                "give the pull to correct. If the row is new, observe it from a file "
                "of its own.",
            )
    left = {(m.arm, m.reward, not m.block) for m, ids in unmatched.items() if ids}
    if len(new) > 1 and all(
        (m.arm, m.reward, bool(m.block)) in left for m in map(measured.get, new) if m
    ):
        raise ValueError(
            f"{table.source} was observed before, with another choice of --block. To "
            "count it twice, give --again."
        )
    return new
