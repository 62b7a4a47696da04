"""The part of a campaign that mends its records, or changes what it asks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._run import amendments
from skpure._run.ledger import TOLD
from skpure._run.run import Run
from skpure._run.slips import point_out_outliers
from skpure._typing import IntArray
from skpure._validation import check_aligned, check_arms, check_count
from skpure.campaign._adding import add_arms
from skpure.campaign._amending import amend
from skpure.campaign._asking import label_plates
from skpure.campaign._reading import CampaignReader
from skpure.campaign._related import add_related
from skpure.campaign._rows import read_rows
from skpure.campaign._rules import Condition, Rule, bind, ruled_out, write_rules


class CampaignEditor(CampaignReader):
    """Each change is one transaction, and keeps every other reward."""

    def observe(
        self,
        arms: ArrayLike,
        rewards: ArrayLike,
        blocks: Iterable[Any] | None = None,
        cases: ArrayLike | None = None,
        *,
        outcomes: Mapping[str, ArrayLike] | None = None,
        related: bool = False,
    ) -> list[str]:
        """Add measurements that nobody asked for. They count in the estimates.

        With cases, a certificate may rest on them too. So give only what a pull would
        have given.

        Parameters
        ----------
        arms : array-like of int
            Row indices.
        rewards : array-like of float
            One finite reward for each entry of `arms`.
        blocks : array-like or None, default=None
            As for :meth:`tell`.
        cases : array-like of int or None, default=None
            In a campaign with cases, the case of each measurement.
        outcomes : dict of str to array-like, or None, default=None
            The readings of each outcome, with NaN where one is missing.
        related : bool, default=False
            For ``BayesianIdentifier`` only: they are results of a similar problem,
            which guide the search and count in no estimate or claim.

        Returns
        -------
        pulls : list of str
            An id for each measurement, for :meth:`correct`. Related ones have none.
        """
        self._check_labels(arms, rewards=rewards, blocks=blocks, cases=cases)
        with self._amending("observe") as run:
            if related:
                add_related(run, arms, rewards, blocks, cases, outcomes)
                return []
            positions = amendments.observe(run, arms, rewards, blocks, cases, outcomes)
            point_out_outliers(run.facts, positions, rewards)
            return self._ids.format(positions)

    def cancel(self, pulls: Any) -> None:
        """Give up pending pulls. A method with a proof asks for them again.

        Parameters
        ----------
        pulls : str, array-like of str or DataFrame
            Ids of pending pulls, or a plate of them.
        """
        with self._amending("cancel") as run:
            positions = self._ids.parse_all(pulls, self._ledger)
            amendments.cancel(run, positions, self._ids.format(positions))

    def correct(
        self,
        pulls: Any,
        rewards: ArrayLike | None = None,
        *,
        outcomes: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Replace mistyped rewards. The proof is recomputed, or else begins again.

        Parameters
        ----------
        pulls : str or array-like of str
            Ids of pulls that were told or observed.
        rewards : float, array-like of float or None, default=None
            The right reward of each. None leaves them, and corrects only `outcomes`.
        outcomes : dict of str to array-like, or None, default=None
            The right readings of some outcomes. NaN leaves one as it is.
        """
        check_aligned(pulls=pulls, rewards=rewards)
        was: dict[str, float] = {}  # the log is the only place that keeps these
        with self._amending("correct", was=was) as run:
            positions = self._ids.parse_all(pulls, self._ledger)
            names = self._ids.format(positions)
            was.update(zip(names, self._ledger.reward[positions].tolist(), strict=True))
            for name in self._ledger.outcomes.keys() & dict(
                {} if outcomes is None else outcomes
            ):
                old = self._ledger.outcome(name)[positions].tolist()
                was.update((f"{n} {name}", v) for n, v in zip(names, old, strict=True))
            amendments.correct(run, positions, rewards, names, outcomes)

    def void(self, pulls: Any) -> None:
        """Stop counting rewards that prove void. A proof that used them begins again.

        Parameters
        ----------
        pulls : str, array-like of str or DataFrame
            Ids of pulls that were told or observed, or a plate of them.
        """
        with self._amending("void") as run:
            positions = self._ids.parse_all(pulls, self._ledger)
            amendments.void(run, positions, self._ids.format(positions))

    def set_blocks(self, pulls: Any, blocks: Any) -> None:
        """Say later what some pulls shared, or change it. The estimates follow.

        Parameters
        ----------
        pulls : str, array-like of str or DataFrame
            Ids of pulls or observations, or a plate of them.
        blocks : label or array-like
            One label for all, or one for each. None among them means a pull's own
            microplate, or else no block.
        """
        with self._amending("set_blocks"):
            positions = self._ids.parse_all(pulls, self._ledger)
            self._set_blocks(
                positions, [None] * len(positions) if blocks is None else blocks
            )

    def amend(self, **params: Any) -> None:
        """Change what is asked or stated. Rewards stay, and the proof begins again.

        A larger ε alone keeps what was claimed. To give or take away the baseline of
        a threshold, give the threshold too, since it then means something else.

        Parameters
        ----------
        **params : dict
            New values of the identifier's ``epsilon``, ``noise``, ``reward_range``,
            ``n_best``, ``threshold``, ``baseline``, ``max_pulls``, ``C``,
            ``misspecification``, ``outcomes``, ``cost``, ``max_cost``, ``prefer`` or
            ``trade_off``. A new price or budget leaves the proof as it is.
        """
        was: dict[str, str] = {}
        with self._amending("amend", was=was) as run:
            old = self.identifier.get_params(deep=False)
            amend(self._store.database, run, self._identifier, params)
            was.update((name, repr(old[name])) for name in params)
        self._refresh()

    def add_arms(
        self,
        X: Any,
        *,
        table: pd.DataFrame | None = None,
        transformer: Any = None,
        earlier: Any = None,
        cost: ArrayLike | None = None,
        prefer: ArrayLike | None = None,
        trade_off: ArrayLike | None = None,
    ) -> IntArray:
        """Add candidates after the others. Rewards stay, and the proof begins again.

        New levels and ranges are welcome. The earlier arms keep their features.
        New arms that meet one of the :attr:`rules` are excluded at once.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame, dicts, ParameterGrid or names
            The new arms, in the form that :meth:`create` was given.
        table : DataFrame or None, default=None
            Their rows for plates, if :meth:`create` was given a `table`.
        transformer : transformer or None, default=None
            The steps that made the features, if they are code that the file does not
            hold. Each is cloned, and fitted on all the arms if that leaves the earlier
            ones as they were. Otherwise it is fitted as it was at first.
        earlier : like `X` or None, default=None
            The arms so far, if the file has no copy. An error says when that is so.
        cost, prefer, trade_off : array-like or None, default=None
            The new arms' numbers, if the others have them. Where two of these were
            the same numbers, one is enough.

        Returns
        -------
        arms : ndarray of int
            The row indices of the new arms.
        """
        with self._amending("add_arms") as run:
            first, shown = run.setting.n_arms, self.identifier
            numbers = {"cost": cost, "prefer": prefer, "trade_off": trade_off}
            database = self._store.database
            add_arms(database, run, shown, X, table, transformer, earlier, numbers)
            added = np.arange(first, run.setting.n_arms)
            if any(rule.conditions for rule in self.rules):
                with self._store.database.transaction() as connection:
                    new = read_rows(connection, "arm", self._header.columns, added)
                self._follow(run, bind(self.rules, new))
        self._refresh()
        return added

    def exclude(self, arms: ArrayLike, *, conditions: Sequence[str] = ()) -> None:
        """Take arms out of the question. The proof begins again.

        Parameters
        ----------
        arms : int or array-like of int
            Row indices. Their pending pulls can still be told, or cancelled.
        conditions : list of str, default=()
            What chose them, such as ``["solvent=THF", "temp>66"]``, spelt as in
            :meth:`arm_table`. Arms that are added later and meet them go too.
        """
        self._check_labels(arms)
        indices = check_arms(arms, self.n_arms).tolist()
        texts = [str(Condition.parse(c, self._header.columns)) for c in conditions]
        with self._amending("exclude", arms=indices) as run:
            is_new = all(set(texts) != set(rule.conditions) for rule in self.rules)
            if run.facts.allowed[indices].any() or (texts and is_new):
                self._follow(run, [*self.rules, Rule(texts, indices)])

    def undo_exclusion(self, rule: Rule | None = None) -> None:
        """Bring back the arms that only this rule keeps out. The proof begins again.

        Parameters
        ----------
        rule : entry of :attr:`rules` or None, default=None
            None means the latest.
        """
        with self._amending("undo_exclusion") as run:
            if not (rules := self.rules) or (rule or rules[-1]) not in rules:
                raise ValueError("The campaign has no such rule to undo.")
            rules.remove(rule or rules[-1])
            self._follow(run, rules)

    def _follow(self, run: Run, rules: list[Rule]) -> None:
        amendments.set_excluded(run, ruled_out(rules))
        write_rules(self._store.database, rules)

    def set_budget(self, n: int | None) -> None:
        """Change ``max_pulls``. A run that had spent its budget goes on.

        Parameters
        ----------
        n : int or None
            The most pulls in all, counting those made. None removes the budget.
        """
        n = None if n is None else check_count(n, "The budget")
        with self._amending("set_budget", max_pulls=n) as run:
            amendments.set_budget(run, n)
        self._identifier.max_pulls = n

    @contextmanager
    def _amending(self, action: str, **detail: Any) -> Iterator[Run]:
        store = self._open_store
        with store.changing(action, **detail), store.deferring_warnings():
            yield store.run
            # In case the last tell was cut short. It comes last, so that a reward
            # which broke the refit can still be corrected.
            store.run.conclude()

    def _set_blocks(self, positions: IntArray, blocks: Any) -> int:
        """Relabel some pulls, and return how many rewards that moves."""
        if not positions.size:
            return 0
        run, before = self._store.run, self._ledger.block.copy()
        run.ledger.label(positions, run.check_blocks(blocks, len(positions)) or [])
        label_plates(self._store.database, run, self._ids, positions)
        is_moved = (run.ledger.block != before) & (run.ledger.status == TOLD)
        if is_moved.any():  # the scatter may now be explained
            run.adopt(run.state, replace(run.notes, violation=None))
        return int(is_moved.sum())
