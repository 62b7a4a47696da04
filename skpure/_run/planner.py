"""Plan a run's next round, within its budget and with the repeats that are due."""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic

import numpy as np

from skpure._inference.tally import Pulls
from skpure._run.batches import BatchLimits
from skpure._run.budget import Budget
from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED
from skpure._run.method import Method, S
from skpure._run.records import Limits, Plan
from skpure._run.repeats import EarlyRepeats

MAX_BATCH = 1_000_000  # of a method that plans as many pulls as it is asked for
_FIRST_PRICED = 10  # pulls that show a measured price, before more are planned


@dataclass(frozen=True)
class Planner(Generic[S]):
    """A run at one moment. Unless it `has_budget`, it gives up at the `budget`."""

    method: Method[S]
    state: S
    facts: Facts
    budget: int
    has_budget: bool

    @cached_property
    def repeats(self) -> EarlyRepeats:
        """The repeats that show whether cells are exact, if that was not stated."""
        return EarlyRepeats(self.facts, self._limits_of_budget.budget)

    def limits(self, size: int | None = None) -> Limits:
        """What a round of about `size` pulls must satisfy."""
        limits, n_cells = self._limits_of_budget, self._n_cells_left
        left = min(limits.pulls_left, n_cells + self.repeats.n_unasked)
        return limits._replace(size=size, pulls_left=left)

    def plan(
        self, limits: Limits, least: int, batch: BatchLimits | None
    ) -> Plan | None:
        """The round, unless no pull fits the `batch` of a method without rounds."""
        facts, is_proof = self.facts, self.method.waits_for_rounds
        repeats = self._due_repeats(limits, batch)
        n_repeats = len(repeats.arms)
        n_left = min(limits.pulls_left - n_repeats, self._n_cells_left)
        if n_repeats:  # they fill a round, unless a larger one was asked for
            size = (limits.size or least) - n_repeats
            n_left *= size > 0 and not (self.state.finished or facts.setting.max_cost)
            n_left = min(n_left, size) if is_proof else n_left
            limits = limits._replace(size=size)
        if limits.size is None and self._spends_blindly:
            n_left = min(n_left, max(least, _FIRST_PRICED))
        if batch and not is_proof:
            capacity, groups = batch.after(repeats.arms).of_unseen_cells(facts)
            limits = limits._replace(capacity=capacity, groups=groups)
        if limits.prices is not None and not is_proof:
            limits = self._within_money(limits)
        n_left *= limits.capacity is None or bool(limits.capacity.any())
        if n_left <= 0:
            return Plan.of_cells(repeats) if n_repeats else None
        plan = self._plan_of_method(limits._replace(pulls_left=n_left), least)
        if n_repeats:
            return Plan.of_cells(repeats.joined(plan.cells))
        if limits.size and self.repeats.n_wanted and plan.kind == "search":
            return replace(plan, cases=self.repeats.within(plan.cells).cases)
        return plan

    @property
    def _spends_blindly(self) -> bool:
        """Whether there is a budget in money, and no price has been measured yet."""
        setting = self.facts.setting
        if setting.max_cost is None or not isinstance(setting.cost, str):
            return False
        return bool(np.isnan(self.facts.ledger.outcome(setting.cost)).all())

    @cached_property
    def _limits_of_budget(self) -> Limits:
        facts, is_proof = self.facts, self.method.waits_for_rounds
        budget, has_budget = self.budget, self.has_budget
        in_pulls = Budget.in_pulls(budget, facts, is_proof)
        pulls_left, prices = math.floor(in_pulls.left), None
        if facts.setting.cost is not None:
            money = Budget.in_money(facts)
            needed = facts.allowed & (self.state.in_play | is_proof)
            if (paid_for := money.pulls_left(needed, needs_all=is_proof)) < pulls_left:
                pulls_left, has_budget = int(paid_for), True
                budget = max(len(in_pulls.spent) + pulls_left, 1)
            prices = money.prices
        return Limits(None, pulls_left, budget, has_budget, prices=prices)

    @cached_property
    def _n_cells_left(self) -> int:
        """How many cells a method could yet ask for."""
        facts = self.facts
        if not facts.setting.target or facts.target.repeats_cells:
            return sys.maxsize
        return int(facts.unasked_cells()[facts.allowed].sum())

    def _due_repeats(self, limits: Limits, batch: BatchLimits | None) -> Pulls:
        repeats = self.repeats
        is_ending = self.state.finished or not self._n_cells_left
        cells = repeats.due(self.state, limits.size or 0, is_ending)
        if batch and not self.method.waits_for_rounds:
            arms = cells.arms[batch.capacity[cells.arms] > 0]
            if batch.groups is not None and arms.size:  # they set the batch's group
                group = batch.groups[arms[self.state.means[arms].argmax()]]
                cells = cells.take(batch.groups[cells.arms] == group)
            cells = cells.take(batch.fitting(cells.arms))
        if self.facts.setting.max_cost is not None:
            money = Budget.in_money(self.facts)
            cells = cells.take(money.prices[cells.arms].cumsum() <= money.left)
        most = min(repeats.n_unasked, limits.pulls_left, limits.size or sys.maxsize)
        return cells.take(np.arange(len(cells.arms)) < most)

    def _plan_of_method(self, limits: Limits, least: int) -> Plan:
        method, state, facts = self.method, self.state, self.facts
        rng = facts.setting.rng(len(facts.plans) + 1)
        plan = method.plan(state, facts, limits, rng)
        size = max(self._size_at_its_price(plan, limits), min(least, limits.pulls_left))
        if limits.size is None and size != plan.counts.sum():
            plan = method.plan(state, facts, limits._replace(size=size), rng)
        while method.waits_for_rounds and (excess := self._overspend(plan)) > 1:
            limits = limits._replace(pulls_left=max(int(plan.counts.sum() / excess), 1))
            plan = method.plan(state, facts, limits, rng)
        assert 0 < plan.counts.sum() <= limits.pulls_left, "a plan must fit the budget"
        assert facts.allowed[plan.arms].all(), "a plan must leave excluded arms alone"
        if facts.setting.target and not facts.target.repeats_cells:
            taken = facts.ledger.pulls(facts.ledger.status != CANCELLED).cell_ids
            planned = np.setdiff1d(plan.cells.cell_ids, taken)
            assert len(planned) == plan.counts.sum(), "no cell is paid for twice"
        return plan

    def _size_at_its_price(self, plan: Plan, limits: Limits) -> int:
        """A search's round of dear arms is cut to what its size has cost so far."""
        size = int(plan.counts.sum())
        if limits.prices is None or self.method.waits_for_rounds:
            return size
        spent, cost = (
            Budget.in_money(self.facts).spent,
            float(limits.prices[plan.arms] @ plan.counts),
        )
        usual = size * spent.mean() if spent.any() else cost
        return size if cost <= usual else max(round(size * usual / cost), 1)

    def _within_money(self, limits: Limits) -> Limits:
        """Leave out the arms that can no longer be paid for."""
        affordable = Budget.in_money(self.facts).affordable & self.facts.allowed
        capacity = MAX_BATCH if limits.capacity is None else limits.capacity
        return limits._replace(capacity=capacity * affordable)

    def _overspend(self, plan: Plan) -> float:
        """What a round would cost, as a multiple of the money that is left."""
        if self.facts.setting.max_cost is None:
            return 0.0
        money = Budget.in_money(self.facts)
        cost = float(money.prices[plan.arms] @ plan.counts)
        return cost and cost / money.left
