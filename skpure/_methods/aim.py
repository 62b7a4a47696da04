"""Between the margin that was asked for, and the one that a model can work to.

A model's margins are in the units of the rewards, and about the cases in hand. The
user's may be shares of the best mean, and about new cases.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from skpure._inference.decision.modelled_cells import ModelledSample
from skpure._inference.decision.new_cases import Support
from skpure._inference.decision.recommendation import Recommendation
from skpure._inference.decision.stop import MIN_REWARDS, Assessment
from skpure._inference.model.posterior import Posterior
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.question import LineQuestion
from skpure._messages import Message
from skpure._methods.estimates import ModelState
from skpure._run.facts import Facts
from skpure._typing import FloatArray, IntArray

# A run for new cases ends this near to the margin that all its cells would support.
_NEAR_ENOUGH = 1.1
# In standard deviations: how low the best mean is taken to be, and how high it may be.
_CAUTION, _SURELY = 2.0, 4.0
# So many rewards of the leader, with no positive average, end the wait for one.
_PATIENCE = 10_000
_N_DRAWS, _DRAWS_STREAM = 400, 17

M = TypeVar("M", bound=ModelState)


@dataclass(frozen=True, eq=False)
class Aim:
    """What a run works to, given its `posterior`. In most runs, that is just ε."""

    posterior: Posterior
    facts: Facts
    _samples: dict[bytes, ModelledSample] = field(default_factory=dict, init=False)
    _supports: dict[bytes, Support] = field(default_factory=dict, init=False)

    @cached_property
    def epsilon(self) -> float:
        """In the rewards' units, and no less than the cases could ever support."""
        setting = self.facts.setting
        if not (setting.new_cases and self.facts.n_rewards):
            return self._asked
        least = self._support(setting.question.answer(self.posterior)).least_margin
        is_short = self._asked < least < math.inf
        return _NEAR_ENOUGH * least if is_short else self._asked

    def check(self) -> None:
        """Refuse to spend more on a share of a mean that is not positive."""
        facts, posterior = self.facts, self.posterior
        if not facts.setting.relative or self._is_positive:
            return
        counts, sign = facts.reward_counts(), facts.setting.sign
        hopes = sign * posterior.mean + _SURELY * posterior.sd
        is_clear = facts.n_rewards >= MIN_REWARDS and (
            hopes[posterior.allowed].max() <= 0
            if sign > 0
            else (hopes[posterior.allowed & (counts > 0)] <= 0).any()
        )
        if is_clear or (self._best <= 0 and counts[posterior.leader] >= _PATIENCE):
            raise ValueError(self.obstacle)

    @property
    def obstacle(self) -> Message | None:
        """Why no share of the best mean can be claimed."""
        if not self.facts.setting.relative or self._is_positive:
            return None
        return Message(
            "`relative` needs the best <mean> to be positive, and it is about {:.3g}. "
            "Give `epsilon` in the units of the <rewards> instead.",
            self._best + 0.0,
        )

    def widened(self, first: Recommendation) -> Recommendation:
        """Allow for the luck of the sample, if the claim is about new cases."""
        if not self.facts.setting.new_cases:
            return first
        margin = self._support(first.selected).margin
        return first._replace(
            regret=max(first.regret, margin),
            measured_regret=max(first.measured_regret, margin),
            p_wrong=1.0 if margin > _NEAR_ENOUGH * self.epsilon else first.p_wrong,
        )

    def checked(self, assessment: Assessment) -> Assessment:
        """Hold back what a stop would claim of these cases, or of an unknown unit."""
        setting, leader = self.facts.setting, self.posterior.leader
        floor = self.epsilon if setting.new_cases else 0.0
        if setting.relative and self._least_best <= max(self._best / 2, 0):
            wanted, urgency = assessment.wanted.copy(), assessment.urgency.copy()
            more = 1 + self.facts.reward_counts()[leader] / 2
            wanted[leader] = min(more, self.posterior.capacity[leader])
            urgency[leader] = 1
            assessment = assessment._replace(wanted=wanted, urgency=urgency)
            floor = floor if self._is_positive else math.inf
        return assessment._replace(
            margin=max(assessment.margin, floor),
            measured_margin=max(assessment.measured_margin, floor),
            may_end=assessment.may_end and floor < math.inf,
        )

    def stated(self, margins: FloatArray | float) -> FloatArray:
        """Margins in the terms of the user's ε."""
        setting, margins = self.facts.setting, np.asarray(margins)
        if not setting.relative:
            return margins
        # Where less is better, the best mean lies a margin under the leader's.
        units = self._unit - (margins if setting.sign < 0 else 0)
        shares = np.divide(
            margins, units, np.full(margins.shape, math.inf), where=units > 0
        )
        return np.where(margins <= self._asked, shares.clip(0, setting.epsilon), shares)

    def restated(self, state: M) -> M:
        """A model's conclusions, in the user's terms."""
        margins = {
            name: float(self.stated(margin))
            for name in ("model_regret", "measured_regret", "predicted_regret")
            if (margin := getattr(state, name)) is not None
        }
        finite = {name: m if m < math.inf else None for name, m in margins.items()}
        state = replace(state, **finite)  # type: ignore[arg-type]
        return self._on_new_cases(state) if self.facts.setting.new_cases else state

    def support(self, selected: IntArray) -> Support | None:
        """What the cases support of an answer on new ones, in the user's terms."""
        if not isinstance(self.facts.setting.question, LineQuestion):
            return None
        margin, least, n_cases_needed = self._support(selected)
        margin, least = self.stated(np.array([margin, least])).tolist()
        return Support(margin, least, n_cases_needed)

    def _on_new_cases(self, state: M) -> M:
        """Widen the intervals, and temper the chances."""
        setting, modelled = self.facts.setting, self._sample(state.model_answer)
        arms, delta, z = modelled.arms, setting.delta, -ndtri(setting.delta / 2)
        rng = setting.rng(self.facts.n_rewards, _DRAWS_STREAM)
        question, draws = setting.question.among(arms), modelled.draw(_N_DRAWS, rng)
        p_good, in_play = state.p_good.copy(), state.in_play.copy()
        if len(arms) > question.n_leaders:
            p_good[arms] = question.is_good(draws, self._asked).mean(axis=0)
            in_play[arms] |= question.is_good(draws, 0.0).mean(axis=0) > delta / 5
        lift_sds = state.lift_sds
        if lift_sds is not None:
            added = modelled.half_widths(delta, setting.question.baseline)
            lift_sds = np.hypot(lift_sds, added / z)
        sds = np.hypot(state.sds, modelled.half_widths(delta) / z)
        return replace(
            state, sds=sds, lift_sds=lift_sds, p_good=p_good, in_play=in_play
        )

    def _support(self, selected: IntArray) -> Support:
        if (key := np.sort(selected).tobytes()) not in self._supports:
            delta = self.facts.setting.delta
            self._supports[key] = self._sample(selected).support(self._asked, delta)
        return self._supports[key]

    def _sample(self, selected: IntArray) -> ModelledSample:
        posterior, setting = self.posterior, self.facts.setting
        assert isinstance(posterior, TablePosterior)
        if (key := np.sort(selected).tobytes()) not in self._samples:
            self._samples[key] = ModelledSample.of(
                posterior, setting.question, selected, self.facts.target, setting.ends
            )
        return self._samples[key]

    @cached_property
    def _asked(self) -> float:
        """The user's ε, in the rewards' units."""
        epsilon, sign = self.facts.setting.epsilon, self.facts.setting.sign
        if not self.facts.setting.relative:
            return epsilon
        return epsilon * self._unit / (1 + epsilon * (sign < 0))

    @cached_property
    def _unit(self) -> float:
        """What a share is of. Until that is known, any size will do for a search."""
        rewards = np.abs(self.facts.sample().rewards)
        size = float(rewards.mean()) if rewards.any() else 1.0
        return self._least_best if self._is_positive else size

    @property
    def _is_positive(self) -> bool:
        return self._least_best > 0

    @property
    def _best(self) -> float:
        return self.facts.setting.sign * float(
            self.posterior.mean[self.posterior.leader]
        )

    @cached_property
    def _least_best(self) -> float:
        """What the leader's mean is above, in the user's sign."""
        setting, leader = self.facts.setting, self.posterior.leader
        if not self.facts.n_rewards:
            return 0.0
        doubt = _CAUTION * self.posterior.sd[leader]
        if setting.new_cases:
            modelled = self._sample(setting.question.answer(self.posterior))
            doubt = math.hypot(doubt, modelled.half_widths(setting.delta)[leader])
        lowest = (setting.sign * self.facts.readings().rewards).min()
        return float(max(self._best - doubt, lowest))
