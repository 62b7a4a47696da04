"""Search with the model, then prove the answer without trusting it."""

from dataclasses import dataclass, replace

import numpy as np

from skpure._inference.betting.advice import Forecast
from skpure._inference.betting.pacing import FEW_PULLS, RoundSizes
from skpure._inference.proof.goals import proved_answer
from skpure._inference.random_rounding import round_at_random
from skpure._inference.tally import Sample
from skpure._messages import Message
from skpure._methods.audit import (
    ENOUGH_REPEATS,
    Auditable,
    Linearity,
    probe_random_arms,
)
from skpure._methods.modelled import ModelledMethod
from skpure._methods.proofs.base import (
    BettingProof,
    CertifiedState,
    ExactProof,
    Offer,
    Proof,
    goals_of,
)
from skpure._methods.proofs.contrasts import ContrastProof
from skpure._methods.search import Search
from skpure._run.facts import Facts
from skpure._run.records import Claim, Features, Limits, NoClaim, Plan
from skpure._typing import IntArray

# The model's first look takes half the arms, within these numbers. It carries no bet,
# so a longer one wastes pulls, and a shorter one makes the first bets worse.
_FIRST_LOOK = (20, 96)
# A proof is given up for a search once it is predicted to need this many times what
# is left of the budget. Giving up sooner improves estimates, and loses certificates.
_HOPELESS_OVERRUN = 3
# A round of a search adds this share to the pulls, but takes at most that of a budget.
_SEARCH_GROWTH, _SEARCH_ROUNDS_IN_BUDGET = 1 / 5, 10


