"""What the elimination methods share: rounds that halve a tolerance."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray
from skpure._validation import check_number
from skpure.design import round_design
from skpure.identifiers._audit import ENOUGH_REPEATS, probe_random_arms
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._records import Plan, State

_PILOT_PULLS = 120
_REPEATS_TO_TEST_NOISE = 30


@dataclass(kw_only=True)
class EliminationState(State):
    """The progress of an elimination."""

    eliminated_at: IntArray
    tolerance: float | None = None  # of the next round, once one has closed
    epsilon: float | None = None  # the least regret shown for best_arm
    # For methods that audit: [statistic, degrees of freedom] of the lack of fit.
    misfit: list[float] = field(default_factory=lambda: [0.0, 0])
    audited: bool = False


class Verdict(NamedTuple):
    """The outcome of a round: the arms to drop, and a bound on its leader's regret."""

    dropped: IntArray
    leader: int
    epsilon: float


class Round(NamedTuple):
    """What a method is told when it plans. `k` counts eliminating rounds from 1."""

    k: int
    tolerance: float
    noise: float
    survivors: IntArray


E = TypeVar("E", bound=EliminationState)


class BaseElimination(BaseIdentifier[E]):
    """A method says what to pull at a tolerance, and whom the rewards then rule out.

    A plan's ``kind`` is "elimination", or else it gives no evidence: "pilot" for
    the noise, "audit", or "leftover" for a budget too small for the design.
    """

    @abstractmethod
    def _plan_elimination(self, this: Round) -> Plan:
        """Plan a round, through `_share_out`."""

    @abstractmethod
    def _judge(self, state: E, plan: Plan, tally: Tally) -> Verdict:
        """Decide from this round's rewards alone."""

    @abstractmethod
    def _estimate(self, state: E, tally: Tally) -> FloatArray:
        """Estimate every arm's mean from all rewards, of which there are some."""

    @property
    def eliminated_at_(self) -> IntArray:
        """The round, from 1, in which each arm was dropped; 0 if it was not."""
        return self._run.state.eliminated_at.copy()

    def _schedule(self, zeta: float, initial_tolerance: float | None) -> dict[str, Any]:
        """Check the parameters of the rounds, for a method's `_prepare` to freeze."""
        if initial_tolerance is not None:
            initial_tolerance = check_number(initial_tolerance, "initial_tolerance")
        return {"zeta": check_number(zeta, "zeta"), "tolerance": initial_tolerance}

    def _initial_state(self) -> E:
        n_arms, allowed = self._run.setting.n_arms, self._run.allowed
        return self._state_class(
            best_arm=int(allowed.argmax()),
            means=np.full(n_arms, np.nan),
            in_play=allowed,
            eliminated_at=np.zeros(n_arms, dtype=np.intp),
        )

    def _restart_proof(self, state: E) -> E:
        passed_audit = state.audited and not state.violation
        return replace(self._initial_state(), audited=passed_audit)

    def _rewind_proof(self, state: E) -> E:
        return replace(self._initial_state(), audited=state.audited)

    def _replay_stands(self, before: E, after: E) -> bool:
        return np.array_equal(before.eliminated_at, after.eliminated_at)

    @property
    def _noise(self) -> float:
        stated = self._run.setting.noise
        return self._run.sample().tally().pooled_noise if stated is None else stated

    def _plan_round(self, n: int | None, rng: np.random.Generator) -> Plan | None:
        run = self._run
        if pilot := self._plan_pilot(rng):
            return pilot
        noise = self._noise
        this = Round(
            k=1 + sum(plan.data["kind"] == "elimination" for plan in run.plans),
            tolerance=run.state.tolerance or self._first_tolerance(noise),
            noise=noise,
            survivors=np.flatnonzero(run.state.in_play),
        )
        return self._plan_elimination(this)

    def _plan_pilot(self, rng: np.random.Generator) -> Plan | None:
        """Repeat some pulls, if the noise has to be estimated."""
        run, left = self._run, self._pulls_left
        if run.setting.noise is not None:
            return None
        has_tried = any(plan.data["kind"] == "pilot" for plan in run.plans)
        if run.sample().tally().n_repeats >= (1 if has_tried else ENOUGH_REPEATS):
            return None
        repeats = max(4, _PILOT_PULLS // run.n_allowed)
        return probe_random_arms(run, repeats, left // 2, rng, "pilot") or Plan(
            np.array([run.state.best_arm]), np.array([left]), {"kind": "pilot"}
        )

    def _first_tolerance(self, noise: float) -> float:
        """The user's, or else ε times a power of two, near half the largest gap."""
        epsilon = self._run.setting.epsilon
        if given := self._run.features.get("tolerance"):
            return float(given)
        if noise == 0:
            return epsilon
        # Rounds far above the noise cost the least that a round can, and add little.
        wanted = min(self._largest_gap() / 2, max(4 * epsilon, 2 * noise))
        if math.isinf(self._largest_gap()):
            wanted = max(4 * epsilon, noise / 4)
        return epsilon * 2 ** math.ceil(math.log2(max(wanted / epsilon, 1)) - 1e-9)

    def _largest_gap(self) -> float:
        return self._run.setting.width or math.inf

    def _share_out(
        self,
        this: Round,
        arms: IntArray,
        weights: FloatArray,
        n_pulls: float,
        **data: Any,
    ) -> Plan:
        """Round a design over `arms` to `n_pulls`, as far as the budget allows."""
        support = np.flatnonzero(weights)
        support = support[np.argsort(arms[support])]
        arms, weights, left = arms[support], weights[support], self._pulls_left
        if left < len(arms):
            heaviest = np.sort(np.argsort(-weights, kind="stable")[:left])
            return Plan(arms[heaviest], np.ones(left, np.intp), {"kind": "leftover"})
        if this.noise == 0:
            n_pulls = len(arms)
        elif zeta := self._run.features.get("zeta"):
            # From here on, rounding raises no variance by more than 1 + zeta.
            n_pulls = max(n_pulls, len(arms) * (1 + zeta) / zeta)
        if this.k == 1 and this.noise and not self._run.setting.noise_is_from_range:
            n_pulls = max(n_pulls, len(arms) + _REPEATS_TO_TEST_NOISE)
        total = max(math.ceil(min(n_pulls * (1 - 1e-12), left)), len(arms))
        frozen = {
            "kind": "elimination",
            "round": len(self._run.plans) + 1,
            "cut_short": bool(n_pulls * (1 - 1e-12) > left),
            "weights": weights,
        }
        return Plan(arms, round_design(weights, total), this._asdict() | frozen | data)

    def _close_round(self, state: E, plan: Plan, sample: Sample) -> None:
        if plan.data["kind"] != "elimination":
            return
        verdict = self._judge(state, plan, sample.tally())
        state.in_play[verdict.dropped] = False
        state.eliminated_at[verdict.dropped] = plan.data["round"]
        # A round that the budget cut short may show less than the one before.
        if (
            state.epsilon is None
            or verdict.epsilon <= state.epsilon
            or not state.in_play[state.best_arm]
        ):
            state.best_arm, state.epsilon = int(verdict.leader), float(verdict.epsilon)
        state.tolerance = plan.data["tolerance"] / (1 if plan.data["cut_short"] else 2)
        state.finished |= state.epsilon <= self._run.setting.epsilon

    def _learn(self, state: E) -> None:
        tally = self._run.sample().tally()
        if not len(tally.arms):
            return
        state.means = self._estimate(state, tally)
        if state.epsilon is None:  # once there is a claim, it names the arm
            state.best_arm = int(np.where(state.in_play, state.means, -np.inf).argmax())
