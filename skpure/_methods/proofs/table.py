"""Prove an answer about a table of arms by cases, from a part of its cells."""

import math
from dataclasses import dataclass

import numpy as np

from skpure._inference.betting.case_design import TableAdvice
from skpure._inference.betting.table_plan import plan_table
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.proof.bands import first_edges
from skpure._inference.proof.case_draws import draw_round
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.rows import Rows
from skpure._inference.proof.table import TableBets, settle_draws, strongest_account
from skpure._inference.tally import Pulls, Sample
from skpure._messages import Message, join
from skpure._methods.proofs.base import Brief, Offer, Proof, goals_of, lacking_range
from skpure._run.facts import Facts
from skpure._run.records import Deferred, Limits, Plan, Setting

# Bets seldom rule out an arm from fewer cells than this.
_FEWEST_CELLS_OF_AN_ARM = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class TablePlan(Plan):
    """A round of bets on cells that were drawn at random."""

    candidates: tuple[int, ...]
    bets: Deferred[TableBets]


class TableProof(Proof[TablePosterior]):
    """Bets on cases that are drawn at random, and what seen cells make certain."""

    def obstacle(self, facts: Facts) -> Message | None:
        if facts.target.is_one_table:
            return None
        return lacking_range(facts, Message("<cells> that differ when repeated"))

    def fewest_pulls(self, facts: Facts) -> int:
        setting, rows = facts.setting, rows_of(facts)
        if facts.target.repeats_cells:
            return _FEWEST_CELLS_OF_AN_ARM * facts.n_allowed
        n_needed = facts.target.n_counted
        if _can_bet(setting):
            n_needed = min(n_needed, _FEWEST_CELLS_OF_AN_ARM)
        n_pulled = facts.count_by_arm(facts.is_pull)
        n_observed = (rows.n_seen - n_pulled)[facts.allowed]
        return int(np.maximum(n_needed - n_observed, 0).sum())

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        return goal.opening(first_edges(goal, *setting.ends))

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        """None is needed, since the range alone supports the first bets."""
        return None

    def advice(
        self, posterior: TablePosterior, facts: Facts, rng: np.random.Generator
    ) -> TableAdvice:
        """All that the planner is told by the model, right or wrong."""
        rows, n_best = rows_of(facts), goals_of(facts)[0].n_best
        return TableAdvice.of(posterior, rows, n_best, rng)

    def offer(self, posterior: TablePosterior, brief: Brief) -> Offer | None:
        accounts, facts, sizes, reserved, rng = brief
        if not _can_bet(facts.setting):
            return None
        rows, goals = rows_of(facts), goals_of(facts)
        table = self.advice(posterior, facts, rng)
        counts, candidates, (stakes, design), to_go = plan_table(
            accounts, goals, table, sizes, rng, reserved
        )
        draws = draw_round(rows, counts, design.weights, rng)
        plan = TablePlan.of_cells(
            Pulls(draws.arms, draws.cases),
            "table",
            candidates=candidates,
            bets=Deferred.of(TableBets(stakes, draws)),
        )
        return Offer(plan, to_go)

    def settle(
        self, accounts: tuple[Evidence, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[Evidence, ...]:
        if not isinstance(plan, TablePlan):
            return accounts
        rows = rows_of(facts, facts.known_before(plan))
        stakes, draws = plan.bets.value
        each = zip(accounts, goals_of(facts), stakes, strict=True)
        backed, scores = plan.candidates, rewards.rewards
        return tuple(
            settle_draws(evidence, goal, rows, backed, bets, draws, scores)
            for evidence, goal, bets in each
        )

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        evidence = super().deduce(evidence, goal, facts)
        return strongest_account(evidence, goal, rows_of(facts))

    def warning(self, facts: Facts, budget: int) -> Message | None:
        fewest, causes = self.fewest_pulls(facts), []
        if not _can_bet(facts.setting) and fewest > 2 * facts.n_allowed:
            causes.append(
                Message(
                    "A certificate needs nearly all {:cell}, since any one of them "
                    "could decide the answer. Give the {} possible <reward> in "
                    "`reward_range`, or use `method='BayesianIdentifier'`.",
                    fewest,
                    "highest" if facts.setting.sign > 0 else "lowest",
                )
            )
        if budget < fewest:
            causes.append(
                Message(
                    "A certificate needs {:cell} or more, and the budget is {:,}. "
                    "The run will search, and its guarantee will be an estimate at "
                    "best. Raise `max_pulls`, or use `method='BayesianIdentifier'`.",
                    fewest,
                    budget,
                )
            )
        return join(" ", causes) or None


def rows_of(facts: Facts, cells: Sample | None = None) -> Rows:
    """What some cells, or else all, make certain of the means."""
    setting, target = facts.setting, facts.target
    if cells is None:
        cells = facts.readings() if target.repeats_cells else facts.sample()
    blank = Rows.blank(setting.n_arms, target, *setting.ends)
    return blank.with_cells(cells.arms, cells.cases, cells.rewards)


def _can_bet(setting: Setting) -> bool:
    """Whether the range has the end that bets for some requirement need."""
    requirements, _ = setting.question.requirements(setting.n_arms)
    return any(math.isfinite(setting.ends[each.sign > 0]) for each in requirements)
