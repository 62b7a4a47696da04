"""The three ways to prove a candidate, each a way to plan a round and to close one.

`close` reads a frozen plan and that round's rewards, and nothing of the model.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from skpure._inference.planning.contrast_plan import plan_contrasts
from skpure._inference.planning.forecast import Forecast
from skpure._inference.planning.level_plan import plan_levels
from skpure._inference.planning.rounds import Proposal, RoundSizes
from skpure._inference.proof import contrasts, levels
from skpure._inference.proof.betting import BoundedGame, Game, SubGaussianGame
from skpure._inference.proof.evidence import Evidence, Goal, log_threshold
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray, IntArray
from skpure.identifiers._modelled import ModelState
from skpure.identifiers._records import Plan
from skpure.identifiers._run import Run


@dataclass(kw_only=True)
class CertifiedState(ModelState):
    """The fields of an `Evidence`, and what else a proof has settled."""

    candidate: int
    kept: FloatArray
    if_bad: FloatArray
    if_good: FloatArray
    cleared: BoolArray
    former: IntArray
    forgone: FloatArray
    edges: FloatArray = field(default_factory=lambda: np.empty(0))
    # [statistic, degrees of freedom] of the linear model's lack of fit.
    misfit: list[float] = field(default_factory=lambda: [0.0, 0])
    audited: bool = False
    audit_failed: bool = False
    abandoned: bool = False  # an assumption is refuted, so only the search goes on

    @property
    def evidence(self) -> Evidence:
        return Evidence(*(getattr(self, part.name) for part in fields(Evidence)))

    def adopt(self, evidence: Evidence) -> None:
        vars(self).update(vars(evidence))


class Proof:
    """What the proofs share. `kind` names their plans."""

    kind: str

    def __init__(self, run: Run[CertifiedState]) -> None:
        self.run, setting = run, run.setting
        threshold = log_threshold(setting.delta, run.notes.n_restarts)
        self.goal = Goal(setting.epsilon, threshold, run.allowed)

    def opening(self) -> dict[str, Any]:
        """The fields of the state before any evidence."""
        return dict(vars(Evidence.blank(1, self.run.setting.n_arms)))

    def fewest_pulls(self) -> int:
        """A budget under which a certificate is not worth trying for."""
        raise NotImplementedError


class ExactProof(Proof):
    """Without noise, pull each arm once and compare.

    That spends none of δ, so every pull counts, whatever its round or proof.
    """

    kind = "exact"

    def fewest_pulls(self) -> int:
        return self.run.n_allowed

    def known_means(self) -> FloatArray:
        """NaN for an arm that is yet to be pulled, and -inf for an excluded one."""
        pulls = self.run.select(self.run.is_pull)
        means = np.full(len(self.goal.allowed), np.nan)
        means[pulls.arms] = pulls.rewards
        return np.where(self.goal.allowed, means, -np.inf)

    def plan(self, room: RoundSizes) -> Plan:
        arms = np.flatnonzero(np.isnan(self.known_means()))[: room.left]
        return Plan(arms, np.ones(len(arms), np.intp), {"kind": self.kind})

    def compare(self, state: CertifiedState) -> None:
        """Certify the best arm, once all are known."""
        means = self.known_means()
        if not np.isnan(means).any():
            state.candidate = int(means.argmax())
            state.cleared[:] = True


class BettingProof(Proof):
    """A proof by e-processes, whose bets the model chooses."""

    def propose(
        self,
        forecast: Forecast,
        noise: float,
        room: RoundSizes,
        rng: np.random.Generator,
    ) -> Proposal:
        """The pulls, the candidate and the bets of the next round."""
        raise NotImplementedError

    def close(self, state: CertifiedState, plan: Plan, sample: Sample) -> None:
        """Add the evidence of a round."""
        raise NotImplementedError

    def freeze(self, proposal: Proposal, noise: float) -> Plan:
        """A plan from which `close` can settle the bets, however often."""
        return Plan.from_counts(
            proposal.counts,
            kind=self.kind,
            candidate=proposal.candidate,
            noise=noise,
            **proposal.bets._asdict(),
        )


class LevelProof(BettingProof):
    """Assume nothing about the features."""

    kind = "levels"

    def game(self, noise: float) -> Game:
        setting = self.run.setting
        # Bets on the range adapt to the variance, but cannot use a small stated noise.
        if setting.low is None or setting.high is None:
            return SubGaussianGame(noise)
        if noise < (setting.high - setting.low) / 4:
            return SubGaussianGame(noise)
        return BoundedGame(setting.low, setting.high)

    def opening(self) -> dict[str, Any]:
        setting = self.run.setting
        edges = levels.first_edges(self.game(setting.noise or 0.0), setting.epsilon)
        evidence = Evidence.blank(2, setting.n_arms)
        return vars(evidence) | {"edges": edges}

    def fewest_pulls(self) -> int:
        return 2 * self.run.n_allowed

    def propose(
        self,
        forecast: Forecast,
        noise: float,
        room: RoundSizes,
        rng: np.random.Generator,
    ) -> Proposal:
        state, game = self.run.state, self.game(noise)
        return plan_levels(
            state.evidence, game, state.edges, forecast, self.goal, room, rng
        )

    def close(self, state: CertifiedState, plan: Plan, sample: Sample) -> None:
        bets = levels.LevelBets(*(plan.data[name] for name in levels.LevelBets._fields))
        evidence = levels.regrid(state.evidence, state.edges, bets.edges)
        evidence = self.goal.clear(evidence.backing(plan.data["candidate"]))
        game = self.game(plan.data["noise"])
        evidence = levels.add_round(evidence, game, self.goal.epsilon, bets, sample)
        state.adopt(self.goal.clear(evidence))
        state.edges = bets.edges


class ContrastProof(BettingProof):
    """Assume that the means are close to a linear function of bounded norm."""

    kind = "contrasts"

    @property
    def is_nearly_linear(self) -> bool:
        """Whether the features miss so little that estimators will rely on them."""
        return bool(self.run.features["slack"] <= self.goal.epsilon / 2)

    def model(self, noise: float) -> contrasts.LinearClass:
        features = self.run.features
        return contrasts.LinearClass(
            features["C"] * features["points"], features["slack"], noise
        )

    def fewest_pulls(self) -> int:
        return 1

    def propose(
        self,
        forecast: Forecast,
        noise: float,
        room: RoundSizes,
        rng: np.random.Generator,
    ) -> Proposal:
        evidence, model = self.run.state.evidence, self.model(noise)
        return plan_contrasts(evidence, model, forecast, self.goal, room, rng)

    def close(self, state: CertifiedState, plan: Plan, sample: Sample) -> None:
        bets = contrasts.ContrastBets(
            *(plan.data[name] for name in contrasts.ContrastBets._fields)
        )
        evidence = self.goal.clear(state.evidence.backing(plan.data["candidate"]))
        model = self.model(plan.data["noise"])
        evidence = contrasts.add_round(
            evidence, model, self.goal.epsilon, bets, sample.tally()
        )
        state.adopt(self.goal.clear(evidence))


PROOFS: dict[str, Callable[[Run[CertifiedState]], Proof]] = {
    proof.kind: proof for proof in (ExactProof, LevelProof, ContrastProof)
}
