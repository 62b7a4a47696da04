"""The list of campaigns, where one of them stands, and its report."""

import datetime
import threading
from pathlib import Path
from typing import Any

from markupsafe import Markup

from skpure._views.report.page import render, values_for
from skpure._views.standing import Stage, Standing
from skpure.campaign import Campaign
from skpure.web.batch import batches_of
from skpure.web.entry import Entry
from skpure.web.folder import campaigns_in
from skpure.web.memo import until_changed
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
    body = report_of(campaign).partition("<body>")[2].rpartition("</body>")[0]
    return {"body": Markup(body)}


@until_changed
def report_of(campaign: Campaign) -> str:
    """The same page as "skpure report" writes."""
    with _DRAWING:
        return render(campaign, _N_LEADERS)


@until_changed
def _answer(campaign: Campaign) -> dict[str, Any]:
    standing, words = Standing(campaign), PageWords.of(campaign)
    parts = ["answer.html", "leaders.html", "effects.html"]
    values = values_for(standing, words, _N_LEADERS, "report.html", *parts)
    if standing.decision.trade_off:
        parts.insert(1, "trade_off.html")
        with _DRAWING:
            values |= values_for(standing, words, _N_LEADERS, parts[1])
    return values | {
        "parts": parts,
        "is_done": standing.stage is not Stage.MEASURING,
        "lacking": standing.decision.lacking,
    }
