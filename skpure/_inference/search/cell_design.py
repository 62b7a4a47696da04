"""Find the cells that say most about the differences between arms' means.

A good case is one on which the arms may differ, and whose difficulty is known from
other arms. Neither is written in: both follow from the model's covariances.
"""

import numpy as np

from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.search.batch import BatchRequest
from skpure._inference.tally import Pulls
from skpure._typing import BoolArray, FloatArray, IntArray

# A joint design takes time in the square of its size, and in the number of cells that
# it chooses from.
MAX_JOINT_CELLS = 400
_N_CANDIDATES = 1200
# How much chance varies the cases' values, so that equal ones are not taken in order.
_JITTER = 0.05
# The share of cells that are spot checks: a wrong model is caught sooner, or a right
# one is sure sooner.
_RANDOM_SHARE = 0.25
# Leading arms often fail alike, which cancels only on the very same cases. Without
# features the model cannot see that, so a case that all contenders share is taken to
# be worth this many times more.
_SHARED = 3.0
# With features, this many cells of a batch on one case halve its worth. A design that
# looks one batch ahead would otherwise stay on the first few cases, however dull.
_HALF_WORTH_AT = 4


def best_cases(
    posterior: TablePosterior,
    counts: IntArray,
    pending: Pulls,
    rng: np.random.Generator,
    *,
    spot_checks: bool = False,
) -> Pulls:
    """Choose `counts` open cases for every arm, one arm after another.

    A model never looks where it is sure, so `spot_checks` keep its claim honest.
    """
    values = _CaseValues(posterior, counts, pending, rng)
    arms = rng.permutation(np.flatnonzero(counts))
    arms = arms[np.argsort(-counts[arms], kind="stable")]
    cases: list[IntArray] = [np.empty(0, np.intp)]
    for arm in arms.tolist():
        cases.append(values.best(arm, counts[arm], spot_checks=spot_checks))
        values.expect(arm, cases[-1])
    return _by_arm(np.repeat(arms, counts[arms]), np.concatenate(cases))


def joint_design(
    posterior: TablePosterior,
    shortlist: IntArray,
    weights: FloatArray,
    batch: BatchRequest,
    pending: Pulls,
    rng: np.random.Generator,
) -> Pulls:
    """Choose, step by step, the cells that most reduce tr(weights @ covariance).

    The covariance is that of the means of the arms in `shortlist`.
    """
    candidates = _candidates(posterior, shortlist, weights, batch, pending, rng)
    arms, cases = pending.joined(candidates)
    law = posterior.unseen.law(arms, cases, shortlist)
    n_pending = len(pending.arms)
    n_steps = min(n_pending + batch.size, len(arms))

    # Everything is in units of each cell's own standard deviation.
    variance = np.einsum("km,km->m", law.through_arms, law.spread)
    variance += np.sum(law.through_case**2, axis=1) + law.remainder
    unit = 1 / np.sqrt(variance + 1e-12 * variance.max(initial=0) + 1e-100)
    through_arms = np.ascontiguousarray((law.through_arms * unit).T, np.float32)
    spread = np.ascontiguousarray((law.spread * unit).T, np.float32)
    through_case = law.through_case * unit[:, None]
    with_means = law.with_means * unit
    with_means /= np.abs(with_means).max(initial=0) + 1e-100
    pushed = (weights @ with_means).T.astype(np.float32, order="C")
    with_means = with_means.T.astype(np.float32, order="C")
    value = np.einsum("mf,mf->m", with_means, pushed).astype(float)
    variance = np.ones(len(arms))
    preference = rng.uniform(0.99, 1.01, len(arms))

    # The Cholesky factor of the chosen cells, extended to all cells and to the means.
    on_cells = np.zeros((n_steps, len(arms)), np.float32)
    on_means, on_pushed = np.zeros((2, n_steps, len(shortlist)), np.float32)
    taken: BoolArray = np.zeros(len(arms), dtype=bool)
    capacity, in_batch = batch.capacity + batch.pending, np.zeros(posterior.n_cases)
    importance = np.zeros(len(capacity))
    importance[shortlist] = np.maximum(weights.diagonal(), 0)
    sharing = _Sharing(posterior, importance, pending)
    for step in range(n_steps):
        gains = preference * sharing.worth[cases] * value / variance
        gains /= 1 + posterior.has_features * in_batch[cases] / _HALF_WORTH_AT
        gains[taken | (capacity[arms] == 0)] = -np.inf
        cell = step if step < n_pending else int(gains.argmax())
        taken[cell] = True
        capacity[arms[cell]] -= 1
        in_batch[cases[cell]] += 1
        if step >= n_pending:
            sharing.expect(arms[cell], cases[cell])
        earlier, sd = on_cells[:step, cell], np.float32(np.sqrt(variance[cell]))
        column = through_arms @ spread[cell] - earlier @ on_cells[:step]
        same = np.flatnonzero(cases == cases[cell])
        column[same] += through_case[same] @ through_case[cell]
        column /= sd
        moved = (with_means[cell] - earlier @ on_means[:step]) / sd
        push = (pushed[cell] - earlier @ on_pushed[:step]) / sd
        overlap = with_means @ push - (on_means[:step] @ push) @ on_cells[:step]
        value += column * (column * (moved @ push) - 2 * overlap)
        variance = np.maximum(variance - column**2, 1e-5)
        on_cells[step], on_means[step], on_pushed[step] = column, moved, push
    taken[:n_pending] = False
    return _by_arm(arms[taken], cases[taken])


