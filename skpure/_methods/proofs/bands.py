"""The proof on independent pulls that assumes nothing about the features."""

from dataclasses import dataclass

import numpy as np

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.band_plan import plan_bands
from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.bands import BandBets, Rewards, first_edges
from skpure._inference.proof.betting import game_for
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.settling import settle_bands
from skpure._inference.tally import Sample
from skpure._methods.proofs.base import Brief, Offer, Proof, goals_of
from skpure._methods.proofs.first_look import noise_for_bets
from skpure._run.facts import Facts
from skpure._run.records import Deferred, Plan, Setting


@dataclass(frozen=True, eq=False, kw_only=True)
class BandPlan(Plan):
    """A round of bets on the bands of the means."""

    candidates: tuple[int, ...]
    noise: float
    bets: Deferred[tuple[BandBets, ...]]  # for each goal


class BandProof(Proof[Posterior]):
    """Bets on each arm's own rewards."""

    def fewest_pulls(self, facts: Facts) -> int:
        return 2 * facts.n_allowed

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        game = game_for(*setting.ends, setting.noise or 0.0)
        return goal.opening(first_edges(goal, game.low, game.high))

    def advice(
        self, posterior: Posterior, facts: Facts, rng: np.random.Generator
    ) -> Advice:
        """All that the planner is told by the model, right or wrong."""
        n_best = facts.setting.question.n_leaders
        return Advice.of(posterior, facts.sample(), rng, n_best)

    def offer(self, posterior: Posterior, brief: Brief) -> Offer:
        accounts, facts, sizes, reserved, rng = brief
        noise = noise_for_bets(posterior, facts)
        counts, candidates, bets, pulls_to_go = plan_bands(
            accounts,
            goals_of(facts),
            game_for(*facts.setting.ends, noise),
            self.advice(posterior, facts, rng)._replace(reserved=reserved),
            sizes,
            rng,
        )
        plan = BandPlan.of_counts(
            counts, "levels", candidates=candidates, noise=noise, bets=Deferred.of(bets)
        )
        return Offer(plan, pulls_to_go)

    def settle(
        self, accounts: tuple[Evidence, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[Evidence, ...]:
        if not isinstance(plan, BandPlan):
            return accounts
        outcomes = Rewards.of(game_for(*facts.setting.ends, plan.noise), rewards)
        each = zip(accounts, goals_of(facts), plan.bets.value, strict=True)
        return tuple(
            settle_bands(evidence, goal, plan.candidates, bets, outcomes)
            for evidence, goal, bets in each
        )
