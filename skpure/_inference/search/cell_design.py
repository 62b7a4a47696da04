"""Choose the cases on which each arm's cells say most about how it compares."""

import numpy as np

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.tally import Pulls
from skpure._row_blocks import row_blocks
from skpure._typing import IntArray

# Leading arms often fail alike, which cancels only on the very same cases. Without
# features the model cannot see that, so being shared outweighs a case's other merits.
_SHARED = 100.0
# With features, this many cells of a batch on one case halve its worth. A design that
# looks one cell ahead would otherwise stay on the first few cases, however dull.
_CROWDED = 4


def best_cases(
    posterior: TablePosterior,
    counts: IntArray,
    pending: Pulls,
    rng: np.random.Generator,
    *,
    at_random: bool = False,
) -> Pulls:
    """Choose `counts` open cases for every arm, one arm after another.

    A good case is one on which arms differ, and which its rivals have met. If cases are
    taken `at_random`, their scores play no part, so each arm's cells are a fair sample
    of its row even where the model is wrong. Only the blind spot comes before that.
    """
    table, n_cases = posterior.table, posterior.n_cases
    arms = rng.permutation(np.flatnonzero(counts))
    arms = arms[np.argsort(-counts[arms], kind="stable")]
    closed = pending.joined(Pulls(*posterior.cells[:2]))
    closed = closed.take(np.argsort(closed.arms, kind="stable"))
    starts = np.searchsorted(closed.arms, np.arange(len(counts) + 1))
    importance = counts**2 / max(int(counts @ counts), 1)
    met = np.bincount(closed.cases, importance[closed.arms], n_cases).astype(float)
    planned = np.bincount(pending.cases, minlength=n_cases)
    n_measured = np.bincount(table.cases, minlength=n_cases)
    # Without the jitter, equal cases would be taken in the order of the user's table.
    preference = rng.uniform(0.95, 1.05, n_cases)
    weights, chosen = posterior.weights, [np.empty(0, np.intp)]
    for block in row_blocks(len(arms), n_cases):
        predictions = table.predict(arms[block], table.group)
        for arm, _, slopes, case_error, noise in zip(
            arms[block], *predictions, strict=True
        ):
            effect_error = table.effect_error[arm]
            n_to_come = planned
            if at_random:
                slopes, noise = slopes.mean(), noise.mean()
                case_error, n_to_come = table.fit.prior.case[0], planned + n_measured
            # Cells that are on their way will tell the case's ease too.
            case_error = case_error / (1 + case_error * n_to_come * slopes**2 / noise)
            with_mean = (
                slopes * effect_error * posterior.rows.slope[arm] + weights * noise
            )
            values = with_mean**2 / (slopes**2 * (effect_error + case_error) + noise)
            if table.layout.columns.kinds.any():
                values *= preference * (1 + met) / (1 + planned / _CROWDED)
            else:
                values *= preference * (1 + _SHARED * met)
            values[closed.cases[starts[arm] : starts[arm + 1]]] = -1
            values[weights == 0] = -1
            if at_random and posterior.blind_spot.due[arm]:
                failed = values * posterior.blind_spot.cases
                if failed.max() > 0:
                    values[failed.argmax()] = np.inf
            cases = np.argpartition(-values, counts[arm] - 1)[: counts[arm]]
            met[cases] += importance[arm]
            planned[cases] += 1
            chosen.append(cases)
    cells = Pulls(np.repeat(arms, counts[arms]), np.concatenate(chosen))
    return cells.take(np.argsort(cells.cell_ids))
