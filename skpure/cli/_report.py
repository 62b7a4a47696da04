"""``skpure report``: one page that needs no other file."""

from __future__ import annotations

import base64
import io
import warnings
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skpure import __version__
from skpure._tables.writing import write_whole
from skpure._text import cell_text
from skpure.cli._options import opens_campaign, top_option
from skpure.cli._status import (
    Facts,
    describe_best,
    describe_progress,
    gather_facts,
    tabulate_leaders,
)

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_SIGNATURE = b'<meta name="generator" content="skpure'
_MOST_COLUMNS = 20
_MOST_DRAWN = 30


@click.command(short_help="Write a page of plots to open in a browser.")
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
def report(campaign: Campaign, output: str, top: int) -> None:
    """Write the status and its plots as one HTML file, which works offline."""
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
    page = _render(campaign, top).encode()
    if output == "-":
        click.echo(page)
    else:
        write_whole(path, page)
        click.echo(f"Wrote {output}.")


def _render(campaign: Campaign, top: int) -> str:
    import jinja2

    facts = gather_facts(campaign, top)
    leaders = facts["leaders"]
    rows, numeric = tabulate_leaders(facts, _MOST_COLUMNS) if leaders else ([], [])
    best = list(leaders[0]["columns"].items())[:_MOST_COLUMNS] if leaders else []
    template = jinja2.Template(
        files("skpure.cli").joinpath("report.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return template.render(
        title=Path(campaign.path).name,
        version=__version__,
        best_name=describe_best(facts),
        best_cells=[(name, cell_text(value)) for name, value in best],
        guarantee=facts["guarantee"],
        epsilon=f"{facts['epsilon']:g}",
        progress=describe_progress(facts),
        rows=rows,
        numeric=numeric,
        pictures={
            name: _draw(each) for name, each in _displays(campaign, facts).items()
        },
    )


def _displays(campaign: Campaign, facts: Facts) -> dict[str, Any]:
    from skpure import plot

    identifier, leaders = campaign.identifier, facts["leaders"][:_MOST_DRAWN]
    summary = identifier.summary()
    displays: dict[str, Any] = {
        "progress": plot.ProgressDisplay(identifier.history_, n_arms=campaign.n_arms),
        "allocation": plot.AllocationDisplay(summary),
    }
    if leaders:
        displays["leaders"] = plot.LeadersDisplay(
            summary.loc[[leader["arm"] for leader in leaders]],
            names=[leader["name"] for leader in leaders],
        )
    spectrum = campaign.metadata.get("spectrum") or campaign.spectrum
    if spectrum is not None:
        displays["spectrum"] = plot.SpectrumDisplay(spectrum)
    return displays


def _draw(display: Any) -> str:
    """A display as the address of an image, inside which no markup can act."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    n_names = len(getattr(display, "names", ()))
    size = (9.6, 0.9 + 0.3 * n_names) if n_names else (4.8, 3.4)
    image = io.BytesIO()
    # Text is left to the browser, whose fonts cover more scripts than matplotlib's.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "skpure"}
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not"
        )
        figure = Figure(size, layout="constrained")
        display.plot(figure.add_subplot())
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
