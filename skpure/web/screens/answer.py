"""The list of campaigns, where one of them stands, and its report."""

import datetime
import threading
from pathlib import Path
from typing import Any

from flask import url_for
from markupsafe import Markup, escape

from skpure._version import __version__
from skpure._views.report.page import TEMPLATES, render, values_for
from skpure._views.report.verdict import outlook
from skpure._views.standing import Stage, Standing
from skpure.campaign import Campaign
from skpure.web.batch import batches_of
from skpure.web.entry import Entry
from skpure.web.folder import campaigns_in
from skpure.web.memo import until_changed
from skpure.web.screen import path_of
from skpure.web.words import PageWords

_DRAWING = threading.Lock()  # matplotlib's settings belong to the whole process
_N_LEADERS = 10


def show_folder(folder: Path, entry: Entry) -> dict[str, Any]:
    """No campaign is opened, so that no large or locked one holds up the list."""
    changed = {
        path: datetime.datetime.fromtimestamp(path.stat().st_mtime)
        for path in campaigns_in(folder).values()
    }
    return {"folder": folder, "changed": changed}


def show(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The top of the report, and what to do next."""
    batches = batches_of(campaign)
    waiting = [batch for batch in batches if batch.counts["pending"]]
    return _answer(campaign) | {"waiting": waiting, "is_new": not batches}


def show_report(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The report's own body, in which users' text is escaped already."""
    body = _report(campaign).partition("<body>")[2].rpartition("</body>")[0]
    return {"body": Markup(body)}


def late_part(file: str, name: str) -> str:
    """A part that takes longer than all the rest, and is fetched once a page shows."""
    make = _forecast if name == "forecast" else _trade_off
    return make(Campaign.open(path_of(file)))


def report_of(campaign: Campaign) -> str:
    """The same page as "skpure report" writes."""
    with _DRAWING:
        return render(campaign, _N_LEADERS)


@until_changed
def _forecast(campaign: Campaign) -> str:
    return escape(outlook(Standing(campaign), PageWords.of(campaign)))


@until_changed
def _trade_off(campaign: Campaign) -> str:
    with _DRAWING:
        values = _values(Standing(campaign), "trade_off.html")
    return TEMPLATES.get_template("trade_off.html").render(values)


@until_changed
def _answer(campaign: Campaign) -> dict[str, Any]:
    standing = Standing(campaign)
    parts = "report.html", "answer.html", "leaders.html", "effects.html"
    return _values(standing, *parts) | {
        "trade_off": standing.decision.trade_off and _link(campaign, "trade-off"),
        "is_done": standing.stage is not Stage.MEASURING,
        "lacking": standing.decision.lacking,
    }


@until_changed
def _report(campaign: Campaign) -> str:
    with _DRAWING:
        values = _values(Standing(campaign))
    return TEMPLATES.get_template("report.html").render(
        values,
        title=campaign.path.stem,
        version=__version__,
        date=datetime.date.today(),
    )


def _values(standing: Standing, *templates: str) -> dict[str, Any]:
    standing.next_batch, campaign = None, standing.campaign  # which is a late part
    values = values_for(standing, PageWords.of(campaign), _N_LEADERS, *templates)
    return values | {"outlook": _link(campaign, "forecast")}


def _link(campaign: Campaign, name: str) -> Markup:
    address = url_for("late_part", file=campaign.path.name, name=name)
    return Markup('<a href="{}" data-fetch>Show the {}</a>').format(address, name)
