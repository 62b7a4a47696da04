"""Which pulls to make next: to be sure soonest, or to answer best on a budget.

Each rule returns a count for every arm, which fills a `BatchRequest`.
"""

import math

import numpy as np
from scipy.linalg import blas

from skpure._inference.decision.doubts import Selection
from skpure._inference.random_rounding import round_within
from skpure._inference.search.batch import BatchRequest
from skpure._inference.search.contest import SHARPNESS, final_contest, most_doubtful
from skpure._typing import BoolArray, FloatArray, IntArray

# Bounds on the work of a design: the arms that it considers, and its greedy steps.
_MIN_SHORTLIST, MAX_SHORTLIST = 40, 400
_MAX_STEPS = 800
_TINY = 1e-300


def plan_to_stop(
    answer: Selection,
    batch: BatchRequest,
    counts: IntArray,
    rng: np.random.Generator,
    checks: FloatArray | None = None,
) -> IntArray:
    """Pull each rival by its chance to put the answer wrong, or to improve it.

    A rival shares its pulls with the pivots, in proportion to their parts in the
    variance of their difference. `counts` are the arms' rewards so far. The pulls
    that a second opinion wants as `checks` come first.
    """
    rivals, pivots, p_kept, p_good = answer.doubts(rng)
    errors = (answer.posterior.noise_variance + 1e-12 * answer.epsilon**2) / (
        counts + 1
    )
    to_pivots = rivals * (pivots @ errors) / (errors + pivots @ errors)
    # A pivot that will probably be replaced gets little more than any other arm.
    trust = np.minimum(1.0, 2 * p_good) ** 2 * counts.any()
    parts = pivots * errors / (pivots @ errors + _TINY)
    weights = rivals - (parts @ trust) * to_pivots
    weights += parts * (trust * to_pivots.sum() + (1 - trust) * p_kept)
    # Pulls should fall with the root of their price. A first batch must see to that at
    # once, and later ones weigh doubts that grow as the pulls fall behind.
    weights /= batch.prices ** (1 - batch.size / 2 / (batch.size + counts.sum() or 1))
    has_capacity = batch.capacity > 0
    weights = (weights + _TINY) * (has_capacity | (batch.pending > 0))
    total = batch.size + batch.pending.sum()
    wanted = weights / weights.sum() * total
    # Past the root of the rivals' summed squared counts, pulls of a pivot are waste.
    is_pivot = pivots > 0
    if (opponents := answer.comparisons.opponents) is not None:
        is_pivot[opponents[opponents >= 0]] = True
    enough = np.sqrt(np.minimum(wanted, 1) * ~is_pivot @ (counts + wanted) ** 2)
    most = np.maximum(enough - counts, np.maximum(counts, 1))
    wanted = np.where(is_pivot, np.minimum(wanted, most), wanted)
    checks = np.zeros(len(wanted)) if checks is None else checks * has_capacity
    wanted = checks + wanted / wanted.sum() * max(total - checks.sum(), 0)
    # What the wanted arms have no capacity for goes to the next most doubtful ones.
    wanted = np.maximum(wanted - batch.pending, 1e-9 * weights)
    order, pulls = rng.permutation(np.flatnonzero(has_capacity)), np.zeros_like(counts)
    pulls[order] = round_within(wanted[order], batch.capacity[order], batch.size, rng)
    return pulls


def plan_exact(
    answer: Selection, batch: BatchRequest, seen: BoolArray, rng: np.random.Generator
) -> IntArray:
    """Without noise, pull once each the unseen arms that may well be misplaced."""
    chances = answer.close_calls() + _TINY
    scores = np.log(chances / batch.prices) + rng.gumbel(size=len(chances))
    order = np.lexsort((-scores, seen))
    pulls = np.zeros_like(batch.capacity)
    pulls[order[batch.capacity[order] > 0][: batch.size]] = 1
    repeats = batch.after(pulls)
    return pulls + round_within(
        pulls.astype(float), repeats.capacity, repeats.size, rng
    )


