"""Prove a decision about a table of arms by cases, from a part of its cells."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skpure._inference.betting.case_design import CaseDesign, TableAdvice
from skpure._inference.betting.decision_plan import (
    Gauge,
    allot,
    choose_targets,
    rough_heights,
)
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.proof.case_draws import Draws, draw_round
from skpure._inference.proof.ceilings import (
    Ceilings,
    Lines,
    Wagers,
    lines_of_draws,
    mirrored_draws,
)
from skpure._inference.proof.decisions import Side
from skpure._inference.proof.rows import Rows
from skpure._inference.question import Best
from skpure._inference.tally import Pulls
from skpure._messages import Message
from skpure._methods.proofs.base import Brief, Offer
from skpure._methods.proofs.decisions import (
    DecisionProof,
    gauge_of,
    models_of,
    sides_of,
    terms_of,
)
from skpure._methods.proofs.table import TableProof, rows_of
from skpure._run.budget import prices_of
from skpure._run.facts import Facts
from skpure._run.records import Deferred, Limits, Plan
from skpure._typing import BoolArray, FloatArray, IntArray


class DrawnWagers(NamedTuple):
    """Each arm's cases are drawn for one pair of sides, which alone bets on them."""

    pairs: IntArray  # for each arm of the round
    wagers: tuple[Wagers, ...]  # for each side
    draws: Draws  # in the sign of the outcome that each arm's pair is about


@dataclass(frozen=True, eq=False, kw_only=True)
class TableCeilingPlan(Plan):
    """A round of bets on cells that were drawn at random."""

    bets: Deferred[DrawnWagers]


