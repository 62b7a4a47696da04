"""Put the report's parts together, and save it."""

import datetime
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta

from skpure import __version__
from skpure._tables.writing import write_whole
from skpure._text import one_line
from skpure._views.everyday import Everyday
from skpure._views.report import decision, figures, verdict
from skpure._views.report.assurance import assurance
from skpure._views.report.factors import tabulate_effects, tabulate_pair
from skpure._views.report.omissions import list_omissions
from skpure._views.report.plates import map_plates
from skpure._views.report.tables import tabulate_leaders
from skpure._views.standing import Standing
from skpure.campaign import Campaign

_LOADER = jinja2.PackageLoader("skpure._views")
TEMPLATES = jinja2.Environment(
    loader=_LOADER,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SIGNATURE = b'<meta name="generator" content="skpure'


def render(
    campaign: Campaign, top: int, reward_name: str | None = None, title: str = ""
) -> str:
    """The whole page, with at least `top` leaders if there are so many."""
    standing, words = Standing(campaign), Everyday.of(campaign, reward_name)
    return TEMPLATES.get_template("report.html").render(
        title=one_line(title) or campaign.path.stem,
        version=__version__,
        date=datetime.date.today().isoformat(),
        **values_for(standing, words, top),
    )


def values_for(
    standing: Standing, words: Everyday, top: int, *templates: str
) -> dict[str, Any]:
    """Work out what some of the templates show, or else all of them."""
    leaders = cache(lambda: tabulate_leaders(standing, words, top))
    campaign = standing.campaign
    makers: dict[str, Callable[[], Any]] = {
        "words": lambda: words,
        "has_cases": lambda: bool(campaign.n_cases),
        "question": lambda: verdict.question(standing, words),
        "progress": lambda: verdict.progress(standing, words),
        "answer": lambda: verdict.answer(standing, words),
        "has_decision": lambda: bool(standing.decision),
        "is_missed": lambda: decision.is_missed(standing),
        "answer_figures": lambda: decision.answer_figures(standing, words),
        "saving": lambda: decision.saving(standing, words),
        "gate": lambda: verdict.gate(standing, words),
        "cautions": lambda: verdict.cautions(standing, words),
        "assurance": lambda: assurance(standing, words),
        "comparison": lambda: verdict.comparison(standing, words),
        "outlook": lambda: verdict.outlook(standing, words),
        "leaders": leaders,
        "factors": lambda: tabulate_effects(standing, words),
        "pair": lambda: tabulate_pair(standing, words),
        "trade_offs": lambda: figures.trade_offs(standing, words, leaders()),
        "heat_map": lambda: figures.heat_map(campaign, words, leaders()),
        "results": lambda: figures.results(campaign.identifier, words),
        "plates": lambda: map_plates(standing, words),
        "omissions": lambda: list_omissions(standing, words),
    }
    wanted = {name for each in templates for name in _names_in(each)} or makers
    return {name: make() for name, make in makers.items() if name in wanted}


@cache
def _names_in(template: str) -> set[str]:
    source, *_ = _LOADER.get_source(TEMPLATES, template)
    return jinja2.meta.find_undeclared_variables(TEMPLATES.parse(source))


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
