"""Settle a round of the manual's proof, from its frozen bets and its rewards alone."""

import numpy as np

from skpure._inference.proof import bands, contrasts
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray


def settle_bands(
    evidence: Evidence,
    goal: Goal,
    candidates: tuple[int, ...],
    bets: bands.BandBets,
    outcomes: bands.Outcomes,
) -> Evidence:
    """Steps 2a, 4 and 5. The result is on the bands of the bets."""
    evidence = goal.clear(bands.regrid(evidence, bets.edges).backing(*candidates))
    outcomes = goal.facing(outcomes)
    return goal.clear(bands.add_round(evidence, goal.margin, bets, outcomes))


def settle_contrasts(
    evidence: Evidence,
    goal: Goal,
    model: contrasts.LinearClass,
    candidate: int,
    bets: contrasts.ContrastBets,
    rewards: Sample,
) -> Evidence:
    """Steps 2b, 4 and 5."""
    evidence, tally = goal.clear(evidence.backing(candidate)), rewards.tally()
    return goal.clear(contrasts.add_round(evidence, model, goal.epsilon, bets, tally))


def settle_by_range(
    evidence: Evidence, goal: Goal, low: float, high: float
) -> Evidence:
    """If the range of the rewards leaves no room for a lead, no rival has one."""
    lowest, top = bands.first_edges(goal, low, high)
    if lowest < top:
        return evidence
    anyone = goal.leaders(np.zeros(len(goal.allowed)))
    return evidence.backing(*anyone).conceding(True)


def exact_means(pulls: Sample, allowed: BoolArray) -> FloatArray:
    """Without noise: NaN for an arm yet to be pulled, and 0 for an excluded one."""
    means = np.full(len(allowed), np.nan)
    means[pulls.arms] = pulls.rewards
    return np.where(allowed, means, 0)


def settle_exactly(evidence: Evidence, goal: Goal, means: FloatArray) -> Evidence:
    """Compare the arms once all are known. That spends none of δ."""
    if np.isnan(means).any():
        return evidence
    means = goal.sign * means
    evidence = evidence.backing(*goal.leaders(means))
    lowest = means[list(evidence.candidates)].min() if evidence.has_candidates else 0
    return goal.clear(evidence.conceding(means <= lowest + goal.margin))
