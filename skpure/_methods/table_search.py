"""Which cells of a table a model wants measured next."""

from dataclasses import replace

import numpy as np

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.search.batch import BatchRequest
from skpure._inference.search.cell_allocation import counts_for_budget
from skpure._inference.search.repeated_cells import capacity_after, choose_cells
from skpure._inference.tally import Pulls
from skpure._methods.search import Search
from skpure._typing import IntArray

_FOLLOW_UP_SHARE = 0.15  # of a round, at most


def search_cells(search: Search[TablePosterior], n_cells: int) -> Pulls:
    """Choose cells for the best answer on the budget, or for the soonest stop."""
    posterior, limits, rng = search.posterior, search.limits, search.rng
    ledger, batch = search.facts.ledger, search.batch(n_cells)
    pending = ledger.pulls(ledger.pending())
    batch = batch.within(capacity_after(posterior, pending))
    to_budget = search.to_budget and search.answer.has_one_line
    if not to_budget or limits.groups is not None:
        follow_ups = _follow_ups(search, batch)
        rest = batch.after(follow_ups)
        search = replace(search, limits=limits._replace(capacity=rest.capacity))
        counts: IntArray = follow_ups + search.counts(rest.size)
        if not to_budget:
            return choose_cells(posterior, counts, pending, rng, at_random=True)
        assert limits.groups is not None
        is_chosen = limits.groups == limits.groups[counts.argmax()]
        batch = batch.within(n_cells * is_chosen)
    counts = search.reserved(batch)
    if (batch := batch.after(counts)).size:
        left = limits.pulls_left - counts.sum()
        counts += counts_for_budget(posterior, search.answer, batch, left, rng)
    return choose_cells(posterior, counts, pending, rng)


def _follow_ups(search: Search[TablePosterior], batch: BatchRequest) -> IntArray:
    """A cell for each rival that most resembles an exception, even if the stop is calm.

    The stop expects an exception to scatter as the leader does. One that does not is
    seldom cleared outright, and a few more cells show it.
    """
    cells = np.zeros_like(batch.capacity)
    if search.verdict is None or search.limits.groups is not None:
        return cells
    is_open = (batch.capacity > 0) & (batch.pending == 0)
    is_open &= search.posterior.held_out.is_measured
    urgency = search.verdict.assessment.urgency * is_open
    arms = np.argsort(-urgency, kind="stable")[: int(_FOLLOW_UP_SHARE * batch.size)]
    cells[arms] = urgency[arms] > search.facts.setting.delta / 2
    return cells
