"""What an identifier shows of its run: the fitted attributes, and the summary."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from skpure._guarantee import Guarantee
from skpure._run.budget import Budget
from skpure._run.guarantee import guarantee_of
from skpure._run.run import Run
from skpure._typing import FloatArray, IntArray
from skpure.identifiers._arms import Arms, join_arms
from skpure.preprocessing._encoder import ArmEncoder


class RunAttributesMixin(ABC):
    """Reads a run, and never changes it."""

    _arms: Arms

    @property
    @abstractmethod
    def _run(self) -> Run:
        """The run. Until one has started, this raises ``NotFittedError``."""

    @property
    def _fitted_arms(self) -> Arms:
        _ = self._run  # for its error
        return self._arms

    @property
    def done_(self) -> bool:
        """Whether the run has reached its answer or spent its budget."""
        return self._run.done

    @property
    def best_arm_(self) -> int:
        """The row index of the recommended arm."""
        return int(self._run.state.best_arm)

    @property
    def selected_(self) -> IntArray:
        """The row indices that answer the question, best first. There may be none."""
        return self._run.selected

    @property
    def best_row_(self) -> Any:
        """The recommended arm as it was given: a Series, a dict, a name or numbers."""
        return self._fitted_arms.row(self.best_arm_)

    @property
    def encoder_(self) -> ArmEncoder | None:
        """The fitted encoder of `X`, or None if `X` needed none."""
        return self._fitted_arms.encoder

    @property
    def guarantee_(self) -> Guarantee:
        """What the run can claim about :attr:`selected_` now."""
        return guarantee_of(self._run)

    @property
    def n_pulls_(self) -> int:
        """The number of pulls whose rewards are in."""
        return self._run.facts.n_pulls

    @property
    def cost_(self) -> float:
        """What the pulls that were made have cost; 1 each if they have no price."""
        return float(Budget.in_money(self._run.facts, with_pending=False).spent.sum())

    @property
    def pulls_(self) -> IntArray:
        """The number of pulls of each arm."""
        facts = self._run.facts
        return facts.count_by_arm(facts.is_pull)

    @property
    def estimated_means_(self) -> FloatArray:
        """An estimate of each arm's mean reward; NaN before any reward."""
        return self._run.setting.sign * self._run.state.means

    @property
    def candidates_(self) -> IntArray:
        """The row indices of the arms still in play."""
        return np.flatnonzero(self._run.state.in_play)

    @property
    def history_(self) -> dict[str, list[Any]]:
        """One entry a round, ready for a DataFrame."""
        rounds, names = (
            self._run.history,
            ["round", "n_pulls", "n_candidates", "best_arm"],
        )
        if rounds and rounds[0].dimension is not None:
            names.append("dimension")
        return {name: [getattr(entry, name) for entry in rounds] for name in names}

    def summary(self, with_arms: bool = False) -> pd.DataFrame:
        """Tabulate the arms: those that are selected first, and then by estimate.

        Parameters
        ----------
        with_arms : bool, default=False
            Whether to put the arms' own labels and columns first.

        Returns
        -------
        table : DataFrame indexed by arm
            ``mean``, ``n_pulls`` and ``in_play``, and where the method has them,
            ``lower``, ``upper`` and ``p_good``. If ``on_failure`` has stood in for any
            pull, ``n_failed`` counts those among ``n_pulls``. With `n_best` or
            `threshold`, ``selected`` marks the answer. With a `baseline`, ``lift`` is
            ``mean`` less the baseline's, between ``lift_lower`` and ``lift_upper``,
            and ``p_better`` is the chance that the arm beats it. Each outcome has its
            mean under its own name, between ``NAME_lower`` and ``NAME_upper``.
        """
        run, state = self._run, self._run.state
        table = pd.DataFrame(
            {
                "mean": self.estimated_means_,
                "n_pulls": self.pulls_,
                "in_play": state.in_play,
            }
        )
        if run.notes.substituted:
            failures = run.facts.count_by_arm(run.facts.is_pull & run.ledger.failed)
            table.insert(2, "n_failed", failures)
        if intervals := run.method.intervals(state, run.facts):
            sign = run.setting.sign
            lower, upper = (sign * np.array([intervals.lower, intervals.upper]))[::sign]
            table = table.assign(lower=lower, upper=upper, p_good=intervals.p_good)
            if lifts := intervals.lifts:
                lower, upper = (sign * np.array([lifts.lower, lifts.upper]))[::sign]
                table = table.assign(
                    lift=sign * lifts.mean + 0.0,  # not -0.0
                    lift_lower=lower + 0.0,
                    lift_upper=upper + 0.0,
                    p_better=lifts.p_better,
                )
            for name, rows in zip(
                run.setting.outcomes, intervals.outcomes, strict=True
            ):
                for suffix, row in zip(("", "_lower", "_upper"), rows, strict=True):
                    table[name + suffix] = row
        is_selected = table.index.isin(run.selected)
        if not run.setting.question.is_answered_by_one_arm:
            table["selected"] = is_selected
        order = np.lexsort((-state.means, table.index != state.best_arm, ~is_selected))
        table = table.iloc[order].rename_axis("arm")
        return join_arms(table, self._arms) if with_arms else table