def plan_for_budget(
    answer: Selection, batch: BatchRequest, pulls_left: int, rng: np.random.Generator
) -> IntArray:
    """Sharpen the comparisons that could still decide the final answer.

    The shortlist narrows by itself as `pulls_left`, which includes these, runs out. If
    it has too little capacity, the batch is left short.
    """
    posterior, _, selected, epsilon = answer
    truths = answer.draw(_shortlist(answer, batch.capacity > 0, rng), rng)
    arms = truths.arms
    covariance, noise = posterior.covariance(arms, arms), posterior.noise_variance[arms]
    if answer.comparisons.is_contest:
        # A quiet arm is a cheap proxy for the leaders only if the model is just right.
        noise = np.maximum(noise, posterior.noise_variance[selected].min())
    # The jitter keeps arms that look alike from being taken in the order of rows.
    noise = (noise + 1e-8 * covariance.max()) * rng.uniform(0.99, 1.01, len(arms))
    least_errors = noise / (pulls_left + batch.pending.sum())
    weights = final_contest(
        truths,
        posterior.mean[arms],
        covariance,
        lambda shares: least_errors / shares + 1e-8 * covariance.max(),
        lambda _: epsilon / SHARPNESS,
        rng,
    )
    pulls, capacity = np.zeros_like(batch.capacity), batch.capacity[arms]
    pulls[arms] = greedy_design(
        covariance / epsilon**2,
        noise / epsilon**2,
        weights,
        BatchRequest(
            min(batch.size, int(capacity.sum())),
            batch.pending[arms],
            capacity,
            np.broadcast_to(batch.prices, pulls.shape)[arms],
        ),
    )
    return pulls


def busiest_group(
    pulls: FloatArray | IntArray, groups: IntArray, rng: np.random.Generator
) -> BoolArray:
    """Mark the arms of the group that holds the most of some `pulls`."""
    labels, index = np.unique(groups[pulls > 0], return_inverse=True)
    totals = np.bincount(index, pulls[pulls > 0]) * rng.uniform(1, 1.001, len(labels))
    return groups == labels[totals.argmax()]


def greedy_design(
    covariance: FloatArray, noise: FloatArray, weights: FloatArray, batch: BatchRequest
) -> IntArray:
    """Choose, step by step, the pulls that most reduce tr(weights @ covariance)."""
    value = np.einsum("ij,ij->j", covariance, weights @ covariance)
    covariance = covariance.copy(order="F")

    def condition(arm: int, count: int) -> None:
        nonlocal covariance, value
        column = covariance[:, arm]
        removed = column / np.sqrt(abs(column[arm]) + noise[arm] / count)
        pushed = weights @ removed
        value = value + removed * (
            removed * (removed @ pushed) - 2 * (covariance @ pushed)
        )
        covariance = blas.dger(-1.0, removed, removed, a=covariance, overwrite_a=1)

    for arm in np.flatnonzero(batch.pending).tolist():
        condition(arm, batch.pending[arm])
    counts, stride = np.zeros(len(noise), np.intp), math.ceil(batch.size / _MAX_STEPS)
    while left := batch.size - int(counts.sum()):
        gains = value / (np.abs(covariance.diagonal()) + noise / stride) / batch.prices
        arm = int(np.where(counts < batch.capacity, gains, -np.inf).argmax())
        step = min(stride, left, batch.capacity[arm] - counts[arm])
        condition(arm, step)
        counts[arm] += step
    return counts


def _shortlist(
    answer: Selection, has_capacity: BoolArray, rng: np.random.Generator
) -> IntArray:
    """Return the arms with nearly all the doubt, among all and those with capacity."""
    chances, comparisons = answer.close_calls(), answer.comparisons
    chances *= rng.uniform(0.9, 1.1, len(chances))
    is_rival, parts = comparisons.rivals, [comparisons.pivots]
    if comparisons.is_contest:  # only arms with a joint law can be ranked
        is_rival &= np.isin(np.arange(len(chances)), answer.posterior.shortlist)
    for among in is_rival, is_rival & has_capacity:
        arms, size = most_doubtful(
            among, chances, chances, (_MIN_SHORTLIST, MAX_SHORTLIST - 1)
        )
        parts.append(arms[:size])
    return np.concatenate(parts)
