"""Prove an answer about new cases, from a sample of them."""

import math

import numpy as np

from skpure._inference.betting.prefix_plan import (
    CellQueues,
    groups_needed,
    lead_scores,
    wanted_lengths,
)
from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal, evidence_needed, undecided
from skpure._inference.proof.paired import CaseOrder, Prefixes, paired_account
from skpure._inference.random_rounding import round_within
from skpure._inference.tally import Pulls
from skpure._messages import Message, Option
from skpure._methods.proofs.base import Brief, Offer, Proof, goals_of, lacking_range
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, Plan

_ORDER_STREAM = 11  # part of the file format
_HALVINGS = 14
_NONE_LARGER = Message(
    "no new <case>, or group of <cases>, weighs more than the heaviest of these"
)


class PairedProof(Proof[Posterior]):
    """Bets on differences along one random order of the cases. It uses no model."""

    def obstacle(self, facts: Facts) -> Message | None:
        return lacking_range(facts, Message("new <cases>"))

    def goals(self, facts: Facts) -> tuple[Goal, ...]:
        """Once the cases have run out, these are for the least ε that they prove."""
        goals = _paired_goals(facts)
        if self.obstacle(facts):
            return goals
        prefixes = _prefixes(facts)
        is_short = prefixes.lengths < len(prefixes.sizes)
        if is_short.all():
            return goals
        scores = lead_scores(prefixes)

        def widened(epsilon: float) -> tuple[Goal, ...]:
            return tuple(goal._replace(epsilon=epsilon) for goal in goals)

        def standing(epsilon: float) -> np.ndarray:
            return undecided(
                [paired_account(goal, prefixes, scores) for goal in widened(epsilon)]
            )

        low, high = goals[0].epsilon, 2 * (prefixes.high - prefixes.low)
        backed = [arm for arm in goals[0].leaders(scores) if arm != NO_CANDIDATE]
        rivals = standing(low)
        if not rivals.any() or is_short[rivals].any() or is_short[backed].any():
            return goals
        for _ in range(_HALVINGS):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if standing(middle).any() else (low, middle)
        return widened(high)

    def fewest_pulls(self, facts: Facts) -> int:
        return 2 * facts.n_allowed

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        return None

    def offer(self, posterior: Posterior, brief: Brief) -> Offer | None:
        facts = brief.facts
        goals, prefixes = self.goals(facts), _prefixes(facts)
        scores, cells = lead_scores(prefixes), facts.sample()
        accounts = [paired_account(goal, prefixes, scores) for goal in goals]
        lengths, to_go = wanted_lengths(prefixes, goals, accounts)
        queues = CellQueues(prefixes, Pulls(cells.arms, cells.cases))
        wanted = queues.n_within(lengths)
        if not wanted.any():
            return None
        left = queues.n_within(len(prefixes.sizes) * facts.allowed)
        size = min(brief.sizes.size(wanted.sum()), left.sum())
        counts = round_within(1.0 * wanted, left, size, brief.rng)
        return Offer(Plan.of_cells(queues.first(counts), "prefixes"), to_go)

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        if self.obstacle(facts):
            return evidence
        prefixes = _prefixes(facts)
        return paired_account(goal, prefixes, lead_scores(prefixes))

    def claim(self, best_arm: int, facts: Facts) -> Claim:
        is_uneven = facts.target.groups is not None or facts.target.weights is not None
        goals, prefixes = _paired_goals(facts), _prefixes(facts)
        accounts = [paired_account(g, prefixes, lead_scores(prefixes)) for g in goals]
        growth = max(groups_needed(prefixes, goals, accounts) / len(prefixes.sizes), 1)
        needed = growth * facts.target.n_cases
        return Claim(
            self.goals(facts)[0].epsilon,
            (_NONE_LARGER,) * is_uneven,
            n_cases_needed=math.ceil(needed) if needed < 1e15 else None,
        )

    def warning(self, facts: Facts, budget: int) -> Message | None:
        goal, prefixes = _paired_goals(facts)[0], _prefixes(facts)
        share = min(goal.epsilon / (prefixes.high - prefixes.low), 0.99)
        # Two arms that never differ are the easiest of close calls.
        growth = goal.needed / -math.log1p(-share) / prefixes.sizes.sum()
        if growth <= 1:
            return super().warning(facts, budget)
        return Message(
            "On new <cases>, a certificate at {} takes {:case} or more unless the "
            "answer is far ahead, and there are {:,}. If they run out, the run "
            "certifies the margin that they do support.",
            Option("epsilon", goal.epsilon),
            math.ceil(growth * facts.target.n_cases),
            facts.target.n_cases,
        )


def _paired_goals(facts: Facts) -> tuple[Goal, ...]:
    """Step N3: the bar allows for every pair of arms that could make a wrong answer."""
    goals, setting = goals_of(facts), facts.setting
    needed = goals[0].needed
    if n_restarts := facts.notes.n_restarts:  # what changed may depend on these cells
        n_pairs = setting.n_arms * (setting.n_arms + 1)
        needed = evidence_needed(setting.delta, n_restarts) + math.log(n_pairs)
    elif goals[0].reference is None:
        needed += math.log(max(facts.n_allowed - goals[0].n_best, 1))
    return tuple(goal._replace(needed=needed) for goal in goals)


def _prefixes(facts: Facts) -> Prefixes:
    setting = facts.setting
    order = CaseOrder.drawn(facts.target, setting.rng(0, _ORDER_STREAM))
    return Prefixes.of(facts.first_readings(), order, setting.n_arms, *setting.ends)
