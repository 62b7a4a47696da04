"""``skpure run``: a program as the oracle."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import click

from skpure._views.command_line import CommandLine
from skpure.cli._options import BATCH_SIZE, opens_campaign
from skpure.cli._status import echo_status

if TYPE_CHECKING:
    from skpure.campaign import Campaign


def _failure_policy(text: str) -> str | float:
    if text in ("raise", "retry"):
        return text
    try:
        if math.isfinite(reward := float(text)):
            return reward
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not raise, retry or a number.")


@click.command(short_help="Let a program do the measuring, to the end.")
@opens_campaign
@click.argument("command", nargs=-1, required=True, metavar="-- PROGRAM [ARGUMENT]...")
@click.option(
    "-j",
    "--jobs",
    "n_jobs",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="How many pulls to run at once.",
)
@click.option(
    "-n",
    "batch_size",
    type=BATCH_SIZE,
    metavar="N",
    help="Pulls to plan at a time. [default: the method's own round]",
)
@click.option(
    "--on-failure",
    type=_failure_policy,
    default="raise",
    show_default=True,
    metavar="raise|retry|REWARD",
    help="Stop, try the pull again, or count this reward in its place.",
)
@click.option(
    "--retries",
    "max_retries",
    type=click.IntRange(min=1),
    metavar="N",
    help="Further attempts at a pull, under --on-failure retry or before a REWARD "
    "counts. [default: 3 with retry, else none]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Kill a program that takes longer, and count the pull as failed.",
)
@click.option(
    "--time",
    "is_timed",
    is_flag=True,
    help="The reward is the program's wall time in seconds, whatever it prints. The "
    "campaign must --minimize.",
)
@click.option(
    "--warmup",
    "n_warmups",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Run each arm this often before its first pull, without counting that.",
)
@click.option(
    "--stdin", metavar="COLUMN", help="Give the program this text on standard input."
)
def run(campaign: Campaign, command: tuple[str, ...], **options: Any) -> None:
    """Run PROGRAM once for each pull, pending ones first, until the campaign is done.

    In the arguments, {COLUMN} stands for the arm's or case's value, {arm} and {case}
    for their numbers and {seed} for a fresh random integer; {{word}} gives {word}.
    Quote them in PowerShell. No shell is involved, except for .bat and .cmd programs on
    Windows. A {COLUMN} in the place of PROGRAM may hold a whole command.

    The last line that the program prints is the reward: a number, True or False. If it
    is none of these, or the exit status is not 0, the pull has failed. With
    outcomes, print a JSON object such as {"reward": 0.9, "seconds": 1.2}. Rewards are
    saved as they arrive, so you can stop at any time and run again.

    \b
      skpure run screen.db --jobs 4 -- ./simulate "{ligand}" "--base={base}"
      skpure run fastest.db --time --warmup 1 -- "{command}" input.txt
    """
    from skpure._workflow.program.running import run_program

    try:
        failed = run_program(campaign, command, verbose=sys.stderr.isatty(), **options)
    except BaseException:
        click.echo(
            "Stopped. The rewards so far are saved; run again to go on.", err=True
        )
        raise
    if failed:
        click.echo(f"Warning: {CommandLine().word(failed)}", err=True)
    echo_status(campaign)
