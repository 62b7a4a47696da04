"""Choose the cases on which each arm's cells say most about how it compares."""

import numpy as np

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.tally import Pulls
from skpure._row_blocks import row_blocks
from skpure._typing import BoolArray, IntArray

# The share of cells that are spot checks: a wrong model is caught sooner, or a right
# one is sure sooner.
_RANDOM_SHARE = 0.25
# Leading arms often fail alike, which cancels only on the very same cases. Without
# features the model cannot see that, so a case that all contenders share is taken to
# be worth this many times more.
_SHARED = 3.0
# With features, this many cells of a batch on one case halve its worth. A design that
# looks one cell ahead would otherwise stay on the first few cases, however dull.
_CROWDED = 4


def best_cases(
    posterior: TablePosterior,
    counts: IntArray,
    pending: Pulls,
    rng: np.random.Generator,
    *,
    spot_checks: bool = False,
) -> Pulls:
    """Choose `counts` open cases for every arm, one arm after another.

    A good case is one on which arms differ, and whose ease is known from other arms. A
    model never looks where it is sure, so `spot_checks` keep its claim honest.
    """
    table, n_cases = posterior.table, posterior.n_cases
    arms = rng.permutation(np.flatnonzero(counts))
    arms = arms[np.argsort(-counts[arms], kind="stable")]
    closed = pending.joined(Pulls(*posterior.cells[:2]))
    closed = closed.take(np.argsort(closed.arms, kind="stable"))
    starts = np.searchsorted(closed.arms, np.arange(len(counts) + 1))
    importance = counts**2 / max(counts @ counts, 1)
    met = np.bincount(closed.cases, importance[closed.arms], n_cases).astype(float)
    planned = np.bincount(pending.cases, minlength=n_cases)
    # Without the jitter, equal cases would be taken in the order of the user's table.
    preference = rng.uniform(0.95, 1.05, n_cases)
    weights, chosen = posterior.weights, [np.empty(0, np.intp)]
    for block in row_blocks(len(arms), n_cases):
        predictions = table.predict(arms[block], table.group)
        for arm, _, slopes, case_error, noise in zip(
            arms[block], *predictions, strict=True
        ):
            effect_error = table.effect_error[arm]
            # Cells that are on their way will tell the case's ease too.
            case_error = case_error / (1 + case_error * planned * slopes**2 / noise)
            with_mean = (
                slopes * effect_error * posterior.rows.slope[arm] + weights * noise
            )
            values = with_mean**2 / (slopes**2 * (effect_error + case_error) + noise)
            if table.layout.columns.kinds.any():
                values *= preference / (1 + planned / _CROWDED)
            else:
                values *= preference * (1 + (_SHARED - 1) * met)
            values[closed.cases[starts[arm] : starts[arm + 1]]] = -1
            values[weights == 0] = -1
            if spot_checks:
                checks = _spot_checks(posterior, arm, counts[arm], values >= 0, rng)
                values[checks] = np.inf
            cases = np.argpartition(-values, counts[arm] - 1)[: counts[arm]]
            met[cases] += importance[arm]
            planned[cases] += 1
            chosen.append(cases)
    cells = Pulls(np.repeat(arms, counts[arms]), np.concatenate(chosen))
    return cells.take(np.argsort(cells.cell_ids))


def _spot_checks(
    posterior: TablePosterior,
    arm: int,
    count: int,
    is_open: BoolArray,
    rng: np.random.Generator,
) -> IntArray:
    """Some of the open cases at random, after one in the blind spot if that is due."""
    blind, n_random = posterior.blind_spot, rng.binomial(count, _RANDOM_SHARE)
    cases = rng.choice(np.flatnonzero(is_open), n_random, replace=False)
    if blind.due[arm] and (failed := np.flatnonzero(blind.cases & is_open)).size:
        return np.r_[rng.choice(failed), cases][:count]
    return cases
