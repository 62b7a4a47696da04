"""Runs with cases, in which each pull is of a cell: one arm on one case."""

import numpy as np
from numpy.typing import ArrayLike

from skpure._inference.proof.rows import Rows
from skpure._inference.question import LineQuestion
from skpure._inference.tally import Pulls, Sample
from skpure._run.ledger import CANCELLED, NO_CASE, Ledger
from skpure._run.records import Setting
from skpure._typing import BoolArray, IntArray
from skpure._validation import MAX_REWARD, check_arms, check_cases

MAX_CELLS = 50_000_000
MAX_ARMS_WITH_CASES = 50_000  # each takes tens of kilobytes, in draws of the means
_BASELINE_MEANS = 201


def check_pulls(arms: ArrayLike, cases: ArrayLike | None, setting: Setting) -> Pulls:
    """Check arms, and the cases that they have if and only if the run does."""
    indices = check_arms(arms, setting.n_arms)
    if setting.n_cases is None:
        if cases is not None and np.any(np.asarray(cases) != NO_CASE):
            raise ValueError("This run has no cases: drop cases=, or set n_cases.")
        return Pulls(indices, np.full(len(indices), NO_CASE))
    if cases is None:
        raise ValueError(
            f"This run has {setting.n_cases:,} cases, so each reward needs its case: "
            "pass cases=, as ask_cells returned them. Nothing was kept."
        )
    return Pulls(indices, check_cases(cases, setting.n_cases, indices))


def match_cells(ledger: Ledger, cells: Pulls) -> IntArray:
    """The id of the pending pull of each cell."""
    ids = pair_cells(ledger, ledger.pending(), cells)
    if not (wrong := np.flatnonzero(ids < 0)).size:
        return ids
    row, live = wrong[0], np.flatnonzero(ledger.status != CANCELLED)
    if find_cells(ledger, live, cells)[row] >= 0:
        cause = "is told twice, or more often than it was asked for"
    else:
        cause = "is not pending: tell only what ask_cells returned"
    raise ValueError(
        f"Arm {cells.arms[row]} on case {cells.cases[row]} {cause}. Nothing was kept."
    )


def find_cells(ledger: Ledger, ids: IntArray, cells: Pulls) -> IntArray:
    """For each cell, the first of `ids` that is a pull of it, or else -1."""
    keys, first = np.unique(ledger.pulls(ids).cell_ids, return_index=True)
    if not keys.size:
        return np.full(len(cells.arms), -1)
    nearest = np.searchsorted(keys, cells.cell_ids).clip(max=len(keys) - 1)
    return np.where(keys[nearest] == cells.cell_ids, ids[first[nearest]], -1)


def pair_cells(ledger: Ledger, ids: IntArray, cells: Pulls) -> IntArray:
    """As `find_cells`, but a cell's second entry gets its second pull, and so on."""
    have, wanted = ledger.pulls(ids).cell_ids, cells.cell_ids
    by_cell, order = np.argsort(have, kind="stable"), np.argsort(wanted, kind="stable")
    have, wanted = have[by_cell], wanted[order]
    n_before = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    places = np.searchsorted(have, wanted) + n_before
    is_paired = places < np.searchsorted(have, wanted, side="right")
    paired = np.full(len(wanted), -1)
    paired[order[is_paired]] = ids[by_cell[places[is_paired]]]
    return paired


def refute(
    cells: Sample, selected: IntArray, setting: Setting, allowed: BoolArray
) -> bool:
    """Whether exact cells make an answer wrong by over ε, whatever the rest are."""
    assert setting.target
    if not isinstance(setting.question, LineQuestion):  # it hangs on more than these
        return False
    low = -MAX_REWARD if setting.low is None else max(setting.low, -MAX_REWARD)
    high = MAX_REWARD if setting.high is None else min(setting.high, MAX_REWARD)
    blank = Rows.blank(setting.n_arms, setting.target, low, high)
    rows = blank.with_cells(cells.arms, cells.cases, cells.rewards)
    question = setting.question
    # The weakest selected arm is as high as it can be, and all others are as low.
    kindest, weakest = rows.lower, rows.upper[selected].min(initial=np.inf)
    kindest[selected] = np.maximum(kindest[selected], weakest)
    if (arm := question.reference) is None:
        regret = question.regret(selected, kindest, allowed)
    else:  # neither end of its range is kind to all, so try means in between
        means = np.linspace(rows.lower[arm], rows.upper[arm], _BASELINE_MEANS)
        tables = np.where(np.arange(len(kindest)) == arm, means[:, None], kindest)
        regret = min(question.regret(selected, each, allowed) for each in tables)
        regret -= (means[1] - means[0]) / 2
    return bool(regret > setting.epsilon * (1 + 1e-9))
