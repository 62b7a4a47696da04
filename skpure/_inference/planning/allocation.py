"""Which pulls to make next: to be sure soonest, or to answer best on a budget.

Each rule returns a count for every arm, `n_pulls` in all. `pending` counts each
arm's pulls that are under way, and `leader` is an allowed one of `posterior.arms`.
"""

import numpy as np
from scipy import linalg
from scipy.linalg import blas
from scipy.special import softmax

from skpure._inference.model.posterior import Posterior
from skpure._inference.planning.random_rounding import round_at_random
from skpure._typing import BoolArray, FloatArray, IntArray

_N_SAMPLES = 384
# The part of the rivals' pulls that looks for a better leader.
_SEARCH_SHARE = 0.4
# Bounds on the work of a design: the arms that it considers, and its greedy steps.
MAX_FIELD = 400
_MAX_STEPS = 800
# Estimates within epsilon / _SHARPNESS of each other count as a close race.
_SHARPNESS = 3.0


def plan_to_stop(
    posterior: Posterior,
    leader: int,
    n_pulls: int,
    *,
    epsilon: float,
    counts: IntArray,
    pending: IntArray,
    rng: np.random.Generator,
    checks: FloatArray | None = None,
) -> IntArray:
    """Pull each rival by its chance to beat the leader by epsilon, or to be best.

    A rival shares its pulls with the leader, in proportion to their parts in the
    variance of their difference. `counts` are the arms' rewards so far. The pulls
    that a second opinion wants as `checks` come first.
    """
    rivals = posterior.allowed.copy()
    rivals[leader] = False
    positions = np.flatnonzero(posterior.allowed[posterior.arms])
    arms = posterior.arms[positions]
    samples = posterior.sample(_N_SAMPLES, rng, positions)
    wins = np.bincount(arms[samples.argmax(axis=1)], minlength=len(rivals)) / _N_SAMPLES
    p_best, wins[leader] = wins[leader], 0
    p_good = np.mean(
        samples.max(axis=1) - samples[:, arms == leader].ravel() <= epsilon
    )
    threat = posterior.exceedance(leader, epsilon) + 1e-300 * rivals
    weights = (1 - _SEARCH_SHARE) * threat / threat.sum()
    if wins.any():
        weights += _SEARCH_SHARE * wins / wins.sum()
    errors = (posterior.noise_variance + 1e-12 * epsilon**2) / (counts + 1)
    to_leader = weights * errors[leader] / (errors + errors[leader])
    # A leader that will probably be replaced gets little more than any other arm.
    trust = min(1.0, 2 * p_good) ** 2 if counts.any() else 0.0
    weights -= trust * to_leader
    weights[leader] = trust * to_leader.sum() + (1 - trust) * p_best
    wanted = weights / weights.sum() * (n_pulls + pending.sum())
    # Past the root of the rivals' summed squared counts, pulls of the leader are waste.
    enough = np.sqrt(np.minimum(wanted, 1) * rivals @ (counts + wanted) ** 2)
    wanted[leader] = min(
        wanted[leader], max(enough - counts[leader], counts[leader], 1)
    )
    total = n_pulls + pending.sum()
    if checks is None:
        checks = np.zeros(len(wanted))
    wanted = checks + wanted * max(total - checks.sum(), 0) / wanted.sum()
    wanted -= pending
    order, pulls = rng.permutation(np.flatnonzero(wanted > 0)), np.zeros_like(pending)
    pulls[order] = round_at_random(wanted[order], n_pulls, rng)
    return pulls


def plan_exact(
    posterior: Posterior,
    leader: int,
    n_pulls: int,
    *,
    seen: BoolArray,
    rng: np.random.Generator,
) -> IntArray:
    """Without noise, pull once each the unseen arms that may well beat the leader."""
    chances = posterior.exceedance(leader, 0.0) + 1e-300
    chances[leader] = 1
    scores = np.log(chances) + rng.gumbel(size=len(chances))
    order = np.lexsort((-scores, seen))
    order = order[posterior.allowed[order]]
    return np.bincount(np.resize(order, n_pulls), minlength=len(seen))


