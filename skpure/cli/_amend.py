"""The commands for the untidy parts of real work."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from skpure._tables.table import Form
from skpure._text import count
from skpure._workflow import mending, observing
from skpure._workflow.grids import Grid
from skpure._workflow.observations import ObservationFile, read_observations
from skpure._workflow.plates import read_plate
from skpure._workflow.related import observe_related
from skpure._workflow.texts import Meanings
from skpure.cli._options import (
    TABLE_FILE,
    block_option,
    describe_unstored,
    echo_list,
    opens_campaign,
    read_as_option,
    reads_grid,
    reads_table,
    reward_column_option,
)
from skpure.cli._status import echo_next_step

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_MOST_SKIPPED_LISTED = 100


@click.command(short_help="Add measurements that were not asked for.")
@opens_campaign
@click.argument("measurements", type=TABLE_FILE)
@block_option
@reward_column_option
@click.option(
    "--count",
    metavar="COLUMN",
    help="The reward is a number of successes, such as sales, out of this many trials.",
)
@read_as_option
@click.option(
    "--id",
    "ids",
    multiple=True,
    metavar="COLUMN",
    help="The column that identifies a row, if its name does not show it as run_id "
    "does. Repeat to combine columns.",
)
@click.option(
    "--again", is_flag=True, help="Add every row, even if it was observed before."
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="COLUMN",
    help="Leave this column out of the match. Can be repeated.",
)
@click.option(
    "--skip-unmatched",
    is_flag=True,
    help="Go on without the rows that name no arm or no case, and list them.",
)
@click.option(
    "--related",
    is_flag=True,
    help="They are results of a similar problem. They guide the search, and count in "
    "no estimate or claim.",
)
@reads_table
def observe(
    campaign: Campaign, measurements: str, again: bool, form: Form, **options: Any
) -> None:
    """Add earlier or unplanned MEASUREMENTS, from a table.

    Each row has a reward, and enough of the arms' own columns to name one arm, or the
    column "arm" with its number; with cases, it names its case likewise. A row is left
    out if its id or its pull was observed before, or the whole file was. So a growing
    file needs ids: without, one that might repeat earlier rows is refused.

    They cost no budget, and count in the estimates. With cases, a certificate rests on
    them too. So give only what a pull would have given, or else --related.
    """
    file = read_observations(campaign, measurements, form, **options)
    if options["related"]:
        click.echo(observe_related(campaign, file))
        return _echo_left_out(file, file.unstored)
    intake = observing.observe(campaign, file, again)
    clauses = {
        "observed before (--again adds them all the same)": intake.n_repeats,
        "in the campaign already": intake.n_told,
        "blank": file.n_blank,
        "of cancelled pulls, not used": file.n_cancelled,
    }
    added = f"Added {count(intake.n_measurements, 'measurement')}"
    others = [f"{n:,} {words}" for words, n in clauses.items() if n]
    if later := len(intake.completed):
        added += f", and outcomes of {later:,} more"
    opening = added if intake.new or later else "Nothing changed"
    click.echo("; ".join([opening, *others]) + ".")
    _echo_left_out(file, intake.unstored)


def _echo_left_out(file: ObservationFile, unstored: list[str]) -> None:
    if file.unmatched:
        numbers = file.table.row_numbers
        echo_list(
            f"Skipped {count(len(file.unmatched), 'row')}:",
            [f"row {numbers[row]}: {why}" for row, why in file.unmatched.items()],
            most=_MOST_SKIPPED_LISTED,
        )
    if unstored:
        click.echo(describe_unstored(unstored))


@click.command(short_help="Give up pending pulls.")
@opens_campaign
@click.argument("pulls", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Cancel every pending pull.")
def cancel(campaign: Campaign, pulls: tuple[str, ...], everything: bool) -> None:
    """Give up the pending PULLS with these ids, such as wells that were spilt.

    The Bayesian method writes them off; the others ask for them again. If a pull failed
    because its arm is bad, tell a bad reward instead, or a flaky arm may win.
    """
    if bool(pulls) == everything:
        raise click.UsageError("Give either pull ids or --all.")
    n_cancelled = mending.cancel(campaign, pulls or None)
    n_pending = len(campaign.pending())
    click.echo(f"Cancelled {count(n_cancelled, 'pull')}; {n_pending:,} pending.")


@click.command(short_help="Strike out rewards that must not count.")
@opens_campaign
@click.argument("pulls", nargs=-1, required=True)
def void(campaign: Campaign, pulls: tuple[str, ...]) -> None:
    """Stop using the stored rewards of these PULLS, such as wells that dried out.

    Void a well for what happened to it, never because you dislike its reward. The proof
    of a certificate may start again. This cannot be undone. "skpure pulls" lists the
    ids, with their wells.
    """
    if not (voided := mending.void(campaign, pulls)):
        click.echo("Nothing changed: those pulls do not count as it is.")
        return
    echo_list(
        f"Voided {count(len(voided), 'reward')}:",
        [
            f"{pull}{well and f', well {well}'}: {reward:.12g} of {arm}"
            for pull, well, reward, arm in voided
        ],
    )
    echo_next_step(campaign)


def _no_option(text: str) -> str:
    if text.startswith("--"):
        raise click.NoSuchOption(text)
    return text


@click.command(
    short_help="Replace mistyped rewards.",
    context_settings={"ignore_unknown_options": True},  # so that -5 is a reward
)
@opens_campaign
@click.argument("target", metavar="PULL|PLATE")
@click.argument("reward", type=_no_option, required=False)
@reads_grid
@read_as_option
@block_option
@reward_column_option
@reads_table
def correct(
    campaign: Campaign,
    target: str,
    reward: str | None,
    grid: Grid | None,
    outcome: str | None,
    read_as: Meanings,
    form: Form,
    **options: Any,
) -> None:
    """Replace the reward of one PULL, or those that differ in a corrected PLATE.

    A grid replaces the whole of the wrong one: a well that is blank in it is pending
    again. The plate's wells, and with --block its blocks, are stored too.

    \b
      skpure correct screen.db pkqzwxt-17 45.2
      skpure correct screen.db pkqzwxt-17 0.31 --outcome impurity
      skpure correct screen.db plate.csv
      skpure correct screen.db plate.csv --grid reader.xlsx
    """
    if reward is not None:
        if grid or options["blocks"]:
            raise click.UsageError("--grid and --block go with a plate, not a pull.")
        plate = mending.typed_correction(
            campaign,
            target,
            reward,
            form.decimal,
            outcome=outcome or "",
            read_as=read_as,
        )
    elif outcome and not grid:
        raise click.UsageError(
            "--outcome goes with --grid, or with a pull and a number."
        )
    elif target == "-" or os.path.exists(target):
        grid = grid and grid._replace(replaces=True)
        plate = read_plate(
            campaign, target, form, grid=grid, read_as=read_as, **options
        )
    else:
        raise ValueError(
            f"There is no file {target}. After a pull, give the new reward."
        )
    changes, notes = mending.correct(campaign, plate)
    if changes:
        noun = "reading" if any(each.outcome for each in changes) else "reward"
        echo_list(f"Corrected {count(len(changes), noun)}:", [*map(str, changes)])
    elif not any(notes):
        click.echo("Nothing changed: no reward differs from the stored one.")
    for sentence in notes.sentences():
        click.echo(sentence)


@click.command(short_help="Change how many pulls may be spent.")
@opens_campaign
@click.argument("pulls", metavar="PULLS|none")
def budget(campaign: Campaign, pulls: str) -> None:
    """Set the total number of PULLS, those already made included, or lift the limit.

    A campaign that had spent its budget goes on.
    """
    if pulls.lower() != "none" and not (pulls.isdecimal() and int(pulls)):
        raise click.UsageError(f"{pulls!r} is neither a count of pulls nor 'none'.")
    total = int(pulls) if pulls.isdecimal() else None
    campaign.set_budget(total)
    limit = "There is no budget" if total is None else f"The budget is {total:,}"
    click.echo(f"{limit}; {count(campaign.identifier.n_pulls_, 'pull')} made so far.")
