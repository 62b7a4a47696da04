"""Arms that are picked out by their cells, as in ligand=XPhos."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._tables.matching import ColumnIndex
from skpure._tables.sheets import tidy
from skpure._tables.table import Table

if TYPE_CHECKING:
    import pandas as pd


def column_named(arms: pd.DataFrame, name: str) -> pd.Series:
    """One of the arms' columns, in any letter case. "arm" is their numbers."""
    header = Table("The table of arms", 1, [], dict.fromkeys(arms, ()))
    if name.casefold() == "arm" and not header.find(name):
        return arms.index.to_series(name="arm")
    return arms[header.require(name)]


def arms_meeting(arms: pd.DataFrame, conditions: Sequence[str]) -> set[int]:
    """Those that meet each COLUMN=VALUE and COLUMN!=VALUE.

    Values that are wanted of the same column are alternatives.
    """
    # In ligand=XPhos,base=CsF the comma parts conditions; in 1,4-dioxane it does not.
    comma = rf"(?i),\s*(?=(?:{'|'.join(map(re.escape, arms))})\s*!?=)"
    wanted: dict[object, set[int]] = defaultdict(set)
    rows = set(range(len(arms)))
    for condition in (part for text in conditions for part in re.split(comma, text)):
        if not (match := re.fullmatch("(.+?)(!?=)(.*)", condition, re.S)):
            raise ValueError(f"{condition!r} is not COLUMN=VALUE.")
        name, sign, value = map(tidy, match.groups())
        column = column_named(arms, name)
        if not (found := ColumnIndex(column.tolist()).rows_with(value)):
            raise ValueError(f"No arm has {name}={value}.")
        if sign == "=":
            wanted[column.name] |= found
        else:
            rows -= found
    if not (rows := rows.intersection(*wanted.values())):
        raise ValueError(f"No arm has {' and '.join(conditions)}.")
    return rows


def find_baseline(arms: pd.DataFrame, conditions: Sequence[str]) -> int:
    """The one arm that meets the conditions."""
    first, *others = sorted(arms_meeting(arms, conditions))
    if others:
        varied = arms.columns[arms.iloc[[first, *others]].nunique() > 1]
        raise ValueError(
            Message(
                "{:arm} have {}, and the baseline is one. Give `baseline` for {} too.",
                len(others) + 1,
                " and ".join(conditions),
                ", ".join(varied[:30]) or "arm",
            )
        )
    return first
