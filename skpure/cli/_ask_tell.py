"""The commands that hand out plates and take them back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import click

from skpure._plate_shapes import SHAPES
from skpure._tables.table import Form
from skpure._tables.writing import table_writer
from skpure._text import count, one_line, paragraph
from skpure._workflow import asking, telling
from skpure._workflow.plates import read_plate
from skpure.cli._options import (
    BATCH_SIZE,
    TABLE_FILE,
    block_option,
    describe_unstored,
    opens_campaign,
    output_option,
    read_as_option,
    reads_grid,
    reads_table,
    reward_column_option,
)
from skpure.cli._status import describe_end, echo_lacking

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


def _references(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise ValueError(f"{text!r} is neither a number of wells nor 'auto'.")
    return text if text == "auto" else int(text)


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
    help='Fill a plate of this size, and name each well in a column "well". The wells '
    "are shuffled.",
)
@click.option(
    "--reserve",
    multiple=True,
    metavar="WELLS",
    help="Leave these wells to your own controls: edge, A1:H1, H12, a row, a column or "
    "none. Can be repeated, and is remembered.",
)
@click.option(
    "--reference",
    "references",
    type=_references,
    metavar="N|auto",
    help="How many wells repeat earlier arms, to tie this plate to the others. It is "
    "remembered. [default: auto]",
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
    reserve: tuple[str, ...],
    references: int | Literal["auto"] | None,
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
    reserved = ",".join(reserve) if reserve else None
    request = asking.PlateRequest(
        n, n_wells, same, only, max_repeats, reserved, references
    )
    plate = asking.ask(campaign, request)
    try:
        write(plate.table)
    except BaseException:
        click.echo('The pulls are kept: "skpure pending" writes them.', err=True)
        raise
    note = _describe_plate(campaign, request, plate)
    if plate.n_reserved:
        wells = count(plate.n_reserved, "well")
        note += f" Reserved {wells}: {one_line(campaign.habits.reserve, 200)}."
    if plate.shared:
        values = (f"{name} {value}" for name, value in plate.shared.items())
        note += f" All have {one_line(' and '.join(values), 200)}."
    if plate.n_earlier:
        note += (
            f' {plate.n_earlier:,} from earlier still pending; see "skpure pending".'
        )
    click.echo(note, err=True)


def _describe_plate(
    campaign: Campaign, request: asking.PlateRequest, plate: asking.AskedPlate
) -> str:
    """How many pulls there are, and why there are no more."""
    size = len(plate.table)
    wanted = request.n or (request.wells or 0) - plate.n_reserved
    limits = " and ".join(f"--{name.replace('_', '-')}" for name in request.limits)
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
@reads_grid
@read_as_option
@block_option
@reward_column_option
@reads_table
def tell(
    campaign: Campaign, plate: str, form: Form, outcome: str | None, **options: Any
) -> None:
    """Store the rewards in PLATE, a table from "skpure ask" as CSV, TSV or xlsx.

    Rows and columns may be in any order, and you may add columns. Blank rewards stay
    pending. Telling a plate again stores only what is new, such as an outcome that came
    later. If one row is wrong, nothing is stored. Wells that you changed are stored as
    they are now.

    \b
      skpure tell screen.db plate.csv --read-as "<LOD=0"
      skpure tell screen.db plate.csv --grid reader.txt --read "OD 600"
      skpure tell screen.db plate.csv --grid hplc.csv --outcome impurity
    """
    if outcome and not options["grid"]:
        raise click.UsageError(
            "--outcome goes with --grid. A plate has its own column."
        )
    filled = read_plate(campaign, plate, form, **options)
    click.echo(telling.tell(campaign, filled))
    if filled.grid and filled.grid.is_one_of_several:
        click.echo(one_line(f"The read was: {filled.grid.name}"))
    if filled.unstored:
        click.echo(describe_unstored(filled.unstored))
    echo_lacking(campaign)
    if campaign.identifier.done_:
        click.echo(paragraph(describe_end(campaign)))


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
    """Write every pull: its id, well, round, status, results, block, arm and case.

    Round 0 holds what was given to "skpure observe".
    """
    _export(asking.all_pulls(campaign), output, "in all")


def _export(table: pd.DataFrame, output: str, which: str) -> None:
    table_writer(output)(table)
    note = "" if len(table) or output == "-" else f", so {output} was not written"
    click.echo(f"{count(len(table), 'pull')} {which}{note}.", err=True)
