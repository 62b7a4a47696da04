"""Search with the model, and stop when the model is sure."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skpure._inference.decision.recommendation import contenders
from skpure._messages import Message
from skpure._methods.modelled import MIN_REWARDS, ModelledMethod, ModelState
from skpure._methods.search import Search
from skpure._run.assumptions import noise_doubts
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, NoClaim, Plan

# A round adds this share to the rewards, or less once the model is nearly sure.
# Larger rounds need fewer refits, and overshoot the stop by more.
_GROWTH, _LAST_GROWTH = 0.15, 0.04
# Early rounds take a pull for every _ARMS_PER_PULL arms, within these sizes.
_ARMS_PER_PULL, _EARLY_SIZES = 8, (10, 50)
_ROUNDS_IN_BUDGET = 16


@dataclass(eq=False, kw_only=True)
class BayesianMethod(ModelledMethod[ModelState]):
    """Plans each ask by itself, and learns from every reward."""

    waits_for_rounds = False
    can_certify = False

    def begin(self, facts: Facts, earlier: ModelState | None = None) -> ModelState:
        return ModelState.blank(facts)

    def plan(
        self, state: ModelState, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        size = limits.size or self._round_size(state, facts, limits)
        n_pulls, binds = min(size, limits.pulls_left), self._budget_binds(facts, limits)
        counts = Search(self, state, facts).counts(
            limits, n_pulls, rng, to_budget=binds
        )
        return Plan.of_counts(counts)

    def estimate(self, state: ModelState, facts: Facts) -> ModelState:
        state, setting = super().estimate(state, facts), facts.setting
        arm, regret = state.model_arm, state.model_regret
        if regret is None:
            return replace(state, best_arm=arm, in_play=facts.allowed, finished=False)
        in_play = contenders(
            self.posterior(facts), state.model_answer, setting.delta, setting.question
        )
        in_play |= self.opinions(facts).second.vetoes
        search = Search(self, state, facts)
        finished = regret <= setting.epsilon and search.baseline_is_known()
        return replace(state, best_arm=arm, in_play=in_play, finished=finished)

    def report(self, state: ModelState, facts: Facts) -> Claim | NoClaim:
        remedy = Message("`method='CertifiedIdentifier'` proves its answer instead.")
        claim = self.model_claim(state, facts, remedy)
        if isinstance(claim, Claim) and facts.notes.from_table:
            return claim._replace(doubts=claim.doubts + noise_doubts(facts))
        return claim

    def _round_size(self, state: ModelState, facts: Facts, limits: Limits) -> int:
        size = int(np.clip(facts.n_allowed // _ARMS_PER_PULL, *_EARLY_SIZES))
        if not facts.n_rewards:
            size *= 2
        else:
            (first, second), delta = self.opinions(facts), facts.setting.delta
            wanted, last = facts.n_rewards * np.array([_GROWTH, _LAST_GROWTH])
            if first.regret <= facts.setting.epsilon and second.risk > delta:
                checks = Search(self, state, facts).checks(math.ceil(wanted))
                wanted = max(checks.sum(), last / 2)
            elif first.is_nearly_sure(delta):
                wanted = last
            size = max(size, math.ceil(wanted))
        if self.posterior(facts).is_noiseless:
            unseen = np.setdiff1d(np.flatnonzero(facts.allowed), facts.sample().arms)
            size = min(size, len(unseen))
        return min(size, math.ceil(limits.budget / _ROUNDS_IN_BUDGET))

    def _budget_binds(self, facts: Facts, limits: Limits) -> bool:
        """Whether the budget is likely to end before the run could stop."""
        if not limits.has_budget or facts.n_rewards < MIN_REWARDS:
            return limits.has_budget
        first, second = self.opinions(facts)
        shortfall = (first.regret / facts.setting.epsilon) ** 2 - 1
        n_doubted = int(np.count_nonzero(second.checks(facts.reward_counts())))
        return max(facts.n_rewards * shortfall, n_doubted) > limits.pulls_left
