"""Which pulls to make next: to be sure soonest, or to answer best on a budget.

Each rule returns a count for every arm, which fills a `Batch`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from skpure._inference.decision.recommendation import close_calls, stakes
from skpure._inference.decision.scenarios import Scenarios, closeness, contest
from skpure._inference.model.arms.posterior import Posterior
from skpure._inference.question import Question
from skpure._inference.random_rounding import round_within
from skpure._typing import BoolArray, FloatArray, IntArray

_N_SAMPLES = 384
# Bounds on the work of a design: the arms that it considers, and its greedy steps.
_MIN_FIELD, MAX_FIELD = 40, 400
_MAX_STEPS = 800
# Estimates within epsilon / _SHARPNESS of each other count as a close race.
_SHARPNESS = 3.0
_TINY = 1e-300


class Answer(NamedTuple):
    """The arms that a `posterior` has `selected`, which are to be right to ε."""

    posterior: Posterior
    question: Question
    selected: IntArray
    epsilon: float


class Batch(NamedTuple):
    """`size` pulls to plan, with each arm's pulls under way and its `room` for more."""

    size: int
    pending: IntArray
    room: IntArray

    def after(self, pulls: IntArray) -> "Batch":
        """What remains to be planned, once some `pulls` are."""
        size = self.size - int(pulls.sum())
        return Batch(size, self.pending + pulls, self.room - pulls)

    def within(self, room: IntArray) -> "Batch":
        """As much of the batch as fits some other `room` too."""
        room = np.minimum(self.room, room)
        return Batch(min(self.size, int(room.sum())), self.pending, room)


def plan_to_stop(
    answer: Answer,
    batch: Batch,
    counts: IntArray,
    rng: np.random.Generator,
    checks: FloatArray | None = None,
) -> IntArray:
    """Pull each rival by its chance to put the answer wrong, or to improve it.

    A rival shares its pulls with the pivots, in proportion to their parts in the
    variance of their difference. `counts` are the arms' rewards so far. The pulls
    that a second opinion wants as `checks` come first.
    """
    rivals, pivots, p_kept, p_good = stakes(*answer, rng)
    errors = (answer.posterior.noise_variance + 1e-12 * answer.epsilon**2) / (
        counts + 1
    )
    to_pivots = rivals * (pivots @ errors) / (errors + pivots @ errors)
    # A pivot that will probably be replaced gets little more than any other arm.
    trust = np.minimum(1.0, 2 * p_good) ** 2 * counts.any()
    parts = pivots * errors / (pivots @ errors + _TINY)
    weights = rivals - (parts @ trust) * to_pivots
    weights += parts * (trust * to_pivots.sum() + (1 - trust) * p_kept)
    has_room = batch.room > 0
    weights = (weights + _TINY) * (has_room | (batch.pending > 0))
    total = batch.size + batch.pending.sum()
    wanted = weights / weights.sum() * total
    # Past the root of the rivals' summed squared counts, pulls of a pivot are waste.
    enough = np.sqrt(np.minimum(wanted, 1) * (pivots == 0) @ (counts + wanted) ** 2)
    most = np.maximum(enough - counts, np.maximum(counts, 1))
    wanted = np.where(pivots > 0, np.minimum(wanted, most), wanted)
    checks = np.zeros(len(wanted)) if checks is None else checks * has_room
    wanted = checks + wanted / wanted.sum() * max(total - checks.sum(), 0)
    # What the wanted arms have no room for goes to the next most doubtful ones.
    wanted = np.maximum(wanted - batch.pending, 1e-9 * weights)
    order, pulls = rng.permutation(np.flatnonzero(has_room)), np.zeros_like(counts)
    pulls[order] = round_within(wanted[order], batch.room[order], batch.size, rng)
    return pulls


def plan_exact(
    answer: Answer, batch: Batch, seen: BoolArray, rng: np.random.Generator
) -> IntArray:
    """Without noise, pull once each the unseen arms that may well be misplaced."""
    chances = close_calls(*answer[:3]) + _TINY
    scores = np.log(chances) + rng.gumbel(size=len(chances))
    order = np.lexsort((-scores, seen))
    pulls = np.zeros_like(batch.room)
    pulls[order[batch.room[order] > 0][: batch.size]] = 1
    repeats = batch.after(pulls)
    return pulls + round_within(pulls.astype(float), repeats.room, repeats.size, rng)


