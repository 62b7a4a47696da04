"""The proof on a finite table of arms by cases (doc/methods/certified_cases.rst)."""

from typing import NamedTuple

import numpy as np

from skpure._inference.proof.bands import BandBets, clear_within, regrid
from skpure._inference.proof.case_draws import Draws, MeanEstimates
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.rows import Rows
from skpure._inference.proof.settling import settle_bands
from skpure._typing import FloatArray


class TableBets(NamedTuple):
    """A round's stakes for each goal, and the cells drawn once they were fixed."""

    stakes: tuple[BandBets, ...]
    draws: Draws


def clear_rivals(evidence: Evidence, goal: Goal, rows: Rows) -> Evidence:
    """Clear the heights that bets have refuted, or that seen cells make impossible.

    A height is at most the rival's `upper`, and more than the margin above the `lower`
    of a bad candidate.
    """
    rows, floors = goal.facing(rows), np.array([-np.inf])
    if evidence.has_candidates:
        floors = rows.lower[list(evidence.candidates)] + goal.margin
    return goal.clear(clear_within(evidence, goal.needed, floors, rows.upper))


def settle_draws(
    evidence: Evidence,
    goal: Goal,
    rows: Rows,
    candidates: tuple[int, ...],
    bets: BandBets,
    draws: Draws,
    rewards: FloatArray,
) -> Evidence:
    """Settle a round. `rows` holds the cells that were known when it was drawn."""
    evidence = regrid(evidence, bets.edges).backing(*candidates)
    evidence = clear_rivals(evidence, goal, rows)
    estimates = MeanEstimates.of(rows, draws, rewards)
    evidence = settle_bands(evidence, goal, candidates, bets, estimates)
    return clear_rivals(
        evidence, goal, rows.with_cells(draws.arms, draws.cases, rewards)
    )


def strongest_account(evidence: Evidence, goal: Goal, rows: Rows) -> Evidence:
    """Back the arms with the best lower bounds, if only that completes the proof.

    Every candidate's account is valid at once, so trying others costs nothing.
    """
    evidence = clear_rivals(evidence, goal, rows)
    surest = clear_rivals(evidence.backing(*goal.leaders(rows.lower)), goal, rows)
    is_proved = evidence.has_candidates and evidence.cleared.all()
    return surest if surest.cleared.all() and not is_proved else evidence
