"""Prove an answer about a table of arms by cases, from a part of its cells."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skpure._inference.betting.case_design import TableForecast
from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.betting.table_plan import TableBets, plan_table
from skpure._inference.proof.bands import first_edges
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.rows import Rows
from skpure._inference.proof.table import settle_draws, strongest_account
from skpure._inference.tally import Sample
from skpure._messages import Message, join
from skpure._methods.cell_search import CellMethod
from skpure._methods.certified import CertifiedMethod
from skpure._methods.proofs.base import CertifiedState, Offer, Proof, goals_of
from skpure._run.facts import Facts
from skpure._run.records import Deferred, Limits, Plan, Pulls, Setting

# Bets seldom rule out an arm from fewer cells than this.
_FEWEST_CELLS_OF_AN_ARM = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class TablePlan(Plan):
    """A round of bets on cells that were drawn at random."""

    candidates: tuple[int, ...]
    bets: Deferred[TableBets]


class TableProof(Proof):
    """Bets on cases drawn without replacement, and what seen cells make certain."""

    def fewest_pulls(self, facts: Facts) -> int:
        setting, rows = facts.setting, rows_of(facts.setting, facts.sample())
        n_needed = rows.n_cases
        if _can_bet(setting):
            n_needed = min(n_needed, _FEWEST_CELLS_OF_AN_ARM)
        n_pulled = facts.count_by_arm(facts.is_pull)
        n_observed = (rows.n_seen - n_pulled)[facts.allowed]
        return int(np.maximum(n_needed - n_observed, 0).sum())

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        return goal.opening(first_edges(goal, *_ends(setting)))

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        if not isinstance(plan, TablePlan):
            return state
        rows = rows_of(facts.setting, facts.known_before(plan))
        stakes, draws = plan.bets.value
        each = zip(state.accounts, goals_of(facts), stakes, strict=True)
        backed, scores = plan.candidates, rewards.rewards
        accounts = tuple(
            settle_draws(evidence, goal, rows, backed, bets, draws, scores)
            for evidence, goal, bets in each
        )
        return replace(state, accounts=accounts)

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        evidence = super().deduce(evidence, goal, facts)
        return strongest_account(evidence, goal, rows_of(facts.setting, facts.sample()))


@dataclass(eq=False, kw_only=True)
class CertifiedCellMethod(CertifiedMethod, CellMethod[CertifiedState]):
    """The model of the cells chooses the draws and the bets of a `TableProof`."""

    def offer(
        self,
        state: CertifiedState,
        facts: Facts,
        sizes: RoundSizes,
        rng: np.random.Generator,
    ) -> Offer | None:
        if not _can_bet(facts.setting):
            return None
        table, goals = self.table_forecast(facts, rng), goals_of(facts)
        _, candidates, bets, to_go = plan_table(
            state.accounts, goals, table, sizes, rng, self.owed(state, facts, sizes)
        )
        cells = Pulls(bets.draws.arms, bets.draws.cases)
        plan = TablePlan.of_cells(
            cells, "table", candidates=candidates, bets=Deferred.of(bets)
        )
        return Offer(plan, to_go)

    def table_forecast(self, facts: Facts, rng: np.random.Generator) -> TableForecast:
        """All that the proof is told by the model, right or wrong."""
        rows, n_best = rows_of(facts.setting, facts.sample()), goals_of(facts)[0].n_best
        return TableForecast.of(self.cell_posterior(facts), rows, n_best, rng)

    def search(
        self,
        state: CertifiedState,
        facts: Facts,
        limits: Limits,
        n_pulls: int,
        rng: np.random.Generator,
    ) -> Plan:
        binds = limits.has_budget and not state.abandoned
        return Plan.of_cells(
            self.search_cells(state, facts, limits, n_pulls, rng, to_budget=binds)
        )

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        """None is needed, since the range alone supports the first bets."""
        return None

    def decide(self, state: CertifiedState, facts: Facts) -> CertifiedState:
        # A deduction from an open round's cells would outlive their correction.
        return replace(super().decide(state, facts), accounts=state.accounts)

    def warning(
        self, state: CertifiedState, facts: Facts, limits: Limits
    ) -> str | None:
        if facts.plans:
            return None
        fewest, causes = self.proof.fewest_pulls(facts), []
        if not _can_bet(facts.setting) and fewest > 2 * facts.n_allowed:
            best = "highest" if facts.setting.sign > 0 else "lowest"
            causes.append(
                Message(
                    "A certificate needs nearly all {:cell}, since any one of them "
                    "could decide the answer. Give the {} possible <reward> in "
                    "`reward_range`, or use `method='BayesianIdentifier'`.",
                    fewest,
                    best,
                )
            )
        if limits.budget < fewest:
            causes.append(
                Message(
                    "A certificate needs {:cell} or more, and the budget is {:,}. "
                    "The run will search, and its guarantee will be an estimate at "
                    "best. Raise `max_pulls`, or use `method='BayesianIdentifier'`.",
                    fewest,
                    limits.budget,
                )
            )
        return join(" ", causes) or None


def _ends(setting: Setting) -> tuple[float, float]:
    low, high = setting.low, setting.high
    return (-math.inf, math.inf) if low is None or high is None else (low, high)


def rows_of(setting: Setting, cells: Sample) -> Rows:
    """What some cells make certain of the means."""
    assert setting.n_cases
    blank = Rows.blank(setting.n_arms, setting.n_cases, *_ends(setting))
    return blank.with_cells(cells.arms, cells.rewards)


def _can_bet(setting: Setting) -> bool:
    """Bets need a top to the range to rule arms out, or a bottom to pass a line."""
    low, high = _ends(setting)
    has_line = setting.question.threshold is not None
    return math.isfinite(high) or (has_line and math.isfinite(low))