def plan_for_budget(
    answer: Answer, batch: Batch, pulls_left: int, rng: np.random.Generator
) -> IntArray:
    """Sharpen the comparisons that could still decide the final answer.

    The field narrows by itself as `pulls_left`, which includes these, runs out. If it
    has too little room, the batch is left short.
    """
    posterior, question, selected, epsilon = answer
    field = _field(answer, batch.room > 0, rng)
    truths = Scenarios.draw(posterior, question, field, _N_SAMPLES, rng)
    arms = truths.arms
    covariance = np.diag(posterior.sd[arms] ** 2)
    joint = np.flatnonzero(np.isin(arms, posterior.arms))
    positions = np.searchsorted(posterior.arms, arms[joint])
    covariance[np.ix_(joint, joint)] = posterior.covariance(positions, positions)
    noise = posterior.noise_variance[arms]
    if question.threshold is None:
        # A quiet arm is a cheap proxy for the leaders only if the model is just right.
        noise = np.maximum(noise, posterior.noise_variance[selected].min())
    # The jitter keeps arms that look alike from being taken in the order of rows.
    noise = (noise + 1e-8 * covariance.max()) * rng.uniform(0.99, 1.01, len(arms))
    least_errors = noise / (pulls_left + batch.pending.sum())
    weights = _final_contest(
        truths, posterior.mean[arms], covariance, least_errors, epsilon, rng
    )
    pulls, room = np.zeros_like(batch.room), batch.room[arms]
    pulls[arms] = greedy_design(
        covariance / epsilon**2,
        noise / epsilon**2,
        weights,
        Batch(min(batch.size, int(room.sum())), batch.pending[arms], room),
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
    covariance: FloatArray, noise: FloatArray, weights: FloatArray, batch: Batch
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
        gains = value / (np.abs(covariance.diagonal()) + noise / stride)
        arm = int(np.where(counts < batch.room, gains, -np.inf).argmax())
        step = min(stride, left, batch.room[arm] - counts[arm])
        condition(arm, step)
        counts[arm] += step
    return counts


def _field(answer: Answer, has_room: BoolArray, rng: np.random.Generator) -> IntArray:
    """Return the arms with nearly all the doubt, among all and those with room."""
    posterior, question, selected, _ = answer
    chances = close_calls(posterior, question, selected)
    chances *= rng.uniform(0.9, 1.1, len(chances))
    is_rival = question.eligible(posterior.allowed)
    field = [selected[:0]]
    if question.threshold is None:
        is_rival[selected] = is_rival[posterior.rest] = False
        field = [selected]
    for among in is_rival, is_rival & has_room:
        rivals = np.flatnonzero(among)
        rivals = rivals[np.argsort(-chances[rivals], kind="stable")]
        mass = np.cumsum(chances[rivals])
        size = np.searchsorted(mass, 0.99 * mass.max(initial=0)) + 1
        field.append(rivals[: np.clip(size, _MIN_FIELD, MAX_FIELD - 1)])
    return np.concatenate(field)


def _final_contest(
    truths: Scenarios,
    mean: FloatArray,
    covariance: FloatArray,
    least_errors: FloatArray,
    epsilon: float,
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh comparisons by how often they would be close calls in the end.

    The remaining pulls are shared among the arms that may be near the line, and
    simulated on each of the sampled `truths`. An arm that so few pulls could never
    bring to the line thus gets no weight. For the single best arm, the result is the
    Hessian of the expected soft maximum of the final estimates. `least_errors` are the
    variances if one arm got every pull.
    """
    question, scale = truths.question, epsilon / _SHARPNESS
    shares = closeness(question, truths.means, scale).sum(axis=0)
    if question.reference is not None:
        shares[question.reference] = np.linalg.norm(shares)
    errors = least_errors / (shares / shares.sum() + 1e-9)
    surprises = rng.normal(truths.means - mean, np.sqrt(errors))
    jitter = 1e-8 * covariance.max()
    gain = linalg.cho_solve(
        linalg.cho_factor(covariance + np.diag(errors + jitter)), covariance
    )
    return contest(question, closeness(question, mean + surprises @ gain, scale))
