"""The group of commands, and how errors and warnings reach the user."""

import io
import sys
import warnings
from typing import Any

import click

from skpure import __version__
from skpure._messages import Message
from skpure._text import one_line
from skpure._views.command_line import CommandLine
from skpure.cli._amend import budget, cancel, correct, observe, void
from skpure.cli._ask_tell import ask, pending, pulls, tell
from skpure.cli._change import add, exclude, set_
from skpure.cli._compare import compare
from skpure.cli._demo import demo
from skpure.cli._init import init
from skpure.cli._report import report
from skpure.cli._run import run
from skpure.cli._serve import serve
from skpure.cli._status import status

_CLICKS_OWN = (click.ClickException, click.Abort, click.exceptions.Exit)


class _PlainGroup(click.Group):
    """Lists commands in the order of use, and puts any trouble in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would expand a * that is meant for the user's program.
        return super().main(*args, **{"windows_expand_args": False, **options})

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings():
            warnings.filterwarnings("default", category=UserWarning)
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except (*_CLICKS_OWN, BrokenPipeError):
                raise
            except Exception as error:
                if ctx.params["traceback"]:
                    raise
                raise click.ClickException(_plain(_describe(error))) from error


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    click.echo(f"Warning: {_plain(message)}", err=True)


def _plain(said: object) -> str:
    return one_line(CommandLine().word(said))


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return ": ".join(filter(None, [str(error.filename or ""), error.strerror]))
    if isinstance(error, ValueError | TypeError | ImportError):
        return Message.of(error)
    return f"{error!r}. For details, use: skpure --traceback COMMAND ..."


@click.group(
    cls=_PlainGroup,
    commands=[
        *(compare, init, ask, tell, status, report, serve, run),
        *(pending, pulls, observe, cancel, correct, void),
        *(add, exclude, set_, budget, demo),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 88},
)
@click.version_option(__version__, prog_name="skpure")
@click.option("--traceback", is_flag=True, help="Show where in the code errors arise.")
def main(traceback: bool) -> None:
    """Find the best of many noisy candidates in as few measurements as possible.

    A candidate is an arm: a row of your table. A measurement is a pull, and its result
    is a reward. A campaign is the file that keeps them all.

    \b
      skpure init screen.db arms.csv --epsilon 5 --reward-range 0 100
      skpure ask screen.db -n 96 -o plate.csv    # measure; fill in "reward"
      skpure tell screen.db plate.csv
      skpure status screen.db                    # until done, ask again

    For results that you have already, use "skpure compare".
    """