@dataclass(eq=False, kw_only=True)
class CertifiedMethod(ModelledMethod[CertifiedState], Auditable[CertifiedState]):
    """The model chooses the pulls and the bets, and `proof` settles them."""

    proof: Proof
    lost: float = 0.0  # the most norm that an embedding dropped from a row of Z

    def begin(
        self, facts: Facts, earlier: CertifiedState | None = None
    ) -> CertifiedState:
        return self.proof.begin(facts)

    def plan(
        self,
        state: CertifiedState,
        facts: Facts,
        limits: Limits,
        rng: np.random.Generator,
    ) -> Plan:
        proof, sizes = self.proof, _round_sizes(facts, limits)
        hopeless = state.abandoned or limits.budget < proof.fewest_pulls(facts)
        if isinstance(proof, ExactProof) and not hopeless:
            return proof.plan(facts, limits.pulls_left)
        if opening := self.first_look(facts, limits, rng):
            return opening
        if not hopeless and (offer := self.offer(state, facts, sizes, rng)):
            is_ending = limits.has_budget and sizes.left < limits.budget / 2
            if not (is_ending and offer.pulls_to_go > _HOPELESS_OVERRUN * sizes.left):
                return offer.plan
        wanted = max(FEW_PULLS, _SEARCH_GROWTH * sizes.spent)
        n_pulls = sizes.size(min(wanted, limits.budget / _SEARCH_ROUNDS_IN_BUDGET))
        return self.search(state, facts, limits, n_pulls, rng)

    def offer(
        self,
        state: CertifiedState,
        facts: Facts,
        sizes: RoundSizes,
        rng: np.random.Generator,
    ) -> Offer | None:
        """The next round of bets, unless no bet can help."""
        assert isinstance(self.proof, BettingProof)
        noise, forecast = self._noise(facts), self.forecast(facts, rng)
        forecast = forecast._replace(owed=self.owed(state, facts, sizes))
        return self.proof.offer(state, facts, forecast, noise, sizes, rng)

    def owed(self, state: CertifiedState, facts: Facts, sizes: RoundSizes) -> IntArray:
        """The pulls that the lifts need of the baseline, whatever the proof needs."""
        owed = np.zeros(facts.setting.n_arms, dtype=np.intp)
        if (baseline := facts.setting.question.baseline) is not None:
            owed[baseline] = Search(self, state, facts).baseline_pulls(sizes.spent)
        return owed

    def search(
        self,
        state: CertifiedState,
        facts: Facts,
        limits: Limits,
        n_pulls: int,
        rng: np.random.Generator,
    ) -> Plan:
        """A round without bets, for the model's estimates alone."""
        search = Search(self, state, facts)
        counts = search.counts(limits, n_pulls, rng, to_budget=not state.abandoned)
        return Plan.of_counts(counts)

    def forecast(self, facts: Facts, rng: np.random.Generator) -> Forecast:
        """All that the proof is told by the model, right or wrong."""
        n_best = facts.setting.question.n_best
        forecast = Forecast.of(self.posterior(facts), facts.sample(), rng, n_best)
        if isinstance(self.proof, ContrastProof):
            return self.proof.sharpened(forecast, facts, self._noise(facts))
        return forecast

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        return self.proof.settle(state, facts, plan, rewards)

    def estimate(self, state: CertifiedState, facts: Facts) -> CertifiedState:
        return self.decide(super().estimate(state, facts), facts)

    def decide(self, state: CertifiedState, facts: Facts) -> CertifiedState:
        """Say whether the run is over, and what it recommends."""
        goals, question = goals_of(facts), facts.setting.question
        accounts = tuple(
            self.proof.deduce(evidence, goal, facts)
            for evidence, goal in zip(state.accounts, goals, strict=True)
        )
        abandoned = bool(
            state.violation or facts.notes.violation or facts.notes.overshoot
        )
        answer = None if abandoned else proved_answer(goals, accounts, state.means)
        regret = np.inf if state.model_regret is None else state.model_regret
        finished = regret <= facts.setting.epsilon if abandoned else answer is not None
        best_arm, selected = state.model_arm, state.selected
        if answer is not None and not question.is_single_best:
            selected = answer
        if answer is not None and question.threshold is None and best_arm not in answer:
            best_arm = int(answer[state.means[answer].argmax()])
        in_play = accounts[0].standing & facts.allowed
        in_play[best_arm if selected is None else np.r_[best_arm, selected]] = True
        if question.threshold is None and accounts[0].has_candidates:
            in_play[list(accounts[0].candidates)] = True
        return replace(
            state,
            accounts=accounts,
            abandoned=abandoned,
            finished=finished,
            best_arm=best_arm,
            selected=selected,
            in_play=in_play,
        )

    def report(self, state: CertifiedState, facts: Facts) -> Claim | NoClaim:
        if state.abandoned:
            return self.model_claim(state, facts, "the proof has been given up.")
        if state.finished:
            return self.proof.claim(state, facts)
        remedy = Message("more <pulls> would complete the proof.")
        return self.model_claim(state, facts, remedy)

    def warning(
        self, state: CertifiedState, facts: Facts, limits: Limits
    ) -> str | None:
        if facts.plans or limits.budget >= (fewest := self.proof.fewest_pulls(facts)):
            return None
        return Message(
            "A certificate for {:arm} needs {:pull} or more, and `max_pulls` is {:,}. "
            "The run will search, and its guarantee will be an estimate at best. Raise "
            "`max_pulls`, give `C`, or use `method='BayesianIdentifier'`.",
            *(facts.n_allowed, fewest, limits.budget),
        )

    def features(self) -> Features:
        return Features(self.Z.value, self.lost)

    def linearity(self, facts: Facts, arms: IntArray) -> Linearity:
        proof = self.proof
        assert isinstance(proof, ContrastProof), "no other proof is audited"
        return Linearity(proof.points.value[arms], proof.C, proof.slack)

    def resized(self, plan: Plan, limits: Limits, rng: np.random.Generator) -> Plan:
        sizes = RoundSizes(limits.size or 1, limits.pulls_left, 0, 0)
        counts = round_at_random(plan.counts, sizes.size(plan.counts.sum()), rng)
        return Plan(plan.arms[counts > 0], counts[counts > 0], plan.kind)

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        """Pulls that give no evidence, but something for the model to go on."""
        if facts.n_pulls:
            return None
        tally, left = facts.sample().tally(), limits.pulls_left
        if facts.setting.noise is None and tally.n_repeats < ENOUGH_REPEATS:
            repeats = max(4, 1 + ENOUGH_REPEATS / facts.n_allowed)
            if probe := probe_random_arms(facts, repeats, left // 2, rng, "search"):
                return self.resized(probe, limits, rng)
        if facts.n_rewards >= _FIRST_LOOK[0]:
            return None
        n_arms = int(np.clip(facts.n_allowed // 2, *_FIRST_LOOK))
        # A stated noise can only be tested on pulls that are repeated within a round.
        tested = bool(facts.setting.stated_noise)
        wanted = min(n_arms + tested * ENOUGH_REPEATS / 2, left / 4)
        size = _round_sizes(facts, limits).size(wanted)
        arms = rng.permutation(np.flatnonzero(facts.allowed))
        if tested:
            arms = arms[: max(n_arms, size // 2)]
        return Plan.of_counts(np.bincount(np.resize(arms, size)))

    def _noise(self, facts: Facts) -> float:
        """The scale that bets allow for. Any above the true one is valid."""
        if (noise := facts.setting.noise) is None:
            tally = facts.sample().tally()
            noise = tally.pooled_noise
            if tally.n_repeats < ENOUGH_REPEATS:
                modelled = float(self.posterior(facts).noise_variance.mean()) ** 0.5
                noise = max(noise, modelled)
        return max(noise, 1e-3 * facts.setting.epsilon)  # bets divide by it


def _round_sizes(facts: Facts, limits: Limits) -> RoundSizes:
    earlier = [plan.counts.sum() for plan in facts.plans[facts.notes.proof_start :]]
    return RoundSizes.after(earlier, limits.size or 1, limits.pulls_left, facts.n_pulls)
