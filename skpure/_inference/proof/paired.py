"""The proof for new cases, by paired bets (doc/methods/new_cases.rst).

It is a fixed function of the cells and of one order of the groups of cases. No stake
depends on a model, on a margin, or on how far the arms were measured.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.tally import Sample
from skpure._inference.target import Target
from skpure._typing import FloatArray, IntArray

# Wealth is split between so many constant stakes. These are part of the file format.
_N_STAKES, LARGEST_STAKE = 12, 0.95


class CaseOrder(NamedTuple):
    """The groups that have any weight, in the order in which they are bet on."""

    place_of: IntArray  # of each case's group; -1 for a case without weight
    weights: FloatArray  # of each case

    @classmethod
    def drawn(cls, target: Target, rng: np.random.Generator) -> Self:
        """A random order."""
        counts = target.case_weights > 0
        groups, group_of = np.unique(target.group_of[counts], return_inverse=True)
        place_of = np.full(target.n_cases, -1)
        place_of[counts] = rng.permutation(len(groups))[group_of]
        return cls(place_of, target.case_weights)

    @property
    def n_cases(self) -> IntArray:
        """How many cases count in the group at each place."""
        return np.bincount(self.place_of + 1)[1:]

    @property
    def sizes(self) -> FloatArray:
        """The weight of the group at each place."""
        return np.bincount(self.place_of + 1, self.weights)[1:].astype(float)


class Gains(NamedTuple):
    """What a whole stake on a candidate wins, by rival and then by place."""

    rivals: IntArray
    places: IntArray
    values: FloatArray  # at least -1


@dataclass(frozen=True)
class Prefixes:
    """Each arm's means on the leading groups, as far as it has them without a gap."""

    order: CaseOrder
    lengths: IntArray
    arms: IntArray  # in increasing order, like the places within each
    places: IntArray
    means: FloatArray
    low: float
    high: float

    @classmethod
    def of(
        cls, cells: Sample, order: CaseOrder, n_arms: int, low: float, high: float
    ) -> Self:
        """`cells` has one reading of each."""
        counts = order.place_of[cells.cases] >= 0
        cases, sizes = cells.cases[counts], order.sizes
        keys = cells.arms[counts] * len(sizes) + order.place_of[cases]
        keys, key_of, n_seen = np.unique(keys, return_inverse=True, return_counts=True)
        # A reward outside the range withdraws the guarantee; it need not give NaN.
        rewards = cells.rewards[counts].clip(low, high)
        totals = np.bincount(key_of, order.weights[cases] * rewards, len(keys))
        is_whole = n_seen == order.n_cases[keys % len(sizes)]
        arms, places = np.divmod(keys[is_whole], len(sizes))
        leads = places == np.arange(len(arms)) - np.searchsorted(arms, arms)
        arms, places = arms[leads], places[leads]
        means = (totals[is_whole][leads] / sizes[places]).clip(low, high)
        lengths = np.bincount(arms, minlength=n_arms)
        return cls(order, lengths, arms, places, means, low, high)

    def mirrored(self) -> Self:
        """The prefixes of negated rewards."""
        return replace(self, means=-self.means, low=-self.high, high=-self.low)

    @cached_property
    def sizes(self) -> FloatArray:
        """Each group's weight, as a share of the largest."""
        return self.order.sizes / self.order.sizes.max()

    def largest_lead(self, candidate: int) -> float:
        """By how much the range lets a rival lead."""
        return self.high - (0.0 if candidate == NO_CANDIDATE else self.low)

    def leads(self, candidate: int) -> tuple[IntArray, IntArray, FloatArray]:
        """The rival, the place and the rival's lead, along each common prefix."""
        if candidate == NO_CANDIDATE:
            return self.arms, self.places, self.means
        own = self.means[self.arms == candidate]
        common = self.places < len(own)
        places = self.places[common]
        return self.arms[common], places, self.means[common] - own[places]

    def gains(self, candidate: int, margin: float) -> Gains:
        """Step N1: their means are at most 0 if a rival leads by `margin` or more."""
        rivals, places, leads = self.leads(candidate)
        room = self.largest_lead(candidate) - margin
        return Gains(rivals, places, self.sizes[places] * (margin - leads) / room)

    def log_wealth(self, gains: Gains) -> FloatArray:
        """Step N2: against each entry's rival, once that entry's bet is settled."""
        least = min(3 / len(self.sizes) ** 0.5, 0.5)  # a smaller one wins too slowly
        stakes = np.geomspace(least, LARGEST_STAKE, _N_STAKES)
        parts = np.sqrt(stakes) / np.sqrt(stakes).sum()
        first = np.arange(len(gains.values)) - gains.places
        wealth = np.full(len(first), -np.inf)
        for stake, part in zip(stakes, parts, strict=True):
            totals = np.r_[0, np.log1p(stake * gains.values).cumsum()]
            wealth = np.logaddexp(wealth, np.log(part) + totals[1:] - totals[first])
        return wealth


def paired_account(goal: Goal, prefixes: Prefixes, scores: FloatArray) -> Evidence:
    """Step N4: back the arms that score most, and rule out whom they have beaten."""
    evidence = goal.opening().backing(*goal.leaders(scores))
    prefixes, cleared = goal.facing(prefixes), evidence.cleared.copy()
    for beaten, candidate in zip(cleared, evidence.candidates, strict=True):
        if goal.margin >= prefixes.largest_lead(candidate):
            beaten[:] = True
            continue
        gains = prefixes.gains(candidate, goal.margin)
        beaten[gains.rivals[prefixes.log_wealth(gains) >= goal.needed]] = True
    return goal.clear(replace(evidence, cleared=cleared))
