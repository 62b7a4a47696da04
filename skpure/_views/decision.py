"""What a campaign with prices or second outcomes has found, as data."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._outcome import Outcome, limits_of, sign_of
from skpure._run.budget import Budget
from skpure._run.ledger import TOLD
from skpure._text import arm_names
from skpure._typing import BoolArray, FloatArray, IntArray
from skpure._workflow.deciding import request_of
from skpure._workflow.prices import currency_of
from skpure.campaign import Campaign
from skpure.identifiers._base import run_of


class Estimate(NamedTuple):
    """A mean and its interval. NaN where nothing is known."""

    mean: float
    lower: float
    upper: float


class Quantity(NamedTuple):
    """What is paid, preferred or traded: an outcome, or a known number of each arm."""

    name: str
    is_measured: bool
    less_is_better: bool = True
    currency: str = ""

    def amount(self, value: float) -> str:
        """Such as "$12.50", or "0.0312" if it is no money."""
        digits = (
            f"{float(f'{value:.3g}'):,.12g}" if abs(value) < 100 else f"{value:,.0f}"
        )
        if not self.currency:
            return digits
        digits = f"{value:,.2f}".removesuffix(".00") if abs(value) >= 0.1 else digits
        is_sign = not self.currency.isalpha()
        return f"{self.currency}{digits}" if is_sign else f"{digits} {self.currency}"


class Miss(NamedTuple):
    """A limit that an arm's estimate is on the wrong side of."""

    outcome: str
    bound: float
    is_upper: bool


class Candidate(NamedTuple):
    """An arm, with all that the decision hangs on."""

    arm: int
    name: str
    reward: Estimate
    outcomes: dict[str, Estimate]
    known: dict[str, float]  # by the name of each Quantity that is not measured
    misses: list[Miss]

    def value(self, quantity: Quantity) -> float:
        """Its known number, or its mean."""
        name = quantity.name
        return self.outcomes[name].mean if quantity.is_measured else self.known[name]


class Spending(NamedTuple):
    """Money, or whatever else a pull costs."""

    cost: Quantity
    spent: float
    pending: float  # what the pulls that were handed out will add
    limit: float | None
    usual_price: float  # of one of the next pulls

    @property
    def left(self) -> float | None:
        """What is neither spent nor handed out. None without a limit."""
        if self.limit is None:
            return None
        return max(self.limit - self.spent - self.pending, 0.0)


class Saving(NamedTuple):
    """The answer beside the arm with the best estimated reward within the limits."""

    quantity: Quantity
    answer: Candidate
    best: Candidate

    @property
    def gain(self) -> float:
        """How much better the answer is in `quantity`, which is above 0."""
        difference = self.best.value(self.quantity) - self.answer.value(self.quantity)
        return difference if self.quantity.less_is_better else -difference

    @property
    def share(self) -> float | None:
        """`gain` as a share of the best arm's number, if neither is below 0."""
        own, other = (each.value(self.quantity) for each in (self.answer, self.best))
        return self.gain / other if own >= 0 and other > 0 else None

    @property
    def reward_given_up(self) -> float:
        """The estimated difference of their rewards."""
        return abs(self.best.reward.mean - self.answer.reward.mean)


