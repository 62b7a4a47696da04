"""Where a campaign stands: worked out once, as data, for every reader to word."""

from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skpure._messages import Message
from skpure._methods.certified import bayesian_part
from skpure._run.guarantee import phrases_of
from skpure._text import arm_name
from skpure._typing import IntArray
from skpure._views.effects import Factor, factor_effects
from skpure._views.leaders import Leader, Ranking, count_cases
from skpure._views.outlook import NextBatch, forecast_next_batch
from skpure.campaign import Campaign
from skpure.identifiers._base import run_of
from skpure.plot._rows import line_to_pass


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
        self.best_arm = self._identifier.best_arm_
        self.selected = run.selected
        self.selected_means = self.sign * run.state.means[self.selected]
        self.phrases = phrases_of(run)
        self.guarantee = self._identifier.guarantee_
        self.has_model = bayesian_part(run.method) is not None
        self.has_estimates = not np.isnan(run.state.means[run.facts.allowed]).all()
        self.has_overshoot = bool(run.notes.overshoot)
        self.violation = Message.of(run.violation) if run.violation else None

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
        return Effort(
            n_arms=run.setting.n_arms,
            n_excluded=run.setting.n_arms - facts.n_allowed,
            n_in_play=len(self._identifier.candidates_),
            n_arms_measured=int(np.count_nonzero(facts.reward_counts())),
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
        if budget is None:
            return Stage.FINISHED
        if not run.state.finished and not run.facts.is_trivial:
            return Stage.OUT_OF_BUDGET
        is_spent = run.facts.n_pulls >= budget
        return Stage.FINISHED_ON_BUDGET if is_spent else Stage.FINISHED

    @cached_property
    def next_batch(self) -> NextBatch | None:
        """What one more batch would buy, if that can be forecast."""
        return forecast_next_batch(self._run, self.guarantee)

    @cached_property
    def effects(self) -> list[Factor]:
        """What each level of each factor does."""
        return factor_effects(self.campaign)

    def names(self, arms: IntArray) -> list[str]:
        """Some arms, by their own cells."""
        rows = self.campaign.arm_table(arms).itertuples(name=None)
        return [arm_name(arm, cells) for arm, *cells in rows]
