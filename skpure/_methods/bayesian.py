"""Search with a model, and stop when a stop rule allows it."""

import math
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import recommend
from skpure._inference.decision.stop import Progress, Stop
from skpure._inference.model.posterior import Posterior
from skpure._messages import Message, join
from skpure._methods.baseline import baseline_is_known
from skpure._methods.clauses import unpulled_scope
from skpure._methods.estimates import ModelState, interval_sds, intervals_of, reach
from skpure._methods.memo import Memo
from skpure._methods.models import Model
from skpure._methods.round_sizes import budget_binds, search_round_size
from skpure._methods.search import Search, Verdict
from skpure._run.assumptions import noise_doubts
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import Claim, Features, Intervals, Limits, NoClaim, Plan
from skpure._typing import FloatArray, Matrix

_RECOMMENDATION_STREAM = 7

P = TypeVar("P", bound=Posterior)
M = TypeVar("M", bound=ModelState)


@dataclass(eq=False)
class Bayesian(Method[ModelState], Generic[P]):
    """Plans each ask by itself, and learns from every reward."""

    model: Model[P]
    stop: Stop = field(default_factory=Stop)
    _plain_model: Memo[Model[P]] = field(default_factory=Memo, init=False)
    _verdict: Memo[Verdict] = field(default_factory=Memo, init=False)

    waits_for_rounds = False
    can_certify = False

    def posterior(self, facts: Facts) -> P:
        """The posterior that estimates the means, and decides when to stop."""
        if self.stop.trust_features:
            return self.model.posterior(facts)
        n_arms = facts.setting.n_arms
        model = self._plain_model.get(None, lambda: self.model.without_features(n_arms))
        return model.posterior(facts)

    def answer(self, state: ModelState, facts: Facts) -> Selection:
        """The model's answer in this state, with the posterior that gave it."""
        question, epsilon = facts.setting.question, facts.setting.epsilon
        return Selection(self.posterior(facts), question, state.model_answer, epsilon)

    def verdict(self, facts: Facts) -> Verdict:
        """Answer the question, and have the answer assessed."""
        setting, posterior = facts.setting, self.posterior(facts)

        def work_out() -> Verdict:
            question, epsilon = setting.question, setting.epsilon
            rng = setting.rng(facts.n_rewards, _RECOMMENDATION_STREAM)
            ceiling = reach(facts)[1]
            first = recommend(posterior, question, epsilon, setting.delta, ceiling, rng)
            answer = Selection(posterior, question, first.selected, epsilon)
            return Verdict(first, self.stop.assess(answer, first, _progress(facts)))

        return self._verdict.get((posterior, setting), work_out)

    def begin(self, facts: Facts, earlier: ModelState | None = None) -> ModelState:
        return ModelState.blank(facts)

    def plan(
        self, state: ModelState, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        verdict = self.verdict(facts) if facts.n_rewards else None
        size = limits.size or search_round_size(
            self.posterior(facts), verdict, facts, limits
        )
        n_pulls, binds = (
            min(size, limits.pulls_left),
            budget_binds(verdict, facts, limits),
        )
        return self.search(state, facts, limits, rng, n_pulls, to_budget=binds)

    def search(
        self,
        state: ModelState,
        facts: Facts,
        limits: Limits,
        rng: np.random.Generator,
        n_pulls: int,
        *,
        to_budget: bool,
    ) -> Plan:
        """A round for the best answer on the budget, or for the soonest stop."""
        verdict = self.verdict(facts) if facts.n_rewards else None
        posteriors = self.posterior(facts), self.model.posterior(facts)
        search = Search(*posteriors, verdict, state, facts, limits, rng, to_budget)
        return self.model.plan(search, n_pulls)

    def estimate(self, state: M, facts: Facts) -> M:
        if not facts.n_rewards:
            return replace(state, in_play=facts.allowed, finished=False)
        setting, posterior = facts.setting, self.posterior(facts)
        first, assessment = self.verdict(facts)
        answer = Selection(posterior, setting.question, first.selected, setting.epsilon)
        sds, lift_sds = interval_sds(posterior, facts)
        # In a contest, an overlooked arm would raise the line.
        most_likely = 1 / (1 + assessment.risk * answer.comparisons.is_contest)
        margin = assessment.margin if math.isfinite(assessment.margin) else None
        state = replace(
            state,
            best_arm=first.arm,
            means=np.clip(posterior.mean, *reach(facts)),
            in_play=facts.allowed,
            finished=False,
            selected=first.selected,
            sds=sds,
            lift_sds=lift_sds,
            p_good=np.minimum(first.p_good, most_likely),
            model_arm=first.arm,
            model_selected=first.selected,
            model_regret=margin,
            features_trusted=assessment.trusts_features,
        )
        if margin is None:
            return state
        return replace(
            state,
            in_play=answer.contenders(setting.delta) | assessment.barring,
            finished=margin <= setting.epsilon and baseline_is_known(state, facts),
        )

    def report(self, state: ModelState, facts: Facts) -> Claim | NoClaim:
        if n_cases := facts.setting.n_cases:
            n_seen = np.bincount(facts.sample().arms, minlength=facts.setting.n_arms)
            if (n_seen[facts.allowed] == n_cases).all():
                exact = Message("Every <cell> was measured, so it is exact.")
                return Claim(0.0, doubts=(exact,))
        remedy = Message("`method='CertifiedIdentifier'` proves its answer instead.")
        claim = self.claim(state, facts, remedy)
        if isinstance(claim, Claim) and facts.notes.from_table:
            return claim._replace(doubts=claim.doubts + noise_doubts(facts))
        return claim

    def claim(
        self, state: ModelState, facts: Facts, remedy: Message
    ) -> Claim | NoClaim:
        """The model's claim for its answer. `remedy` says what would certify it."""
        scope = _unmeasured(state, facts)
        if state.model_regret is not None:
            doubt = Message("It rests on a model fitted to the <rewards>; {}", remedy)
            return Claim(state.model_regret, doubts=(doubt,), scope=scope)
        if not facts.n_rewards:
            return NoClaim(Message("There are no <rewards> yet."))
        progress = _progress(facts)
        reasons = self.stop.reasons(state.model_answer, progress)
        if facts.n_rewards >= progress.least_rewards:
            reasons += scope
        return NoClaim(join(" ", reasons))

    def intervals(self, state: ModelState, facts: Facts) -> Intervals:
        return intervals_of(state, facts)

    def features(self) -> Features:
        return Features(self.model.Z.value)

    def predict(self, state: ModelState, facts: Facts, rows: Matrix) -> FloatArray:
        if not facts.n_rewards:
            return np.full(rows.shape[0], np.nan)
        return np.clip(self.model.posterior(facts).predict(rows), *reach(facts))


def _progress(facts: Facts) -> Progress:
    setting, is_flat = facts.setting, False
    if setting.noise is None and not facts.notes.from_table:
        rewards = facts.sample().rewards
        is_flat = rewards.min() == rewards.max() != setting.high
    counts, width = facts.reward_counts(), setting.width or math.inf
    return Progress(counts, setting.delta, width, is_flat, facts.notes.newcomers)


def _unmeasured(state: ModelState, facts: Facts) -> tuple[Message, ...]:
    """Say how many of the arms have no reward, if any, and what was made of them."""
    number = np.count_nonzero(facts.reward_counts()[facts.allowed] == 0)
    if state.features_trusted or not number:
        return unpulled_scope(facts)
    verb = "was" if number == 1 else "were"
    return (
        Message("{:arm} {} never measured, and cannot yet be ruled out.", number, verb),
    )
