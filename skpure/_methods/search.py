"""Which arms a model wants pulled next."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import Recommendation
from skpure._inference.decision.stop import Assessment, lacking_pulls
from skpure._inference.model.posterior import Posterior, is_large_pool
from skpure._inference.question import Best, LineQuestion
from skpure._inference.search.allocation import (
    MAX_SHORTLIST,
    busiest_group,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._inference.search.batch import BatchRequest
from skpure._inference.search.first_looks import first_looks
from skpure._methods.baseline import baseline_is_known, baseline_pulls
from skpure._methods.estimates import ModelState
from skpure._methods.related import Suggest
from skpure._run.facts import Facts
from skpure._run.records import Limits
from skpure._typing import BoolArray, FloatArray, IntArray

# Until the model is sure, checks take at most this share of a round. The rest looks for
# a better leader, which makes every check cheaper.
_FIRST_CHECKS_SHARE = 0.5
# The share of a budget that may go to making a claim possible, not a better answer.
_PRICE_OF_CLAIM = 0.1
# The share of a budget that seeks a large pool's single best arm, before its best few.
# With less, the list fills from a lower peak. With more, its last arms are less sure.
_CLIMBING_SHARE = 0.65
# Each of so few groups, such as solvents, gets a batch. More would cost too many.
_FEW_GROUPS = 6
# So many pulls are kept to the end of a budget, to measure a late leader again.
CONFIRMATIONS = 4
# A block has a tie for so many of its pulls, within these numbers. A tie costs little,
# since it measures a leader again.
_PULLS_PER_TIE, _N_TIES = 8, (2, 8)
_CHECKS_STREAM = 13

P = TypeVar("P", bound=Posterior)


class Verdict(NamedTuple):
    """The model's recommendation, and what the stop makes of it."""

    first: Recommendation
    assessment: Assessment

    def checks(self, facts: Facts, n_pulls: int) -> FloatArray:
        """The most urgent pulls that the stop wants, of a round of this size."""
        wanted, most = self.assessment.wanted, float(n_pulls)
        if self.first.regret > facts.setting.epsilon:
            most *= _FIRST_CHECKS_SHARE
        arms = facts.setting.rng(facts.n_rewards, _CHECKS_STREAM).permutation(
            np.flatnonzero(wanted)
        )
        arms = arms[np.argsort(-self.assessment.urgency[arms], kind="stable")]
        checks = np.zeros(len(wanted))
        checks[arms] = np.diff(np.minimum(np.cumsum(wanted[arms]), most), prepend=0)
        return checks


