"""The best arm that meets some limits, on which the other decisions build."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from skpure._inference.question.base import (
    NEVER,
    Beliefs,
    Comparisons,
    Phrases,
    Question,
    Requirement,
)
from skpure._inference.question.seconds import Seconds
from skpure._messages import Message, join
from skpure._outcome import limits_of, tolerance
from skpure._typing import BoolArray, FloatArray, IntArray

# Draws cover at most so many arms of a large pool: those most likely to matter.
_MOST_DRAWN = 1500


@dataclass(frozen=True)
class WithinLimits(Question):
    """An arm that meets each limit to within its ε, or none.

    Only arms that meet them all with ε to spare count against the answer. A margin
    wider than ε loosens what is said of the reward, and nothing else.
    """

    seconds: Seconds
    baseline: int | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {"n_best": 1, "threshold": None, "baseline": self.baseline}

    @property
    def n_leaders(self) -> int:
        return 0

    @property
    def decisive(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x.name for x in limits_of(self.seconds.outcomes)))

    def given(self, outcomes: Mapping[str, Beliefs]) -> Self:
        beliefs = {name: outcomes[name] for name in self.decisive}
        return replace(self, seconds=self.seconds.given(beliefs))

    def among(self, arms: IntArray) -> Self:
        return replace(self, seconds=self.seconds.among(arms))

    def drawn(self, arms: IntArray, n_draws: int, rng: np.random.Generator) -> Self:
        return replace(self, seconds=self.seconds.drawn(arms, n_draws, rng))

    def supposing(self, outcomes: Mapping[str, tuple[FloatArray, FloatArray]]) -> Self:
        estimates, draws = ({k: v[i] for k, v in outcomes.items()} for i in (0, 1))
        seconds = replace(self.seconds, estimates=estimates, draws=draws)
        return replace(self, seconds=seconds)

    def is_trivial(self, n_allowed: int) -> bool:
        return n_allowed == 1 and not limits_of(self.seconds.outcomes)

    def blind_answer(self, first: int, allowed: BoolArray) -> IntArray:
        return np.array([] if limits_of(self.seconds.outcomes) else [first], np.intp)

    def select(
        self, estimates: FloatArray, p_good: FloatArray | None = None
    ) -> IntArray:
        arms = np.flatnonzero(self._candidates(estimates))
        keys = estimates, self._merit(estimates) if p_good is None else p_good
        return arms[np.lexsort([key[arms] for key in keys])[-1:]]

    def recommended(self, selected: IntArray, estimates: FloatArray) -> int:
        if selected.size:
            return int(selected[0])
        slack = self.seconds.slack(estimates)  # the nearest miss
        return int(np.where(np.isfinite(estimates), slack, -np.inf).argmax())

    def is_good(self, means: FloatArray, epsilon: float) -> BoolArray:
        return self._meeting(means, -1) & (means >= self._best(means, 1) - epsilon)

    def loss(self, selected: IntArray, means: FloatArray) -> FloatArray:
        return self.excess(selected, means).max(axis=-1, initial=0)

    def excess(self, selected: IntArray, means: FloatArray) -> FloatArray:
        has_spare = self._meeting(means, 1)
        if not selected.size:
            return np.where(has_spare, NEVER, -NEVER)
        own = np.maximum(means[..., selected], -NEVER)
        return self._or_failing(
            selected, means, np.where(has_spare, means - own, -NEVER)
        )

    def comparisons(
        self, selected: IntArray, allowed: BoolArray, estimates: FloatArray
    ) -> Comparisons:
        rivals, sides = allowed.copy(), np.ones(len(allowed))
        rivals[selected], sides[selected] = False, -1
        opponents, offsets = np.full(len(allowed), -1), np.full(len(allowed), -np.inf)
        if selected.size and len(self.seconds.estimates) == len(self.decisive):
            opponents, offsets = self._opponents(
                selected, np.where(allowed, estimates, -np.inf)
            )
        return Comparisons(rivals, sides, selected, offsets, True, opponents)

    def requirements(self, n_allowed: int) -> tuple[tuple[Requirement, ...], int]:
        raise ValueError(Message("This question cannot be certified."))

    def screen(
        self, beliefs: Beliefs, selected: IntArray, epsilon: float, negligible: float
    ) -> tuple[IntArray, FloatArray]:
        chances = self.misplaced(beliefs, selected, -epsilon)
        arms = np.argsort(-chances, kind="stable")[:_MOST_DRAWN]
        arms = arms[chances[arms] > negligible / len(arms)]
        return np.r_[arms, selected, beliefs.leader], np.zeros(len(chances))

    def misplaced(
        self,
        beliefs: Beliefs,
        selected: IntArray,
        margin: float,
        max_pivots: int | None = None,
    ) -> FloatArray:
        chances = self.seconds.chance_of_slack(1) * beliefs.allowed
        if selected.size:
            chances *= self._chance_to_upset(beliefs, selected, margin)
        fails = np.broadcast_to(1 - self.seconds.chance_of_slack(-1), chances.shape)
        chances[selected] = np.maximum(chances, fails)[selected]
        return chances

    def utilities(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        """What each arm would be worth in each draw, if only one were kept."""
        return np.where(self._meeting(means, 0), means, np.median(means))

    def errors(self, beliefs: Beliefs, epsilon: float) -> FloatArray:
        """The variances of each arm's means, summed in units of their ε."""
        return (beliefs.sd / epsilon) ** 2 + self.seconds.errors()

    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        top = Message("the {} <reward>", "highest" if sign > 0 else "lowest")
        return self._with_limits(
            Phrases(
                goal=top,
                question=Message("Which of {:arm} gives {}", n_allowed, top),
                heading="Best arm",
                finding=None,
                statement=Message(
                    "the recommended <arm> is within {margin} of the best",
                    margin="{}",
                    everyday="Its <reward> is within {margin} of the best.",
                ),
            ),
            n_selected,
        )

    def _meeting(self, means: FloatArray, slack: float) -> BoolArray:
        """The arms in question that meet the limits by this many of their ε."""
        return (self.seconds.slack(means) >= slack) & (means > -np.inf)

    def _best(self, means: FloatArray, slack: float) -> FloatArray:
        """A column of the best mean among those arms."""
        where = self._meeting(means, slack)
        return means.max(axis=-1, keepdims=True, where=where, initial=-np.inf)

    def _candidates(self, estimates: FloatArray) -> BoolArray:
        """The arms that may be the answer."""
        return self._meeting(estimates, 0)

    def _merit(self, estimates: FloatArray) -> FloatArray:
        """What the one arm is chosen by, among the candidates."""
        return estimates

    def _or_failing(
        self, selected: IntArray, means: FloatArray, excess: FloatArray
    ) -> FloatArray:
        """No margin excuses a selected arm that misses a limit."""
        is_within = self.seconds.slack(means)[..., selected] >= -1
        excess[..., selected] = np.where(is_within, excess[..., selected], NEVER)
        return excess

    def _opponents(
        self, selected: IntArray, estimates: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        """The arm that sets each arm's bar, and how far above its mean that is."""
        return np.full(len(estimates), selected[0]), np.zeros(len(estimates))

    def _chance_to_upset(
        self, beliefs: Beliefs, selected: IntArray, margin: float
    ) -> FloatArray:
        """Each arm's chance to put the answer wrong, if it has ε to spare."""
        return chance_above(beliefs, selected[0], margin)

    def _with_limits(self, phrases: Phrases, n_selected: int) -> Phrases:
        """Add the limits to the words of a question that has none."""
        limits = [
            Message(
                "{} {} {:.12g}, give or take {:.3g}",
                *(name, words, bound, tolerance(outcome, bound)),
            )
            for name, outcome in self.seconds.outcomes.items()
            for words, bound in (
                ("at least", outcome.at_least),
                ("at most", outcome.at_most),
            )
            if bound is not None
        ]
        if not limits:
            return phrases
        stated = join("; ", limits)
        within = "{} within the limits ({})"
        phrases = phrases._replace(
            unsettled=Message(
                "It is not yet clear which <arms> meet the limits{}.",
                ", or which of them is wanted" * bool(phrases.unsettled),
            ),
            goal=Message(within, phrases.goal, stated),
            question=Message(within, phrases.question, stated),
            statement=Message(
                "the limits are met ({}) and, as against all <arms> that clearly meet "
                "them, {}",
                stated,
                phrases.statement,
                everyday="The limits are met ({}), and only <arms> that clearly meet "
                "them are counted against this. {}",
            ),
        )
        if n_selected:
            return phrases
        return phrases._replace(
            heading="Nearest miss",
            finding=Message(
                "no <arm> seems to meet the limits",
                everyday="No <arm> appears to meet the limits.",
            ),
            statement=Message(
                "no <arm> clearly meets the limits ({}), and the one that is "
                "recommended is only the nearest miss",
                stated,
                everyday="No <arm> clearly meets the limits ({}).",
            ),
        )


def chance_above(beliefs: Beliefs, arm: int, margin: float) -> FloatArray:
    """Each other arm's chance to lead any `arm` by over `margin`."""
    leads = beliefs.mean - beliefs.mean[arm] - margin
    chances = ndtr(leads / (beliefs.difference_sd(arm) + 1e-150))
    chances[arm] = 0
    return chances
