"""Why arms were excluded, and which later arms that binds."""

import json
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skpure._text import ISO_DATE, cell_text
from skpure._typing import BoolArray
from skpure.campaign._database import Database

ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
SIGNS = (*ORDERINGS, "!=", "=")
_THOUSANDS = re.compile(r"^([-+]?[1-9]\d{0,2})((?:[, '’]\d{3})+)(?![\d,])")
_AMOUNT = re.compile(r"[$€£¥]?\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)(\D*)")


class Rule(NamedTuple):
    """One exclusion: the conditions that chose its arms, if any did, and those arms."""

    conditions: list[str]
    arms: list[int]


class Amount(NamedTuple):
    """What a comparison sees in a cell. A date is an amount in the unit "date"."""

    number: float
    unit: str

    @classmethod
    def of(cls, cell: str) -> Self | None:
        """None for a cell such as "reflux"."""
        cell = cell.strip().replace("−", "-")
        if ISO_DATE.fullmatch(cell):
            return cls(pd.Timestamp(cell).timestamp(), "date")
        cell = _THOUSANDS.sub(lambda m: m[1] + re.sub(r"\D", "", m[2]), cell)
        if match := _AMOUNT.fullmatch(cell):
            return cls(float(match[1].replace(",", ".")), match[2].strip())
        return None


class Condition(NamedTuple):
    """Such as temp>66, in the table's own spelling."""

    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return "".join(self)

    @classmethod
    def parse(cls, text: str, columns: Iterable[str]) -> Self:
        """Undo ``str``."""
        for column in sorted(columns, key=len, reverse=True):
            for sign in SIGNS:
                if text.startswith(column + sign):
                    return cls(column, sign, text.removeprefix(column + sign))
        raise ValueError(
            f"{text!r} is not one of the arms' columns, a sign such as = or >, and a "
            "value."
        )

    def holds(self, cell: str) -> bool:
        """A comparison holds only between amounts."""
        if self.sign not in ORDERINGS:
            return (cell == self.value) == (self.sign == "=")
        amount, bound = Amount.of(cell), Amount.of(self.value)
        compare = ORDERINGS[self.sign]
        return bool(amount and bound and compare(amount.number, bound.number))


def meets(table: pd.DataFrame, conditions: Sequence[Condition]) -> BoolArray:
    """Which rows meet all the conditions. A column's values are alternatives."""
    groups: dict[object, BoolArray] = defaultdict(lambda: np.zeros(len(table), bool))
    for condition in conditions:
        cells = table[condition.column].astype(object).map(cell_text)
        holding = list(filter(condition.holds, cells.unique()))
        key = condition.column if condition.sign == "=" else condition
        groups[key] |= cells.isin(holding).to_numpy()
    return np.array(np.all([np.ones(len(table), bool), *groups.values()], axis=0))


def bind(rules: Sequence[Rule], new: pd.DataFrame) -> list[Rule]:
    """The rules, each with those of the `new` arms that meet its conditions."""
    bound = []
    for texts, arms in rules:
        conditions = [Condition.parse(text, new.columns) for text in texts]
        later = new.index[meets(new, conditions)].tolist() if conditions else []
        bound.append(Rule(texts, arms + later))
    return bound


def ruled_out(rules: Iterable[Rule]) -> list[int]:
    """The arms that any of the rules excludes."""
    return sorted({arm for rule in rules for arm in rule.arms})


def write_rules(database: Database, rules: Sequence[Rule]) -> None:
    """Store the rules, in place of the earlier ones. Call it inside a write."""
    query = "INSERT INTO rules (conditions, arms) VALUES (?, ?)"
    with database.transaction() as connection:
        connection.execute("DELETE FROM rules")
        connection.executemany(query, [list(map(json.dumps, rule)) for rule in rules])


def read_rules(database: Database) -> list[Rule]:
    """Every rule, oldest first."""
    query = "SELECT conditions, arms FROM rules ORDER BY number"
    with database.transaction() as connection:
        return [Rule(*map(json.loads, row)) for row in connection.execute(query)]
