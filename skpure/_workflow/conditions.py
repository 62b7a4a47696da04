"""Arms that are picked out by their cells, as in ligand=XPhos or temp>66."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._tables.matching import ColumnIndex
from skpure._tables.sheets import tidy
from skpure._tables.table import Table
from skpure._text import cell_text

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign._rules import Condition

SIGN = re.compile("(!=|<=|>=|[=<>])")


def column_named(arms: pd.DataFrame, name: str) -> pd.Series:
    """One of the arms' columns, in any letter case. "arm" is their numbers."""
    header = Table(Message("The table of <arms>"), 1, [], dict.fromkeys(arms, ()))
    if name.casefold() == "arm" and not header.find(name):
        return arms.index.to_series(name="arm")
    return arms[header.require(name)]


def read_conditions(arms: pd.DataFrame, texts: Sequence[str]) -> list[Condition]:
    """Typed conditions, with the columns and the values as the arms spell them."""
    # In ligand=XPhos,base=CsF the comma parts conditions; in 1,4-dioxane it does not.
    comma = rf"(?i),\s*(?=(?:{'|'.join(map(re.escape, arms))})\s*!?[=<>])"
    parts = (part for text in texts for part in re.split(comma, text))
    return list(dict.fromkeys(each for part in parts for each in _read(arms, part)))


def _read(arms: pd.DataFrame, text: str) -> Iterator[Condition]:
    from skpure.campaign._rules import ORDERINGS, Condition

    names = "|".join(map(re.escape, sorted(arms, key=len, reverse=True))) or ".+?"
    if not (match := re.fullmatch(rf"({names}|.+?)\s*{SIGN.pattern}(.*)", text, re.S)):
        raise ValueError(f"{text!r} is not COLUMN=VALUE.")
    name, sign, value = map(tidy, match.groups())
    column = column_named(arms, name)
    name, levels = str(column.name), [*dict.fromkeys(map(cell_text, column.tolist()))]
    if sign in ORDERINGS:
        _check_comparison(name, levels, value)
        yield Condition(name, sign, value)
    elif found := ColumnIndex(levels).rows_with(value):
        yield from (Condition(name, sign, levels[row]) for row in sorted(found))
    else:
        raise ValueError(Message("No <arm> has {}={}.", name, value))


def _check_comparison(name: str, levels: list[str], value: str) -> None:
    from skpure.campaign._rules import Amount

    amounts = {level: Amount.of(level) for level in levels if level}
    units = {amount.unit for amount in amounts.values() if amount}
    if not units:
        raise ValueError(f"{name} holds no numbers to compare. Use = or != for it.")
    if not (bound := Amount.of(value)):
        raise ValueError(f"{name} is compared with {value!r}, which is no number.")
    if len(units := units | ({bound.unit} - {""})) > 1 or (
        "date" in units and not bound.unit
    ):
        listed = ", ".join(unit or "none" for unit in sorted(units | {bound.unit}))
        raise ValueError(f"{name} cannot be compared across units ({listed}).")
    if words := [level for level, amount in amounts.items() if not amount]:
        template = "{} is also {!r:.60}, which is no number and meets no comparison."
        warnings.warn(Message(template, name, words[0]), stacklevel=2)


def arms_that_meet(arms: pd.DataFrame, conditions: Sequence[Condition]) -> set[int]:
    """Those that meet all of them, which may be none."""
    from skpure.campaign._rules import meets

    numbered = arms if "arm" in arms else arms.assign(arm=arms.index)
    return set(meets(numbered, conditions).nonzero()[0].tolist())


def arms_meeting(arms: pd.DataFrame, conditions: Sequence[str]) -> set[int]:
    """Those that meet each of the typed conditions. At least one must.

    Values that are wanted of the same column are alternatives.
    """
    if not (rows := arms_that_meet(arms, read_conditions(arms, conditions))):
        raise ValueError(Message("No <arm> has {}.", " and ".join(conditions)))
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
