"""Answer a question on draws of the arms' means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skpure._inference.model.arms.posterior import Posterior
from skpure._inference.question import Question
from skpure._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Scenarios:
    """Draws of the `means` of increasing `arms`, one in each row.

    The `question`, and every answer here, counts in columns. Columns beyond `arms`
    stand for the best of the arms that were not drawn.
    """

    question: Question
    arms: IntArray
    means: FloatArray

    @classmethod
    def draw(
        cls,
        posterior: Posterior,
        question: Question,
        arms: IntArray,
        n_samples: int,
        rng: np.random.Generator,
    ) -> Self:
        """Draw `arms` and the question's reference, if it has one."""
        arms = np.unique(
            arms if question.reference is None else np.append(arms, question.reference)
        )
        is_joint = np.isin(arms, posterior.arms, assume_unique=True)
        positions = np.searchsorted(posterior.arms, arms[is_joint])
        means = joint = posterior.sample(n_samples, rng, positions)
        if (apart := arms[~is_joint]).size:
            means = np.empty((n_samples, len(arms)))
            means[:, is_joint] = joint
            means[:, ~is_joint] = rng.normal(
                posterior.mean[apart], posterior.sd[apart], (n_samples, len(apart))
            )
        return cls(question.among(arms), arms, means)

    @cached_property
    def line(self) -> FloatArray:
        """The mean that an arm needs in each draw."""
        return self.question.line(self.means)

    def p_good(self, epsilon: float) -> FloatArray:
        """Return each arm's chance to be at most `epsilon` short of the line."""
        means = self.means[:, : len(self.arms)]
        return np.mean(means >= self.line[:, None] - epsilon, axis=0)

    def regrets(self, selected: IntArray) -> FloatArray:
        """Return the least ε at which some columns are right, in each draw."""
        return self.question.regrets(selected, self.means)

    def p_misplaced(self, selected: IntArray, margin: float) -> FloatArray:
        """Return each arm's chance to be over `margin` on the line's wrong side."""
        leads = self.means[:, : len(self.arms)] - self.line[:, None]
        leads[:, selected] *= -1
        return np.mean(leads > margin, axis=0)


def select(
    question: Question, estimates: FloatArray, p_good: FloatArray | None = None
) -> IntArray:
    """Return the answer, best first. An estimate of -inf bars an arm from it."""
    if question.threshold is not None:
        above = estimates > question.line(estimates)
        selected = np.flatnonzero(question.eligible(above))
    elif p_good is None:
        selected = np.argpartition(estimates, -question.n_best)[-question.n_best :]
    else:  # Below even odds, a likely arm may be a gamble on one that is barely known.
        fitness = np.where((p_good > 0.5) & np.isfinite(estimates), p_good, 0)
        selected = np.lexsort((estimates, fitness))[-question.n_best :]
    return selected[np.argsort(-estimates[selected], kind="stable")]


def closeness(question: Question, means: FloatArray, scale: float) -> FloatArray:
    """Weigh the arms in each row by how close to the line they come, on this `scale`.

    For the single best arm, this is the soft maximum.
    """
    distances = np.abs(means - question.line(means)[:, None]) / scale
    distances[:, ~question.eligible(np.ones(means.shape[1], dtype=bool))] = np.inf
    # However far they all are from a threshold, the nearest deserve the pulls.
    weights = np.exp(distances.min() - distances)
    if question.threshold is None:
        weights /= weights.sum(axis=1, keepdims=True)
    weights[weights < 1e-12] = 0  # subnormal products are slow
    return weights


def contest(question: Question, weights: FloatArray) -> FloatArray:
    """Return W, such that tr(W @ covariance) is how unsure the close calls are.

    Each arm's error about the line counts by the `weights` that `closeness` gave it.
    """
    average = weights.mean(axis=0)
    matrix = np.diag(average)
    if question.threshold is None:
        matrix -= weights.T @ weights / len(weights)
    elif (baseline := question.baseline) is not None:
        matrix[baseline] = matrix[:, baseline] = -average
        matrix[baseline, baseline] = average.sum()
    return matrix
