"""How many cells of each arm to measure next, to answer best on a budget.

Two rules, neither of which leans on the posterior's tails. The shortlist narrows as in
successive halving (Karnin et al., 2013), so that the finalists get full rows. Within
it, all cells that are left are shared so that each arm would end equally many standard
errors from its bar (Chen et al., 2000), and a batch takes its part of that plan.
"""

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.random_rounding import round_within
from skpure._inference.search.batch import BatchRequest
from skpure._typing import FloatArray, IntArray

# A gap is only estimated, so this many of its standard errors are added, in squares.
_GAP_DOUBT = 0.5


def counts_for_budget(
    posterior: TablePosterior,
    answer: Selection,
    batch: BatchRequest,
    cells_left: int,
    rng: np.random.Generator,
) -> IntArray:
    """Fill a batch, out of the `cells_left` that the budget still allows."""
    gaps, comparisons = _gaps(answer), answer.comparisons
    variance = posterior.own_variance + 1e-18 * posterior.table.width**2
    arms = rng.permutation(np.flatnonzero(batch.capacity))
    arms = arms[np.argsort((gaps**2 / variance)[arms], kind="stable")]
    if comparisons.is_contest:
        spent = len(posterior.cells.arms) + batch.pending.sum()
        size = round(posterior.allowed.sum() ** (cells_left / (cells_left + spent)))
        needed = np.searchsorted(batch.capacity[arms].cumsum(), batch.size) + 1
        arms = arms[: max(size, needed, answer.question.n_leaders + 1)]
    arms = rng.permutation(arms)
    pending, variance = batch.pending[arms], variance[arms]
    n_in_row = np.maximum(posterior.n_cases, posterior.capacity[arms])
    plan = _equalising(
        gaps[arms] ** 2 / variance + _GAP_DOUBT**2,
        posterior.noise_variance[arms] / n_in_row / variance,
        posterior.capacity[arms],
        cells_left + pending.sum(),
    )
    plan /= np.sqrt(np.broadcast_to(batch.prices, gaps.shape)[arms])
    wanted = plan / plan.sum() * (batch.size + pending.sum()) - pending
    counts = np.zeros_like(batch.capacity)
    counts[arms] = round_within(
        np.maximum(wanted, 1e-6 * plan), batch.capacity[arms], batch.size, rng
    )
    return counts


def _gaps(answer: Selection) -> FloatArray:
    """How far each arm is from the other side of its closest comparison."""
    mean, comparisons = answer.posterior.mean, answer.comparisons
    gaps = np.abs(mean - comparisons.bar(mean))
    if comparisons.rivals.any():
        pivots = comparisons.pivots
        gaps[pivots] = mean[pivots] - mean[pivots].min(initial=np.inf)
        gaps[pivots] += gaps[comparisons.rivals].min()
    return gaps


def _equalising(
    evidence: FloatArray, noise: FloatArray, unseen: IntArray, n_cells: int
) -> FloatArray:
    """Share `n_cells` so as to raise the least squared gap over its variance.

    `evidence` is that ratio now. `noise` is the part of the variance that the `unseen`
    cells have alone, so n of those have an error of ``noise * (unseen / n - 1)``.
    """

    def needed(level: float) -> FloatArray:
        gain = np.maximum(np.exp(level) / evidence - 1, 0) * noise
        return unseen * gain / (1 + gain)

    low = np.log(evidence.min())
    high = low + 40
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (low, middle) if needed(middle).sum() > n_cells else (middle, high)
    return needed(high) + 1e-12