@dataclass(frozen=True)
class Search(Generic[P]):
    """Allots a round, for the best answer on the budget or for the soonest stop.

    There is no `verdict` before the first reward, and no `guide` without related
    results.
    """

    posterior: P
    verdict: Verdict | None
    state: ModelState
    facts: Facts
    limits: Limits
    rng: np.random.Generator
    to_budget: bool
    guide: Suggest | None = None

    @property
    def answer(self) -> Selection:
        """What a plan is to test."""
        question, epsilon = self.facts.setting.question, self.facts.setting.epsilon
        selected = self.state.model_answer
        if not self.verdict:  # with nothing known, any decision begins as a contest
            question = question if isinstance(question, LineQuestion) else Best()
            selected = question.answer(self.posterior)
        return Selection(self.posterior, question, selected, epsilon)

    def batch(self, n_pulls: int) -> BatchRequest:
        """As much of a round of this size as the limits allow."""
        facts, capacity = self.facts, self.limits.capacity
        pending = facts.count_by_arm(facts.ledger.pending())
        batch = BatchRequest(n_pulls, pending, n_pulls * facts.allowed)
        if (prices := self.limits.prices) is not None and prices.any():
            # A free arm counts as the cheapest of the others, or it would get all.
            batch = batch._replace(prices=np.maximum(prices, prices[prices > 0].min()))
        return batch if capacity is None else batch.within(capacity)

    def reserved(self, batch: BatchRequest) -> IntArray:
        """The pulls of a batch that come before any plan.

        At most half of it is for the lifts, for newcomers, and for the leaders as a
        budget ends. Then come the ties of a block, and what the guide suggests.
        """
        facts, pulls = self.facts, baseline_pulls(self.state, self.facts, batch.size)
        counts = facts.reward_counts() + batch.pending
        due = np.zeros_like(counts)
        due[facts.notes.newcomers] = counts[facts.notes.newcomers] == 0
        most = batch.size // 2
        if self.verdict and self.limits.pulls_left <= 2 * batch.size:
            due = np.maximum(due, lacking_pulls(self.answer, counts))
            most = max(most, min(batch.size, CONFIRMATIONS))
        due = np.minimum(np.maximum(due - pulls, 0), batch.capacity)
        room = max(most - pulls.sum(), 0)
        pulls += np.diff(np.minimum(np.cumsum(due), room), prepend=0)
        pulls = np.minimum(pulls, batch.capacity)
        pulls += self._ties(batch, pulls)
        if self.guide:
            pulls += self.guide(batch.after(pulls), facts.reward_counts())
        return pulls

    def _ties(self, batch: BatchRequest, planned: IntArray) -> IntArray:
        """More repeats of earlier arms, by which a block's shift is told from merit.

        Any pulls of the baseline count. The rest go to the leaders in turn.
        """
        facts, wanted = self.facts, self.limits.references
        if wanted is None:
            usual = np.clip(batch.size // _PULLS_PER_TIE, *_N_TIES)
            wanted = min(int(usual), batch.size // 2)
        counts, ties = facts.reward_counts(), np.zeros_like(planned)
        is_earlier, rest = counts + batch.pending > 0, batch.after(planned)
        n_ties = min(wanted - int(planned @ is_earlier), rest.size)
        arms = np.flatnonzero(is_earlier & (rest.capacity > 0) if n_ties > 0 else [])
        arms = arms[np.lexsort((-self.posterior.mean[arms], planned[arms]))]
        while (
            arms := arms[ties[arms] < rest.capacity[arms]][: n_ties - ties.sum()]
        ).size:
            ties[arms] += 1
        return ties

    def counts(self, n_pulls: int) -> IntArray:
        """How often to pull each arm."""
        batch, groups = self.batch(n_pulls), self.limits.groups
        if groups is not None:
            batch = batch.within(n_pulls * self._group(batch, groups))
        return self._fill(batch)

    def _group(self, batch: BatchRequest, groups: IntArray) -> BoolArray:
        """The arms of the one group that a batch keeps to."""
        facts, limits, verdict, size = self.facts, self.limits, self.verdict, batch.size
        baseline, leader = facts.setting.question.baseline, self.state.model_arm
        # The last batch of a budget is the only one left that can confirm the leader.
        if verdict and limits.pulls_left <= size and batch.capacity[leader]:
            return groups == groups[leader]
        # Any group is as good to begin with, and the lifts need the baseline's.
        is_first = not (verdict or batch.pending.any())
        if is_first and baseline is not None and batch.capacity[baseline]:
            return groups == groups[baseline]
        # Once the model is sure, only the group of an arm that bars the stop is of use.
        untied = replace(self, limits=limits._replace(references=0))
        votes = untied._fill(batch).astype(float)
        if verdict and verdict.first.p_wrong < facts.setting.delta:
            barring = verdict.checks(facts, size)
            if not baseline_is_known(self.state, facts):
                barring[baseline] = size
            votes += (
                size * np.maximum(barring - batch.pending, 0) * (batch.capacity > 0)
            )
        untried = _untried_groups(facts, limits, batch)
        if untried.any():
            votes = (votes + 1 / len(votes)) * untried
        return busiest_group(votes, groups, self.rng)

    def _fill(self, batch: BatchRequest) -> IntArray:
        facts, limits, rng, to_budget = (
            self.facts,
            self.limits,
            self.rng,
            self.to_budget,
        )
        counts, pulls, answer = facts.reward_counts(), self.reserved(batch), self.answer
        left = limits.pulls_left
        if to_budget and left > (1 - _CLIMBING_SHARE) * limits.budget:
            answer = _for_climbing(answer)
        if answer.posterior.is_noiseless:
            batch = batch.after(pulls)
            return pulls + plan_exact(answer, batch, counts + batch.pending > 0, rng)
        is_blind = not self.posterior.held_out.features_predict
        if to_budget and is_blind and left <= limits.budget / 2:
            pulls += _last_unmeasured(batch.after(pulls), counts, limits, rng)
        if pulls.sum() == batch.size:
            return pulls
        if not answer.has_one_line:
            if to_budget and self.verdict:
                pulls += first_looks(answer, batch.after(pulls), counts, rng)
        elif to_budget and (left < 2 * batch.size or not _needs_breadth(answer, batch)):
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
    if not is_large_pool(posterior) or answer.question.n_leaders <= 1:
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
