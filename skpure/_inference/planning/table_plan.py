"""Choose the cells and bets of a round on a table of arms by cases. Any are valid.

Every round backs candidates, predicts the cheapest mix of their cells and their rivals'
that would complete the proof, and takes a part of that. Where rows are short the mix
measures the candidates in full, which makes their means exact.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skpure._inference.planning.bet_sizing import cautious_gaps
from skpure._inference.planning.case_design import CaseDesign, TableForecast
from skpure._inference.planning.comparison import (
    LEADER_DOUBT,
    Comparison,
    best_backing,
    predict_needs,
)
from skpure._inference.planning.level_grid import on_fitting_cells
from skpure._inference.planning.random_rounding import round_within
from skpure._inference.planning.rounds import FEW_PULLS, Proposal, RoundSizes
from skpure._inference.proof.case_draws import Draws
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.levels import LevelBets, regrid
from skpure._inference.proof.table import clear_rivals
from skpure._typing import FloatArray

_PACE = 0.2
_OWN_PACE = 0.2
_GROWTH = 0.25
_FIRST = 1.0
_MAX_GROWTH = 0.7
_SEARCH_SHARE = 0.5
_SEARCH_CAP = 0.4
_FINISH = 0.3
_HOPE = 0.5
_CAUTION = 0.5
_TURN = 0.2
_NEED_SHARE = 0.02
_LEAST_DESIGN = 0.5
_DESIGN_CAUTION = 0.5
_GAP = 1.0


class TableBets(NamedTuple):
    """A round's stakes for each goal, and the cells drawn once they were fixed."""

    levels: tuple[LevelBets, ...]
    draws: Draws


def plan_table(
    accounts: Sequence[Evidence],
    goals: Sequence[Goal],
    table: TableForecast,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[TableBets]:
    """Plan the round that follows `accounts`, the evidence for each of `goals`."""
    rows, means, sds, goal = table.rows, table.means, table.sds, goals[0]
    leaders = goal.leaders(means - LEADER_DOUBT * sds)
    accounts = [
        _on_fitting_bands(evidence, g, leaders[-1], table)
        for evidence, g in zip(accounts, goals, strict=True)
    ]
    hope = 0.0
    if goal.reference is None:
        hope = _HOPE * max(table.last_of_best - means[leaders[-1]], 0)
    design = _design(table, goal, leaders, hope)
    bettor = design.bettor()

    def compare(candidates: tuple[int, ...]) -> list[Comparison]:
        return [
            Comparison(
                g,
                clear_rivals(evidence.backing(*candidates), g, rows),
                g.facing(bettor),
                g.sign * means,
                sds,
                g.facing(rows).lower,
            )
            for evidence, g in zip(accounts, goals, strict=True)
        ]

    candidates = best_backing(accounts[0], goal, means, leaders, compare)
    comparisons = compare(candidates)
    needs = hoped = predict_needs(comparisons)
    if hope:
        hoped = predict_needs([replace(c, hope=hope) for c in comparisons])
    weights = _shares(table, comparisons[0], needs, hoped)
    left, to_go = rows.n_unseen * goal.allowed, float(needs.sum())
    size = sizes.size(max(weights.sum(), sizes.least(to_go)))
    counts = round_within(weights, left, min(size, left.sum()), rng)
    # The stakes are fixed first, so that they cannot depend on the cases drawn.
    stakes = tuple(c.bets(counts, needs, _CAUTION) for c in comparisons)
    bets = TableBets(stakes, design.draw(counts, rng))
    return Proposal(counts, candidates, bets, to_go)


def _on_fitting_bands(
    evidence: Evidence, goal: Goal, leader: int, table: TableForecast
) -> Evidence:
    """Once the leader's mean is exact, a band begins at the one level that matters."""
    means = goal.sign * table.means
    evidence = on_fitting_cells(evidence, goal, leader, means, table.sds)
    edges, level = evidence.edges, means[leader] + goal.margin
    is_exact = leader != NO_CANDIDATE and not table.rows.n_unseen[leader]
    if is_exact and edges[0] < level < edges[-1]:
        return regrid(evidence, np.union1d(edges, [level]))
    return evidence


def _design(
    table: TableForecast, goal: Goal, leaders: tuple[int, ...], hope: float
) -> CaseDesign:
    """Draws that suit the side of the line on which each arm is likely to end."""
    rows, means, last = table.rows, table.means, leaders[-1]
    line = goal.offset + hope + (0 if last == NO_CANDIDATE else means[last])
    above = means > line
    if goal.reference is None:
        above = np.isin(np.arange(len(means)), leaders) & (table.p_best > _TURN)
    above = (above | np.isinf(rows.high)) & np.isfinite(rows.low)
    gaps = np.where(above, means - line, line - means) + goal.epsilon
    if goal.reference is None:
        gaps[above] -= goal.epsilon / 2
    gaps = _GAP * cautious_gaps(
        gaps, _DESIGN_CAUTION * table.sds, _LEAST_DESIGN * goal.epsilon
    )
    return CaseDesign(table, gaps, above)


def _shares(
    table: TableForecast, comparison: Comparison, needs: FloatArray, hoped: FloatArray
) -> FloatArray:
    """A part of what is needed, and something for arms that may yet be best.

    Rivals are paced by what they need if better candidates are found, since missing
    cells can be made good and needless ones cannot.
    """
    rows, goal, own = table.rows, comparison.goal, comparison.candidates
    weights = _PACE * hoped + 0.01 * needs
    weights[own] = _OWN_PACE * needs[own]
    steady = _MAX_GROWTH * (1 + rows.n_seen)
    weights = np.minimum(weights, steady)
    most = max(
        _GROWTH * rows.n_seen.sum(),
        _FIRST * goal.allowed.sum(),
        FEW_PULLS,
        _NEED_SHARE * hoped.sum(),
    )
    size = min(weights.sum(), most)
    weights *= size / max(weights.sum(), 1e-9)
    if goal.reference is None:
        p_best = table.p_best * (weights > 0) / goal.n_best
        search = np.minimum(_SEARCH_SHARE * size * p_best, steady)
        weights += np.minimum(search, _SEARCH_CAP * rows.n_unseen)
        finished = own[needs[own] <= _FINISH * p_best[own] * most]
        weights[finished] = needs[finished]
    return weights * min(1, most / max(weights.sum(), 1e-9))
