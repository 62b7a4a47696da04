"""Which cells to measure next, to answer best on a budget."""

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.scenarios import Scenarios
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.random_rounding import round_within
from skpure._inference.search.batch import BatchRequest
from skpure._inference.search.cell_design import (
    MAX_JOINT_CELLS,
    best_cases,
    joint_design,
)
from skpure._inference.search.contest import SHARPNESS, final_contest, most_doubtful
from skpure._inference.tally import Pulls
from skpure._typing import FloatArray, IntArray

# Bounds on the arms that a joint design considers.
_MIN_SHORTLIST, _MAX_SHORTLIST = 24, 200
# Final estimates count as a close race within this share of their usual lead, or else
# within ε / SHARPNESS. A wider race spreads the cells over more arms.
_CLOSE_RACE = 0.5


def cells_for_budget(
    posterior: TablePosterior,
    answer: Selection,
    batch: BatchRequest,
    pending: Pulls,
    cells_left: int,
    rng: np.random.Generator,
) -> Pulls:
    """Sharpen the comparisons that could still decide the `answer` of `posterior`.

    The shortlist narrows by itself as `cells_left`, which includes these, runs out.
    """
    truths = answer.draw(_shortlist(answer, batch, rng), rng)
    shortlist, n_pending = truths.arms, len(pending.arms)
    weights = _contest_weights(
        posterior, truths, answer.epsilon, cells_left + n_pending, rng
    )
    if batch.size + n_pending <= MAX_JOINT_CELLS:
        return joint_design(posterior, shortlist, weights, batch, pending, rng)
    counts = np.zeros_like(batch.capacity)
    counts[shortlist] = _share_by_pairs(posterior, shortlist, weights, batch, rng)
    return best_cases(posterior, counts, pending, rng)


def _shortlist(
    answer: Selection, batch: BatchRequest, rng: np.random.Generator
) -> IntArray:
    """Return the arms with nearly all the doubt, among all and those with capacity."""
    allowed = answer.posterior.allowed
    chances = answer.close_calls() + 1e-100
    is_sure = chances >= 1
    chances *= rng.uniform(0.9, 1.1, len(chances))
    parts: list[IntArray] = [np.flatnonzero(is_sure & allowed)]
    for among in allowed, batch.capacity > 0:
        arms, size = most_doubtful(
            among, chances, chances * ~is_sure, (_MIN_SHORTLIST, _MAX_SHORTLIST)
        )
        parts.append(arms[:size])
    parts.append(arms[: np.searchsorted(batch.capacity[arms].cumsum(), batch.size) + 1])
    return np.concatenate(parts)


def _contest_weights(
    posterior: TablePosterior,
    truths: Scenarios,
    epsilon: float,
    n_cells: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Weigh comparisons by how close they would be after `n_cells` more."""
    arms, question = truths.arms, truths.question
    covariance = posterior.covariance(arms, arms)

    def scale_of(means: FloatArray) -> float:
        distances = np.abs(means - question.line(means)[:, None])
        lead = np.partition(distances, 1)[:, 1].mean() if len(arms) > 1 else 0.0
        return max(epsilon / SHARPNESS, _CLOSE_RACE * lead)

    def errors_of(shares: FloatArray) -> FloatArray:
        seen = np.minimum(n_cells * shares / np.maximum(posterior.capacity[arms], 1), 1)
        errors = posterior.noise_of_mean()[arms] * (1 / seen - 1)
        return errors + 1e-8 * (covariance.max() + epsilon**2)

    mean = posterior.mean[arms]
    return final_contest(truths, mean, covariance, errors_of, scale_of, rng)


def _share_by_pairs(
    posterior: TablePosterior,
    shortlist: IntArray,
    weights: FloatArray,
    batch: BatchRequest,
    rng: np.random.Generator,
) -> IntArray:
    """Give each comparison cells by its weight, and most to its less known arm.

    An arm that is in many serves them all at once, so its parts add in squares.
    """
    unseen = posterior.capacity[shortlist]
    errors = unseen / (posterior.n_cases - unseen + 1) + 1e-9
    parts = weights * errors[:, None] / (errors[:, None] + errors)
    np.fill_diagonal(parts, weights.sum(axis=1))  # against a fixed line
    shares = np.linalg.norm(parts, axis=1) + 1e-12
    pending = batch.pending[shortlist]
    wanted = shares / shares.sum() * (batch.size + pending.sum()) - pending
    wanted = np.maximum(wanted, 1e-6 * shares)
    return round_within(wanted, batch.capacity[shortlist], batch.size, rng)
