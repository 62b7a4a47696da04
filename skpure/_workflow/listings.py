"""A file of arms or cases as it was understood, to be checked before it is used."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skpure._log_scale import guess_log_scale
from skpure._messages import Message, Option
from skpure._tables.cases import decide_case_columns
from skpure._tables.columns import Column, decide_columns, warn_of_lookalikes
from skpure._tables.levels import combine_levels, looks_like_levels, read_levels
from skpure._tables.numbers import readings, without_unit
from skpure._tables.prices import price_columns
from skpure._tables.properties import refuse_loose_properties
from skpure._tables.table import Form, Table, read_table
from skpure._text import ISO_DATE, arm_names, count, owners_of
from skpure._workflow.deciding import Request, columns_named
from skpure.preprocessing._codings import has_words

_OWN_TO_CASES = ("sheet", "header_row", "delimiter")


@dataclass(frozen=True)
class Listing:
    """The arms or the cases of a file, and the columns that were left out of it."""

    table: Table
    columns: list[Column]
    unstored: Sequence[str] = ()
    may_lack_header: bool = False  # the first item may have been taken for it

    @cached_property
    def cells(self) -> pd.DataFrame:
        """As plates and programs get them."""
        return pd.DataFrame({column.name: column.cells for column in self.columns})

    @property
    def values(self) -> pd.DataFrame:
        """As the encoder takes them."""
        return pd.DataFrame({column.name: column.values for column in self.columns})

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column."""
        return {column.name: column.kind for column in self.columns}

    def name(self, position: int) -> str:
        """One arm or case, by its cells."""
        return arm_names(self.cells.iloc[[position]])[0]


def read_arms(
    path: str,
    form: Form,
    *,
    levels: bool = False,
    stated: Mapping[str, Sequence[str]] | None = None,
    reward_name: str = "reward",
    decision: Request | None = None,
) -> Listing:
    """An arm for each row, or with `levels` for each combination of the columns' cells.

    `stated` lists, under a kind, the columns that the user says are of that kind. A
    column that the `decision` takes for a price or an outcome is no feature.
    """
    stated, unstored = dict(stated or {}), list[str]()
    if levels:
        labels = stated.pop("label", ())
        factors = [name for names in stated.values() for name in names]
        table, unstored = read_levels(path, form, factors, labels)
        owners = owners_of(table.columns)
        stated["label"] = list(filter(table.find, labels))  # only properties are kept
        kinds = _kind_by_column(table, stated)
        names = [name for name in table.columns if name not in owners]
        refuse_loose_properties(table, names, {*kinds, *owners.values()})
        table = combine_levels(table, [n for n in kinds if kinds[n] != "numeric"])
    else:
        table = read_table(path, form)
        kinds = _kind_by_column(table, stated)
        if looks_like_levels(table):
            template = (
                "Each row of {} is read as one <arm>, but its columns look like lists "
                "of levels. For all their combinations, start again with `levels`."
            )
            warnings.warn(Message(template, table.source), stacklevel=2)
    named = columns_named(decision := decision or {})
    prices = [own for name in named for own in price_columns(table.columns, name)]
    outcomes = decision.get("outcomes") or ()
    columns = decide_columns(table, kinds, reward_name, outcomes, prices)
    may_lack_header = not (kinds or unstored) and _is_bare_list(table, form)
    arms = Listing(table, columns, unstored, may_lack_header)
    for column in arms.columns:
        if column.kind == "categorical":
            warn_of_lookalikes(column.name, column.values)
    if len(repeats := np.flatnonzero(arms.cells.duplicated())):
        template = (
            "Row {} repeats an earlier row ({n:repeat} in all). Each is a separate "
            "<arm>."
        )
        first = table.row_numbers[repeats[0]]
        warnings.warn(Message(template, first, n=len(repeats)), stacklevel=2)
    return arms


def _is_bare_list(table: Table, form: Form) -> bool:
    """Whether it is one column of words, whose header was guessed."""
    if form.header_row is not None or not table.header_row or len(table.columns) > 1:
        return False
    (cells,) = table.columns.values()
    return not all(map(readings, without_unit(cells)[0]))


def _kind_by_column(
    table: Table, stated: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for kind, names in stated.items():
        for name in map(table.require, names):
            if kinds.setdefault(name, kind) != kind:
                raise ValueError(f"{name} cannot be {kinds[name]} and {kind}.")
    return kinds


def read_cases(path: str, form: Form) -> Listing:
    """A case for each row. An error names the cases' own options, not the arms'."""
    try:
        table = read_table(path, form)
        return Listing(
            table, decide_case_columns(table), (), _is_bare_list(table, form)
        )
    except ValueError as error:
        raise ValueError(_for_cases(Message.of(error))) from None


def _for_cases(said: Any) -> Any:
    if isinstance(said, Message):
        return said.with_values(**{k: _for_cases(v) for k, v in said.values.items()})
    if isinstance(said, Option) and said.name in _OWN_TO_CASES:
        return Option(f"cases_{said.name}", said.value)
    return said


def column_facts(column: Column) -> list[str]:
    """A few phrases by which a misreading would show, and the reason for its kind."""
    n_blank = column.values.count("") if any(column.values) else 0
    blanks = f"{n_blank:,} blank" if n_blank else ""
    return list(filter(None, [*_facts_of_kind(column), blanks, column.reason]))


def _facts_of_kind(column: Column) -> list[str]:
    values = column.values
    if column.kind == "categorical":
        return [count(len(set(values)), "level")]
    if column.kind == "text":
        return ["by words" if has_words(values) else "by runs of characters"]
    if column.kind == "sequence":
        return [f"{max(map(len, values))} positions"]
    if column.kind == "numeric" and (dates := [*filter(ISO_DATE.fullmatch, values)]):
        return [f"dates from {min(dates)} to {max(dates)}"]
    if column.kind == "label" or not any(map(readings, values)):
        return []
    numbers = np.array([float(value) for value in values if readings(value)])
    n_words = len(values) - len(numbers) - values.count("")
    _, unit = without_unit(column.cells)
    return [
        f"{numbers.min():g} to {numbers.max():g} {unit}".strip(),
        "on a log scale" if guess_log_scale(numbers) else "",
        f"{n_words:,} with no number" if n_words else "",
    ]
