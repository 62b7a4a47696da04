"""Search with a model, then prove the answer without trusting it."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from skpure._inference.betting.pacing import FEW_PULLS
from skpure._inference.decision.new_cases import Support
from skpure._inference.model.posterior import Posterior
from skpure._inference.question.base import best_first
from skpure._inference.tally import Sample
from skpure._messages import Message
from skpure._methods.audit import Auditable, AuditState, Linearity
from skpure._methods.baseline import baseline_pulls
from skpure._methods.bayesian import Bayesian
from skpure._methods.estimates import ModelState
from skpure._methods.models import Model
from skpure._methods.proofs.base import Brief, Prover
from skpure._methods.proofs.first_look import resized, round_sizes
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import Claim, Features, Intervals, Limits, NoClaim, Plan
from skpure._run.repeats import EarlyRepeats
from skpure._typing import FloatArray, IntArray, Matrix

# A proof is given up for a search once it is predicted to need this many times what
# is left of the budget. Giving up sooner improves estimates, and loses certificates.
_HOPELESS_OVERRUN = 3
# A round of a search adds this share to the pulls, but takes at most that of a budget.
_SEARCH_GROWTH, _SEARCH_ROUNDS_IN_BUDGET = 1 / 5, 10

P = TypeVar("P", bound=Posterior)


@dataclass(frozen=True, eq=False, kw_only=True)
class CertifiedState(ModelState, AuditState):
    """Adds what a proof has settled."""

    accounts: tuple[Any, ...]  # which only the proof reads
    abandoned: bool = False  # an assumption is refuted, so only the search goes on


@dataclass(eq=False)
class Certified(Auditable[CertifiedState], Generic[P]):
    """The `model` chooses the pulls and the bets, and the `proof` settles them.

    Until that is complete, the estimates and the claim are the Bayesian method's.
    """

    model: Model[P]
    proof: Prover[P, Any]
    lost: float = 0.0  # the most norm that an embedding dropped from a row of features
    bayesian: Bayesian[P] = field(init=False)

    def __post_init__(self) -> None:
        self.bayesian = Bayesian(self.model)

    def begin(
        self, facts: Facts, earlier: CertifiedState | None = None
    ) -> CertifiedState:
        accounts = self.proof.begin(facts, earlier.accounts if earlier else ())
        state = CertifiedState(**vars(ModelState.blank(facts)), accounts=accounts)
        return replace(state, violation=self.proof.objection)

    def plan(
        self,
        state: CertifiedState,
        facts: Facts,
        limits: Limits,
        rng: np.random.Generator,
    ) -> Plan:
        if opening := self.proof.first_look(facts, limits, rng):
            return opening
        sizes = round_sizes(facts, limits)
        # Bets wait until it is known which mean they are about, and so keep their δ.
        repeats = EarlyRepeats(facts, limits.budget)
        waits = repeats.are_awaited or (repeats.n_wanted and not facts.n_rewards)
        is_affordable = limits.budget >= self.proof.fewest_pulls(facts)
        if is_affordable and not (state.abandoned or waits):
            reserved = baseline_pulls(state, facts, sizes.spent)
            informed = self.bayesian.informed(facts)
            brief = Brief(state.accounts, informed, sizes, reserved, rng)
            is_ending = limits.has_budget and sizes.left < limits.budget / 2
            most = _HOPELESS_OVERRUN * sizes.left if is_ending else np.inf
            offer = self.proof.offer(self.bayesian.posterior(facts), brief)
            if offer and not offer.pulls_to_go > most:
                return offer.plan
        wanted = max(FEW_PULLS, _SEARCH_GROWTH * sizes.spent)
        n_pulls = sizes.size(min(wanted, limits.budget / _SEARCH_ROUNDS_IN_BUDGET))
        binds = limits.has_budget and not state.abandoned
        return self.bayesian.search(state, facts, limits, rng, n_pulls, to_budget=binds)

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        accounts = self.proof.settle(state.accounts, facts, plan, rewards)
        return replace(state, accounts=accounts)

    def estimate(self, state: CertifiedState, facts: Facts) -> CertifiedState:
        state = self.bayesian.estimate(state, facts)
        in_play, answer, fallback = self.proof.conclude(state.accounts, facts, state)
        abandoned = bool(
            state.violation
            or facts.notes.violation
            or facts.notes.overshoot
            or self.proof.obstacle(facts)
        )
        answer = None if abandoned else answer
        regret = np.inf if state.model_regret is None else state.model_regret
        finished = regret <= facts.setting.epsilon if abandoned else answer is not None
        best_arm = state.model_arm
        selected = state.selected if answer is None else answer
        if answer is not None and fallback is not None:
            best_arm = fallback
        elif answer is not None and best_arm not in answer:
            ranked = best_first(answer, state.means)
            best_arm = facts.setting.question.recommended(
                ranked, np.where(facts.allowed, state.means, -np.inf)
            )
        in_play[best_arm if selected is None else np.r_[best_arm, selected]] = True
        return replace(
            state,
            abandoned=abandoned,
            finished=finished,
            best_arm=best_arm,
            selected=selected,
            in_play=in_play,
        )

    def report(self, state: CertifiedState, facts: Facts) -> Claim | NoClaim:
        if state.finished and not state.abandoned:
            return self.proof.claim(state.best_arm, facts)
        if state.model_regret is None and (facts.round_is_open or not facts.n_rewards):
            return NoClaim()
        remedy = Message("more <pulls> would complete the proof.")
        if state.abandoned:
            remedy = Message("the proof has been given up.")
        claim = self.bayesian.claim(state, facts, remedy)
        if isinstance(claim, Claim) and (obstacle := self.proof.obstacle(facts)):
            return claim._replace(doubts=(*claim.doubts, obstacle))
        return claim

    def warning(
        self, state: CertifiedState, facts: Facts, limits: Limits
    ) -> Message | None:
        if facts.plans:
            obstacle = self.proof.obstacle(facts)
            return obstacle or self.bayesian.warning(state, facts, limits)
        return self.proof.warning(facts, limits.budget)

    def intervals(self, state: CertifiedState, facts: Facts) -> Intervals:
        return self.bayesian.intervals(state, facts)

    def support(self, facts: Facts, selected: IntArray) -> Support | None:
        return self.bayesian.support(facts, selected)

    def predict(self, state: CertifiedState, facts: Facts, rows: Matrix) -> FloatArray:
        return self.bayesian.predict(state, facts, rows)

    def loosened(self, state: CertifiedState, facts: Facts) -> CertifiedState:
        """A proof for a smaller ε stands once it is over, but cannot be continued."""
        if state.finished and not facts.round_is_open:
            return state
        return replace(state, accounts=self.begin(facts).accounts)

    def features(self) -> Features:
        return Features(self.model.Z.value, self.lost)

    def linearity(self, facts: Facts, arms: IntArray) -> Linearity:
        return self.proof.linearity(arms)

    def resized(self, plan: Plan, limits: Limits, rng: np.random.Generator) -> Plan:
        return resized(plan, limits, rng)


def bayesian_part(method: Method) -> Bayesian | None:
    """The part of a method that keeps a posterior, if it has one."""
    part = method.bayesian if isinstance(method, Certified) else method
    return part if isinstance(part, Bayesian) else None
