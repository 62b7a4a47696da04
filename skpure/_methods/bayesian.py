"""Search with a model, and stop when a stop rule allows it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.new_cases import Support
from skpure._inference.decision.recommendation import recommend
from skpure._inference.decision.reward_shape import Bounds
from skpure._inference.decision.rivals import Ratios, excuses_for
from skpure._inference.decision.stop import (
    MIN_REWARDS,
    Progress,
    Stop,
    describe_late_pulls,
)
from skpure._inference.model.arms.block_effects import tied_groups
from skpure._inference.model.posterior import Posterior
from skpure._messages import Message, join
from skpure._methods.aim import Aim
from skpure._methods.baseline import baseline_is_known
from skpure._methods.clauses import TRUSTED_FEATURES, unmeasured_scope
from skpure._methods.confirming import confirmed, outcome_facts
from skpure._methods.estimates import (
    ModelState,
    intervals_of,
    outcome_estimates,
    reach,
    spreads_of,
)
from skpure._methods.memo import Memo
from skpure._methods.models import Model
from skpure._methods.related import Guide
from skpure._methods.round_sizes import budget_binds, search_round_size
from skpure._methods.search import Search, Verdict
from skpure._outcome import limits_of
from skpure._run.assumptions import noise_doubts
from skpure._run.budget import prices_of
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import Claim, Features, Intervals, Limits, NoClaim, Plan
from skpure._typing import FloatArray, IntArray, Matrix

_RECOMMENDATION_STREAM = 7
_UNTIED = Message(
    "blocks, such as plates, read alike where they have no <arm> in common, which the "
    "<rewards> cannot check",
    everyday="plates with no <arm> in common read alike, which cannot be checked",
)

P = TypeVar("P", bound=Posterior)
M = TypeVar("M", bound=ModelState)


@dataclass(eq=False)
class Bayesian(Method[ModelState], Generic[P]):
    """Plans each ask by itself, and learns from every reward."""

    model: Model[P]
    stop: Stop = field(default_factory=Stop)
    _outcome_models: dict[str, Model[P]] = field(default_factory=dict, init=False)
    _aim: Memo[Aim] = field(default_factory=Memo, init=False)
    _verdict: Memo[Verdict] = field(default_factory=Memo, init=False)
    _guide: Guide = field(default_factory=Guide, init=False)

    waits_for_rounds = False
    can_certify = False

    def posterior(self, facts: Facts) -> P:
        """The posterior that estimates the means, and decides when to stop."""
        posterior = self.model.posterior(facts)
        if facts.setting.n_cases or not posterior.is_noiseless:
            return posterior
        noisy = [p for p in self.decisive(facts).values() if not p.is_noiseless]
        if noisy:  # repeats still say something, if not of the reward
            posterior.is_noiseless, posterior.capacity = False, noisy[0].capacity
        return posterior

    def outcome_posterior(self, facts: Facts, name: str) -> P:
        """Each outcome has a model of its own, like the reward's."""
        if name not in self._outcome_models:
            self._outcome_models[name] = replace(self.model)
        return self._outcome_models[name].posterior(outcome_facts(facts, name))

    def aim(self, facts: Facts) -> Aim:
        """What the model has to reach, for the margin that was asked for."""
        posterior = self.posterior(facts)
        key = posterior, facts.setting, facts.n_rewards
        return self._aim.get(key, lambda: Aim(posterior, facts))

    def informed(self, facts: Facts) -> Facts:
        """The facts with the model's own ε, and a question that knows the outcomes."""
        question = facts.setting.question.given(self.decisive(facts))
        setting = replace(
            facts.setting, question=question, epsilon=self.aim(facts).epsilon
        )
        return replace(facts, setting=setting)

    def decisive(self, facts: Facts) -> dict[str, P]:
        """The posteriors of the outcomes that the answer hangs on."""
        names = facts.setting.question.decisive
        return {name: self.outcome_posterior(facts, name) for name in names}

    def answer(self, state: ModelState, facts: Facts) -> Selection:
        """The model's answer in this state, with the posterior that gave it."""
        setting = self.informed(facts).setting
        question, epsilon = setting.question, setting.epsilon
        return Selection(self.posterior(facts), question, state.model_answer, epsilon)

    def progress(self, facts: Facts) -> Progress:
        """What the stop knows of the run, with the limits that rivals seem to miss."""
        return _progress(facts)._replace(excuses=_excuses(self.decisive(facts), facts))

    def verdict(self, facts: Facts) -> Verdict:
        """Answer the question, and have the answer assessed."""
        setting, posterior = self.informed(facts).setting, self.posterior(facts)
        outcomes = self.decisive(facts)
        key = (
            posterior,
            outcomes,
            setting,
            facts.late_pulls().tobytes(),
            facts.notes.newcomers,
            facts.has_any_budget,
        )

        def work_out() -> Verdict:
            question, epsilon = setting.question, setting.epsilon
            rng = setting.rng(facts.n_rewards, _RECOMMENDATION_STREAM)
            ceiling = reach(facts)[1]
            first = recommend(posterior, question, epsilon, setting.delta, ceiling, rng)
            first = (aim := self.aim(facts)).widened(first)
            answer = Selection(posterior, question, first.selected, epsilon)
            assessment = self.stop.assess(answer, first, self.progress(facts))
            assessment = aim.checked(assessment)
            return Verdict(first, confirmed(assessment, answer, outcomes, facts))

        return self._verdict.get(key, work_out)

    def begin(self, facts: Facts, earlier: ModelState | None = None) -> ModelState:
        return ModelState.blank(facts)

    def plan(
        self, state: ModelState, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        verdict = self.verdict(facts) if facts.n_rewards else None
        self.aim(facts).check()
        informed = self.informed(facts)
        size = limits.size or search_round_size(
            self.posterior(facts), verdict, informed, limits
        )
        n_pulls, binds = (
            min(size, limits.pulls_left),
            budget_binds(verdict, informed, limits),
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
        posterior, facts = self.posterior(facts), self.informed(facts)
        guide = self._guide.suggester(self.model.Z, facts, rng)
        search = Search(posterior, verdict, state, facts, limits, rng, to_budget, guide)
        return self.model.plan(search, n_pulls)

    def estimate(self, state: M, facts: Facts) -> M:
        if not facts.n_rewards:
            return replace(state, in_play=facts.allowed, finished=False)
        setting, posterior = self.informed(facts).setting, self.posterior(facts)
        first, assessment = self.verdict(facts)
        answer = Selection(posterior, setting.question, first.selected, setting.epsilon)
        # In a contest, an overlooked arm would raise the line.
        most_likely = 1 / (1 + assessment.risk * answer.comparisons.is_contest)
        margin, measured = assessment.margin, assessment.measured_margin
        is_partial = measured < margin and not assessment.trusts_features
        predicts = is_partial and posterior.held_out.features_predict
        in_play = facts.allowed
        # A decision may have no margin at all, long after most arms are out of it.
        is_deciding = not answer.has_one_line and facts.n_rewards >= MIN_REWARDS
        if math.isfinite(measured) or is_deciding:
            in_play = answer.contenders(setting.delta) | assessment.suspects
        state = replace(
            state,
            best_arm=first.arm,
            means=np.clip(posterior.mean, *reach(facts)),
            in_play=in_play,
            selected=first.selected,
            p_good=np.minimum(first.p_good, most_likely),
            model_arm=first.arm,
            model_selected=first.selected,
            model_regret=margin if math.isfinite(margin) else None,
            measured_regret=measured if measured < margin else None,
            predicted_regret=first.regret if predicts else None,
            features_trusted=assessment.trusts_features,
            outcomes=tuple(
                outcome_estimates(self.outcome_posterior(facts, n), facts.of_outcome(n))
                for n in setting.outcomes
            ),
            **spreads_of(posterior, facts)._asdict(),
        )
        finished = assessment.may_end and baseline_is_known(state, self.informed(facts))
        return self.aim(facts).restated(replace(state, finished=finished))

    def support(self, facts: Facts, selected: IntArray) -> Support | None:
        return self.aim(facts).support(selected)

    def report(self, state: ModelState, facts: Facts) -> Claim | NoClaim:
        if n_cases := facts.setting.n_cases:
            n_seen = np.bincount(facts.sample().arms, minlength=facts.setting.n_arms)
            if (n_seen[facts.allowed] == n_cases).all() and state.model_regret == 0:
                exact = Message("Every <cell> was measured, so it is exact.")
                return Claim(0.0, doubts=(exact,))
        remedy = Message("`method='CertifiedIdentifier'` proves its answer instead.")
        claim = self.claim(state, facts, remedy)
        if isinstance(claim, Claim) and n_cases and tied_groups(facts.sample()).any():
            assumed = *claim.assumptions, _UNTIED
            claim = claim._replace(assumptions=assumed, calibrated=False)
        if isinstance(claim, Claim) and facts.notes.from_table:
            return claim._replace(doubts=claim.doubts + noise_doubts(facts))
        return claim

    def claim(
        self, state: ModelState, facts: Facts, remedy: Message
    ) -> Claim | NoClaim:
        """The model's claim for its answer. `remedy` says what would certify it."""
        if not facts.n_rewards:
            return NoClaim(Message("There are no <rewards> yet."))
        progress, margin = _progress(facts), state.model_regret
        scope = unmeasured_scope(state, facts)
        if margin is None and state.measured_regret is None:
            if facts.setting.relative and (obstacle := self.aim(facts).obstacle):
                return NoClaim(obstacle)
            reasons = self.stop.reasons(state.model_answer, progress)
            if progress.counts.sum() >= progress.least_rewards:
                unsettled = facts.setting.question.phrases(1, 0, 0).unsettled
                reasons = ((unsettled,) if unsettled else reasons) + scope
            elif facts.n_rewards > progress.counts.sum():
                reasons = (Message("Too few <pulls> have all their outcomes."),)
            return NoClaim(join(" ", reasons))
        doubt = Message("It rests on a model fitted to the <rewards>; {}", remedy)
        late = () if state.finished else describe_late_pulls(progress)
        return Claim(
            math.inf if margin is None else margin,
            (TRUSTED_FEATURES,) if state.features_trusted and scope else (),
            (doubt,),
            late + scope,
            epsilon_measured=state.measured_regret,
        )

    def warning(
        self, state: ModelState, facts: Facts, limits: Limits
    ) -> Message | None:
        rewards = facts.setting.sign * facts.sample().rewards
        if len(rewards) < 2 or np.ptp(rewards) or facts.every_pull_failed:
            return None
        return Message(
            "Every one of the {:reward} was {:g}, so nothing tells the <arms> apart. "
            "Check that the <reward> is what you meant to measure.",
            len(rewards),
            float(rewards[0]),
        )

    def intervals(self, state: ModelState, facts: Facts) -> Intervals:
        return intervals_of(state, facts)

    def features(self) -> Features:
        return Features(self.model.Z.value)

    def predict(self, state: ModelState, facts: Facts, rows: Matrix) -> FloatArray:
        if not facts.n_rewards:
            return np.full(rows.shape[0], np.nan)
        return np.clip(self.model.posterior(facts).predict(rows), *reach(facts))


def _bounds(facts: Facts) -> Bounds:
    rewards = facts.sample().rewards
    return Bounds(*reach(facts), float(rewards.min()), float(rewards.max()))


def _excuses(outcomes: Mapping[str, Posterior], facts: Facts) -> tuple[Ratios, ...]:
    return tuple(
        excuses_for(outcomes[limit.name], limit, facts.setting.delta, _bounds(own))
        for limit in limits_of(facts.setting.outcomes)
        if (own := outcome_facts(facts, limit.name)).n_rewards
    )


def _progress(facts: Facts) -> Progress:
    setting, bounds = facts.setting, _bounds(facts)
    is_flat = setting.noise is None and not facts.notes.from_table
    is_flat &= bounds.least == bounds.most != setting.high
    counts, late = facts.reward_counts(), facts.late_pulls()
    for name in setting.question.decisive:  # a pull counts once it has them all
        counts = np.minimum(counts, facts.of_outcome(name).reward_counts())
    newcomers, prices = facts.notes.newcomers, prices_of(facts)
    return Progress(
        counts,
        late,
        setting.delta,
        bounds,
        is_flat,
        newcomers,
        prices,
        facts.has_any_budget,
    )
