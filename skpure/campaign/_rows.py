"""The user's tables of arms and cases, stored by row so that a few rows are cheap."""

import json
import sqlite3
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message, Option
from skpure._typing import IntArray
from skpure._validation import check_aligned, count_rows
from skpure.campaign._format import Header
from skpure.identifiers._arms import is_names
from skpure.preprocessing._input import (
    NAMES_COLUMN,
    as_table,
    holds_dicts,
    needs_encoding,
)

# Wider frames are fingerprints or embeddings, which nobody wants on a plate.
MAX_DEFAULT_COLUMNS = 200

Noun = Literal["arm", "case"]


class ArmRows(NamedTuple):
    """The rows to store, and what it takes to give an arm back as it was given."""

    table: pd.DataFrame  # what a plate shows; it may have no columns
    form: str  # "table", "dicts" or "names"
    index_names: list[str | None]  # of the index that became the first columns
    last_cells: list[Any] | None  # each dict's absent keys, or each row's label


def choose_table(table: Any, X: Any, *, is_encoded: bool) -> ArmRows:
    """The table that describes the arms to a person."""
    n_arms, form, last_cells = count_rows(X), "table", None
    if table is None and isinstance(X, pd.DataFrame):
        table = X
        if X.shape[1] > MAX_DEFAULT_COLUMNS:
            table, last_cells = pd.DataFrame(index=range(n_arms)), _labels(X.index)
    elif table is None and is_encoded:
        table = as_table(X)
        if holds_dicts(X):
            form = "dicts"
            last_cells = [[str(k) for k in table if k not in row] for row in X]
        elif isinstance(X, pd.Series) or list(table) == [NAMES_COLUMN]:
            form = "names"
    elif table is None:
        table = pd.DataFrame(index=range(n_arms))
    check_aligned(X=X, table=table)
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a DataFrame; got {type(table).__name__}.")
    if len(table) != n_arms:
        raise ValueError(f"table has {len(table)} rows, but X has {n_arms} arms.")
    if is_names(table.index):
        names = [None if name is None else str(name) for name in table.index.names]
        return ArmRows(_with_index_of_names(table), form, names, None)
    return ArmRows(table, form, [], last_cells or _labels(table.index))


def further_rows(header: Header, table: Any, X: Any) -> ArmRows:
    """The rows of more arms, in the columns and the form of those that are stored."""
    rows = choose_table(table, X, is_encoded=needs_encoding(X))
    new, columns = rows.table.rename(columns=str), header.columns
    labels = None if rows.form == "dicts" else rows.last_cells
    if not columns and table is None:
        return rows._replace(table=new.iloc[:, :0], last_cells=labels)
    if rows.form == "names" and len(columns) == new.shape[1] == 1:
        new = new.set_axis(columns, axis=1)
    lacking = [name for name in columns if name not in new]
    if (lacking and header.arm_form != "dicts") or not set(new) <= set(columns):
        raise ValueError(
            f"The new arms have the columns {list(new)}, but the campaign's table has "
            f"{columns}." + " Pass those as table=." * (table is None and new.empty)
        )
    if header.arm_form == "dicts":
        absent = rows.last_cells if rows.form == "dicts" else None
        labels = [keys + lacking for keys in absent or [[]] * len(new)]
    new = new if list(new) == columns else new.reindex(columns=columns)
    return rows._replace(table=new, last_cells=labels)


def _labels(index: pd.Index) -> list[Any] | None:
    return None if index.equals(pd.RangeIndex(len(index))) else index.tolist()


