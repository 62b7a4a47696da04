"""``skpure report``: one page that needs no other file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from skpure._tables.writing import write_whole
from skpure.cli._options import opens_campaign, top_option

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_SIGNATURE = b'<meta name="generator" content="skpure'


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
def report(campaign: Campaign, output: str, top: int, reward_name: str | None) -> None:
    """Write the answer, how sure it is and its grounds as one HTML file to send on."""
    from skpure.cli._report.page import render

    path = Path(output)
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise ValueError(f"The report is a web page, so {output} must end in .html.")
    if output != "-" and path.is_file():
        with path.open("rb") as file:
            beginning = file.read(500)
        if beginning and _SIGNATURE not in beginning:
            raise ValueError(
                f"{output} exists and is not a report. Choose another name."
            )
    page = render(campaign, top, reward_name).encode()
    if output == "-":
        click.echo(page)
    else:
        write_whole(path, page)
        click.echo(f"Wrote {output}.")
