"""Files of rewards, checked against a campaign before anything is stored."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._plate_shapes import REWARD, Reading
from skpure._tables.commas import describe_split, may_be_split
from skpure._tables.numbers import (
    read_numbers,
    readings,
    split_unit,
    truth_as_digit,
    without_unit,
)
from skpure._tables.sheets import Merged
from skpure._tables.table import Form, Table, read_table
from skpure._text import fold
from skpure._workflow.catalogue import own_columns
from skpure._workflow.outcomes import outcomes_of
from skpure._workflow.texts import Meanings, key_of, meanings_in, unknown_texts

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_NO_UNIT = " Write % after every number, or after none."
_WHOLE = re.compile(r"^(\d+)[.,]0$")


def read_with_rewards(
    campaign: Campaign, path: str, form: Form, column: str | None
) -> tuple[Table, str]:
    """A table, and its name for the column with the rewards."""
    names = _reward_names(campaign, column)
    table = read_table(path, form, expected=[names])
    return table, _reward_column(table, names)


def read_returned(
    campaign: Campaign, path: str, form: Form, column: str | None
) -> tuple[Table, str | None]:
    """The same for a table of pulls, which may bring outcomes alone."""
    names, outcomes = _reward_names(campaign, column), tuple(outcomes_of(campaign))
    table = read_table(path, form, expected=["pull", names + outcomes])
    table.require("pull")
    if (
        not column
        and any(map(table.find, outcomes))
        and not any(map(table.find, names))
    ):
        return table, None
    return table, _reward_column(table, names)


def _reward_names(campaign: Campaign, column: str | None) -> tuple[str, ...]:
    # A column of the arms holds earlier results at most, and is on every plate.
    own = [*campaign.arm_table([]), *campaign.case_table([])]
    if column or fold(campaign.reward_name) in map(fold, own):
        return (column or "reward",)
    return "reward", campaign.reward_name


def _reward_column(table: Table, names: tuple[str, ...]) -> str:
    found = list(filter(None, map(table.find, names)))
    advice = Message(" Name the <rewards>' `reward_column`.")
    found = found or [table.require(names[0], advice)]
    return max(found, key=lambda name: any(table.columns[name]))


def read_values(
    campaign: Campaign,
    table: Table,
    column: str,
    meanings: Meanings,
    blocks: Sequence[str] = (),
    *,
    outcome: str | None = REWARD,
    idle: Collection[int] = (),
) -> list[Reading]:
    """A column of rewards, of another outcome, or with None of any numbers.

    The rows at the positions `idle` count for no arm, so they may hold any text.
    """
    name = table.require(column)
    for position, cell in enumerate(cells := table.columns[name]):
        if cell and isinstance(cell, Merged):
            problem = f"{name} is merged with the cell above. Give each row its own."
            raise table.error(position, problem)
    bounds = campaign.identifier.reward_range if outcome == REWARD else None
    if outcome:
        bounds = outcomes_of(campaign)[outcome].reward_range
        meanings = meanings_in(outcome, meanings)
    low, high = bounds or (-math.inf, math.inf)
    takes_percent = high in (1, 100)  # only the range says if 45% is 45 or 0.45
    words = {
        cell for cell in set(cells) if cell and not _is_number(cell, takes_percent)
    }
    texts = {position: cell for position, cell in enumerate(cells) if cell in words}
    unknown = {
        position: text
        for position, text in texts.items()
        if key_of(text) not in meanings and position not in idle
    }
    rest = ["" if p in texts and p not in unknown else c for p, c in enumerate(cells)]
    table = replace(table, columns=table.columns | {name: rest})
    if unknown:
        table.sound_cells(name)
        raise unknown_texts(table, name, unknown, outcome or REWARD)
    amounts, unit = without_unit(rest)
    if unit:
        percents = read_numbers(table, name, (-100, 100), amounts)
        numbers = [p and str(Decimal(p) * int(high) / 100) for p in percents]
    else:
        numbers = read_numbers(table, name, bounds, advice=_NO_UNIT)
    if table.rows and table.delimiter == "," and table.decimal != ".":
        _check_spills(campaign, table, name, blocks)
    values = [Reading(float(number or "nan")) for number in numbers]
    for position, text in texts.items():
        value = meanings.get(key_of(text))
        values[position] = Reading(math.nan if value is None else value, str(text))
    for position, (value, _) in enumerate(values):
        if (value < low or value > high) and position not in idle:
            template = "{} is {:.12g}, outside {:g} to {:g}."
            table.warn(position, Message(template, name, value, low, high))
            break
    return values


def _is_number(cell: str, takes_percent: bool) -> bool:
    is_percent = takes_percent and split_unit(cell)[1] == "%"
    return is_percent or bool(readings(truth_as_digit(cell)))


def read_typed(
    campaign: Campaign,
    text: str,
    meanings: Meanings,
    decimal: str | None = None,
    outcome: str = REWARD,
) -> Reading:
    """One value, read as it would be in a file."""
    name = outcome or "reward"
    typed = Table("", 0, [1], {name: [text.strip()]}, ",", decimal)
    return read_values(campaign, typed, name, meanings, outcome=outcome)[0]


def _check_spills(
    campaign: Campaign, table: Table, name: str, blocks: Sequence[str]
) -> None:
    """An unquoted 12,5 leaves 12 as the reward, and 5 in the next column."""
    neighbour, following = table.after(name)
    pairs = list(zip(table.columns[name], following, strict=True))
    split = [position for position, pair in enumerate(pairs) if may_be_split(*pair)]
    if fold(neighbour) in map(fold, outcomes_of(campaign)):  # it has numbers of its own
        split = [p for p in split if len(table.rows[p]) > len(table.header)]
    others = [pair for pair in pairs if not may_be_split(*pair)]
    is_checked = fold(neighbour) in map(fold, own_columns(campaign, table))
    has_own_numbers = neighbour and any(readings(cell) for _, cell in others)
    if not split or is_checked or has_own_numbers:
        return
    cause = describe_split(",".join(pairs[split[0]]))
    doubt = Message("{} may have spilt into the next column: {}", name, cause)
    if not neighbour or any(reward for reward, _ in others):
        raise table.error(split[0], doubt)
    # Whole rewards beside a full column of whole numbers are usually what they seem.
    if fold(neighbour) not in map(fold, blocks):
        table.warn(split[0], doubt)


def read_blocks(table: Table, columns: Sequence[str]) -> list[str | None] | None:
    """The block of each row: a cell, None for a blank, or several cells."""
    if not columns:
        return None
    chosen = [table.sound_cells(table.require(column)) for column in columns]
    # pandas writes block 1 as 1.0 when its column has a gap.
    labels = ([_WHOLE.sub(r"\1", c) for c in cells] for cells in chosen)
    rows = zip(*labels, strict=True)
    return [" | ".join(cells) if any(cells) else None for cells in rows]
