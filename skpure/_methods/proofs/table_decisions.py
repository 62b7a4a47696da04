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
            if facts.setting.outcomes[name].noise and facts.target.noise == 0:
                obstacle = Message(
                    "Its `noise` says that <cells> differ when repeated, which "
                    "`noise=0` rules out."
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
        facts, rng, terms = brief.facts, brief.rng, terms_of(brief.facts)
        sides, bounds = sides_of(facts), self.bounds(brief.accounts, facts)
        tables = {
            name: _on_all_cells(self.advice(*model, rng), facts)
            for name, model in models_of(posterior, facts).items()
        }
        rows, own_tables = tables[None].rows, [tables[side.name] for side in sides]
        gauges = [
            gauge_of(brief, bounds, index, table.means, table.sds)
            for index, table in enumerate(own_tables)
        ]
        for index, rough in enumerate(rough_heights(terms, gauges)):
            gauge, side = gauges[index]._replace(n_left=rows.capacity), sides[index]
            above = np.full(len(rough), side.sign < 0)
            design = _design(own_tables[index], gauge.gaps(rough), above)
            gauges[index] = _betting(gauge, side, design)
        heights, needs = choose_targets(terms, gauges, prices_of(facts))
        left, chief = rows.capacity * facts.allowed, needs.argmax(axis=0)
        if not (needs := np.minimum(needs.max(axis=0), left)).any():
            return None
        counts = allot(needs, rows.n_seen, left, brief.reserved, brief.sizes, rng)
        all_gaps = np.array([*map(Gauge.gaps, gauges, heights)])
        gaps = all_gaps[chief, np.arange(len(chief))]
        above, wagers, drawn = np.array([s.sign < 0 for s in sides])[chief], [], []
        for first in range(0, len(sides), 2):
            design = _design(own_tables[first], gaps, above)
            for index in (first, first + 1):
                gauge, sign = (
                    _betting(gauges[index], sides[index], design),
                    sides[index].sign,
                )
                stakes, pivots = gauge.wagers(heights[index], counts)
                known = sign * design.table.rows.sums[counts > 0] / rows.n_cases
                wagers.append(Wagers(stakes, pivots - known))
            if (own := counts * (chief // 2 == first // 2)).any():
                drawn.append(_draw(design, own, rng))
        draws = Draws(*map(np.concatenate, zip(*drawn, strict=True)))
        draws = _take(draws, np.argsort(draws.arms, kind="stable"))
        bets = DrawnWagers(chief[counts > 0] // 2, tuple(wagers), draws)
        cells = Pulls(draws.arms, draws.cases)
        plan = TableCeilingPlan.of_cells(
            cells, "table_ceilings", bets=Deferred.of(bets)
        )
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


def _design(table: TableAdvice, gaps: FloatArray, above: BoolArray) -> CaseDesign:
    """Draws that suit the bound which is wanted, or else the one that bets can give."""
    rows = table.rows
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
