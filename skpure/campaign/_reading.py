"""The part of a campaign that only reads its file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.tally import Pulls
from skpure._plate_shapes import Reading
from skpure._run.ledger import STATUS_NAMES, Ledger
from skpure._run.records import Setting
from skpure._typing import FloatArray, IntArray
from skpure._validation import check_indices, refuse_labels
from skpure.campaign._database import decoding
from skpure.campaign._file import open_file, show_file
from skpure.campaign._habits import Habits, read_habits
from skpure.campaign._plates import PullIds, lay_out
from skpure.campaign._rows import Noun, read_cells, read_rows
from skpure.campaign._rules import Rule, read_rules
from skpure.campaign._store import Store
from skpure.campaign._wells import Plate, read_places, read_plates, read_texts
from skpure.exceptions import CampaignError
from skpure.identifiers._arms import check_labels
from skpure.identifiers._base import BaseIdentifier, arms_of, run_of


class CampaignReader:
    """Every answer reflects the file as it is now, whoever wrote to it."""

    def __init__(self, path: str | os.PathLike[str], *, module: Any = None) -> None:
        path = Path(path).expanduser().resolve()
        self._store, self._identifier = open_file(path, module)
        self._closed = False
        self._shown: Setting | None = None
        self._refresh()
        self._ids = PullIds(self._header.code)

    @property
    def path(self) -> Path:
        """The campaign's file."""
        return self._store.database.path

    @property
    def identifier(self) -> BaseIdentifier:
        """The identifier, brought up to date with the file unless that is closed."""
        if not self._closed:
            self._refresh()
        return self._identifier

    @property
    def n_arms(self) -> int:
        """The number of arms, excluded ones included."""
        return run_of(self.identifier).setting.n_arms

    @property
    def n_cases(self) -> int | None:
        """The number of cases, or None if the campaign has none."""
        return self._store.run.setting.n_cases

    @property
    def excluded(self) -> IntArray:
        """The row indices of the arms that were excluded."""
        return np.array(run_of(self.identifier).notes.excluded, dtype=np.intp)

    @property
    def rules(self) -> list[Rule]:
        """The ``conditions`` and the ``arms`` of each exclusion, oldest first."""
        return read_rules(self._open_store.database)

    @property
    def plates(self) -> list[Plate]:
        """Each microplate, with what stands in its wells and what was read there."""
        with self._open_store.database.transaction(), self._reading() as ledger:
            return read_plates(self._store.database, ledger, self._ids)

    @property
    def habits(self) -> Habits:
        """What is remembered of plates: ``reserve``, ``references`` and ``read_as``."""
        return read_habits(self._open_store.database)

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column of :meth:`arm_table` that an encoder read."""
        return dict(self._header.kinds)

    @property
    def case_kinds(self) -> dict[str, str]:
        """The kinds that :meth:`create` was given for the cases' columns."""
        return dict(self._header.case_kinds)

    @property
    def reward_name(self) -> str:
        """The user's word for the reward."""
        return self._header.reward_name

    @property
    def price_names(self) -> dict[str, str]:
        """The name of the Series that gave ``cost``, ``prefer`` or ``trade_off``."""
        return dict(self._header.price_names)

    @property
    def metadata(self) -> dict[str, Any]:
        """What was passed as `metadata` to :meth:`create`."""
        return dict(json.loads(self._header.metadata))

    @property
    def spectrum(self) -> FloatArray | None:
        """The singular values of the embedding, or else of a small encoded table."""
        if not self._closed:
            self._refresh()
        return self._header.spectrum

    def pending(self) -> IntArray:
        """Return the arms that were asked for and not yet told, repeats included."""
        with self._reading():
            return self._identifier.pending()

    def pending_cells(self) -> Pulls:
        """Return the pending pulls as :meth:`ask_cells` does."""
        with self._reading():
            return self._identifier.pending_cells()

    def pending_table(self) -> pd.DataFrame:
        """Return all pending pulls as :meth:`ask_table` would, to reprint a plate."""
        with self._reading() as ledger:
            return self._plate(ledger.pending())

    def pull_table(self) -> pd.DataFrame:
        """Tabulate every pull, in the order in which it was asked or observed.

        Returns
        -------
        table : DataFrame
            ``pull``, ``round`` (0 if it was observed), ``arm``, ``case`` (if
            there are cases), ``status`` ("pending", "told" or "cancelled"), ``reward``,
            a column for each outcome, and ``block``.
        """
        with self._reading() as ledger:
            labels = np.array([*ledger.block_labels, None], dtype=object)
            columns = {
                "pull": self._ids.format(np.arange(len(ledger))),
                "round": ledger.round.astype(np.intp),
                "arm": ledger.arm.astype(np.intp),
                **({"case": ledger.case.astype(np.intp)} if self.n_cases else {}),
                "status": np.array(STATUS_NAMES)[ledger.status],
                "reward": ledger.reward,
                **{n: ledger.outcome(n) for n in self._outcome_names},
                "block": labels[ledger.block],
            }
            return pd.DataFrame(columns, copy=True)

    def arm_table(self, arms: ArrayLike | None = None) -> pd.DataFrame:
        """Read rows of the table that describes the arms.

        Parameters
        ----------
        arms : array-like of int or None, default=None
            Row indices, in any order. None means all.

        Returns
        -------
        table : DataFrame indexed by arm
            It has no columns if the campaign has no table.
        """
        self._check_labels(arms)
        return self._read_rows("arm", self._header.columns, arms, self.n_arms)

    def case_table(self, cases: ArrayLike | None = None) -> pd.DataFrame:
        """Read rows of the table that describes the cases.

        Parameters
        ----------
        cases : array-like of int or None, default=None
            Row indices, in any order. None means all.

        Returns
        -------
        table : DataFrame indexed by case
            It has no columns if :meth:`create` was given no `cases`.
        """
        self._check_labels(cases=cases)
        columns = self._header.case_columns
        return self._read_rows("case", columns, cases, self.n_cases or 0)

    def arms_of(self, pulls: Any) -> IntArray:
        """Look up which arm each pull is of.

        Parameters
        ----------
        pulls : str or array-like of str
            Pull ids.

        Returns
        -------
        arms : ndarray of int
            One row index for each id.
        """
        with self._reading() as ledger:
            return ledger.arm[self._ids.parse_all(pulls, ledger)].astype(np.intp)

    def cases_of(self, pulls: Any) -> IntArray:
        """Look up each pull's case as :meth:`arms_of` does its arm; -1 for none."""
        with self._reading() as ledger:
            return ledger.pulls(self._ids.parse_all(pulls, ledger)).cases

    def wells_of(self, pulls: Any) -> list[tuple[str, int]]:
        """Look up each pull's well and its plate's size; ``("", 0)`` for none."""
        with self._reading() as ledger:
            return self._wells(self._ids.parse_all(pulls, ledger))

    def texts(self) -> dict[tuple[str, str], Reading]:
        """Look up the numbers that stand for a text such as "<LOD".

        Returns
        -------
        texts : dict
            ``(value, text)`` by pull id and outcome, which is "" for the reward.
        """
        with self._open_store.database.transaction(), self._reading() as ledger:
            texts = read_texts(self._store.database, ledger).items()
            return {(self._ids.of(i), outcome): text for (i, outcome), text in texts}

    def close(self) -> None:
        """Stop using the file. Everything is saved already."""
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        method, n_arms = type(self._identifier).__name__, self._store.run.setting.n_arms
        return f"<Campaign of {method} on {n_arms:,} arms, in {self.path}>"

    @property
    def _open_store(self) -> Store:
        if self._closed:
            raise CampaignError(f"This campaign is closed. Open {self.path} again.")
        return self._store

    @property
    def _outcome_names(self) -> list[str]:
        """The outcomes that are declared, and then any others that were measured."""
        return [*(self._store.run.setting.outcomes | self._ledger.outcomes)]

    @property
    def _ledger(self) -> Ledger:
        return self._store.run.ledger

    @contextmanager
    def _reading(self) -> Iterator[Ledger]:
        with self._open_store.database.lock:
            self._refresh()
            yield self._ledger

    def _refresh(self) -> None:
        """Take up the file's latest run. A new setting comes with a new header."""
        store = self._store
        with store.database.transaction():
            store.refresh()
            if store.run.setting is not self._shown:
                self._header = show_file(store, self._identifier)
                self._shown = store.run.setting
        self._identifier.max_pulls = store.run.budget

    def _check_labels(self, arms: Any = None, **others: Any) -> None:
        check_labels(arms_of(self._identifier), self.n_arms, arms, **others)
        refuse_labels(others.get("cases"), "case", self.n_cases or 0, self._case_labels)

    def _case_labels(self, cases: IntArray) -> pd.Index:
        width = len(self._header.case_columns)
        with self._open_store.database.transaction() as connection:
            rows = zip(read_cells(connection, "case", cases), cases, strict=True)
        return pd.Index(
            [row[width] if row[width:] else c for row, c in rows], dtype=int
        )

    def _wells(self, positions: IntArray) -> list[tuple[str, int]]:
        places = map(read_places(self._store.database).get, positions.tolist())
        return [(place.well, place.size) if place else ("", 0) for place in places]

    def _plate(self, positions: IntArray) -> pd.DataFrame:
        arms, cases = self._ledger.pulls(positions)
        tables = [
            self.arm_table(arms),
            *([self.case_table(cases)] if self.n_cases else []),
        ]
        wells = [well for well, _ in self._wells(positions)]
        names = self._store.run.setting.outcomes
        readings = {name: self._ledger.outcome(name)[positions] for name in names}
        return lay_out(self._ids.format(positions), wells, tables, readings)

    def _read_rows(
        self, noun: Noun, columns: list[str], rows: ArrayLike | None, n_rows: int
    ) -> pd.DataFrame:
        indices = check_indices(
            np.arange(n_rows) if rows is None else rows, n_rows, noun
        )
        database = self._open_store.database
        with database.transaction() as connection, decoding(database):
            return read_rows(connection, noun, columns, indices)
