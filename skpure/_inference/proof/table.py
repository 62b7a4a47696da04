"""The proof by levels on a finite table of arms by cases (doc/certified_cases.rst)."""

import numpy as np

from skpure._inference.proof.case_draws import Draws, MeanEstimates
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence, Goal
from skpure._inference.proof.levels import LevelBets, add_outcomes, clear_within
from skpure._inference.proof.rows import Rows
from skpure._typing import FloatArray


def clear_rivals(
    evidence: Evidence, goal: Goal, edges: FloatArray, rows: Rows
) -> Evidence:
    """Clear the levels that bets have refuted, or that seen cells make impossible.

    A rival's mean is at most its `upper`. If the candidate is bad, the best mean is
    more than ε above the candidate's `lower`.
    """
    floor = -np.inf
    if evidence.candidate != NO_CANDIDATE:
        floor = rows.lower[evidence.candidate] + goal.epsilon
    return goal.clear(clear_within(evidence, goal.threshold, edges, floor, rows.upper))


def settle_draws(
    evidence: Evidence,
    goal: Goal,
    rows: Rows,
    bets: LevelBets,
    draws: Draws,
    rewards: FloatArray,
) -> Evidence:
    """Settle a round. `rows` holds the cells that were known when it was drawn.

    `evidence` backs the round's candidate, and is on the edges of `bets`.
    """
    evidence = clear_rivals(evidence, goal, bets.edges, rows)
    estimates = MeanEstimates.of(rows, draws, rewards)
    evidence = add_outcomes(evidence, goal.epsilon, bets, estimates)
    rows = rows.with_cells(draws.arms, rewards)
    return clear_rivals(evidence, goal, bets.edges, rows)


def proved_arm(
    evidence: Evidence, goal: Goal, edges: FloatArray, rows: Rows
) -> int | None:
    """The candidate if it is proved, or else the arm with the best lower bound.

    Every candidate's account is valid at once, so trying two costs nothing.
    """
    surest = np.flatnonzero(goal.allowed)[rows.lower[goal.allowed].argmax()]
    for arm in (evidence.candidate, int(surest)):
        backed = clear_rivals(evidence.backing(arm), goal, edges, rows)
        if arm != NO_CANDIDATE and backed.cleared.all():
            return arm
    return None
