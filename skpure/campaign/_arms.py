"""The user's own table of arms, stored a row at a time so that a few rows are cheap."""

import json
import sqlite3
from typing import Any

import numpy as np
import pandas as pd

from skpure._typing import IntArray
from skpure._validation import count_rows

# Wider frames are fingerprints or embeddings, which nobody wants on a plate.
MAX_DEFAULT_COLUMNS = 200


def choose_table(table: Any, X: Any) -> pd.DataFrame:
    """The table that describes the arms to a person; it may have no columns."""
    n_arms = count_rows(X)
    if table is None:
        readable = isinstance(X, pd.DataFrame) and X.shape[1] <= MAX_DEFAULT_COLUMNS
        table = X if readable else pd.DataFrame(index=range(n_arms))
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a DataFrame; got {type(table).__name__}.")
    if len(table) != n_arms:
        raise ValueError(f"table has {len(table)} rows, but X has {n_arms} arms.")
    index_names_arms = table.index.name is not None or table.index.dtype.kind != "i"
    return table.reset_index(allow_duplicates=True) if index_names_arms else table


def write_arms(connection: sqlite3.Connection, table: pd.DataFrame) -> None:
    """Store text, numbers and truth values as they are, and the rest as text."""
    cells = table.astype(object).where(table.notna(), None)
    dump = json.JSONEncoder(default=_plain).encode
    connection.executemany(
        "INSERT INTO arms VALUES (?, ?)",
        enumerate(map(dump, cells.itertuples(index=False, name=None))),
    )


def read_arms(
    connection: sqlite3.Connection, columns: list[str], arms: IntArray
) -> pd.DataFrame:
    """The rows of `arms`, in that order, indexed by arm."""
    index = pd.Index(arms, name="arm")
    if not columns:
        return pd.DataFrame(index=index)
    distinct, inverse = np.unique(arms, return_inverse=True)
    query = "SELECT cells FROM arms WHERE arm = ?"
    rows = [connection.execute(query, (a,)).fetchone()[0] for a in distinct.tolist()]
    table = pd.DataFrame(json.loads(f"[{','.join(rows)}]"), columns=columns)
    return table.iloc[inverse].set_axis(index)


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.number | np.bool_) else str(cell)
