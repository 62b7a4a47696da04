"""``skpure report``: one page that needs no other file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skpure.cli._options import opens_campaign, top_option

if TYPE_CHECKING:
    from skpure.campaign import Campaign


@click.command(short_help="Write a page for a manager, to open in a browser.")
@opens_campaign
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="report.html",
    show_default=True,
    help="The page to write. Only an earlier report is overwritten.",
)
@top_option
@click.option(
    "--reward-name",
    metavar="WORD",
    help="Your word for the reward, such as yield. [default: as given to init]",
)
@click.option(
    "--title", default="", help="The page's heading. [default: the campaign's name]"
)
def report(campaign: Campaign, output: str, **options: Any) -> None:
    """Write the answer, how sure it is and its grounds as one HTML file to send on."""
    from skpure._views.report.page import render, save

    if output == "-":
        click.echo(render(campaign, **options).encode())
    else:
        save(campaign, Path(output), **options)
        click.echo(f"Wrote {output}.")
