"""Which arms a model wants pulled next."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from skpure._inference.decision.recommendation import first_answer
from skpure._inference.search.allocation import (
    MAX_FIELD,
    Answer,
    Batch,
    busiest_group,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._methods.modelled import ModelledMethod, ModelState
from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED
from skpure._run.records import Limits
from skpure._typing import BoolArray, FloatArray, IntArray

# Until the model is sure, arms never measured take at most this share of a round if
# they bar a stop. The rest looks for a better leader, which makes every check cheaper.
_FIRST_CHECKS_SHARE = 0.5
# They take this share if they number so many times the pulls so far: the end of a large
# pool is out of reach, and following up its hits is what lets features earn trust.
_UNTRIED_SHARE, _OUT_OF_REACH = 0.25, 10
_N_FOLLOW_UPS = 2  # pulls a round; one seldom outweighs a lucky reward
# The share of a budget that may go to making a claim possible, not a better answer.
_PRICE_OF_CLAIM = 0.1
# The share of a budget that seeks a large pool's single best arm, before its best few.
# With less, the list fills from a lower peak. With more, its last arms are less sure.
_CLIMBING_SHARE = 0.65
# Each of so few groups, such as solvents, gets a batch. More would cost too many.
_FEW_GROUPS = 6
# The most of a round that goes to the baseline for the sake of the lifts alone.
_BASELINE_SHARE = 0.5


@dataclass(frozen=True)
class Search:
    """Allots the next pulls by `method`'s model, in this `state` of a run."""

    method: ModelledMethod[Any]
    state: ModelState
    facts: Facts

    def checks(self, n_pulls: int) -> FloatArray:
        """The pulls that the second opinion wants of a round of at most this size."""
        method, facts = self.method, self.facts
        counts, (first, second) = facts.reward_counts(), method.opinions(facts)
        wanted = np.maximum(second.checks(counts), method.lacking(facts) > 0)
        most, untried = float(n_pulls), wanted[counts == 0].sum()
        if untried > _OUT_OF_REACH * (counts.sum() + most):
            wanted[counts == 0] *= _UNTRIED_SHARE * most / untried
        if first.regret > facts.setting.epsilon:
            most *= _FIRST_CHECKS_SHARE
            if not first.is_nearly_sure(facts.setting.delta):
                # For now it is enough that no lucky reward widens the model's margin.
                follow_ups = _N_FOLLOW_UPS * second.objectors(first.regret)
                wanted = np.where(counts == 0, wanted, follow_ups)
        return wanted * (most / max(wanted.sum(), most))

    def baseline_pulls(self, n_pulls: int) -> int:
        """How many pulls of a round of this size the baseline needs for the lifts."""
        state, facts = self.state, self.facts
        baseline = facts.setting.question.baseline
        if baseline is None:
            return 0
        live = facts.count_by_arm(facts.ledger.status != CANCELLED)[baseline]
        most = math.ceil(_BASELINE_SHARE * n_pulls)
        return int(np.clip(_baseline_target(state, facts) - live, 0, most))

    def baseline_is_known(self) -> bool:
        """Whether the baseline, if any, is measured well enough for a run to end."""
        state, facts = self.state, self.facts
        baseline = facts.setting.question.baseline
        return baseline is None or bool(
            facts.reward_counts()[baseline] > _baseline_target(state, facts) / 2
        )

    def answer(self, *, by_features: bool = False) -> Answer:
        """What a plan is to test: the model's answer, or that of its features."""
        method, state, facts = self.method, self.state, self.facts
        question, posterior = facts.setting.question, method.posterior(facts)
        if by_features and not method.trust_features:
            posterior = method.guide(facts)
        elif facts.n_rewards:
            selected = state.model_answer
            return Answer(posterior, question, selected, facts.setting.epsilon)
        selected = first_answer(posterior, question)
        return Answer(posterior, question, selected, facts.setting.epsilon)

    def counts(
        self,
        limits: Limits,
        n_pulls: int,
        rng: np.random.Generator,
        *,
        to_budget: bool,
    ) -> IntArray:
        """Allot pulls for the best answer on the budget, or for the soonest stop."""
        method, facts = self.method, self.facts
        pending = facts.count_by_arm(facts.ledger.pending())
        batch = Batch(n_pulls, pending, n_pulls * facts.allowed)
        if limits.room is not None:
            batch = batch.within(limits.room)
        pulls = self._fill(batch, limits, rng, to_budget=to_budget)
        if limits.groups is None:
            return pulls
        # Once the model is sure, only the group of an arm that bars the stop is of use.
        votes = pulls.astype(float)
        delta = facts.setting.delta
        if facts.n_rewards and method.recommendation(facts).p_wrong < delta:
            barring = self.checks(n_pulls)
            if not self.baseline_is_known():
                barring[facts.setting.question.baseline] = n_pulls
            votes += n_pulls * np.maximum(barring - pending, 0) * (batch.room > 0)
        untried = _untried_groups(facts, limits, batch)
        if untried.any():
            votes = (votes + 1 / len(votes)) * untried
        batch = batch.within(n_pulls * busiest_group(votes, limits.groups, rng))
        return self._fill(batch, limits, rng, to_budget=to_budget)

    def _fill(
        self,
        batch: Batch,
        limits: Limits,
        rng: np.random.Generator,
        *,
        to_budget: bool,
    ) -> IntArray:
        state, facts = self.state, self.facts
        counts = facts.reward_counts()
        pulls = np.zeros_like(counts)
        if (baseline := facts.setting.question.baseline) is not None:
            wanted = self.baseline_pulls(batch.size)
            pulls[baseline] = min(wanted, batch.room[baseline])
        by_features = to_budget or not counts[facts.allowed].all()
        answer = self.answer(by_features=by_features)
        left = limits.pulls_left
        if to_budget and left > (1 - _CLIMBING_SHARE) * limits.budget:
            answer = _for_climbing(answer)
        if answer.posterior.is_noiseless:
            batch = batch.after(pulls)
            return pulls + plan_exact(answer, batch, counts + batch.pending > 0, rng)
        if to_budget and not state.features_trusted and left <= limits.budget / 2:
            pulls += _last_unmeasured(batch.after(pulls), counts, limits, rng)
        if to_budget and (left < 2 * batch.size or not _needs_breadth(answer, batch)):
            pulls += plan_for_budget(answer, batch.after(pulls), left, rng)
        if not (batch := batch.after(pulls)).size:
            return pulls
        checks = None
        if counts.any() and not to_budget:
            checks = self.checks(batch.size + int(batch.pending.sum()))
        return pulls + plan_to_stop(answer, batch, counts, rng, checks)


