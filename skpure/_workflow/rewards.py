"""Files of rewards, checked against a campaign before anything is stored."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._tables.commas import describe_split, may_be_split
from skpure._tables.numbers import read_numbers, readings, without_unit
from skpure._tables.sheets import Merged
from skpure._tables.table import Form, Table, read_table
from skpure._text import fold
from skpure._workflow.catalogue import own_columns

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_NO_NUMBER = " Write a bare number, with no unit or %, or leave it blank for now."
_WHOLE = re.compile(r"^(\d+)[.,]0$")


def read_with_rewards(
    campaign: Campaign, path: str, form: Form, column: str | None, *others: str
) -> tuple[Table, str]:
    """A table with these other columns, and its name for the one with the rewards."""
    names: tuple[str, ...] = (column or "reward",)
    # A column of the arms holds earlier results at most, and is on every plate.
    own = [*campaign.arm_table([]), *campaign.case_table([])]
    if not column and fold(campaign.reward_name) not in map(fold, own):
        names += (campaign.reward_name,)
    table = read_table(path, form, expected=[*others, names])
    for name in others:
        table.require(name)
    found = list(filter(None, map(table.find, names)))
    advice = Message(" Name the <rewards>' `reward_column`.")
    found = found or [table.require(names[0], advice)]
    return table, max(found, key=lambda name: any(table.columns[name]))


def read_rewards(
    campaign: Campaign, table: Table, column: str, blocks: Sequence[str] = ()
) -> list[str]:
    """A column of rewards in plain form, with blanks."""
    bounds = campaign.identifier.reward_range
    name = table.require(column)
    for position, cell in enumerate(table.columns[name]):
        if cell and isinstance(cell, Merged):
            problem = f"{name} is merged with the cell above. Give each row its own."
            raise table.error(position, problem)
    low, high = bounds or (-math.inf, math.inf)
    amounts, unit = without_unit(table.columns[name])
    advice = table.source and _NO_NUMBER
    if table.rows and amounts[0] and not readings(amounts[0]):
        advice += " If the row is a second header, delete it."
    if unit == "%" and high in (1, 100):  # only the range says if 45% is 45 or 0.45
        percents = read_numbers(table, name, (-100, 100), amounts, advice)
        rewards = [p and str(Decimal(p) * int(high) / 100) for p in percents]
    else:
        rewards = read_numbers(table, name, bounds, advice=advice)
    if table.rows and table.delimiter == "," and table.decimal != ".":
        _check_spills(campaign, table, name, blocks)
    for position, reward in enumerate(rewards):
        if reward and not low <= float(reward) <= high:
            table.warn(position, f"{name} is {reward}, outside {low:g} to {high:g}.")
            break
    return rewards


def read_typed_reward(
    campaign: Campaign, text: str, decimal: str | None = None
) -> float | None:
    """One reward, read as it would be in a file. None for a blank."""
    typed = Table("", 0, [1], {"reward": [text.strip()]}, ",", decimal)
    (cell,) = read_rewards(campaign, typed, "reward")
    return float(cell) if cell else None


def _check_spills(
    campaign: Campaign, table: Table, name: str, blocks: Sequence[str]
) -> None:
    """An unquoted 12,5 leaves 12 as the reward, and 5 in the next column."""
    neighbour, following = table.after(name)
    pairs = list(zip(table.columns[name], following, strict=True))
    split = [position for position, pair in enumerate(pairs) if may_be_split(*pair)]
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
