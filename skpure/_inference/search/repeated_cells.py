"""Where cells are noisy, an arm that has met every case goes on to repeat some."""

import numpy as np

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.random_rounding import round_within
from skpure._inference.search.cell_design import best_cases
from skpure._inference.tally import Pulls
from skpure._typing import IntArray


def choose_cells(
    posterior: TablePosterior,
    counts: IntArray,
    pending: Pulls,
    rng: np.random.Generator,
    *,
    at_random: bool = False,
) -> Pulls:
    """Choose `counts` cells of every arm: its best unseen ones, and then repeats."""
    unseen = np.minimum(counts, _n_unseen(posterior, pending))
    cells = best_cases(posterior, unseen, pending, rng, at_random=at_random)
    if (unseen == counts).all():
        return cells
    return cells.joined(
        _repeats(posterior, counts - unseen, pending.joined(cells), rng)
    )


def capacity_after(posterior: TablePosterior, pending: Pulls) -> IntArray:
    """How many more cells each arm can have. Some `pending` ones may be repeats."""
    return (
        posterior.capacity if posterior.cells.noise else _n_unseen(posterior, pending)
    )


def _n_unseen(posterior: TablePosterior, pending: Pulls) -> IntArray:
    """How many cells that count each arm has, neither measured nor `pending`."""
    taken = pending.joined(Pulls(*posterior.cells[:2]))
    taken = taken.take(posterior.weights[taken.cases] > 0)
    arms = taken.arms[np.unique(taken.cell_ids, return_index=True)[1]]
    n_taken = np.bincount(arms, minlength=len(posterior.mean))
    return np.count_nonzero(posterior.weights) - n_taken


def _repeats(
    posterior: TablePosterior,
    counts: IntArray,
    pending: Pulls,
    rng: np.random.Generator,
) -> Pulls:
    """Bring the readings of each row nearer to the proportions of the weights."""
    cells, weights, arms = posterior.cells, posterior.weights, np.flatnonzero(counts)
    n_readings = cells.noise / np.broadcast_to(cells.errors, len(cells.arms))
    chosen = [np.empty(0, np.intp)]
    for arm, count in zip(arms, counts[arms], strict=True):
        own = cells.arms == arm
        had = np.bincount(pending.cases[pending.arms == arm], minlength=len(weights))
        had = had + np.bincount(cells.cases[own], n_readings[own], len(weights))
        lacking = np.maximum(weights * (had.sum() + count) - had, 1e-9 * weights)
        order = rng.permutation(np.flatnonzero(weights))
        more = round_within(lacking[order], np.full(len(order), count), count, rng)
        chosen.append(np.repeat(order, more))
    return Pulls(np.repeat(arms, counts[arms]), np.concatenate(chosen))
