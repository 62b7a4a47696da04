"""The best arm, or the best few."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skpure._inference.question.base import (
    Beliefs,
    Comparisons,
    LineQuestion,
    Phrases,
    Requirement,
    best_first,
)
from skpure._messages import Message
from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Best(LineQuestion):
    """The `n_best` arms with the largest means. A baseline is an arm like any other."""

    n_best: int = 1
    baseline: int | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {"n_best": self.n_best, "threshold": None, "baseline": self.baseline}

    @property
    def n_leaders(self) -> int:
        return self.n_best

    @property
    def is_answered_by_one_arm(self) -> bool:
        return self.n_best == 1

    def among(self, arms: IntArray) -> Self:
        return replace(self, baseline=None)

    def is_trivial(self, n_allowed: int) -> bool:
        return n_allowed <= self.n_best

    def blind_answer(self, first: int, allowed: BoolArray) -> IntArray:
        others = np.flatnonzero(allowed)[: self.n_best]
        return np.r_[first, others[others != first]][: self.n_best]

    def select(
        self, estimates: FloatArray, p_good: FloatArray | None = None
    ) -> IntArray:
        if p_good is not None:
            # Below even odds, a likely arm may be a gamble on one that is barely known.
            fitness = np.where((p_good > 0.5) & np.isfinite(estimates), p_good, 0)
            ranked = np.lexsort((estimates, fitness))
        elif self.n_best == 1:
            ranked = np.array([estimates.argmax()])
        else:
            ranked = np.argpartition(estimates, -self.n_best)
        return best_first(ranked[-self.n_best :], estimates)

    def answer(self, beliefs: Beliefs) -> IntArray:
        estimates = np.full(len(beliefs.mean), -np.inf)
        estimates[beliefs.shortlist] = beliefs.mean[beliefs.shortlist]
        return self.select(estimates)

    def recommended(self, selected: IntArray, estimates: FloatArray) -> int:
        return int(selected[0])

    def line(self, means: FloatArray) -> FloatArray:
        if self.n_best == 1:  # far quicker than a partition
            return means.max(axis=-1)
        return np.partition(means, -self.n_best)[..., -self.n_best]

    def loss(self, selected: IntArray, means: FloatArray) -> FloatArray:
        weakest = means[..., selected].min(axis=-1, initial=np.inf)
        return np.maximum(self.line(means) - weakest, 0.0)

    def comparisons(
        self, selected: IntArray, allowed: BoolArray, estimates: FloatArray
    ) -> Comparisons:
        rivals, sides = allowed.copy(), np.ones(len(allowed))
        rivals[selected], sides[selected] = False, -1
        return Comparisons(rivals, sides, selected, 0.0, is_contest=True)

    def requirements(self, n_allowed: int) -> tuple[tuple[Requirement, ...], int]:
        # A wrong answer leaves out one of `n_best` fixed arms.
        n_best = min(self.n_best, n_allowed)
        return (Requirement(n_best),), n_best

    def screen(
        self, beliefs: Beliefs, selected: IntArray, epsilon: float, negligible: float
    ) -> tuple[IntArray, FloatArray]:
        arms = beliefs.shortlist
        chances = beliefs.exceedance(selected[-1], -epsilon)[arms]
        is_likely = chances > negligible / len(arms)
        return np.append(arms[is_likely], selected), np.zeros(len(beliefs.mean))

    def misplaced(
        self,
        beliefs: Beliefs,
        selected: IntArray,
        margin: float,
        max_pivots: int | None = None,
    ) -> FloatArray:
        weakest = np.argsort(beliefs.mean[selected] - beliefs.sd[selected])
        chances = np.zeros(len(beliefs.mean))
        for pivot in selected[weakest[:max_pivots]]:
            chances += beliefs.exceedance(pivot, margin)
        chances[selected] = 0
        return np.minimum(chances, 1)

    def closeness(self, means: FloatArray, scale: float) -> FloatArray:
        weights = super().closeness(means, scale)  # for one arm, the soft maximum
        return weights / weights.sum(axis=1, keepdims=True)

    def contrast(self, closeness: FloatArray) -> FloatArray:
        shared = closeness.T @ closeness / len(closeness)
        return np.diag(closeness.mean(axis=0)) - shared

    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        top = Message("the {} <reward>", "highest" if sign > 0 else "lowest")
        if self.n_best == 1:
            return Phrases(
                goal=top,
                question=Message("Which of {:arm} gives {}", n_allowed, top),
                heading="Best arm",
                finding=None,
                statement=Message(
                    "the recommended <arm> is within {margin} of the best",
                    margin="{}",
                    everyday="Its <reward> is within {margin} of the best.",
                ),
                shortfall=Message(
                    "Another <arm> could still be up to {margin} better.", margin="{}"
                ),
            )
        return Phrases(
            goal=Message("the {:arm} with {}", self.n_best, top),
            question=Message(
                "Which {:,} of {:arm} give {}", self.n_best, n_allowed, top
            ),
            heading="Selected",
            finding=Message("the best {:arm}", n_selected, everyday="The best {:arm}."),
            statement=Message(
                "each of the {n:,} selected <arms> is among the best {n:,}, or within "
                "{margin} of one that is",
                n=n_selected,
                margin="{}",
                everyday="Each is among the best {n:,}, or its <reward> is within "
                "{margin} of one that is.",
            ),
        )
