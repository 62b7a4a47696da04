"""The report and the spreadsheets, which are made in memory."""

import io

from flask import Response, send_file

from skpure._tables.writing import table_bytes
from skpure._text import fold
from skpure._workflow.asking import all_pulls
from skpure._workflow.outcomes import outcomes_of
from skpure.campaign import Campaign
from skpure.web.batch import find_batch
from skpure.web.screen import path_of
from skpure.web.screens.answer import report_of


def report_file(file: str) -> Response:
    """One page that needs no other file."""
    campaign = Campaign.open(path_of(file))
    return _send(report_of(campaign).encode(), campaign, "report.html")


def all_results(file: str, kind: str) -> Response:
    """The same table as "skpure pulls" writes."""
    campaign = Campaign.open(path_of(file))
    return _send(
        table_bytes(all_pulls(campaign), f".{kind}"), campaign, f"results.{kind}"
    )


def sheet(file: str, number: int, kind: str) -> Response:
    """A plate to fill in, which "skpure tell" takes too."""
    campaign = Campaign.open(path_of(file))
    batch, table = find_batch(campaign, number), all_pulls(campaign)
    table = table.set_index("pull").loc[list(batch.pulls.values())].reset_index()
    results = ["reward", *outcomes_of(campaign)]
    own = list(table)[list(table).index("block") + 1 :] or ["arm"]
    if campaign.n_cases and campaign.case_table([]).columns.empty:
        own.append("case")
    table = table[["pull", *["well"] * batch.is_plate, *own, *results]]
    if fold(campaign.reward_name) not in map(fold, table):
        table = table.rename(columns={"reward": campaign.reward_name})
    data = table_bytes(table, f".{kind}")
    return _send(data, campaign, f"{batch.title.lower()}.{kind}")


def _send(data: bytes, campaign: Campaign, name: str) -> Response:
    name = f"{campaign.path.stem} {name}"
    return send_file(io.BytesIO(data), download_name=name, as_attachment=True)
