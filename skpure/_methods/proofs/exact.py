"""Without noise, pull each arm once and compare."""

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.settling import exact_means, settle_exactly
from skpure._methods.proofs.base import Brief, Offer, Proof
from skpure._run.facts import Facts
from skpure._run.records import Limits, Plan
from skpure._typing import FloatArray


class ExactProof(Proof[Posterior]):
    """Pulls of any round count, and no bet is made."""

    def fewest_pulls(self, facts: Facts) -> int:
        return facts.n_allowed

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        is_affordable = limits.budget >= self.fewest_pulls(facts)
        return None if is_affordable else super().first_look(facts, limits, rng)

    def offer(self, posterior: Posterior, brief: Brief) -> Offer:
        arms = np.flatnonzero(np.isnan(_known_means(brief.facts)))[: brief.sizes.left]
        return Offer(Plan(arms, np.ones(len(arms), np.intp), "exact"), len(arms))

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        evidence = super().deduce(goal.opening(), goal, facts)
        return settle_exactly(evidence, goal, _known_means(facts))


def _known_means(facts: Facts) -> FloatArray:
    return exact_means(facts.select(facts.is_pull), facts.allowed)