def _candidates(
    posterior: TablePosterior,
    shortlist: IntArray,
    weights: FloatArray,
    batch: BatchRequest,
    pending: Pulls,
    rng: np.random.Generator,
) -> Pulls:
    """Return the best open cells of each shortlisted arm, more if it matters more."""
    limits = ((posterior.capacity - batch.pending) * (batch.capacity > 0))[shortlist]
    shares = np.sqrt(np.maximum(weights.diagonal(), 0)) * posterior.sd[shortlist]
    shares = shares / (shares.sum() + 1e-100) + 0.1 / len(shortlist)
    counts = np.zeros(len(shortlist))
    while (
        counts.sum() < min(max(_N_CANDIDATES, 3 * batch.size), limits.sum())
        or np.minimum(counts, batch.capacity[shortlist]).sum() < batch.size
    ):
        counts = np.minimum(np.ceil(shares * _N_CANDIDATES / 2), limits)
        shares *= 1.2
    wanted = np.zeros(len(posterior.arms), np.intp)
    wanted[shortlist] = counts
    return best_cases(posterior, wanted, pending, rng)


class _Sharing:
    """Each case's `worth` for being met by the arms, which count by their `weights`."""

    def __init__(
        self, posterior: TablePosterior, weights: FloatArray, pending: Pulls
    ) -> None:
        bonus = 0 if posterior.has_features else _SHARED - 1
        self._parts = bonus * weights / (weights.sum() or 1)
        arms, cases = pending.joined(Pulls(*posterior.cells[:2]))
        self.worth = 1.0 + np.bincount(cases, self._parts[arms], posterior.n_cases)

    def expect(self, arm: int, cases: IntArray) -> None:
        """Count on these cells too."""
        self.worth[cases] += self._parts[arm]


class _CaseValues:
    """What each open cell alone would say of its arm's mean, beside the other arms'."""

    def __init__(
        self,
        posterior: TablePosterior,
        counts: IntArray,
        pending: Pulls,
        rng: np.random.Generator,
    ) -> None:
        self._sharing = _Sharing(posterior, 1.0 * counts**2, pending)
        self._unseen = unseen = posterior.unseen
        self._hits, self._rng = posterior.hits, rng
        arms = np.r_[posterior.cells.arms, pending.arms]
        order = np.argsort(arms, kind="stable")
        self._closed = np.r_[posterior.cells.cases, pending.cases][order]
        self._starts = np.searchsorted(arms[order], np.arange(len(posterior.arms) + 1))
        self._preference = rng.uniform(1 - _JITTER, 1 + _JITTER, posterior.n_cases)
        # What cells that are on their way will add to the precision of each case.
        self._precision = np.zeros(posterior.n_cases)
        slope, remainder = (
            part[pending.arms, unseen.group[pending.cases]]
            for part in (unseen.moments.slope, unseen.remainder)
        )
        np.add.at(self._precision, pending.cases, slope**2 / (remainder + 1e-100))

    def best(self, arm: int, count: int, *, spot_checks: bool) -> IntArray:
        """Return the `count` most valuable open cases of `arm`."""
        unseen, group = self._unseen, self._unseen.group
        slope, effect = unseen.moments.slope[arm], unseen.effect_variance[arm]
        direct, remainder = slope * unseen.stretch, unseen.remainder[arm]
        covariance = direct * effect * (unseen.counts[arm] @ direct) + remainder
        case = unseen.case_variance[arm][group]
        case = case / (1 + case * self._precision)
        variance = (direct**2 * effect + remainder)[group] + (slope**2)[group] * case
        values = (
            self._preference
            * self._sharing.worth
            * ((covariance**2)[group] / (variance + 1e-100) + 1e-200)
        )
        values[self._closed[self._starts[arm] : self._starts[arm + 1]]] = -1
        if spot_checks:
            values[self._spot_checks(arm, count, np.flatnonzero(values >= 0))] = np.inf
        return np.argpartition(-values, count - 1)[:count]

    def _spot_checks(self, arm: int, count: int, cases: IntArray) -> IntArray:
        """Some of the open `cases` at random, and the hardest if it may be a niche."""
        n_random = self._rng.binomial(count, _RANDOM_SHARE)
        drawn = self._rng.choice(cases, n_random, replace=False)
        if self._hits.may_have_niche[arm]:
            return np.r_[cases[self._hits.ease[cases].argmin()], drawn][:count]
        return drawn

    def expect(self, arm: int, cases: IntArray) -> None:
        """Count on these cells when valuing others on the same cases."""
        self._sharing.expect(arm, cases)
        groups = self._unseen.group[cases]
        slope = self._unseen.moments.slope[arm, groups]
        self._precision[cases] += slope**2 / (
            self._unseen.remainder[arm, groups] + 1e-100
        )


def _by_arm(arms: IntArray, cases: IntArray) -> Pulls:
    order = np.lexsort((cases, arms))
    return Pulls(arms[order], cases[order])
