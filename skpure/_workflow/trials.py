"""Rows that give a number of successes, out of a number of trials."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from skpure._messages import Message, Option
from skpure._plate_shapes import Reading
from skpure._tables.numbers import readings
from skpure._tables.table import Table
from skpure._workflow.rewards import read_values
from skpure._workflow.texts import Meanings

if TYPE_CHECKING:
    from skpure.campaign import Campaign

MAX_TRIALS = 5_000_000  # in one file, since each is stored as a measurement


def read_trials(
    campaign: Campaign, table: Table, successes: str, trials: str, meanings: Meanings
) -> tuple[list[Reading], dict[int, int]]:
    """Each row's share of successes, and by position the trials of those with any."""
    if (ends := campaign.identifier.reward_range) and tuple(ends) != (0, 1):
        template = "With `count`, each trial is <a reward> of 0 or 1, but this has {}."
        raise ValueError(Message(template, Option("reward_range", ends)))
    if successes == trials:
        raise ValueError(f"{trials} cannot hold both the successes and the trials.")
    columns = (
        _whole_numbers(campaign, table, n, meanings) for n in (successes, trials)
    )
    shares, counts = [], dict[int, int]()
    for position, ((hits, text), (n, _)) in enumerate(zip(*columns, strict=True)):
        if hits > n:
            problem = (
                f"{successes} is {hits:,.0f}, which is more than {trials}: {n:,.0f}."
            )
            raise table.error(position, problem)
        if math.isnan(hits) != math.isnan(n) and n != 0:
            problem = (
                f"of {successes} and {trials}, only one is given. For none, write 0."
            )
            raise table.error(position, problem)
        shares.append(Reading(hits / n, text) if n > 0 else Reading())
        counts |= {position: int(n)} if n > 0 else {}
    if sum(counts.values()) > MAX_TRIALS:
        raise ValueError(f"{table.source} is over the limit of {MAX_TRIALS:,} trials.")
    return shares, counts


def _whole_numbers(
    campaign: Campaign, table: Table, name: str, meanings: Meanings
) -> list[Reading]:
    def plain(cell: str) -> str:
        """In a count, the mark in 1,200 or 1.200 can only set off thousands."""
        whole = {n for n in readings(cell).values() if float(n).is_integer()}
        return whole.pop() if len(whole) == 1 and not table.decimal else cell

    cells = list(map(plain, table.columns[name]))
    own = Table(table.source, 0, table.row_numbers, {name: cells}, None, table.decimal)
    values = read_values(campaign, own, name, meanings, outcome=None)
    for position, (value, _) in enumerate(values):
        if value < 0 or value % 1 > 0:
            raise table.error(position, f"{name} is {value:.12g}, which is no count.")
    return values
