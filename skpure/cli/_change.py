"""The commands that change what a campaign is looking for, and keep its rewards."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from skpure._messages import Option
from skpure._tables.table import Form
from skpure._text import arm_names, count, one_line
from skpure._views.command_line import CommandLine
from skpure._workflow.conditions import SIGN
from skpure.cli._decision import decision_options
from skpure.cli._options import (
    TABLE_FILE,
    describe_unstored,
    echo_list,
    opens_campaign,
    question_options,
    reads_table,
)
from skpure.cli._status import echo_next_step

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_UNSET = {
    "baseline": "baseline",
    "threshold": "threshold",
    "noise": "noise",
    "reward-range": "reward_range",
    "budget": "max_pulls",
    "C": "C",
    "cost": "cost",
    "max-cost": "max_cost",
    "prefer": "prefer",
    "trade-off": "trade_off",
}


@click.command(short_help="Add more arms, or new levels of a factor.")
@opens_campaign
@click.argument("arms", type=TABLE_FILE)
@click.option(
    "--levels",
    is_flag=True,
    help="Each column lists levels of one factor. Each new level is combined with "
    "every setting of the other factors.",
)
@click.option(
    "--keep-spelling",
    is_flag=True,
    help="Take a level as new although it resembles another, as Co does CO.",
)
@reads_table
def add(campaign: Campaign, arms: str, form: Form, **options: bool) -> None:
    """Add the rows of ARMS, a table with the campaign's columns, as further arms.

    Arms and levels that the campaign has are skipped, so you can extend the file that
    you gave to init. Every reward is kept, and a campaign that was done goes on, but
    the proof of a certificate starts again.
    """
    from skpure._workflow.changing import add_arms

    added = add_arms(campaign, arms, form, **options)
    known = count(added.n_known, "level" if options["levels"] else "row")
    if not len(added.arms):
        click.echo(f"Nothing changed: the campaign has all that is listed ({known}).")
        return
    n_new = count(len(added.arms), "arm")
    skipped = f"; it had {known} already" if added.n_known else ""
    echo_list(
        f"Added {n_new}, which makes {campaign.n_arms:,}{skipped}:",
        arm_names(added.arms),
    )
    if added.n_excluded:
        click.echo(f"The rules exclude {added.n_excluded:,} of them.")
    for name, levels in added.new_levels.items():
        click.echo(one_line(f"New in {name}: {', '.join(levels)}", 200))
    if added.unstored:
        click.echo(describe_unstored(added.unstored))
    echo_next_step(campaign)


@click.command(short_help="Rule arms out, or undo that.")
@opens_campaign
@click.argument("conditions", nargs=-1, metavar="[COLUMN=VALUE]...")
@click.option(
    "--arm",
    "numbers",
    type=click.IntRange(min=0),
    multiple=True,
    metavar="N",
    help='An arm by the number that "skpure status" shows. Can be repeated.',
)
@click.option("--undo", is_flag=True, help="Lift this rule or, alone, the latest.")
def exclude(
    campaign: Campaign,
    conditions: tuple[str, ...],
    numbers: tuple[int, ...],
    undo: bool,
) -> None:
    """Never pull or recommend arms that meet all the conditions, even if added later.

    Values for the same column are alternatives, and != means "is not". Numbers can be
    compared with <, <=, > and >=, in quotes. Pulls that are pending stay so, until you
    tell or cancel them. The search keeps what it has learnt, but the proof of a
    certificate starts again, as it does after --undo.

    \b
      skpure exclude screen.db ligand=XPhos ligand=SPhos
      skpure exclude screen.db solvent=THF "temp>66"
      skpure exclude screen.db --undo
    """
    from skpure._workflow import excluding

    if (conditions and numbers) or not (conditions or numbers or undo):
        raise click.UsageError("Give either conditions such as ligand=XPhos, or --arm.")
    for text in conditions:
        if not SIGN.search(text):
            raise click.UsageError(
                f'{text!r} is not COLUMN=VALUE. Put quotes around "temp>66". For an '
                "arm's number, use --arm."
            )
    if undo:
        rule, back = excluding.undo_exclusion(campaign, conditions, numbers)
        lifted = CommandLine().word(excluding.describe_rule(rule))
        click.echo(one_line(f"Undid the exclusion of {lifted}.", 300))
        if back:
            echo_list(f"Brought back {count(len(back), 'arm')}:", back)
        if n_kept := len(set(rule.arms)) - len(back):
            click.echo(f"Other rules keep out {n_kept:,} of its arms.")
        echo_next_step(campaign)
        return
    rule, is_new, arms, n_pending = excluding.exclude(campaign, conditions, numbers)
    if arms:
        echo_list(f"Excluded {count(len(arms), 'arm')}:", arms)
    else:
        cause = "those arms are already excluded" if rule.arms else "no arm meets that"
        click.echo(f"Nothing changed{' for now' * is_new}: {cause}.")
    if is_new and rule.conditions:
        click.echo("The rule also holds for arms that are added later.")
    if n_pending:
        click.echo(
            f"Still to tell or cancel: {count(n_pending, 'pending pull')} of those."
        )


@click.command("set", short_help="Change epsilon, the question, limits or prices.")
@opens_campaign
@click.option("--epsilon", type=float, help="How far below the best is good enough.")
@click.option(
    "--reward-range",
    type=float,
    nargs=2,
    metavar="LOW HIGH",
    help="Bounds that no reward can pass.",
)
@click.option("--noise", type=float, help="The standard deviation of one pull.")
@click.option(
    "--C", "C", type=float, help="The bound on the norm of the features' weights."
)
@click.option(
    "--misspecification", type=float, help="How far from linear a mean may be."
)
@question_options
@decision_options
@click.option(
    "--budget",
    "max_pulls",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pulls that you can afford, those already made included.",
)
@click.option(
    "--unset",
    type=click.Choice(list(_UNSET)),
    multiple=True,
    help="Do without one of these. Can be repeated.",
)
def set_(
    campaign: Campaign,
    baseline: tuple[str, ...],
    unset: tuple[str, ...],
    decision: dict[str, Any],
    **given: Any,
) -> None:
    """Change some of what was given to init, all in one step.

    Every reward is kept, and a campaign that was done goes on if there is more to find
    out, but the proof of a certificate may start again. --n-best, --threshold, --prefer
    and --trade-off replace each other. With a baseline, a threshold counts from its
    mean, so give --threshold again when you name or unset one. NAME=none takes away a
    limit or an outcome.

    \b
      skpure set screen.db --epsilon 2 --budget 480
      skpure set screen.db --n-best 3 --unset baseline
      skpure set screen.db --prefer price --at-most impurity=none
    """
    from skpure._workflow.changing import change_settings

    given["baseline"] = baseline or None
    new = {name: value for name, value in given.items() if value is not None} | decision
    for option in unset:
        if new.setdefault(_UNSET[option], None) is not None:
            raise click.UsageError(f"Give either --{option} or --unset {option}.")
    if not new:
        raise click.UsageError("Give something to change, such as --epsilon.")
    if not (changes := change_settings(campaign, new)):
        click.echo("Nothing changed: the campaign has those values already.")
        return
    for parameter, was, now, outcome in changes:
        option = CommandLine().option(Option(parameter, outcome or None))
        click.echo(one_line(f"{option} was {was}, and is now {now}.", 300))
    echo_next_step(campaign)