def plan_for_budget(
    posterior: Posterior,
    leader: int,
    n_pulls: int,
    *,
    epsilon: float,
    pulls_left: int,
    pending: IntArray,
    rng: np.random.Generator,
) -> IntArray:
    """Sharpen the comparisons that could still decide the final answer.

    The field narrows by itself as `pulls_left`, which includes these, runs out.
    """
    arms = _field(posterior, leader, rng)
    positions = np.searchsorted(posterior.arms, arms)
    mean = (posterior.mean[arms] - posterior.mean[leader]) / epsilon
    truths = (
        posterior.sample(_N_SAMPLES, rng, positions) - posterior.mean[leader]
    ) / epsilon
    covariance = posterior.covariance(positions, positions) / epsilon**2
    # A quiet arm is a cheap proxy for the leaders only if the model is exactly right.
    noise = np.maximum(posterior.noise_variance[arms], posterior.noise_variance[leader])
    noise = noise / epsilon**2 + 1e-8 * covariance.max()
    # The jitter keeps arms that look alike from being taken in the order of rows.
    noise *= rng.uniform(0.99, 1.01, len(arms))
    horizon = pulls_left + int(pending.sum())
    contest = _final_contest(mean, covariance, noise / horizon, truths, rng)
    counts = np.zeros(len(pending), np.intp)
    counts[arms] = greedy_design(covariance, noise, contest, pending[arms], n_pulls)
    return counts


def greedy_design(
    covariance: FloatArray,
    noise: FloatArray,
    weights: FloatArray,
    pending: IntArray,
    n_pulls: int,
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

    for arm in np.flatnonzero(pending).tolist():
        condition(arm, pending[arm])
    counts = np.zeros(len(noise), np.intp)
    edges = np.linspace(0, n_pulls, min(n_pulls, _MAX_STEPS) + 1).astype(int)
    for step in np.diff(edges):
        arm = int(np.argmax(value / (np.abs(covariance.diagonal()) + noise / step)))
        condition(arm, step)
        counts[arm] += step
    return counts


def _field(posterior: Posterior, leader: int, rng: np.random.Generator) -> IntArray:
    """Return the leader and the arms that hold nearly all the chance to beat it."""
    arms = posterior.arms
    rivals = arms[posterior.allowed[arms] & (arms != leader)]
    chances = posterior.exceedance(leader, 0.0)[rivals]
    chances *= rng.uniform(0.9, 1.1, len(rivals))
    order = np.argsort(-chances, kind="stable")
    size = np.searchsorted(np.cumsum(chances[order]), 0.99 * chances.sum()) + 1
    return np.append(leader, rivals[order[: np.clip(size, 40, MAX_FIELD - 1)]])


def _final_contest(
    mean: FloatArray,
    covariance: FloatArray,
    least_errors: FloatArray,
    truths: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh pairs of arms by how often they would vie for the lead in the end.

    The remaining pulls are shared among the likely winners, and simulated on each
    of the sampled `truths`. An arm that so few pulls could never lift to the top
    thus gets no weight. The result is the Hessian of the expected soft maximum of the
    final estimates. `least_errors` are the variances if one arm got every pull.
    """
    errors = least_errors / (softmax(_SHARPNESS * truths, axis=1).mean(axis=0) + 1e-9)
    surprises = truths - mean + np.sqrt(errors) * rng.standard_normal(truths.shape)
    jitter = 1e-8 * covariance.max()
    gain = linalg.cho_solve(
        linalg.cho_factor(covariance + np.diag(errors + jitter)), covariance
    )
    leads = softmax(_SHARPNESS * (mean + surprises @ gain), axis=1)
    leads[leads < 1e-12] = 0  # subnormal products are slow
    return np.diag(leads.mean(axis=0)) - leads.T @ leads / len(leads)
