"""Which arms a model wants pulled next."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import Recommendation
from skpure._inference.decision.stop import Assessment
from skpure._inference.model.posterior import Posterior, is_large_pool
from skpure._inference.question import Best
from skpure._inference.search.allocation import (
    MAX_SHORTLIST,
    busiest_group,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._inference.search.batch import BatchRequest
from skpure._methods.baseline import baseline_is_known, baseline_pulls
from skpure._methods.estimates import ModelState
from skpure._run.facts import Facts
from skpure._run.records import Limits
from skpure._typing import BoolArray, FloatArray, IntArray

# Until the model is sure, arms never measured take at most this share of a round if
# they bar a stop. The rest looks for a better leader, which makes every check cheaper.
_FIRST_CHECKS_SHARE = 0.5
# They take this share if they number so many times the pulls so far: the end of a large
# pool is out of reach, and following up its hits is what lets features earn trust.
_UNTRIED_SHARE, _OUT_OF_REACH = 0.25, 10
# The share of a budget that may go to making a claim possible, not a better answer.
_PRICE_OF_CLAIM = 0.1
# The share of a budget that seeks a large pool's single best arm, before its best few.
# With less, the list fills from a lower peak. With more, its last arms are less sure.
_CLIMBING_SHARE = 0.65
# Each of so few groups, such as solvents, gets a batch. More would cost too many.
_FEW_GROUPS = 6

P = TypeVar("P", bound=Posterior)


class Verdict(NamedTuple):
    """The model's recommendation, and what the stop makes of it."""

    first: Recommendation
    assessment: Assessment

    def checks(self, facts: Facts, n_pulls: int) -> FloatArray:
        """The pulls that the stop wants of a round of at most this size."""
        counts, wanted = facts.reward_counts(), self.assessment.wanted.copy()
        most, untried = float(n_pulls), wanted[counts == 0].sum()
        if untried > _OUT_OF_REACH * (counts.sum() + most):
            wanted[counts == 0] *= _UNTRIED_SHARE * most / untried
        if self.first.regret > facts.setting.epsilon:
            most *= _FIRST_CHECKS_SHARE
        return wanted * (most / max(wanted.sum(), most))