def _last_unmeasured(
    batch: Batch, counts: IntArray, limits: Limits, rng: np.random.Generator
) -> IntArray:
    """A pull of each arm that has none, and so bars any claim, if they are few."""
    unmeasured = (counts + batch.pending == 0) & (batch.room > 0)
    pulls = np.zeros_like(counts)
    if unmeasured.sum() <= min(_PRICE_OF_CLAIM * limits.budget, limits.pulls_left):
        pulls[rng.permutation(np.flatnonzero(unmeasured))[: batch.size]] = 1
    return pulls


def _untried_groups(facts: Facts, limits: Limits, batch: Batch) -> BoolArray:
    """The arms of groups without a pull, if each can have a batch before the last.

    The model expects a new group to differ only as much as the arms of the others do.
    """
    groups, has_room = limits.groups, batch.room > 0
    assert groups is not None
    is_pulled = facts.reward_counts() + batch.pending > 0
    untried = has_room & ~np.isin(groups, groups[is_pulled])
    n_untried, n_groups = (len(np.unique(groups[x])) for x in (untried, has_room))
    is_affordable = (n_untried + 1) * batch.size <= limits.pulls_left
    return untried & (is_affordable and n_groups <= _FEW_GROUPS)


def _for_climbing(answer: Answer) -> Answer:
    """In a large pool the best few lie around the very best, so seek that first."""
    posterior, question = answer.posterior, answer.question
    if not posterior.rest.size or question.n_best == 1:
        return answer
    question = replace(question, n_best=1)
    return answer._replace(question=question, selected=np.array([posterior.leader]))


def _needs_breadth(answer: Answer, batch: Batch) -> bool:
    """Whether a design's bounded field would be too narrow.

    It is for a big batch, and in a large pool where nothing stands out yet.
    """
    posterior = answer.posterior
    lead = posterior.mean[posterior.leader] - posterior.mean.mean()
    is_early = posterior.rest.size > 0 and lead < answer.epsilon / 2
    return is_early or min(batch.size, posterior.allowed.sum() // 2) > MAX_FIELD


def _baseline_target(state: ModelState, facts: Facts) -> int:
    """As many rewards as the leader has, or enough to know the baseline to ε / 2."""
    setting, counts = facts.setting, facts.reward_counts()
    baseline = setting.question.baseline
    if setting.noise == 0 and not setting.n_cases:
        return 1
    least = min(2, setting.n_cases or 2)
    if counts[baseline] < least:
        return least
    half_width = -ndtri(setting.delta / 2) * state.sds[baseline]
    enough = counts[baseline] * (2 * half_width / setting.epsilon) ** 2
    return max(least, math.ceil(min(counts[state.model_arm], enough)))