def choose_cases(cases: Any, identifier: Any) -> tuple[pd.DataFrame, list[Any] | None]:
    """The cases' table, and any labels. The identifier is given their number."""
    if cases is None:
        return pd.DataFrame(), None
    if "n_cases" not in identifier.get_params(deep=False):
        template = (
            "{} takes no cases; `method='BayesianIdentifier'` and "
            "`method='CertifiedIdentifier'` do."
        )
        raise ValueError(Message(template, Option("method", type(identifier).__name__)))
    if not np.ndim(cases):
        raise TypeError(
            f"cases must be a table with a row for each case, or a list of their "
            f"names; got {cases!r}. For a plain number, set the identifier's n_cases."
        )
    table = pd.DataFrame(cases)
    if list(table.columns) == [0]:  # a list of names
        table.columns = ["case"]
    labels = _labels(table.index) if table.index.dtype.kind in "iu" else None
    table = _with_index_of_names(table)
    if not len(table) or identifier.n_cases not in (None, len(table)):
        raise ValueError(
            f"cases has {len(table):,} rows, but n_cases is "
            f"{identifier.n_cases or 'at least 1'}."
        )
    if table.size and (repeats := np.flatnonzero(table.astype(str).duplicated())).size:
        raise ValueError(
            f"Row {repeats[0]} of cases is a duplicate of an earlier row, so a plate "
            "could not tell them apart. Drop it, or add a column that differs."
        )
    identifier.n_cases = len(table)
    return table, labels


def _with_index_of_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(allow_duplicates=True) if is_names(table.index) else table


def write_rows(
    connection: sqlite3.Connection,
    noun: Noun,
    table: pd.DataFrame,
    last_cells: list[Any] | None = None,
    first: int = 0,
) -> None:
    """Store text, numbers and truth values as they are, and the rest as text."""
    cells = table.astype(object).where(table.notna(), None)
    for position, (_, column) in enumerate(table.items()):
        # pandas has made floats of whole numbers, to make room for a gap.
        if column.dtype.kind == "f" and column.hasnans and _are_whole(column.dropna()):
            whole = column.astype("Int64").astype(object)
            cells.isetitem(position, whole.where(column.notna(), None))
    rows = cells.itertuples(index=False, name=None)
    if last_cells is not None:
        pairs = zip(cells.to_numpy(), last_cells, strict=True)
        rows = ((*row, last) for row, last in pairs)
    dump = json.JSONEncoder(default=_plain).encode
    connection.executemany(
        f"INSERT INTO {noun}s VALUES (?, ?)", enumerate(map(dump, rows), first)
    )


def read_cells(
    connection: sqlite3.Connection, noun: Noun, rows: IntArray
) -> list[list[Any]]:
    """The stored cells of some rows, in that order."""
    query = f"SELECT cells FROM {noun}s WHERE rowid = ?"
    found = (connection.execute(query, (row,)).fetchone() for row in rows.tolist())
    return list(json.loads(f"[{','.join(f[0] if f else '[]' for f in found)}]"))


def read_rows(
    connection: sqlite3.Connection, noun: Noun, columns: list[str], rows: IntArray
) -> pd.DataFrame:
    """Some rows, in that order, indexed by arm or by case."""
    index = pd.Index(rows, name=noun)
    if not columns:
        return pd.DataFrame(index=index)
    distinct, inverse = np.unique(rows, return_inverse=True)
    values = [row[: len(columns)] for row in read_cells(connection, noun, distinct)]
    return as_frame(values, columns).iloc[inverse].set_axis(index)


def as_frame(values: list[list[Any]], columns: list[str]) -> pd.DataFrame:
    """Stored cells as a table, each with the type that it has in the file."""
    table = pd.DataFrame(values, columns=columns)
    for position, column in enumerate(zip(*values, strict=True)):
        # pandas would make 4.0 of a 4 that stands beside a gap or a fraction.
        if table.dtypes.iloc[position].kind == "f" and int in map(type, column):
            table.isetitem(position, pd.Series(column, dtype=object))
    return table


def _are_whole(numbers: pd.Series) -> bool:
    return bool(((numbers.abs() < 2**53) & (numbers == numbers.round())).all())


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.number | np.bool_) else str(cell)
