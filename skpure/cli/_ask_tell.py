"""The commands that hand out plates and take them back."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import click

from skpure._tables.results import read_plate
from skpure._tables.table import Form
from skpure._tables.writing import table_writer
from skpure._text import cell_text, count
from skpure.cli._options import (
    BATCH_SIZE,
    TABLE_FILE,
    block_option,
    describe_unstored,
    opens_campaign,
    output_option,
    reads_table,
    reward_column_option,
)

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


@click.command(short_help="Hand out the next plate of pulls to measure.")
@opens_campaign
@click.option(
    "-n",
    type=BATCH_SIZE,
    metavar="N",
    help="The size of the plate. [default: the method's own round]",
)
@output_option
def ask(campaign: Campaign, n: int | None, output: str) -> None:
    """Write the next pulls as a table: an id, what to measure and an empty reward.

    Every call hands out new pulls. They stay pending until you tell or cancel them,
    and "skpure pending" writes them again. Unlike the shell's >, the option -o never
    overwrites a file.
    """
    write = table_writer(output)
    plate = campaign.ask_table(n)
    try:
        write(plate)
    except BaseException:
        click.echo('The pulls are kept: "skpure pending" writes them.', err=True)
        raise
    earlier = len(campaign.pending()) - len(plate)
    if len(plate):
        note = f"Asked for {count(len(plate), 'pull')}."
    elif campaign.identifier.done_:
        note = 'Nothing to ask: the campaign is done. See "skpure status".'
    else:
        note = "Nothing to ask until the pending pulls have rewards or are cancelled."
    if earlier > 0:
        note += f' {earlier:,} from earlier still pending; see "skpure pending".'
    click.echo(note, err=True)


@click.command(short_help="Store the rewards of a filled-in plate.")
@opens_campaign
@click.argument("plate", type=TABLE_FILE)
@block_option
@reward_column_option
@reads_table
def tell(
    campaign: Campaign,
    plate: str,
    blocks: tuple[str, ...],
    reward_column: str,
    form: Form,
) -> None:
    """Store the rewards in PLATE, a table from "skpure ask" as CSV, TSV or xlsx.

    Rows and columns may be in any order, and you may add columns. Blank rewards stay
    pending. Telling a plate again stores only what is new. If one row is wrong,
    nothing is stored.
    """
    results, unstored = read_plate(campaign, plate, form, reward_column, blocks)
    receipt = campaign.tell_table(results, block="block" if blocks else None)
    click.echo(receipt)
    if unstored:
        click.echo(describe_unstored(unstored))
    if blocks and receipt.n_already_told:
        _warn_of_unused_blocks(campaign, results)
    elif not blocks and receipt.n_new:
        _warn_of_missing_blocks(campaign)
    if campaign.identifier.done_:
        click.echo('The campaign is done. See "skpure status".')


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
    """Write every pull: its id, round, status, reward, block, arm and case.

    Round 0 holds what was given to "skpure observe".
    """
    record = campaign.pull_table()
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
