"""Which cells to measure next: to be sure soonest, or to answer best on a budget.

A rule first says which comparisons between arms matter, and then finds the cells that
sharpen them. It returns `n_cells` cells of allowed arms, none of them measured or
`pending`, or all such cells if there are fewer.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import softmax

from skpure._inference.model.cell_posterior import CellPosterior
from skpure._inference.planning.cell_design import (
    MAX_JOINT_CELLS,
    CellList,
    best_cases,
    joint_design,
    n_open_cells,
)
from skpure._inference.planning.random_rounding import round_at_random
from skpure._typing import FloatArray, IntArray

_N_SAMPLES = 384
# The part of the rivals' cells that looks for a better leader.
_SEARCH_SHARE = 0.4
# The most arms that a joint design considers.
_MAX_FIELD = 200
_MIN_FIELD = 24
# Final estimates closer than this share of their usual lead count as a close race.
_CLOSE_RACE = 0.5
_OPTIMISM = 1.0
_SHARP = 3


class Comparisons(NamedTuple):
    """Weights on pairs of arms, whose differences are to be estimated well."""

    first: IntArray
    second: IntArray
    weights: FloatArray


def cells_to_stop(
    posterior: CellPosterior,
    leader: int,
    n_cells: int,
    *,
    epsilon: float,
    pending: CellList,
    rng: np.random.Generator,
) -> CellList:
    """Measure each rival by its chance to beat the leader by epsilon, or to be best."""
    arms = np.flatnonzero(posterior.allowed)
    winners = arms[posterior.sample(_N_SAMPLES, rng, arms).argmax(axis=1)]
    wins = np.bincount(winners, minlength=len(posterior.arms)) / _N_SAMPLES
    threat = posterior.exceedance(leader, epsilon) + 1e-100 * posterior.allowed
    threat[leader] = wins[leader] = 0
    weights = (1 - _SEARCH_SHARE) * threat / (threat.sum() + 1e-200)
    weights += _SEARCH_SHARE * wins / (wins.sum() + 1e-200)
    comparisons = Comparisons(arms, np.full(len(arms), leader), weights[arms])
    return cells_for_comparisons(posterior, comparisons, n_cells, pending, rng)


def cells_for_comparisons(
    posterior: CellPosterior,
    comparisons: Comparisons,
    n_cells: int,
    pending: CellList,
    rng: np.random.Generator,
) -> CellList:
    """Give each pair cells by its weight, and most of them to its less known arm.

    An arm that is in many pairs serves them all at once, so its parts add in squares.
    """
    n_arms = len(posterior.arms)
    first, second, weights = comparisons
    errors = posterior.n_unseen / (posterior.n_cases - posterior.n_unseen + 1) + 1e-9
    wanted = np.zeros(n_arms)
    for arms, others in ((first, second), (second, first)):
        parts = weights * errors[arms] / (errors[arms] + errors[others])
        wanted += np.bincount(arms, parts**2, n_arms)
    counts = _share_out(
        np.sqrt(wanted) + 1e-12,
        n_cells,
        np.bincount(pending.arms, minlength=n_arms),
        n_open_cells(posterior, pending),
        rng,
    )
    return best_cases(posterior, counts, pending, rng)


def cells_for_budget(
    posterior: CellPosterior,
    leader: int,
    n_cells: int,
    *,
    epsilon: float,
    cells_left: int,
    pending: CellList,
    rng: np.random.Generator,
) -> CellList:
    """Sharpen the comparisons that could still decide the final answer.

    The field narrows by itself as `cells_left`, which includes these, runs out.
    """
    field = _field(posterior, leader, n_cells, pending, rng)
    contest = _final_contest(
        posterior, field, epsilon, cells_left + len(pending.arms), rng
    )
    if n_cells + len(pending.arms) <= MAX_JOINT_CELLS:
        return joint_design(posterior, field, contest, n_cells, pending, rng)
    first, second = np.triu_indices(len(field), 1)
    pairs = Comparisons(field[first], field[second], -contest[first, second])
    return cells_for_comparisons(posterior, pairs, n_cells, pending, rng)


def _field(
    posterior: CellPosterior,
    leader: int,
    n_cells: int,
    pending: CellList,
    rng: np.random.Generator,
) -> IntArray:
    """Return the leader and its likely rivals, with enough open cells among them."""
    chances = posterior.exceedance(leader, 0.0) + 1e-100
    chances *= rng.uniform(0.9, 1.1, len(chances))
    chances[leader] = 2
    arms = np.flatnonzero(posterior.allowed)
    arms = arms[np.argsort(-chances[arms], kind="stable")]
    mass = np.cumsum(chances[arms]) - 2
    likely = np.searchsorted(mass, 0.99 * mass[-1]) + 1
    enough = np.searchsorted(n_open_cells(posterior, pending)[arms].cumsum(), n_cells)
    return arms[: max(np.clip(likely, _MIN_FIELD, _MAX_FIELD), enough + 1)]


def _final_contest(
    posterior: CellPosterior,
    field: IntArray,
    epsilon: float,
    n_cells: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh pairs of arms by how often they would vie for the lead in the end.

    The remaining `n_cells` are shared among the likely winners, and simulated on
    posterior samples. An arm that so few cells could never lift to the top thus gets no
    weight. The result is the Hessian of the expected soft maximum of final estimates.
    """
    mean, covariance = posterior.mean[field], posterior.covariance(field, field)
    truths = posterior.sample(_N_SAMPLES, rng, field)
    leads = _soft_winners(truths, epsilon)
    unseen = np.maximum(posterior.n_unseen[field], 1)
    share = np.minimum(_OPTIMISM * n_cells * (leads.mean(axis=0) + 1e-9) / unseen, 1)
    errors = posterior.noise_of_mean()[field] * (1 / share - 1)
    errors += 1e-8 * (covariance.max() + epsilon**2)
    surprises = truths - mean + np.sqrt(errors) * rng.standard_normal(truths.shape)
    gain = linalg.cho_solve(linalg.cho_factor(covariance + np.diag(errors)), covariance)
    leads = _soft_winners(mean + surprises @ gain, epsilon)
    return np.diag(leads.mean(axis=0)) - leads.T @ leads / len(leads)


def _soft_winners(means: FloatArray, epsilon: float) -> FloatArray:
    """Share each row's win among the arms that come close to it."""
    lead = np.ptp(np.sort(means, axis=1)[:, -2:], axis=1).mean()
    leads = softmax(means / max(epsilon / _SHARP, _CLOSE_RACE * lead), axis=1)
    leads[leads < 1e-12] = 0  # subnormal products are slow
    return leads


def _share_out(
    weights: FloatArray,
    total: int,
    pending: IntArray,
    limits: IntArray,
    rng: np.random.Generator,
) -> IntArray:
    """Share `total` by `weights`, counting what is `pending`, and within `limits`."""
    wanted = weights / weights.sum() * (total + pending.sum()) - pending
    weights = np.maximum(wanted, 1e-6 * weights)
    counts, total = np.zeros(len(weights), np.intp), min(total, int(limits.sum()))
    while missing := total - int(counts.sum()):
        arms = rng.permutation(np.flatnonzero(counts < limits))
        counts[arms] += round_at_random(weights[arms], missing, rng)
        counts = np.minimum(counts, limits)
    return counts
