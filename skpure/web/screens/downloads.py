"""The report and the spreadsheets, which are made in memory."""

import io
import threading

import pandas as pd
from flask import Response, request, send_file

from skpure._tables.writing import table_bytes
from skpure._views.report.page import render
from skpure._workflow.asking import all_pulls
from skpure.campaign import Campaign
from skpure.web.batch import find_batch, outcomes_of
from skpure.web.screen import path_of

_DRAWING = threading.Lock()  # matplotlib's settings belong to the whole process
_N_LEADERS = 10


def report(file: str) -> Response:
    """The same page as "skpure report" writes."""
    campaign = Campaign.open(path_of(file))
    with _DRAWING:
        page = render(campaign, _N_LEADERS).encode()
    name, is_saved = f"{campaign.path.stem} report.html", "save" in request.args
    return send_file(io.BytesIO(page), download_name=name, as_attachment=is_saved)


def all_results(file: str, kind: str) -> Response:
    """The same table as "skpure pulls" writes."""
    campaign = Campaign.open(path_of(file))
    return _send(all_pulls(campaign), f"{campaign.path.stem} results", kind)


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
    return _send(table, f"{campaign.path.stem} {batch.title.lower()}", kind)


def _send(table: pd.DataFrame, name: str, kind: str) -> Response:
    data = io.BytesIO(table_bytes(table, f".{kind}"))
    return send_file(data, download_name=f"{name}.{kind}", as_attachment=True)
