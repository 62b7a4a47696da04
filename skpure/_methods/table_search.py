"""Which cells of a table a model wants measured next."""

from dataclasses import replace

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.search.cell_allocation import cells_for_budget
from skpure._inference.search.cell_design import best_cases
from skpure._inference.tally import Pulls
from skpure._methods.search import Search


def search_cells(search: Search[TablePosterior], n_cells: int) -> Pulls:
    """Choose cells for the best answer on the budget, or for the soonest stop."""
    guide, limits, rng, facts = (
        search.posterior,
        search.limits,
        search.rng,
        search.facts,
    )
    pending, batch = facts.ledger.pulls(facts.ledger.pending()), search.batch(n_cells)
    batch = batch.within(guide.capacity - batch.pending)
    if not search.to_budget or limits.groups is not None:
        search = replace(search, limits=limits._replace(capacity=batch.capacity))
        counts = search.counts(batch.size)
        if not search.to_budget:
            return best_cases(guide, counts, pending, rng, spot_checks=True)
        assert limits.groups is not None
        is_chosen = limits.groups == limits.groups[counts.argmax()]
        batch = batch.within(n_cells * is_chosen)
    counts = search.reserved(batch)
    cells = best_cases(guide, counts, pending, rng)
    if (batch := batch.after(counts)).size:
        answer, left = search.answer, limits.pulls_left - counts.sum()
        cells = cells.joined(
            cells_for_budget(guide, answer, batch, pending.joined(cells), left, rng)
        )
    return cells
