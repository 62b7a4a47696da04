"""The commands that hand out plates and take them back."""

from __future__ import annotations

import re
import warnings
from typing import TYPE_CHECKING, Any

import click

from skpure._plate_shapes import SHAPES
from skpure._tables.header import fold
from skpure._tables.table import Form
from skpure._tables.writing import table_writer
from skpure._text import cell_text, count, one_line, paragraph
from skpure._workflow.conditions import arms_meeting, column_named
from skpure._workflow.plates import read_plate
from skpure.cli._options import (
    BATCH_SIZE,
    TABLE_FILE,
    block_option,
    describe_unstored,
    grid_option,
    opens_campaign,
    output_option,
    reads_table,
    reward_column_option,
)
from skpure.cli._status import describe_end

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


@click.command(short_help="Hand out the next plate of pulls to measure.")
@opens_campaign
@click.option(
    "-n",
    type=BATCH_SIZE,
    metavar="N",
    help="How many pulls. [default: the plate's size, or the method's own round]",
)
@click.option(
    "--plate",
    "n_wells",
    type=click.Choice(list(SHAPES)),
    help='Fill a plate of this size, and name each well in a column "well".',
)
@click.option(
    "--same",
    multiple=True,
    metavar="COLUMN",
    help="Use one value of this column for all the pulls, such as one temperature. "
    "The method chooses it. Can be repeated.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="Use only such arms this time, or with != only the others. Can be repeated: "
    "values for the same column are alternatives.",
)
@click.option(
    "--max-repeats",
    type=click.IntRange(min=1),
    metavar="N",
    help="Ask for no arm more often than this.",
)
@output_option
def ask(
    campaign: Campaign,
    n: int | None,
    n_wells: int | None,
    same: tuple[str, ...],
    only: tuple[str, ...],
    max_repeats: int | None,
    output: str,
) -> None:
    """Write the next pulls as a table: an id, what to measure and an empty reward.

    Every call hands out new pulls. They stay pending until you tell or cancel them,
    and "skpure pending" writes them again. Unlike the shell's >, the option -o never
    overwrites a file.

    \b
      skpure ask screen.db --plate 96 --same temperature -o plate.xlsx
      skpure ask screen.db -n 20 --only ligand!=BINAP --max-repeats 2
    """
    write = table_writer(output)
    limits = _limits(campaign, same, only) | {"max_repeats": max_repeats}
    plate = campaign.ask_table(n, wells=n_wells, **limits)
    try:
        write(plate)
    except BaseException:
        click.echo('The pulls are kept: "skpure pending" writes them.', err=True)
        raise
    given = {"--same": same, "--only": only, "--max-repeats": max_repeats}
    options = " and ".join(filter(given.get, given))
    note = _describe_plate(campaign, len(plate), n or n_wells or 0, options)
    if len(plate) and same:
        arm = campaign.arm_table(campaign.arms_of(plate["pull"].iloc[:1]))
        columns = (column_named(arm, name) for name in same)
        values = [f"{each.name} {cell_text(each.iloc[0])}" for each in columns]
        note += f" All have {one_line(' and '.join(values), 200)}."
    if (earlier := len(campaign.pending()) - len(plate)) > 0:
        note += f' {earlier:,} from earlier still pending; see "skpure pending".'
    click.echo(note, err=True)


def _limits(
    campaign: Campaign, same: tuple[str, ...], only: tuple[str, ...]
) -> dict[str, Any]:
    if not same and not only:
        return {}
    arms = campaign.arm_table()
    of_cases = set(map(fold, campaign.case_table([]))) - set(map(fold, arms))
    for name in (*same, *(re.split("!?=", condition)[0] for condition in only)):
        if fold(name) in of_cases:
            raise ValueError(
                f"{name} describes the cases, and --same and --only choose among the "
                "arms. Cancel the pulls of a case that you cannot measure yet."
            )
    among = arms_meeting(arms, only) - set(campaign.excluded.tolist()) if only else None
    if among == set():
        raise ValueError(f"Every arm with {' and '.join(only)} is excluded.")
    labels = {name: column_named(arms, name) for name in same}
    return {
        "among": among and sorted(among),
        "same": arms[[]].assign(**labels) if same else None,
    }


