"""Choose the cells and bets of a round on a table of arms by cases. Any are valid.

Every round backs candidates, predicts the cheapest mix of their cells and their rivals'
that would complete the proof, and takes a part of that. Where rows are short the mix
measures the candidates in full, which makes their means exact.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skpure._inference.betting.backing import Position
from skpure._inference.betting.bet_sizing import cautious_gaps
from skpure._inference.betting.case_design import CaseDesign, TableAdvice
from skpure._inference.betting.goal_planner import (
    GoalPlanner,
    predict_needs,
)
from skpure._inference.betting.pacing import FEW_PULLS, Proposal, RoundSizes, steady
from skpure._inference.proof.bands import BandBets
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.random_rounding import round_within
from skpure._typing import FloatArray, IntArray

# A round takes this share of what the proof is predicted to need. More saves rounds,
# and spends cells on early, poor predictions. So do the next two.
_PACE = 0.2
# The most by which a round adds to all cells.
_GROWTH = 0.25
# However few cells there are, a round may take this share of what is needed.
_LEAST_PACE = 0.02
# Cells for arms that may yet be best, as a share of the round and of an unseen row. A
# better candidate makes every rival cheaper to rule out.
_SEARCH_SHARE, _SEARCH_CAP = 0.5, 0.4
# A likely candidate is finished at once if that takes this share of a round.
_FINISH = 0.3
# Rivals are paced as if the search would close this share of the candidate's regret.
_GAIN_SHARE = 0.5
# Gaps are taken to be this many standard errors smaller than predicted, since a bet
# that is too large loses more than one that is too small. They keep this share of ε.
_CAUTION, _LEAST_GAP = 0.5, 0.5
# A leader with less chance than this to be best is drawn as the rival it will become.
_LIKELY = 0.2


class TableStakes(NamedTuple):
    """A round's stakes for each goal, and the design by which to draw its cells."""

    stakes: tuple[BandBets, ...]
    design: CaseDesign


def plan_table(
    accounts: Sequence[Evidence],
    goals: Sequence[Goal],
    table: TableAdvice,
    sizes: RoundSizes,
    rng: np.random.Generator,
    reserved: IntArray | int = 0,
) -> Proposal[TableStakes]:
    """Plan the round that follows `accounts`, the evidence for each of `goals`.

    Up to half of it goes to cells that are `reserved` to the estimates.
    """
    rows, means, sds, goal = table.rows, table.means, table.sds, goals[0]
    position = Position(accounts, goals, means, sds, rows)
    leaders = position.leaders
    gain = 0.0
    if goal.reference is None:
        gain = _GAIN_SHARE * max(table.last_of_best - means[leaders[-1]], 0)
    design = _design(table, goal, leaders, gain)
    planners = position.best_backing(design.bettor())
    needs = after_gain = predict_needs(planners)
    if gain:
        after_gain = predict_needs([replace(c, gain=gain) for c in planners])
    weights = _shares(table, planners[0], needs, after_gain)
    weights = np.maximum(weights, np.minimum(reserved, weights.sum()))
    left, to_go = rows.capacity * goal.allowed, float(needs.sum())
    size = sizes.size(max(weights.sum(), sizes.least(to_go)))
    counts = round_within(weights, left, min(size, left.sum()), rng)
    stakes = tuple(c.bets(counts, needs, _CAUTION) for c in planners)
    candidates = planners[0].evidence.candidates
    return Proposal(counts, candidates, TableStakes(stakes, design), to_go)


def _design(
    table: TableAdvice, goal: Goal, leaders: tuple[int, ...], gain: float
) -> CaseDesign:
    """Draws that suit the side of the line on which each arm is likely to end."""
    rows, means, last = table.rows, table.means, leaders[-1]
    line = goal.offset + gain + (0 if last == NO_CANDIDATE else means[last])
    above = means > line
    if goal.reference is None:
        above = np.isin(np.arange(len(means)), leaders) & (table.p_best > _LIKELY)
    above = (above | np.isinf(rows.high)) & np.isfinite(rows.low)
    gaps = np.where(above, means - line, line - means) + goal.epsilon
    if goal.reference is None:
        gaps[above] -= goal.epsilon / 2
    cautious = cautious_gaps(gaps, _CAUTION * table.sds, _LEAST_GAP * goal.epsilon)
    return CaseDesign(table, cautious, above)


def _shares(
    table: TableAdvice, planner: GoalPlanner, needs: FloatArray, after_gain: FloatArray
) -> FloatArray:
    """A part of what is needed, and something for arms that may yet be best.

    Rivals are paced by what they need if better candidates are found, since missing
    cells can be made good and needless ones cannot.
    """
    rows, goal, own = table.rows, planner.goal, planner.candidates
    weights = _PACE * after_gain + 0.01 * needs
    weights[own] = _PACE * needs[own]
    weights = np.minimum(weights, steady(rows.n_seen))
    most = max(
        _GROWTH * rows.n_seen.sum(),
        goal.allowed.sum(),
        FEW_PULLS,
        _LEAST_PACE * after_gain.sum(),
    )
    size = min(weights.sum(), most)
    weights *= size / max(weights.sum(), 1e-9)
    if goal.reference is None:
        p_best = table.p_best * (weights > 0) / goal.n_best
        search = np.minimum(_SEARCH_SHARE * size * p_best, steady(rows.n_seen))
        weights += np.minimum(search, _SEARCH_CAP * rows.capacity)
        finished = own[needs[own] <= _FINISH * p_best[own] * most]
        weights[finished] = needs[finished]
    return weights * min(1, most / max(weights.sum(), 1e-9))
