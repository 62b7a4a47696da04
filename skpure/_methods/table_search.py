"""Which cells of a table a model wants measured next."""

from dataclasses import replace

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.search.cell_allocation import counts_for_budget
from skpure._inference.search.repeated_cells import choose_cells
from skpure._inference.tally import Pulls
from skpure._methods.search import Search


def search_cells(search: Search[TablePosterior], n_cells: int) -> Pulls:
    """Choose cells for the best answer on the budget, or for the soonest stop."""
    posterior, limits, rng = search.posterior, search.limits, search.rng
    ledger, batch = search.facts.ledger, search.batch(n_cells)
    pending = ledger.pulls(ledger.pending())
    batch = batch.within(posterior.capacity - batch.pending)
    to_budget = search.to_budget and search.answer.has_one_line
    if not to_budget or limits.groups is not None:
        search = replace(search, limits=limits._replace(capacity=batch.capacity))
        counts = search.counts(batch.size)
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
