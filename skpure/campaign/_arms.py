"""A campaign's arms in the user's terms, read from its file when they are wanted."""

import json
from typing import Any

import numpy as np
import pandas as pd

from skpure._run.run import Run
from skpure._typing import IntArray
from skpure.campaign._database import Database, decoding
from skpure.campaign._format import ENCODER, Header
from skpure.campaign._rows import as_frame, read_cells
from skpure.identifiers._arms import GivenArms
from skpure.preprocessing._encoder import ArmEncoder


class StoredArms:
    """It keeps nothing, so that every answer reflects the file as it is now."""

    def __init__(self, database: Database, header: Header, run: Run) -> None:
        self._database, self._header, self._run = database, header, run

    @property
    def encoder(self) -> ArmEncoder | None:
        query = "SELECT value FROM records WHERE kind = ?"
        with self._database.transaction() as connection, decoding(self._database):
            found = connection.execute(query, (ENCODER,)).fetchone()
            return ArmEncoder.from_dict(json.loads(found[0])) if found else None

    def row(self, arm: int) -> Any:
        return GivenArms(self.as_given(np.array([arm])), None).row(0)

    def table(self, arms: IntArray) -> pd.DataFrame:
        header, rows = self._header, self._cells(arms)
        first, last = len(header.index_names), len(header.columns)
        values, columns = [row[first:last] for row in rows], header.columns[first:]
        if header.arm_form == "dicts":
            return pd.DataFrame(values, arms, columns, dtype=object)
        if first:
            levels = pd.DataFrame([row[:first] for row in rows])
            labels = levels.set_index(list(levels)).index.set_names(header.index_names)
        else:
            pairs = zip(rows, arms.tolist(), strict=True)
            labels = pd.Index([row[last] if row[last:] else arm for row, arm in pairs])
        return as_frame(values, columns).set_axis(labels)

    def as_given(self, arms: IntArray) -> Any:
        """Some arms as dicts, names or a table, as they were first given."""
        form, columns = self._header.arm_form, self._header.columns
        if form == "dicts":
            return [
                {k: v for k, v in zip(columns, row, strict=True) if k not in absent}
                for *row, absent in self._cells(arms)
            ]
        table = self.table(arms)
        return table.iloc[:, 0] if form == "names" else table

    def _cells(self, arms: IntArray) -> list[list[Any]]:
        with self._database.transaction() as connection, decoding(self._database):
            return read_cells(connection, "arm", arms)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must not need the file."""
        X = self.as_given(np.arange(self._run.setting.n_arms))
        return GivenArms, (X, self.encoder)


def write_encoder(database: Database, encoder: ArmEncoder | None) -> None:
    """Store an encoder's fitted state, in place of any earlier one."""
    with database.transaction() as connection:
        connection.execute("DELETE FROM records WHERE kind = ?", (ENCODER,))
        if encoder is not None:
            text = json.dumps(encoder.to_dict())
            query = "INSERT INTO records VALUES (?, 0, 0, ?)"
            connection.execute(query, (ENCODER, text))