def _describe_plate(campaign: Campaign, size: int, wanted: int, limits: str) -> str:
    """How many pulls there are, and why there are no more."""
    if campaign.identifier.done_:
        return f"Nothing to ask. {describe_end(campaign)}"
    if not size and limits:
        return f"Nothing to ask: none of the pulls that are needed now fits {limits}."
    if not size:
        return "Nothing to ask until the pending pulls have rewards or are cancelled."
    if size >= wanted:
        return f"Asked for {count(size, 'pull')}."
    cause = "the budget or the method has no use for more now"
    if limits:
        cause = f"no other that is needed now fits {limits}"
    return f"Asked for {count(size, 'pull')}, not {wanted:,}: {cause}."


@click.command(short_help="Store the rewards of a filled-in plate.")
@opens_campaign
@click.argument("plate", type=TABLE_FILE)
@grid_option
@block_option
@reward_column_option
@reads_table
def tell(
    campaign: Campaign,
    plate: str,
    grid: str | None,
    blocks: tuple[str, ...],
    reward_column: str | None,
    form: Form,
) -> None:
    """Store the rewards in PLATE, a table from "skpure ask" as CSV, TSV or xlsx.

    Rows and columns may be in any order, and you may add columns. Blank rewards stay
    pending. Telling a plate again stores only what is new. If one row is wrong,
    nothing is stored.
    """
    results, unstored = read_plate(campaign, plate, form, reward_column, blocks, grid)
    receipt = campaign.tell_table(results, block="block" if blocks else None)
    click.echo(receipt)
    if unstored:
        click.echo(describe_unstored(unstored))
    if blocks and receipt.n_already_told:
        _warn_of_unused_blocks(campaign, results)
    elif not blocks and receipt.n_new:
        _warn_of_missing_blocks(campaign)
    if campaign.identifier.done_:
        click.echo(paragraph(describe_end(campaign)))


def _warn_of_unused_blocks(campaign: Campaign, results: pd.DataFrame) -> None:
    record = campaign.pull_table().query("status == 'told'")
    stored = dict(zip(record["pull"], map(cell_text, record["block"]), strict=True))
    for row, pull, block in results[["pull", "block"]].dropna().itertuples(name=None):
        if stored.get(pull.lower(), block) != block:
            message = f"Row {row} was stored before without the block {block!r}, and "
            warnings.warn(message + "blocks cannot be changed later.", stacklevel=2)
            return


def _warn_of_missing_blocks(campaign: Campaign) -> None:
    record = campaign.pull_table()
    if record["block"][record["round"] > 0].notna().any():
        message = "Earlier rewards were stored with --block, and these without."
        warnings.warn(message, stacklevel=2)


@click.command(short_help="Write the pending pulls again, as a plate.")
@opens_campaign
@output_option
def pending(campaign: Campaign, output: str) -> None:
    """Write every pull that is waiting for its reward, as "skpure ask" did."""
    _export(campaign.pending_table(), output, "pending")


@click.command(short_help="Write every pull so far, with its reward.")
@opens_campaign
@output_option
def pulls(campaign: Campaign, output: str) -> None:
    """Write every pull: its id, well, round, status, reward, block, arm and case.

    Round 0 holds what was given to "skpure observe".
    """
    record = campaign.pull_table()
    if any(wells := [well for well, _ in campaign.wells_of(record["pull"])]):
        record.insert(1, "well", wells)
    tables = [campaign.arm_table(record["arm"].to_numpy())]
    if campaign.n_cases:
        tables.append(campaign.case_table(record["case"].to_numpy()))
    for own in tables:
        taken = set(map(str.casefold, record))
        titles = {n: f"{n} ({own.index.name})" for n in own if n.casefold() in taken}
        record = record.join(own.rename(columns=titles).reset_index(drop=True))
    _export(record, output, "in all")


def _export(table: pd.DataFrame, output: str, which: str) -> None:
    table_writer(output)(table)
    note = "" if len(table) or output == "-" else f", so {output} was not written"
    click.echo(f"{count(len(table), 'pull')} {which}{note}.", err=True)
