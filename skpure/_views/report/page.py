"""Put the report's parts together, and save it."""

import datetime
from pathlib import Path
from typing import Any

import jinja2

from skpure import __version__
from skpure._tables.writing import write_whole
from skpure._views.everyday import Everyday
from skpure._views.report import figures, verdict
from skpure._views.report.tables import tabulate_effects, tabulate_leaders
from skpure._views.standing import Standing
from skpure.campaign import Campaign

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skpure._views"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SIGNATURE = b'<meta name="generator" content="skpure'


def render(campaign: Campaign, top: int, reward_name: str | None = None) -> str:
    """The whole page, with at least `top` leaders if there are so many."""
    standing, words = Standing(campaign), Everyday.of(campaign, reward_name)
    leaders = tabulate_leaders(standing, words, top)
    return TEMPLATES.get_template("report.html").render(
        title=campaign.path.stem,
        version=__version__,
        date=datetime.date.today().isoformat(),
        words=words,
        has_cases=bool(campaign.n_cases),
        question=verdict.question(standing, words),
        progress=verdict.progress(standing, words),
        answer=verdict.answer(standing, words),
        assurance=verdict.assurance(standing, words),
        comparison=verdict.comparison(standing, words),
        outlook=verdict.outlook(standing),
        leaders=leaders,
        factors=tabulate_effects(standing, words),
        heat_map=figures.heat_map(campaign, words, leaders),
        results=figures.results(campaign.identifier, words),
        contention=figures.contention(campaign.identifier),
    )


def save(campaign: Campaign, path: Path, **options: Any) -> None:
    """Write the page. Only an earlier report is overwritten."""
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise ValueError(f"The report is a web page, so {path} must end in .html.")
    if path.is_file():
        with path.open("rb") as file:
            beginning = file.read(500)
        if beginning and _SIGNATURE not in beginning:
            raise ValueError(f"{path} exists and is not a report. Choose another name.")
    write_whole(path, render(campaign, **options).encode())
