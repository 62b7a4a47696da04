"""The second numbers that a decision hangs on: outcomes, and what is known of arms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from skpure._inference.question.base import Beliefs
from skpure._outcome import Outcome, PerArm, limits_of, tolerance
from skpure._typing import FloatArray, IntArray

KNOWN = ""  # the name of the numbers that need no measuring
_TINY = 1e-150


@dataclass(frozen=True)
class Seconds:
    """Signed so that larger is better, although less of what is `known` is better.

    Methods take the reward's means to be `like`: they answer for the estimates if those
    are one row, and for each of the draws otherwise.
    """

    outcomes: dict[str, Outcome]
    known: PerArm | None = None
    beliefs: Mapping[str, Beliefs] = field(default_factory=dict, compare=False)
    estimates: Mapping[str, FloatArray] = field(default_factory=dict, compare=False)
    draws: Mapping[str, FloatArray] = field(default_factory=dict, compare=False)

    def given(self, beliefs: Mapping[str, Beliefs]) -> Self:
        """With what is believed of the outcomes."""
        estimates = {name: each.mean for name, each in beliefs.items()}
        return replace(self, beliefs=beliefs, estimates=estimates)

    def among(self, arms: IntArray) -> Self:
        """Of some arms only."""
        return replace(
            self,
            known=self.known and PerArm.of(self.known.values[arms]),
            estimates={name: each[arms] for name, each in self.estimates.items()},
            draws={name: each[:, arms] for name, each in self.draws.items()},
        )

    def drawn(self, arms: IntArray, n: int, rng: np.random.Generator) -> Self:
        """Of some arms only, with `n` draws of each outcome."""
        return replace(
            self.among(arms),
            # A posterior's draws come sorted by its parts, which must not line up.
            draws={
                name: rng.permutation(each.sample(n, arms, rng))
                for name, each in self.beliefs.items()
            },
        )

    def values(self, name: str, like: FloatArray) -> FloatArray:
        """Each arm's number."""
        if name == KNOWN:
            assert self.known
            return np.broadcast_to(-self.known.values, like.shape)
        return (self.estimates if like.ndim == 1 else self.draws)[name]

    def beyond(self, name: str, values: FloatArray) -> FloatArray:
        """What an arm must exceed, to lead these `values` by what matters."""
        return (
            values if name == KNOWN else values + tolerance(self.outcomes[name], values)
        )

    def slack(self, like: FloatArray) -> FloatArray:
        """By how many of their ε each arm meets the limits, where it is least."""
        slack = np.full(like.shape, np.inf)
        for name, bound, side, epsilon in limits_of(self.outcomes):
            slack = np.minimum(
                slack, side * (self.values(name, like) - bound) / epsilon
            )
        return slack

    def chance_of_slack(self, least: float) -> FloatArray | float:
        """Each arm's chance to meet every limit by this many of their ε."""
        chance: FloatArray | float = 1.0
        for name, bound, side, epsilon in limits_of(self.outcomes):
            lead = side * (self.beliefs[name].mean - bound) - least * epsilon
            chance = chance * ndtr(lead / (self.beliefs[name].sd + _TINY))
        return chance

    def chance_to_lead(self, name: str, arm: int, like: FloatArray) -> FloatArray:
        """Each arm's chance to lead `arm` by what matters."""
        values = self.values(name, like)
        lead = values - self.beyond(name, values[arm])
        if name == KNOWN:
            return 1.0 * (lead > 0)
        return ndtr(lead / (self.beliefs[name].difference_sd(arm) + _TINY))

    def errors(self) -> FloatArray | float:
        """The variances of each arm's means, summed in units of their ε."""
        return sum(
            (each.sd / (tolerance(self.outcomes[name], each.mean) + _TINY**0.5)) ** 2
            for name, each in self.beliefs.items()
        )
