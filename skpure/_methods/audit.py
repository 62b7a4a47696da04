"""The audit of a method that rests on rewards being linear in the features."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from skpure._inference.proof.audit import Misfit, audit_noise, lack_of_fit
from skpure._inference.tally import Sample
from skpure._messages import Message, Option
from skpure._run.assumptions import noise_doubts
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import Claim, Features, Intervals, Limits, NoClaim, Plan, State
from skpure._typing import FloatArray, IntArray, Matrix

# Repeats that pin an unknown noise down to about a tenth.
ENOUGH_REPEATS = 60
# More arms expose more kinds of misfit, and each costs (noise / epsilon)² pulls.
_N_PROBED_ARMS = 30
_AUDIT_SHARE_OF_BUDGET = 1 / 4


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditState(State):
    """What an audit has found, in the state of a method that may have one."""

    misfit: Misfit = Misfit()  # noqa: RUF009 (it is immutable)
    audited: bool = False
    audit_failed: bool = False


A = TypeVar("A", bound=AuditState)


class Linearity(NamedTuple):
    """The means of some arms are within `error` of ``c + points @ θ``, |θ| ≤ `norm`."""

    points: FloatArray
    norm: float
    error: float


class Auditable(Method[A]):
    """A method that can say what it assumes of the features."""

    @abstractmethod
    def linearity(self, facts: Facts, arms: IntArray) -> Linearity:
        """What is assumed of these arms."""

    def rests_on_a_guess(self) -> bool:
        """Whether no certificate can follow, so that an audit is not worth pulls."""
        return False

    def resized(self, plan: Plan, limits: Limits, rng: np.random.Generator) -> Plan:
        """Bring an audit's round to a size that this method's rounds may have."""
        return plan


@dataclass(eq=False)
class Audited(Method[A]):
    """Opens with a round that tests `method`'s assumption, and tests all later ones."""

    method: Auditable[A]

    def begin(self, facts: Facts, earlier: A | None = None) -> A:
        state = self.method.begin(facts, earlier)
        # What the rounds before a restart refute stays so, unless its arm is excluded.
        kept = facts.is_pull & facts.allowed[facts.ledger.arm]
        for number in range(1, facts.notes.proof_start + 1):
            if (entries := kept & (facts.ledger.round == number)).any():
                state = self._tested(state, facts, facts.select(entries))
        passed = earlier is not None and earlier.audited and not earlier.violation
        return replace(state, audited=passed)

    def plan(
        self, state: A, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        refuted = state.violation or facts.notes.violation or facts.notes.overshoot
        in_doubt = refuted or noise_doubts(facts) or self.method.rests_on_a_guess()
        if not (state.audited or in_doubt):
            repeats = ((facts.setting.noise or 0.0) / facts.setting.epsilon) ** 2
            most = int(_AUDIT_SHARE_OF_BUDGET * limits.pulls_left)
            if audit := probe_random_arms(facts, repeats, most, rng, "audit"):
                return self.method.resized(audit, limits, rng)
        return self.method.plan(state, facts, limits, rng)

    def settle(self, state: A, facts: Facts, plan: Plan, rewards: Sample) -> A:
        state = self.method.settle(state, facts, plan, rewards)
        state = self._tested(state, facts, rewards)
        if plan.kind != "audit":
            return state
        return replace(state, audited=True, audit_failed=bool(state.violation))

    def estimate(self, state: A, facts: Facts) -> A:
        state = self.method.estimate(state, facts)
        if self.method.rests_on_a_guess() and not state.violation:
            state = self._tested_together(state, facts)
        return replace(state, finished=state.finished or state.audit_failed)

    def _tested(self, state: A, facts: Facts, rewards: Sample) -> A:
        setting, tally = facts.setting, rewards.tally()
        if setting.noise is None:
            return state
        points, norm, error = self.method.linearity(facts, tally.arms)
        noise = audit_noise(setting.noise, tally, setting.epsilon)
        own = Misfit(lack_of_fit(points, tally, noise, norm, error), len(points))
        state = replace(state, misfit=state.misfit.plus(own))
        if own.is_excessive or state.misfit.is_excessive:
            return replace(state, violation=state.violation or _no_fit(norm))
        return state

    def _tested_together(self, state: A, facts: Facts) -> A:
        """With no round of its own, the audit needs every arm that has a reward."""
        tally = facts.select(facts.is_pull & facts.allowed[facts.ledger.arm]).tally()
        if (noise := facts.setting.noise) is None and tally.n_repeats < ENOUGH_REPEATS:
            return state
        if not tally.arms.size:
            return state
        points, norm, error = self.method.linearity(facts, tally.arms)
        noise = tally.pooled_noise if noise is None else noise
        noise = audit_noise(noise, tally, facts.setting.epsilon)
        n_fitted = np.linalg.matrix_rank(points - points[0]) + 1
        dof = len(points) - int(n_fitted) * math.isinf(norm)
        misfit = Misfit(lack_of_fit(points, tally, noise, norm, error), dof)
        return replace(state, violation=_no_fit(norm)) if misfit.is_excessive else state

    def report(self, state: A, facts: Facts) -> Claim | NoClaim:
        return self.method.report(state, facts)

    def features(self) -> Features:
        return self.method.features()

    def predict(self, state: A, facts: Facts, rows: Matrix) -> FloatArray:
        return self.method.predict(state, facts, rows)

    def intervals(self, state: A, facts: Facts) -> Intervals | None:
        return self.method.intervals(state, facts)

    def dimension(self, plan: Plan) -> int | None:
        return self.method.dimension(plan)

    def loosened(self, state: A, facts: Facts) -> A:
        return self.method.loosened(state, facts)

    def survives_replay(self, before: A, after: A) -> bool:
        return self.method.survives_replay(before, after)

    def warning(self, state: A, facts: Facts, limits: Limits) -> str | None:
        return self.method.warning(state, facts, limits)


def probe_random_arms(
    facts: Facts, repeats: float, most: int, rng: np.random.Generator, kind: str
) -> Plan | None:
    """Pull some random arms `repeats` times each, but `most` times in all."""
    n_arms = min(_N_PROBED_ARMS, facts.n_allowed, most // 2)
    if not n_arms:
        return None
    arms = np.sort(rng.choice(np.flatnonzero(facts.allowed), n_arms, replace=False))
    count = max(2, math.ceil(min(repeats, most // n_arms) - 1e-9))
    return Plan(arms, np.full(n_arms, count), kind)


def vacuous_norm(C: float, diameter: float, epsilon: float) -> str | None:
    """Object to a `C` that all but states that every arm is ε-good."""
    if diameter == 0 or C * diameter > 2 * epsilon:
        return None
    return Message(
        "{} says that no two <arms> differ by more than {:.3g}, which assumes the "
        "answer at {}. C is in units of reward per unit of feature: raise it.",
        *(Option("C", C), C * diameter, Option("epsilon", epsilon)),
    )


def _no_fit(norm: float) -> Message:
    bound, remedy = "", ""
    if math.isfinite(norm):
        bound = Message(" with norm at most {}", Option("C", norm))
        remedy = Message("raise `C` or `misspecification`, ")
    return Message(
        "No linear function of the <features>{} fits the <rewards>. To go on, {}use "
        "richer <features>, or use `method='CertifiedIdentifier'` without `C`, which "
        "assumes nothing about them.",
        bound,
        remedy,
    )
