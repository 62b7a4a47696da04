"""Store a file of results of a similar problem."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skpure._messages import Message, join
from skpure._workflow.observations import ObservationFile

if TYPE_CHECKING:
    from skpure.campaign import Campaign


def observe_related(campaign: Campaign, file: ObservationFile) -> Message:
    """Store them, and say what changed. If the file was observed, that is undone."""
    import numpy as np

    from skpure._run import amendments
    from skpure._run.ledger import TOLD, UNASKED
    from skpure.campaign._imports import ImportLog
    from skpure.campaign._plate_log import PlateLog
    from skpure.campaign._related import add_related

    rows = [row for row in file.rows for _ in row.rewards]
    arms, blocks = [row.arm for row in rows], [row.block for row in rows]
    rewards = [value for row in file.rows for value in row.rewards]
    with ImportLog.writing(campaign) as log:
        run = campaign._store.run
        PlateLog(campaign).remember(file.read_as)
        is_new = add_related(run, arms, rewards, blocks)
        observed = np.zeros(len(run.ledger), bool)
        for old in log.imports():
            for i, first in enumerate(old.positions * (old.digest == file.digest)):
                observed[first : first + (old.counts[i] if old.counts else 1)] = True
        observed &= (run.ledger.status == TOLD) & (run.ledger.round == UNASKED)
        amendments.void(run, np.flatnonzero(observed))
    sentences = []
    if is_new:
        template = (
            "Added {n:related result}, on {n_arms:arm}. They guide the search, and "
            "count in no estimate or claim."
        )
        sentences.append(Message(template, n=len(rows), n_arms=len(set(arms))))
    if n := int(observed.sum()):
        template = "Voided the {n:measurement} observed from this file before."
        sentences.append(Message(template, n=n))
    return join(" ", sentences or ["Nothing changed: no related result is new."])
