"""A plate that has come back, checked against what was asked for."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import parse_well
from skpure._tables.grid import read_grid
from skpure._tables.table import Form, Table, read_table
from skpure._text import count
from skpure._workflow.catalogue import Difference, catalogues, own_columns
from skpure._workflow.rewards import read_blocks, read_rewards, read_with_rewards

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign

_FEW_VALUES = 5  # plates of scores such as 0 and 1 can agree by chance
_NO_ID = "there is a reward but no pull id. Give extra results to observe."


class FilledPlate(NamedTuple):
    """What a plate's file says. None of it is stored yet."""

    source: str
    results: pd.DataFrame  # pull, reward and block as text, by the number of the row
    has_blocks: bool
    unstored: list[str]  # columns

    def rewards(self) -> dict[str, float]:
        """The reward of each pull that has one."""
        rewards: dict[str, float] = {}
        for row, pull, cell in self.results[["pull", "reward"]].itertuples(name=None):
            if cell and rewards.setdefault(pull.lower(), float(cell)) != float(cell):
                raise ValueError(
                    f"{self.source}, row {row}: {pull} appears twice, with different "
                    "rewards."
                )
        return rewards


def read_plate(
    campaign: Campaign,
    path: str,
    form: Form,
    *,
    reward_column: str | None = None,
    blocks: Sequence[str] = (),
    grid: str | None = None,
) -> FilledPlate:
    """Read a plate, or its `grid`, and report each row that is not what was asked."""
    import pandas as pd

    if grid:
        table = read_table(path, Form(), expected=["pull"])
        column = table.find(reward_column or "reward")
    else:
        table, column = read_with_rewards(campaign, path, form, reward_column, "pull")
    used = list(filter(None, [table.require("pull"), column]))
    if not len(table):
        raise ValueError(f"{table.source} has a header but no pulls.")
    pulls = table.columns[used[0]]
    rewards = (
        read_rewards(campaign, table, column, blocks) if column else [""] * len(table)
    )
    filled = [row for row, pull in enumerate(pulls) if pull or rewards[row]]
    _check_ids(campaign, table, {row: pulls[row] for row in filled})
    if grid:
        rewards = _with_grid(campaign, table, rewards, grid, form)
    elif not any(rewards):
        doubt = Message(
            "{} has nothing under {}. Was it saved? If the results are elsewhere, give "
            "`reward_column` or `grid`.",
            table.source,
            column,
        )
        warnings.warn(doubt, stacklevel=2)
    _compare(campaign, table, {row: pulls[row] for row in filled if rewards[row]}, used)
    results = {"pull": pulls, "reward": rewards, "block": read_blocks(table, blocks)}
    known = [*used, *blocks, "well", *own_columns(campaign, table)]
    by_row = pd.DataFrame(results, index=table.row_numbers)
    return FilledPlate(table.source, by_row, bool(blocks), table.others(known))


def _check_ids(campaign: Campaign, table: Table, pulls: dict[int, str]) -> None:
    try:
        campaign.arms_of(list(pulls.values()))
    except ValueError:
        for row, pull in pulls.items():  # to find which it was
            try:
                campaign.arms_of([pull])
            except ValueError as error:
                raise table.error(row, str(error) if pull else _NO_ID) from None
        raise


def _with_grid(
    campaign: Campaign, table: Table, typed: list[str], path: str, form: Form
) -> list[str]:
    """The reward in each row's well, or else the one that was typed into the row."""
    wells, size = _read_wells(campaign, table)
    grid, n_unused = read_grid(path, form, wells, size)
    rewards = read_rewards(campaign, grid, "reward")
    for row, (reward, other) in enumerate(zip(rewards, typed, strict=True)):
        if reward and other and float(reward) != float(other):
            problem = f"the reward is {other}, but the grid has {reward}. Clear one."
            raise table.error(row, problem)
    if _repeats_another_plate(campaign, table, wells, rewards):
        doubt = Message(
            "{} has the same <rewards> as an earlier plate. If it is the wrong file, "
            "give the right one to `correct()` as its `grid`.",
            grid.source,
        )
        warnings.warn(doubt, stacklevel=2)
    if not any(rewards):
        warnings.warn(f"{grid.source} has nothing in this plate's wells.", stacklevel=2)
    elif n_unused:
        warnings.warn(
            f"{grid.source} has numbers in {count(n_unused, 'well')} that "
            f"{table.source} does not list. They are left out.",
            stacklevel=2,
        )
    return [reward or other for reward, other in zip(rewards, typed, strict=True)]


def _repeats_another_plate(
    campaign: Campaign, table: Table, wells: list[str], rewards: list[str]
) -> bool:
    """A grid names no pull, so nothing else shows that it is last week's."""
    record = campaign.pull_table()
    record = record[~record["pull"].isin(table.columns[table.require("pull")])]
    places = [well for well, _ in campaign.wells_of(record["pull"])]
    read = {(w, float(r)) for w, r in zip(wells, rewards, strict=True) if r}
    is_telling = len({reward for _, reward in read}) > _FEW_VALUES
    return is_telling and read <= set(zip(places, record["reward"], strict=True))


def _read_wells(campaign: Campaign, table: Table) -> tuple[list[str], int | None]:
    """Each row's well, and the plate's size unless the layout is the user's own."""
    if not (column := table.find("well")):
        raise ValueError(
            Message(
                '{} has no column "well" to match the grid with. `ask()` writes one '
                "when given `plate`, or you can add your own.",
                table.source,
                command_line='{} has no column "well" to match the grid with. '
                '"ask --plate" writes one, or you can add your own.',
            )
        )
    pulls = table.columns[table.require("pull")]
    rows: dict[str, int] = {}
    for row, (pull, cell) in enumerate(zip(pulls, table.columns[column], strict=True)):
        if not pull:
            continue
        if not (well := parse_well(cell)):
            raise table.error(row, f"{cell!r} is not a well such as A1.")
        if rows.setdefault(well, row) != row:
            raise table.error(row, f"{well} is listed twice. Tell one plate at a time.")
    asked = campaign.wells_of([pulls[row] for row in rows.values()])
    wells = dict(zip(rows.values(), rows, strict=True))
    laid_out = {row: well for row, (well, _) in zip(wells, asked, strict=True)}
    for row, well in laid_out.items():
        if well not in ("", wells[row]):
            doubt = f"this pull was laid out in {well}, and is read from {wells[row]}."
            table.warn(row, doubt)
            break
    size = asked[0][1] if asked and laid_out == wells else None
    return [wells.get(row, "") for row in range(len(table))], size


def _compare(
    campaign: Campaign, table: Table, pulls: dict[int, str], used: list[str]
) -> None:
    ids = list(pulls.values())
    differences: list[Difference] = []
    asked = campaign.arms_of(ids), campaign.cases_of(ids)
    for catalogue, own in zip(catalogues(campaign), asked, strict=False):
        rows = dict(zip(pulls, own.tolist(), strict=True))
        differences += catalogue.differences(table, rows, used)
    swap = min((each for each in differences if each.is_swap), default=None)
    words = "{0.name} is {0.cell!r}, but this pull asked for {0.own!r}".format
    for each in sorted(each for each in differences if each != swap):
        table.warn(each.row, words(each) + ("." if swap else ", and counts as that."))
    if swap:
        raise table.error(
            swap.row,
            f"{words(swap)}. Was one column sorted without the rest? If you ran "
            "something else, cancel this pull and give the result to observe.",
        )
