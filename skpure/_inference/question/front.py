"""All the arms that are worth their price: the Pareto front."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skpure._inference.question.base import NEVER, Beliefs, Phrases, best_first
from skpure._inference.question.limits import WithinLimits, chance_above
from skpure._inference.question.seconds import KNOWN
from skpure._messages import Message, join
from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Front(WithinLimits):
    """Arms such that every arm is matched by one, and none is beaten on all counts.

    The reward is traded `against` some outcomes, each to within its ε, or against known
    numbers, where an arm is compared with those that cost no more.
    """

    against: tuple[str, ...]

    @property
    def parameters(self) -> dict[str, Any]:
        return super().parameters | {"trade_off": self.seconds.known or self.against}

    @property
    def decisive(self) -> tuple[str, ...]:
        return tuple(filter(None, dict.fromkeys((*super().decisive, *self.against))))

    def select(
        self, estimates: FloatArray, p_good: FloatArray | None = None
    ) -> IntArray:
        others = np.array([self.seconds.values(x, estimates) for x in self.against])
        arms, front = np.flatnonzero(self._meeting(estimates, 0)), []
        arms = arms[np.lexsort([*-others[:, arms], -estimates[arms]])]
        while arms.size:
            front.append(arms[0])
            arms = arms[(others[:, arms] > others[:, arms[:1]]).any(axis=0)]
        return best_first(np.array(front, np.intp), estimates)

    def is_good(self, means: FloatArray, epsilon: float) -> BoolArray:
        # Comparing all pairs is slow, and an arm's likeliest betters are on the front.
        is_good, rows = self._meeting(means, -1), np.atleast_2d(means)
        for arm in self.select(rows.mean(axis=0)):
            is_good &= ~(
                self._beats(arm, means) & (means[..., [arm]] > means + epsilon)
            )
        return is_good

    def excess(self, selected: IntArray, means: FloatArray) -> FloatArray:
        # Subtracting NEVER is several times as quick as a mask.
        rivals = np.where(self._meeting(means, 1), means, -2 * NEVER)
        matches, betters = np.full((2, *means.shape), -NEVER)
        for arm in selected:
            ahead, behind = self._standings(arm, means)
            own = np.maximum(means[..., [arm]], -NEVER)
            np.maximum(matches, own - NEVER * behind, out=matches)
            best = np.max(rivals - NEVER * ~ahead, axis=-1, keepdims=True)
            betters[..., [arm]] = np.where(own > -NEVER, best - own, -NEVER)
        excess = np.clip(np.maximum(rivals - matches, betters), -NEVER, NEVER)
        return self._or_failing(selected, means, excess)

    def utilities(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        # Along random directions, the best of these averages to the dominated volume.
        parts = np.array(
            [means, *(self.seconds.values(x, means) for x in self.against)]
        )
        parts -= np.median(parts, axis=2, keepdims=True)
        parts /= parts.max(axis=2, keepdims=True).mean(axis=1, keepdims=True) + 1e-150
        directions = np.abs(rng.standard_normal((len(parts), len(means), 1)))
        directions /= np.linalg.norm(directions, axis=0)
        reach = np.maximum((parts / directions).min(axis=0), 0)
        return reach ** len(parts) * self._meeting(means, 0)

    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        if self.against == (KNOWN,):
            other: str = "cost"
            claim = (
                "every <arm> is matched to within {margin} by a selected one that "
                "costs no more, and none of those is beaten by more than that at its "
                "price"
            )
        else:
            other = join(" and ", self.against)
            claim = (
                "every <arm> is matched by a selected one, to within {margin} on the "
                "<reward> and within its own margin on {other}, and none of those is "
                "beaten by more than that on all"
            )
        goal = Message("the best trade-offs of <reward> against {}", other)
        phrases = Phrases(
            goal=goal,
            question=Message("Which of {:arm} give {}", n_allowed, goal),
            heading="Selected",
            finding=Message(
                "{:arm} on the front",
                n_selected,
                everyday="The best trade-offs: {:arm}.",
            ),
            statement=Message(
                claim, other=other, margin="{}", everyday=claim.capitalize() + "."
            ),
            unsettled=Message("It is not yet clear where the front ends."),
        )
        return self._with_limits(phrases, n_selected)

    def _standings(self, arm: int, means: FloatArray) -> tuple[BoolArray, BoolArray]:
        """The arms that lead `arm` on all other counts, and those that do on any."""
        on_all, on_any = np.ones(means.shape, bool), np.zeros(means.shape, bool)
        for name in self.against:
            values = self.seconds.values(name, means)
            mark = self.seconds.beyond(name, values[..., [arm]])
            on_all &= values >= mark if name == KNOWN else values > mark
            on_any |= values > mark
        return on_all, on_any

    def _beats(self, arm: int, means: FloatArray) -> BoolArray:
        """The arms that `arm` leads on all the other counts."""
        beats = np.ones(means.shape, bool)
        for name in self.against:
            values = self.seconds.values(name, means)
            beats &= values[..., [arm]] >= self.seconds.beyond(name, values)
        return beats

    def _opponents(
        self, selected: IntArray, estimates: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        opponents = np.full(len(estimates), selected[-1])
        for arm in best_first(selected, estimates)[::-1]:
            opponents[~self._standings(arm, estimates)[1]] = arm
        opponents[selected] = selected
        return opponents, np.zeros(len(estimates))

    def _chance_to_upset(
        self, beliefs: Beliefs, selected: IntArray, margin: float
    ) -> FloatArray:
        unmatched, beating = np.ones(len(beliefs.mean)), np.zeros(len(beliefs.mean))
        for arm in selected:
            leads = np.array(
                [
                    chance_above(beliefs, arm, margin),
                    *(
                        self.seconds.chance_to_lead(x, arm, beliefs.mean)
                        for x in self.against
                    ),
                ]
            )
            unmatched = np.minimum(unmatched, 1 - np.prod(1 - leads, axis=0))
            if self.against == (KNOWN,):  # an equal price is enough
                leads[1] = self._standings(arm, beliefs.mean)[0]
            beating = np.maximum(beating, leads.prod(axis=0))
        return np.maximum(unmatched, beating)
