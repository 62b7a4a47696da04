"""What a run may spend, in pulls and in money."""

import math
from typing import NamedTuple, Self

import numpy as np

from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED, PENDING, UNASKED
from skpure._typing import BoolArray, FloatArray, IntArray

_ROUNDING = 1e-12  # of an amount, so that ten pulls at 0.1 fit into 1


class Budget(NamedTuple):
    """An `amount`, the price of one more pull of each arm, and what is `spent` so far.

    `spent` has an entry for each pull that counts, pending ones included.
    """

    amount: float
    prices: FloatArray
    spent: FloatArray

    @classmethod
    def in_pulls(cls, amount: int, facts: Facts, asks_again: bool) -> Self:
        """Every price is 1. A method that `asks_again` for a lost pull gets it back."""
        ledger = facts.ledger
        refunded = (ledger.failed | asks_again) & (ledger.status == CANCELLED)
        n_spent = np.count_nonzero((ledger.round != UNASKED) & ~refunded)
        return cls(amount, np.ones(facts.setting.n_arms), np.ones(n_spent))

    @classmethod
    def in_money(cls, facts: Facts, *, with_pending: bool = True) -> Self:
        """A pull is paid for if it was made, even if its reward was voided."""
        ledger, setting, prices = facts.ledger, facts.setting, prices_of(facts)
        costs = prices[ledger.arm]
        if isinstance(setting.cost, str):
            measured = ledger.outcome(setting.cost)
            costs = np.where(np.isnan(measured), costs, np.maximum(measured, 0))
        is_paid = np.isfinite(ledger.reward) | (ledger.status == PENDING) & with_pending
        amount = math.inf if setting.max_cost is None else setting.max_cost
        return cls(amount, prices, costs[is_paid & (ledger.round != UNASKED)])

    @property
    def left(self) -> float:
        """What can still be spent."""
        return max(self.amount * (1 + _ROUNDING) - float(self.spent.sum()), 0.0)

    @property
    def affordable(self) -> BoolArray:
        """The arms that can be pulled once more."""
        return self.prices <= self.left

    def usual_price(self, allowed: BoolArray) -> float:
        """What the next pulls should cost on average: as the later half did."""
        recent = self.spent[len(self.spent) // 2 :]
        return float((recent if recent.any() else self.prices[allowed]).mean())

    def pulls_left(self, needed: BoolArray, *, needs_all: bool) -> float:
        """About how many pulls are left, or 0 if the `needed` arms cannot be had.

        Free arms do not keep a run going by themselves, unless all are free.
        """
        prices = self.prices[needed & (self.prices > 0)]
        if not prices.size or math.isinf(self.amount):
            return math.inf
        if (prices.max() if needs_all else prices.min()) > self.left:
            return 0
        return max(math.floor(self.left / self.usual_price(needed)), 1)

    def fitting(self, arms: IntArray) -> BoolArray:
        """Which of some pulls can be paid for: the earliest, of affordable arms."""
        fits = self.affordable[arms]
        return fits & (np.cumsum(self.prices[arms] * fits) <= self.left)


def prices_of(facts: Facts) -> FloatArray:
    """What one more pull of each arm should cost. A measured price starts at 0."""
    cost, n_arms = facts.setting.cost, facts.setting.n_arms
    if cost is None:
        return np.ones(n_arms)
    if not isinstance(cost, str):
        return cost.values
    tally = facts.of_outcome(cost).sample().tally()
    means = np.maximum(facts.of_outcome(cost).setting.sign * tally.means, 0)
    prices = np.full(n_arms, means.mean() if means.size else 0.0)
    prices[tally.arms] = means
    return prices
