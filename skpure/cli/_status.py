"""``skpure status``, and what other commands say of where a campaign stands."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from skpure._text import one_line, paragraph
from skpure._views.command_line import CommandLine
from skpure.cli._options import opens_campaign, top_option

if TYPE_CHECKING:
    from skpure.campaign import Campaign


@click.command(short_help="Show the answer so far, and how sure that is.")
@opens_campaign
@top_option
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
@click.option(
    "--check",
    is_flag=True,
    help="For --no-worse-than: exit with 0 for yes, 3 for no, and 4 for too close to "
    "tell.",
)
def status(campaign: Campaign, top: int, as_json: bool, check: bool) -> None:
    """Show the answer, how sure it is, what more pulls would buy, and the leaders."""
    from skpure._views.gate import gate_of
    from skpure._views.standing import Standing

    gate = gate_of(Standing(campaign)) if check else None
    if check and gate is None:
        raise click.UsageError(
            "--check needs a campaign that asks --no-worse-than. Give that to "
            '"skpure set".'
        )
    echo_status(campaign, top, as_json)
    if gate:
        click.get_current_context().exit(int(gate.verdict))


def echo_status(campaign: Campaign, top: int = 10, as_json: bool = False) -> None:
    """Print where a campaign stands."""
    from skpure._views.standing import Standing
    from skpure._views.status import status_text
    from skpure._views.status_json import status_json

    click.echo((status_json if as_json else status_text)(Standing(campaign), top))


def describe_end(campaign: Campaign) -> str:
    """Why a campaign is done and how to go on, or that it is not done."""
    from skpure._views.standing import Standing
    from skpure._views.status import next_step

    return CommandLine().word(next_step(Standing(campaign)))


def echo_lacking(campaign: Campaign) -> None:
    """Say which outcomes have yet to come, if any."""
    from skpure._views.decision import DecisionFacts
    from skpure._views.decision_words import describe_lacking

    if (facts := DecisionFacts(campaign)).lacking:
        click.echo(paragraph(one_line(CommandLine().word(describe_lacking(facts)))))


def echo_next_step(campaign: Campaign) -> None:
    """After a change, say whether there is more to measure."""
    click.echo(paragraph(describe_end(campaign)))