class TableDecisionProof(DecisionProof[TablePosterior]):
    """Bets on cases that are drawn at random, and what seen cells make certain."""

    def obstacle(self, facts: Facts) -> Message | None:
        for name in facts.setting.question.decisive:
            obstacle = TableProof().obstacle(facts.of_outcome(name))
            if facts.setting.outcomes[name].noise and facts.target.is_one_table:
                obstacle = Message(
                    "Its `noise` says that <cells> differ when repeated, but the "
                    "<reward>'s own `noise` is not above 0."
                )
            if obstacle:
                return Message("In the outcome {!r}: {}", name, obstacle)
        return TableProof().obstacle(facts) or super().obstacle(facts)

    def fewest_pulls(self, facts: Facts) -> int:
        return TableProof().fewest_pulls(_for_the_best(facts))

    def warning(self, facts: Facts, budget: int) -> Message | None:
        return TableProof().warning(_for_the_best(facts), budget)

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        return None

    def certain(self, facts: Facts) -> FloatArray:
        return rows_of(facts).upper

    def advice(
        self, posterior: TablePosterior, facts: Facts, rng: np.random.Generator
    ) -> TableAdvice:
        """All that the planner is told of one outcome, right or wrong."""
        return TableProof().advice(posterior, _for_the_best(facts), rng)

    def offer(self, posterior: TablePosterior, brief: Brief[Ceilings]) -> Offer | None:
        facts, rng, sides = brief.facts, brief.rng, sides_of(brief.facts)
        advice = {
            name: _on_all_cells(self.advice(*model, rng), facts)
            for name, model in models_of(posterior, facts).items()
        }
        rows, tables = advice[None].rows, [advice[side.name] for side in sides]
        gauges = _gauges(brief, self.bounds(brief.accounts, facts), tables)
        heights, needs = choose_targets(terms_of(facts), gauges, prices_of(facts))
        left, chief = rows.capacity * facts.allowed, needs.argmax(axis=0)
        if not (needs := np.minimum(needs.max(axis=0), left)).any():
            return None
        counts = allot(needs, rows.n_seen, left, brief.reserved, brief.sizes, rng)
        # An arm's cases are drawn to suit the side that needs the most of them.
        gaps = np.array([*map(Gauge.gaps, gauges, heights)])[chief, range(len(chief))]
        above, pairs = np.array([side.sign < 0 for side in sides])[chief], chief // 2
        arms, drawn = np.flatnonzero(counts), []
        wagers = [Wagers(np.zeros(len(arms), np.uint8), np.zeros(len(arms)))] * len(
            sides
        )
        for pair in np.unique(pairs[arms]):
            design = _design(tables[2 * pair], gaps, above)
            known = design.table.rows.sums[arms] / rows.n_cases
            for index in (2 * pair, 2 * pair + 1):
                gauge = _betting(gauges[index], sides[index], design)
                stakes, pivots = gauge.wagers(heights[index], counts)
                wagers[index] = Wagers(stakes, pivots - sides[index].sign * known)
            drawn.append(_draw(design, counts * (pairs == pair), rng))
        draws = Draws(*map(np.concatenate, zip(*drawn, strict=True)))
        draws = _take(draws, np.argsort(draws.arms, kind="stable"))
        bets = Deferred.of(DrawnWagers(pairs[arms], tuple(wagers), draws))
        cells = Pulls(draws.arms, draws.cases)
        plan = TableCeilingPlan.of_cells(cells, "table_ceilings", bets=bets)
        return Offer(plan, float(needs.sum()))

    def lines(self, facts: Facts, plan: Plan, side: int, sign: int) -> Lines | None:
        low, high = facts.setting.ends
        if not isinstance(plan, TableCeilingPlan) or np.isinf(high):
            return None
        pairs, wagers, draws = plan.bets.value
        if not (is_own := pairs == side // 2).any():
            return None
        entries = np.repeat(is_own, plan.counts)
        return lines_of_draws(
            Rows.blank(facts.setting.n_arms, facts.target, low, high),
            facts.known_before(plan),
            _take(draws if sign > 0 else mirrored_draws(draws), entries),
            wagers[side].take(is_own),
            facts.rewards_of(facts.plans.index(plan) + 1).rewards[entries],
        )


def _for_the_best(facts: Facts) -> Facts:
    return replace(facts, setting=replace(facts.setting, question=Best()))


def _on_all_cells(table: TableAdvice, facts: Facts) -> TableAdvice:
    """A measured cell that lacks this outcome cannot be drawn, so guess its reading."""
    cells = facts.sample()
    lacks = ~table.seen[cells.arms, cells.cases] if cells.arms.size else []
    if not np.any(lacks):
        return table
    arms, cases = cells.arms[lacks], cells.cases[lacks]
    added = sparse.csr_array(
        (np.ones(len(arms), bool), (arms, cases)), table.seen.shape
    )
    rows = table.rows.with_cells(arms, cases, table.means[arms])
    return table._replace(rows=rows, seen=table.seen + added)


def _gauges(
    brief: Brief[Ceilings], bounds: FloatArray, tables: list[TableAdvice]
) -> list[Gauge]:
    """For each side, with the prospects of draws that would all be made for it."""
    gauges = [
        gauge_of(brief, bounds, index, table.means, table.sds)._replace(
            n_left=table.rows.capacity
        )
        for index, table in enumerate(tables)
    ]
    heights = rough_heights(terms_of(brief.facts), gauges)
    each = zip(gauges, sides_of(brief.facts), tables, heights, strict=True)
    return [
        _betting(gauge, side, _design(table, gauge.gaps(own), side.sign < 0))
        for gauge, side, table, own in each
    ]


def _design(
    table: TableAdvice, gaps: FloatArray, above: BoolArray | bool
) -> CaseDesign:
    """Draws that suit the bound which is wanted, or else the one that bets can give."""
    rows, above = table.rows, np.broadcast_to(above, gaps.shape)
    return CaseDesign(
        table, gaps, (above | np.isinf(rows.high)) & np.isfinite(rows.low)
    )


def _betting(gauge: Gauge, side: Side, design: CaseDesign) -> Gauge:
    """The gauge with the prospects of these draws, if its range has a top."""
    rows = design.table.rows
    if np.isinf(top := rows.high if side.sign > 0 else -rows.low):
        return gauge
    bettor = design.bettor()
    facing = bettor if side.sign > 0 else bettor.mirrored()
    return gauge._replace(prospects=facing, top=top)


def _draw(design: CaseDesign, counts: IntArray, rng: np.random.Generator) -> Draws:
    rows, seen = design.table.rows, design.table.seen

    def evenly(arms: IntArray) -> tuple[FloatArray, FloatArray]:
        weights = rows.target.case_weights * ~seen[arms].toarray()
        return weights, np.zeros(weights.shape)

    has_an_end = np.isfinite([rows.low, rows.high]).any()
    return draw_round(rows, counts, design.weights if has_an_end else evenly, rng)


def _take(draws: Draws, entries: IntArray | BoolArray) -> Draws:
    return Draws._make(each[entries] for each in draws)
