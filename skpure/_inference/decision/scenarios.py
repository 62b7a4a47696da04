"""Answer a question on draws of the arms' means."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.question import Comparisons, LineQuestion, Question
from skpure._typing import BoolArray, FloatArray, IntArray

# The model draws an arm towards its baseline, which flatters a slightly worse one.
_LUCKY_LOOKS_AT_BASELINE = 20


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
        return cls(
            question.drawn(arms, n_samples, rng),
            arms,
            posterior.sample(n_samples, arms, rng),
        )

    def p_good(self, epsilon: float) -> FloatArray:
        """Return each arm's chance to belong in an answer that is right to ε."""
        return self.question.is_good(self.means, epsilon)[:, : len(self.arms)].mean(
            axis=0
        )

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

    def against_luck(
        self,
        regret: float,
        selected: IntArray,
        delta: float,
        lucky_looks: int,
        among: BoolArray | None = None,
    ) -> float:
        """Widen a bound on the `regret`, so that no one arm takes up much of δ."""
        if not isinstance(self.question, LineQuestion) or self.question.n_leaders > 1:
            return regret
        is_lift = self.question.reference is not None
        share = delta / (_LUCKY_LOOKS_AT_BASELINE if is_lift else lucky_looks)
        excess = self.excess(selected)[:, : len(self.arms)]
        is_close = np.mean(excess > regret, axis=0) > share
        if among is not None:
            is_close &= among[self.arms]
        if not is_close.any():
            return regret
        bounds = np.quantile(excess[:, is_close], 1 - share, axis=0, method="higher")
        return float(bounds.max())

    def comparisons(self, selected: IntArray) -> Comparisons:
        """What has to be settled for some columns to be right."""
        everyone = np.ones(self.means.shape[1], dtype=bool)
        return self.question.comparisons(selected, everyone, self.means.mean(axis=0))

    def excess(self, selected: IntArray) -> FloatArray:
        """Return by how much each arm puts the answer wrong, in each draw."""
        return self.question.excess(selected, self.means)
