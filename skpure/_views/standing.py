"""Where a campaign stands: worked out once, as data, for every reader to word."""

import math
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message
from skpure._methods.certified import bayesian_part
from skpure._run.budget import Budget
from skpure._run.guarantee import phrases_of
from skpure._text import arm_names, decimals_for
from skpure._typing import IntArray
from skpure._views.decision import DecisionFacts
from skpure._views.effects import Factors
from skpure._views.leaders import Leader, Ranking, count_cases
from skpure._views.outlook import NextBatch, forecast_next_batch
from skpure._views.shifts import Shifts
from skpure.campaign import Campaign, Plate
from skpure.identifiers._base import run_of
from skpure.plot._residuals import pull_residuals
from skpure.plot._rows import line_to_pass, margin_in_units


class BaselineComparison(NamedTuple):
    """The baseline, and the best of the others if there is any."""

    baseline: Leader
    rival: Leader | None
    baseline_leads: bool


class Effort(NamedTuple):
    """How much there is to measure, and how much was."""

    n_arms: int
    n_excluded: int
    n_in_play: int
    n_arms_measured: int
    n_measured_allowed: int
    n_cases: int | None
    n_cases_measured: int
    n_pulls: int
    n_observed: int
    n_pending: int
    budget: int | None


class Stage(Enum):
    """Whether a campaign goes on and, if not, why."""

    MEASURING = auto()
    OUT_OF_BUDGET = auto()
    FINISHED_ON_BUDGET = auto()
    FINISHED = auto()


class Standing:
    """What there is to say of a campaign now. Each part costs only if it is read."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self._identifier = campaign, campaign.identifier
        self._run = run = run_of(self._identifier)
        self.method = type(self._identifier).__name__
        self.parameters: dict[str, Any] = self._identifier.get_params(deep=False)
        self.reward_name = campaign.reward_name
        self.epsilon, self.sign = run.setting.epsilon, run.setting.sign
        self.is_relative = run.setting.relative
        self.repeats_cells = bool(run.setting.target and run.facts.target.repeats_cells)
        self.last_batch_size = int(run.plans[-1].counts.sum()) if run.plans else 0
        self.best_arm = self._identifier.best_arm_
        self.selected = run.selected
        self.selected_means = self.sign * run.state.means[self.selected]
        self.phrases = phrases_of(run)
        self.guarantee = self._identifier.guarantee_
        # Whether the claim is only about the arms that were measured.
        self.is_partial = self.guarantee.epsilon_measured < self.guarantee.epsilon
        self.has_model = bayesian_part(run.method) is not None
        self.can_certify = run.method.can_certify
        self.has_estimates = not np.isnan(run.state.means[run.facts.allowed]).all()
        self.has_overshoot = bool(run.notes.overshoot)
        self.violation = Message.of(run.violation) if run.violation else None

    @cached_property
    def tolerance(self) -> float:
        """ε in the units of the reward, although it may have been given as a share."""
        return margin_in_units(self._identifier)

    @property
    def decimals(self) -> int:
        """Enough for a reward."""
        return decimals_for(self.tolerance)

    @cached_property
    def ranking(self) -> Ranking:
        """The arms that remain, with the selected ones first."""
        return Ranking(self.campaign)

    @cached_property
    def line(self) -> float | None:
        """The mean that an arm has to pass, if the question names one."""
        return line_to_pass(self._identifier)

    @cached_property
    def comparison(self) -> BaselineComparison | None:
        """None without a baseline."""
        if (baseline := self.ranking.baseline()) is None:
            return None
        rival = next((r for r in self.ranking.top(2) if not r.is_baseline), None)
        return BaselineComparison(baseline, rival, baseline.arm == self.best_arm)

    @cached_property
    def effort(self) -> Effort:
        """The counts of arms, cases and pulls."""
        run, facts = self._run, self._run.facts
        counts = facts.reward_counts()
        return Effort(
            n_arms=run.setting.n_arms,
            n_excluded=run.setting.n_arms - facts.n_allowed,
            n_in_play=len(self._identifier.candidates_),
            n_arms_measured=int(np.count_nonzero(counts)),
            n_measured_allowed=int(np.count_nonzero(counts[facts.allowed])),
            n_cases=run.setting.n_cases,
            n_cases_measured=count_cases(facts.sample().cases),
            n_pulls=facts.n_pulls,
            n_observed=facts.n_rewards - facts.n_pulls,
            n_pending=len(run.ledger.pending()),
            budget=self._identifier.max_pulls,
        )

    @cached_property
    def stage(self) -> Stage:
        """Whether there is more to measure."""
        run, budget = self._run, self._identifier.max_pulls
        if not run.done:
            return Stage.MEASURING
        if budget is None and run.setting.max_cost is None:
            return Stage.FINISHED
        if not run.state.finished and not run.facts.is_trivial:
            return Stage.OUT_OF_BUDGET
        is_spent = run.facts.n_pulls >= (budget or math.inf)
        is_spent |= not Budget.in_money(run.facts).affordable.any()
        return Stage.FINISHED_ON_BUDGET if is_spent else Stage.FINISHED

    @cached_property
    def next_batch(self) -> NextBatch | None:
        """What one more batch would buy, if that can be forecast."""
        return forecast_next_batch(self._run, self.guarantee)

    @cached_property
    def decision(self) -> DecisionFacts:
        """Outcomes, prices, money, the saving, the front and the nearest miss."""
        return DecisionFacts(self.campaign)

    @cached_property
    def factors(self) -> Factors:
        """What the levels of the factors do."""
        return Factors(self.campaign)

    @cached_property
    def plates(self) -> list[Plate]:
        """Each microplate."""
        return self.campaign.plates

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """By pull id, each reward less what is expected of it."""
        return pull_residuals(self.campaign)

    @cached_property
    def shifts(self) -> Shifts:
        """What the estimates are corrected for."""
        return Shifts(self.residuals, self.plates)

    @cached_property
    def confounded(self) -> list[str]:
        """The factors whose levels cannot be told from the blocks that held them."""
        if self.shifts.n_blocks < 2:
            return []
        factors = self.factors.levels.items()
        return [name for name, levels in factors if self.shifts.goes_with(levels)]

    def is_material(self, difference: float) -> bool:
        """Whether a difference between rewards is large enough to speak of."""
        return abs(difference) >= self.tolerance / 2

    def names(self, arms: IntArray) -> list[str]:
        """Some arms, by their own cells."""
        return arm_names(self.campaign.arm_table(arms))