@dataclass(frozen=True)
class Search(Generic[P]):
    """Allots a round, for the best answer on the budget or for the soonest stop.

    The `posterior` decides, and the `guide` is the one with the features. There is no
    `verdict` before the first reward.
    """

    posterior: P
    guide: P
    verdict: Verdict | None
    state: ModelState
    facts: Facts
    limits: Limits
    rng: np.random.Generator
    to_budget: bool

    def answer(self, *, by_features: bool) -> Selection:
        """What a plan is to test: the model's answer, or that of its features."""
        question, epsilon = self.facts.setting.question, self.facts.setting.epsilon
        posterior = self.guide if by_features else self.posterior
        if posterior is self.posterior and self.verdict:
            return Selection(posterior, question, self.state.model_answer, epsilon)
        return Selection(posterior, question, question.answer(posterior), epsilon)

    def batch(self, n_pulls: int) -> BatchRequest:
        """As much of a round of this size as the limits allow."""
        facts, capacity = self.facts, self.limits.capacity
        pending = facts.count_by_arm(facts.ledger.pending())
        batch = BatchRequest(n_pulls, pending, n_pulls * facts.allowed)
        return batch if capacity is None else batch.within(capacity)

    def baseline_pulls(self, batch: BatchRequest) -> IntArray:
        """The pulls of a batch that the lifts need."""
        wanted = baseline_pulls(self.state, self.facts, batch.size)
        return np.minimum(wanted, batch.capacity)

    def counts(self, n_pulls: int) -> IntArray:
        """How often to pull each arm."""
        facts, limits, verdict = self.facts, self.limits, self.verdict
        pulls = self._fill(batch := self.batch(n_pulls))
        if limits.groups is None:
            return pulls
        # Once the model is sure, only the group of an arm that bars the stop is of use.
        votes = pulls.astype(float)
        if verdict and verdict.first.p_wrong < facts.setting.delta:
            barring = verdict.checks(facts, n_pulls)
            if not baseline_is_known(self.state, facts):
                barring[facts.setting.question.baseline] = n_pulls
            votes += (
                n_pulls * np.maximum(barring - batch.pending, 0) * (batch.capacity > 0)
            )
        untried = _untried_groups(facts, limits, batch)
        if untried.any():
            votes = (votes + 1 / len(votes)) * untried
        chosen = busiest_group(votes, limits.groups, self.rng)
        return self._fill(batch.within(n_pulls * chosen))

    def _fill(self, batch: BatchRequest) -> IntArray:
        facts, limits, rng, to_budget = (
            self.facts,
            self.limits,
            self.rng,
            self.to_budget,
        )
        counts, pulls = facts.reward_counts(), self.baseline_pulls(batch)
        by_features = to_budget or not counts[facts.allowed].all()
        answer = self.answer(by_features=by_features)
        left = limits.pulls_left
        if to_budget and left > (1 - _CLIMBING_SHARE) * limits.budget:
            answer = _for_climbing(answer)
        if answer.posterior.is_noiseless:
            batch = batch.after(pulls)
            return pulls + plan_exact(answer, batch, counts + batch.pending > 0, rng)
        if to_budget and not self.state.features_trusted and left <= limits.budget / 2:
            pulls += _last_unmeasured(batch.after(pulls), counts, limits, rng)
        if to_budget and (left < 2 * batch.size or not _needs_breadth(answer, batch)):
            pulls += plan_for_budget(answer, batch.after(pulls), left, rng)
        if not (batch := batch.after(pulls)).size:
            return pulls
        checks = None
        if self.verdict and not to_budget:
            checks = self.verdict.checks(facts, batch.size + int(batch.pending.sum()))
        return pulls + plan_to_stop(answer, batch, counts, rng, checks)


def _last_unmeasured(
    batch: BatchRequest, counts: IntArray, limits: Limits, rng: np.random.Generator
) -> IntArray:
    """A pull of each arm that has none, and so bars any claim, if they are few."""
    unmeasured = (counts + batch.pending == 0) & (batch.capacity > 0)
    pulls = np.zeros_like(counts)
    if unmeasured.sum() <= min(_PRICE_OF_CLAIM * limits.budget, limits.pulls_left):
        pulls[rng.permutation(np.flatnonzero(unmeasured))[: batch.size]] = 1
    return pulls


def _untried_groups(facts: Facts, limits: Limits, batch: BatchRequest) -> BoolArray:
    """The arms of groups without a pull, if each can have a batch before the last.

    The model expects a new group to differ only as much as the arms of the others do.
    """
    groups, has_capacity = limits.groups, batch.capacity > 0
    assert groups is not None
    is_pulled = facts.reward_counts() + batch.pending > 0
    untried = has_capacity & ~np.isin(groups, groups[is_pulled])
    n_untried, n_groups = (len(np.unique(groups[x])) for x in (untried, has_capacity))
    is_affordable = (n_untried + 1) * batch.size <= limits.pulls_left
    return untried & (is_affordable and n_groups <= _FEW_GROUPS)


def _for_climbing(answer: Selection) -> Selection:
    """In a large pool the best few lie around the very best, so seek that first."""
    posterior = answer.posterior
    if not is_large_pool(posterior) or answer.question.n_leaders == 1:
        return answer
    return answer._replace(question=Best(), selected=np.array([posterior.leader]))


def _needs_breadth(answer: Selection, batch: BatchRequest) -> bool:
    """Whether a design's bounded field would be too narrow.

    It is for a big batch, and in a large pool where nothing stands out yet.
    """
    posterior = answer.posterior
    lead = posterior.mean[posterior.leader] - posterior.mean.mean()
    is_early = is_large_pool(posterior) and lead < answer.epsilon / 2
    return is_early or min(batch.size, posterior.allowed.sum() // 2) > MAX_SHORTLIST
