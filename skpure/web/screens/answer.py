"""The list of campaigns, and where one of them stands."""

import datetime
from pathlib import Path
from typing import Any

from skpure._views.report.page import values_for
from skpure._views.standing import Stage, Standing
from skpure.campaign import Campaign
from skpure.web.batch import batches_of
from skpure.web.entry import Entry
from skpure.web.folder import campaigns_in

_PARTS = ("answer.html", "leaders.html", "effects.html")
_N_LEADERS = 8


def show_folder(folder: Path, entry: Entry) -> dict[str, Any]:
    """No campaign is opened, so that no large or locked one holds up the list."""
    changed = {
        path: datetime.datetime.fromtimestamp(path.stat().st_mtime)
        for path in campaigns_in(folder).values()
    }
    return {"folder": folder, "changed": changed}


def show(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The top of the report, and what to do next."""
    standing = Standing(campaign)
    batches = batches_of(campaign)
    return values_for(standing, entry.words, _N_LEADERS, "report.html", *_PARTS) | {
        "parts": _PARTS,
        "waiting": [batch for batch in batches if batch.counts["pending"]],
        "is_new": not batches,
        "is_done": standing.stage is not Stage.MEASURING,
    }
