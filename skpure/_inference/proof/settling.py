"""Settle a round of the manual's proof, from its frozen bets and its rewards alone."""

import numpy as np

from skpure._inference.proof import contrasts, levels
from skpure._inference.proof.betting import Game
from skpure._inference.proof.evidence import Evidence, Goal
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray


def settle_levels(
    evidence: Evidence,
    edges: FloatArray,
    goal: Goal,
    game: Game,
    candidate: int,
    bets: levels.LevelBets,
    rewards: Sample,
) -> Evidence:
    """Steps 2a, 4 and 5. The result is on the cells of the bets, not of `edges`."""
    evidence = goal.clear(levels.regrid(evidence, edges, bets.edges).backing(candidate))
    return goal.clear(levels.add_round(evidence, game, goal.epsilon, bets, rewards))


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


def exact_means(pulls: Sample, allowed: BoolArray) -> FloatArray:
    """Without noise: NaN for an arm yet to be pulled, and -inf for an excluded one."""
    means = np.full(len(allowed), np.nan)
    means[pulls.arms] = pulls.rewards
    return np.where(allowed, means, -np.inf)


def settle_exactly(evidence: Evidence, means: FloatArray) -> Evidence:
    """Certify the best arm once all are known. That spends none of δ."""
    unknown = np.isnan(means).any()
    return evidence if unknown else evidence.conceded_to(int(means.argmax()))
