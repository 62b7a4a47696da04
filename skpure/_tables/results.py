"""Files of rewards, checked against a campaign before anything is stored."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skpure._tables.commas import describe_split, may_be_split
from skpure._tables.header import fold
from skpure._tables.matching import check_plate
from skpure._tables.numbers import read_numbers, readings
from skpure._tables.sheets import Merged
from skpure._tables.table import Form, Table, read_table

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign

_WHOLE = re.compile(r"^(\d+)[.,]0$")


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
    rewards = read_numbers(table, name, bounds)
    if table.rows and table.delimiter == "," and table.decimal != ".":
        _check_spills(campaign, table, name, blocks)
    low, high = bounds or (-math.inf, math.inf)
    for position, reward in enumerate(rewards):
        if reward and not low <= float(reward) <= high:
            table.warn(position, f"{name} is {reward}, outside {low:g} to {high:g}.")
            break
    return rewards


def _check_spills(
    campaign: Campaign, table: Table, name: str, blocks: Sequence[str]
) -> None:
    """An unquoted 12,5 leaves 12 as the reward, and 5 in the next column."""
    neighbour, following = table.after(name)
    pairs = list(zip(table.columns[name], following, strict=True))
    split = [position for position, pair in enumerate(pairs) if may_be_split(*pair)]
    others = [pair for pair in pairs if not may_be_split(*pair)]
    # Such columns are checked against the arms.
    describes_arm = fold(neighbour) in map(fold, [*campaign.arm_table([0]), "arm"])
    has_own_numbers = neighbour and any(readings(cell) for _, cell in others)
    if not split or describes_arm or has_own_numbers:
        return
    doubt = f"{name} may have spilt into the next column: "
    doubt += describe_split(",".join(pairs[split[0]]))
    if not neighbour or any(reward for reward, _ in others):
        raise table.error(split[0], doubt)
    # Whole rewards beside a full column of whole numbers are usually what they seem.
    if fold(neighbour) not in map(fold, blocks):
        table.warn(split[0], doubt)


def read_blocks(table: Table, columns: Sequence[str]) -> list[object] | None:
    """The block of each row: a cell, None for a blank, or several cells."""
    if not columns:
        return None
    names = [table.require(column) for column in columns]
    for name in names:
        table.refuse_error_cells(name)
    # pandas writes block 1 as 1.0 when its column has a gap.
    labels = ([_WHOLE.sub(r"\1", c) for c in table.columns[n]] for n in names)
    rows = zip(*labels, strict=True)
    return [" | ".join(cells) if any(cells) else None for cells in rows]


def read_plate(
    campaign: Campaign,
    path: str,
    form: Form,
    reward_column: str,
    blocks: Sequence[str] = (),
) -> pd.DataFrame:
    """The columns pull, reward and block, indexed by the file's row numbers."""
    import pandas as pd

    table = read_table(path, form, expected=("pull", reward_column))
    used = [table.require("pull"), table.require(reward_column)]
    if not len(table):
        raise ValueError(f"{table.source} has a header but no pulls.")
    pulls = table.columns[used[0]]
    rewards = read_rewards(campaign, table, used[1], blocks)
    if not any(rewards):
        warnings.warn(
            f"{table.source} has nothing under {used[1]}. Was it saved? If the results "
            "are in another column, give --reward-column.",
            stacklevel=2,
        )
    filled = [i for i, pull in enumerate(pulls) if pull or rewards[i]]
    try:
        arms = campaign.arms_of([pulls[i] for i in filled]).tolist()
    except ValueError:
        for position in filled:
            _check_id(campaign, table, position, pulls[position])
        raise
    measured = {i: arm for i, arm in zip(filled, arms, strict=True) if rewards[i]}
    check_plate(campaign, table, measured, skip=used)
    return pd.DataFrame(
        {"pull": pulls, "reward": rewards, "block": read_blocks(table, blocks)},
        index=table.row_numbers,
    )


def _check_id(campaign: Campaign, table: Table, position: int, pull: str) -> None:
    if not pull:
        problem = "there is a reward but no pull id. Give extra results to observe."
        raise table.error(position, problem) from None
    try:
        campaign.arms_of([pull])
    except ValueError as error:
        raise table.error(position, str(error)) from None
