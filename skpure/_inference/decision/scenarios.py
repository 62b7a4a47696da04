"""Answer a question on draws of the arms' means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.question import Question
from skpure._typing import BoolArray, FloatArray, IntArray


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
        return cls(question.among(arms), arms, posterior.sample(n_samples, arms, rng))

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
        return self.question.loss(selected, self.means)

    def regrets_among(self, among: BoolArray, selected: IntArray) -> FloatArray:
        """Return the same, if there were only the arms that `among` marks."""
        is_kept = among[self.arms]
        if self.question.reference is not None:
            is_kept[self.question.reference] = True
        if (kept := np.flatnonzero(is_kept)).size < self.question.n_leaders:
            return np.zeros(len(self.means))
        columns = np.flatnonzero(np.isin(kept, selected))
        return self.question.among(kept).loss(columns, self.means[:, kept])

    def p_misplaced(self, selected: IntArray, margin: float) -> FloatArray:
        """Return each arm's chance to be over `margin` on the line's wrong side."""
        leads = self.means[:, : len(self.arms)] - self.line[:, None]
        leads[:, selected] *= -1
        return np.mean(leads > margin, axis=0)
