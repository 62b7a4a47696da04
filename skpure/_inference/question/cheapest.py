"""The cheapest, fastest or simplest arm that is good enough."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skpure._inference.question.base import NEVER, Beliefs, Phrases
from skpure._inference.question.limits import WithinLimits, chance_above
from skpure._messages import Message
from skpure._outcome import limits_of
from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Cheapest(WithinLimits):
    """An ε-good arm, such that none that is preferred is within ε/2 of the best.

    Arms are preferred `by` an outcome, or by known numbers. Those between ε/2 and ε
    below the best may be chosen or passed over, so that a run can end.
    """

    by: str
    epsilon: float

    @property
    def parameters(self) -> dict[str, Any]:
        return super().parameters | {"prefer": self.by or self.seconds.known}

    @property
    def decisive(self) -> tuple[str, ...]:
        return tuple(filter(None, dict.fromkeys((*super().decisive, self.by))))

    @property
    def is_answered_by_one_arm(self) -> bool:
        return not limits_of(self.seconds.outcomes)

    def is_good(self, means: FloatArray, epsilon: float) -> BoolArray:
        values = self.seconds.values(self.by, means)
        where = self._near_best(means)
        most = values.max(axis=-1, keepdims=True, where=where, initial=-np.inf)
        is_preferred = self.seconds.beyond(self.by, values) >= most
        return super().is_good(means, epsilon) & is_preferred

    def excess(self, selected: IntArray, means: FloatArray) -> FloatArray:
        excess = super().excess(selected, means)
        if selected.size:
            excess[self._preferred(selected[0], means) & self._near_best(means)] = NEVER
        return excess

    def utilities(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        # Half the draws look for the best arm, and half for a preferred one as good.
        rewards = super().utilities(means, rng)
        is_answer = self.is_good(means, self.epsilon) * self.epsilon
        return np.where(np.arange(len(means))[:, None] % 2, is_answer, rewards)

    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        near = Message(
            "nearly the {} <reward>, and then {}",
            "highest" if sign > 0 else "lowest",
            Message("the best {}", self.by) if self.by else "the least cost",
        )
        cheaper = Message("clearly better in {}", self.by) if self.by else "cheaper"
        has_limits = bool(limits_of(self.seconds.outcomes))
        among = " that meets the limits with that give or take" * has_limits
        statement = Message(
            "the recommended <arm> is within {margin} of the best, and none that is {} "
            "is within {:g} of the best{}",
            *(cheaper, self.epsilon / 2, among),
            margin="{}",
            everyday="Its <reward> is within {margin} of the best, and no <arm> that "
            "is {} comes within {:g} of the best{}.",
        )
        question = Message("Which of {:arm} gives {}", n_allowed, near)
        unsettled = Message("<An arm> that is {} may yet be as good.", cheaper)
        phrases = Phrases(
            near, question, "Preferred arm", None, statement, None, unsettled
        )
        return self._with_limits(phrases, n_selected)

    def _near_best(self, means: FloatArray) -> BoolArray:
        is_near = means >= self._best(means, -1) - self.epsilon / 2
        return is_near & self._meeting(means, 1)

    def _preferred(self, arm: int, means: FloatArray) -> BoolArray:
        values = self.seconds.values(self.by, means)
        return values > self.seconds.beyond(self.by, values[..., [arm]])

    def _candidates(self, estimates: FloatArray) -> BoolArray:
        # A cheap long shot may have the best chance, but nobody could act on it.
        is_good = estimates >= self._best(estimates, 0) - self.epsilon
        return is_good & super()._candidates(estimates)

    def _merit(self, estimates: FloatArray) -> FloatArray:
        is_good = estimates >= self._best(estimates, 0) - 0.75 * self.epsilon
        return np.where(is_good, self.seconds.values(self.by, estimates), -np.inf)

    def _leader(self, estimates: FloatArray) -> int:
        return int(np.where(self._meeting(estimates, 0), estimates, -np.inf).argmax())

    def _opponents(
        self, selected: IntArray, estimates: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        is_preferred = self._preferred(selected[0], estimates)
        leader = self._leader(estimates)
        # The others face the answer, but are no surprise until they pass the leader.
        lag = max(estimates[leader] - estimates[selected[0]], 0)
        opponents = np.where(is_preferred, leader, selected[0])
        return opponents, np.where(is_preferred, -self.epsilon / 2, lag)

    def _chance_to_upset(
        self, beliefs: Beliefs, selected: IntArray, margin: float
    ) -> FloatArray:
        leader = self._leader(np.where(beliefs.allowed, beliefs.mean, -np.inf))
        is_near = chance_above(beliefs, leader, -self.epsilon / 2 + min(margin, 0) / 2)
        is_near[leader] = 1
        is_preferred = self.seconds.chance_to_lead(self.by, selected[0], beliefs.mean)
        is_better = super()._chance_to_upset(beliefs, selected, margin)
        # The leader sets the bar of all the preferred arms, so it is never left out.
        is_better[leader] = max(is_better[leader], margin < 0)
        return np.maximum(is_better, is_preferred * is_near)
