"""Put the report's parts together."""

import datetime
from importlib.resources import files

import jinja2

from skpure import __version__
from skpure.campaign import Campaign
from skpure.cli._report import figures, verdict
from skpure.cli._report.effects import factor_effects
from skpure.cli._report.leaders import tabulate_leaders
from skpure.cli._report.words import Words


def render(campaign: Campaign, top: int, reward_name: str | None = None) -> str:
    """The whole page, with at least `top` leaders if there are so many."""
    identifier, words = campaign.identifier, Words.of(campaign, reward_name)
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    leaders = tabulate_leaders(campaign, words, top)
    return template.render(
        title=campaign.path.stem,
        version=__version__,
        date=datetime.date.today().isoformat(),
        words=words,
        has_cases=bool(campaign.n_cases),
        question=verdict.question(identifier, words),
        effort=verdict.effort(identifier, words),
        answer=verdict.answer(identifier, words),
        assurance=verdict.assurance(identifier, words),
        comparison=verdict.comparison(campaign, words),
        outlook=verdict.outlook(campaign),
        heat_map=figures.heat_map(campaign, words, leaders),
        factors=factor_effects(campaign, words),
        leaders=leaders,
        results=figures.results(identifier, words),
        contention=figures.contention(identifier),
    )