class DecisionFacts:
    """False if the campaign has no outcome, price or preference."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._run = campaign, run_of(campaign.identifier)
        self.outcomes: dict[str, Outcome] = self._run.setting.outcomes
        self.has_limits = bool(limits_of(self.outcomes))
        self._known: dict[str, FloatArray] = {}
        request = request_of(campaign)
        self.cost, self.prefer = (
            None if request[key] is None else self._quantity(key, request[key])
            for key in ("cost", "prefer")
        )
        names = (name for name in request["trade_off"] or () if name != "reward")
        self.trade_off = [self._quantity("trade_off", name) for name in names]

    def __bool__(self) -> bool:
        return bool(self.outcomes or self._known)

    @property
    def ranges(self) -> dict[Quantity, tuple[float, float]]:
        """The least and the greatest of each known number."""
        named = filter(None, [self.cost, self.prefer, *self.trade_off])
        known = ((q, self._known[q.name]) for q in named if not q.is_measured)
        return {q: (float(own.min()), float(own.max())) for q, own in known}

    @cached_property
    def spending(self) -> Spending | None:
        """None if pulls have no price."""
        if self.cost is None:
            return None
        facts, spent = self._run.facts, self._campaign.identifier.cost_
        budget = Budget.in_money(facts)
        pending = max(float(budget.spent.sum()) - spent, 0.0)
        usual = budget.usual_price(facts.allowed)
        return Spending(self.cost, spent, pending, facts.setting.max_cost, usual)

    @cached_property
    def lacking(self) -> dict[str, int]:
        """How many rewards still lack each outcome, if any do."""
        ledger = self._run.ledger
        counts = {
            name: int(np.isnan(ledger.outcome(name)[ledger.status == TOLD]).sum())
            for name in self.outcomes
        }
        return {name: n for name, n in counts.items() if n}

    @cached_property
    def answer(self) -> Candidate | None:
        """The one selected arm. None for a front or a list, and before any estimate."""
        if self.trade_off or len(self._run.selected) != 1 or not self._is_informed:
            return None
        return self.candidates(self._run.selected)[0]

    @cached_property
    def nearest_miss(self) -> Candidate | None:
        """None unless the estimates say that nothing meets the limits."""
        if not (self.has_limits and self._is_informed) or self._run.selected.size:
            return None
        return self.candidates(np.array([self._campaign.identifier.best_arm_]))[0]

    @cached_property
    def front(self) -> list[Candidate]:
        """The selected arms of a trade-off, from the best reward to the worst."""
        is_known = self.trade_off and self._is_informed
        return self.candidates(self._run.selected) if is_known else []

    @cached_property
    def saving(self) -> Saving | None:
        """None unless the answer gives up some reward for what is preferred."""
        if not (self.prefer and self.answer):
            return None
        means = np.where(self._meets_limits, self._run.state.means, np.nan)
        if not (means > self._run.state.means[self.answer.arm]).any():
            return None
        (best,) = self.candidates(np.array([np.nanargmax(means)]))
        saving = Saving(self.prefer, self.answer, best)
        return saving if saving.gain > 0 else None

    def candidates(self, arms: IntArray) -> list[Candidate]:
        """Any arms, such as the leaders."""
        names, found = arm_names(self._campaign.arm_table(arms)), []
        for (arm, row), name in zip(
            self._summary.loc[arms].iterrows(), names, strict=True
        ):
            outcomes = {
                own: _estimate(row, own, f"{own}_lower", f"{own}_upper")
                for own in self.outcomes
            }
            misses = [
                Miss(own, bound, is_upper)
                for own, each in self.outcomes.items()
                for bound, is_upper in ((each.at_least, False), (each.at_most, True))
                if bound is not None
                and (
                    outcomes[own].mean > bound
                    if is_upper
                    else outcomes[own].mean < bound
                )
            ]
            known = {own: float(values[arm]) for own, values in self._known.items()}
            reward = _estimate(row, "mean", "lower", "upper")
            found.append(Candidate(int(arm), name, reward, outcomes, known, misses))
        return found

    @cached_property
    def _summary(self) -> pd.DataFrame:
        summary = self._campaign.identifier.summary().sort_index()
        return summary.assign(**{n: summary.get(n, math.nan) for n in self.outcomes})

    @property
    def _is_informed(self) -> bool:
        columns = ["mean", *self._run.setting.question.decisive]
        return bool(self._summary[columns].notna().all(axis=1).any())

    @property
    def _meets_limits(self) -> BoolArray:
        meets = self._run.facts.allowed
        for name, bound, side, _ in limits_of(self.outcomes):
            signed = sign_of(self.outcomes[name]) * self._summary[name].to_numpy()
            meets &= side * (signed - bound) >= 0
        return meets

    def _quantity(self, parameter: str, name: str) -> Quantity:
        if name in self.outcomes and parameter not in self._campaign.price_names:
            return Quantity(name, True, sign_of(self.outcomes[name]) < 0)
        values = np.asarray(getattr(self._campaign.identifier, parameter), dtype=float)
        own = name or "cost"
        if not np.array_equal(self._known.setdefault(own, values), values):
            self._known[own := parameter.replace("_", "-")] = values
        # One cell of each column is nearly always enough, and tables can be large.
        dearest = self._campaign.arm_table([int(values.argmax())])
        sign = name and currency_of(dearest, name)
        return Quantity(own, False, True, sign)


def _estimate(row: pd.Series, *keys: str) -> Estimate:
    return Estimate(*(float(row.get(key, math.nan)) for key in keys))
