"""Arguments and options that several commands take."""

import codecs
import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

import skpure
from skpure._messages import Message
from skpure._tables.table import Form
from skpure._text import one_line
from skpure._workflow.grids import Grid
from skpure._workflow.texts import parse_meanings

Command = Callable[..., None]

TABLE_FILE = click.Path(dir_okay=False, allow_dash=True)
BATCH_SIZE = click.IntRange(1, 1_000_000)  # about what a workbook holds


def opens_campaign(command: Command) -> Command:
    """Take the argument CAMPAIGN, and pass it on as an open campaign."""

    @functools.wraps(command)
    def opened(campaign: str, **arguments: Any) -> None:
        with skpure.Campaign.open(campaign) as each:
            command(each, **arguments)

    return click.argument("campaign", type=click.Path(dir_okay=False))(opened)


def reads_table(command: Command) -> Command:
    """Take the options that describe a file, and pass them on as `form`."""

    @functools.wraps(command)
    def described(*args: Any, **arguments: Any) -> None:
        form = Form(**{field.name: arguments.pop(field.name) for field in fields(Form)})
        command(*args, form=form, **arguments)

    wrapper: Command = described
    for option in reversed(_FORM_OPTIONS):
        wrapper = option(wrapper)
    return wrapper


def reads_grid(command: Command) -> Command:
    """Take the options that describe a plate reader's export, as `grid`."""

    @click.option(
        "--grid",
        type=TABLE_FILE,
        help="Take the rewards from a plate reader's grid or list of wells. The "
        "options that describe a file then describe that one.",
    )
    @click.option(
        "--read", metavar="NAME", help="Which of several reads in that file to take."
    )
    @click.option(
        "--outcome",
        metavar="NAME",
        help="The outcome that the grid or the number gives, if it is not the reward.",
    )
    @click.option(
        "--again",
        is_flag=True,
        help="Take it even if another plate has the same readings.",
    )
    @functools.wraps(command)
    def described(
        *args: Any, grid: str | None, read: str | None, again: bool, **arguments: Any
    ) -> None:
        if not grid and (read or again):
            raise ValueError(Message("`read` and `again` go with `grid`."))
        command(
            *args,
            grid=Grid(grid, read, arguments["outcome"], again) if grid else None,
            **arguments,
        )

    return described


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"There is no encoding called {name!r}.") from None


def parse_delimiter(text: str) -> str:
    """One character, or a name for the tab."""
    delimiter = "\t" if text in ("tab", r"\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"{text!r} is not one character such as ';', or 'tab'.")
    return delimiter


_FORM_OPTIONS = (
    click.option(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="The file's encoding. UTF-8, UTF-16 and Windows-1252 are detected.",
    ),
    click.option(
        "--delimiter",
        type=parse_delimiter,
        metavar="CHAR",
        help="What separates columns. Comma, semicolon and 'tab' are detected.",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, for numbers such as 1,234 that leave it open.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option(
        "--header-row",
        type=click.IntRange(min=0),
        metavar="N",
        help="The row that names the columns, if it is not found, or 0 if none does.",
    ),
)


def question_options(command: Command) -> Command:
    """Take the options that say which arms to find."""
    for option in reversed(_QUESTION_OPTIONS):
        command = option(command)
    return command


def case_options(command: Command) -> Command:
    """Take the options that say how the cases count."""
    weight = click.option(
        "--case-weight", metavar="COLUMN", help="Each case's weight in the mean."
    )
    group = click.option(
        "--case-group",
        metavar="COLUMN",
        help="What cases that were drawn together share, such as their passage.",
    )
    return weight(group(command))


gate_option = click.option(
    "--no-worse-than",
    type=float,
    metavar="MARGIN",
    help="Ask whether each arm is no worse than the first, or than --baseline, by more "
    "than this.",
)
_QUESTION_OPTIONS = (
    gate_option,
    click.option(
        "--n-best",
        type=click.IntRange(min=1),
        metavar="K",
        help="Find the best K arms, each to within epsilon.",
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="Find every arm whose mean is better than T, or is better than the "
        "baseline's by T.",
    ),
    click.option(
        "--baseline",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Current practice, with which the other arms are compared. Repeat it "
        "until it names one arm.",
    ),
)

reward_column_option = click.option(
    "--reward-column",
    metavar="COLUMN",
    help="The column that holds the rewards.  [default: reward, or the --reward-name]",
)
read_as_option = click.option(
    "--read-as",
    multiple=True,
    metavar="TEXT=VALUE",
    callback=lambda _context, _option, given: parse_meanings(given),
    help='The number that a text counts as, such as "<LOD=0". Can be repeated, and is '
    "remembered.",
)
block_option = click.option(
    "--block",
    "blocks",
    multiple=True,
    metavar="COLUMN",
    help="A column for what pulls share, such as a substrate or a plate, so that its "
    "effect is taken out. Bayesian method only. Repeat to combine columns.",
)


def describe_unstored(columns: list[str]) -> str:
    """Name the columns of a file that a campaign did not keep."""
    return one_line(f"Columns not stored: {', '.join(columns)}.", 500)


def echo_list(title: str, lines: list[str], most: int = 10) -> None:
    """Print a title, and the first few of some lines under it."""
    click.echo(title)
    for line in lines[:most]:
        click.echo(f"  {one_line(line, 86)}")
    if len(lines) > most:
        click.echo(f"  and {len(lines) - most:,} more")


output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="A new .csv, .tsv or .xlsx file. [default: CSV on standard output]",
)
top_option = click.option(
    "--top",
    type=click.IntRange(min=1),
    default=10,
    metavar="N",
    show_default=True,
    help="How many of the leading arms to list.",
)
