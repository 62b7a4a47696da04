"""Which cells to measure next, to answer best on a budget."""

from typing import cast

import numpy as np
from scipy import linalg

from skpure._inference.decision.recommendation import close_calls
from skpure._inference.decision.scenarios import Scenarios, closeness, contest
from skpure._inference.model.table.posterior import CellPosterior
from skpure._inference.random_rounding import round_within
from skpure._inference.search.allocation import Answer, Batch
from skpure._inference.search.cell_design import (
    MAX_JOINT_CELLS,
    CellList,
    best_cases,
    joint_design,
)
from skpure._typing import FloatArray, IntArray

_N_SAMPLES = 384
# Bounds on the arms that a joint design considers.
_MIN_FIELD, _MAX_FIELD = 24, 200
# Final estimates count as a close race within this share of their usual lead, or else
# within ε / _SHARPNESS. A wider race spreads the cells over more arms.
_CLOSE_RACE, _SHARPNESS = 0.5, 3


def cells_for_budget(
    answer: Answer,
    batch: Batch,
    pending: CellList,
    cells_left: int,
    rng: np.random.Generator,
) -> CellList:
    """Sharpen the comparisons that could still decide the final answer.

    The field narrows by itself as `cells_left`, which includes these, runs out.
    """
    posterior = cast(CellPosterior, answer.posterior)
    truths = Scenarios.draw(
        answer.posterior, answer.question, _field(answer, batch, rng), _N_SAMPLES, rng
    )
    field, n_pending = truths.arms, len(pending.arms)
    weights = _final_contest(
        posterior, truths, answer.epsilon, cells_left + n_pending, rng
    )
    if batch.size + n_pending <= MAX_JOINT_CELLS:
        return joint_design(posterior, field, weights, batch, pending, rng)
    counts = np.zeros_like(batch.room)
    counts[field] = _share_by_pairs(posterior, field, weights, batch, rng)
    return best_cases(posterior, counts, pending, rng)


def _field(answer: Answer, batch: Batch, rng: np.random.Generator) -> IntArray:
    """Return the arms with nearly all the doubt, among all and those with room."""
    allowed = answer.posterior.allowed
    chances = close_calls(*answer[:3]) + 1e-100
    is_sure = chances >= 1
    chances *= rng.uniform(0.9, 1.1, len(chances))
    field = [np.flatnonzero(is_sure & allowed)]
    for among in allowed, batch.room > 0:
        arms = np.flatnonzero(among)
        arms = arms[np.argsort(-chances[arms], kind="stable")]
        mass = np.cumsum((chances * ~is_sure)[arms])
        likely = np.searchsorted(mass, 0.99 * mass[-1]) + 1
        field.append(arms[: np.clip(likely, _MIN_FIELD, _MAX_FIELD)])
    field.append(arms[: np.searchsorted(batch.room[arms].cumsum(), batch.size) + 1])
    return np.concatenate(field)


def _final_contest(
    posterior: CellPosterior,
    truths: Scenarios,
    epsilon: float,
    n_cells: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh comparisons by how often they would be close calls in the end.

    The remaining `n_cells` are shared among the arms that may be near the line, and
    simulated on each of the `truths`. An arm that so few cells could never bring to the
    line thus gets no weight.
    """
    field, question = truths.arms, truths.question
    mean, covariance = posterior.mean[field], posterior.covariance(field, field)

    def close(means: FloatArray) -> FloatArray:
        distances = np.abs(means - question.line(means)[:, None])
        lead = np.partition(distances, 1)[:, 1].mean() if len(field) > 1 else 0.0
        return closeness(question, means, max(epsilon / _SHARPNESS, _CLOSE_RACE * lead))

    shares = close(truths.means).sum(axis=0) + 1e-100
    if question.reference is not None:
        shares[question.reference] = np.linalg.norm(shares)
    unseen = np.maximum(posterior.n_unseen[field], 1)
    seen = np.minimum(n_cells * (shares / shares.sum() + 1e-9) / unseen, 1)
    errors = posterior.noise_of_mean()[field] * (1 / seen - 1)
    errors += 1e-8 * (covariance.max() + epsilon**2)
    surprises = rng.normal(truths.means - mean, np.sqrt(errors))
    gain = linalg.cho_solve(linalg.cho_factor(covariance + np.diag(errors)), covariance)
    return contest(question, close(mean + surprises @ gain))


def _share_by_pairs(
    posterior: CellPosterior,
    field: IntArray,
    weights: FloatArray,
    batch: Batch,
    rng: np.random.Generator,
) -> IntArray:
    """Give each comparison cells by its weight, and most to its less known arm.

    An arm that is in many serves them all at once, so its parts add in squares.
    """
    unseen = posterior.n_unseen[field]
    errors = unseen / (posterior.n_cases - unseen + 1) + 1e-9
    parts = weights * errors[:, None] / (errors[:, None] + errors)
    np.fill_diagonal(parts, weights.sum(axis=1))  # against a fixed line
    shares = np.linalg.norm(parts, axis=1) + 1e-12
    pending = batch.pending[field]
    wanted = shares / shares.sum() * (batch.size + pending.sum()) - pending
    wanted = np.maximum(wanted, 1e-6 * shares)
    return round_within(wanted, batch.room[field], batch.size, rng)
