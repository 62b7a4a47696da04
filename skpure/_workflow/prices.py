"""The number of each arm that a column's name stands for, such as its price."""

from collections.abc import Collection

import pandas as pd

from skpure._messages import Message, Option
from skpure._tables.prices import CURRENCY, price_columns, read_prices, split_price
from skpure._tables.table import Table
from skpure._text import arm_names, cell_text, owners_of


def price_choices(arms: pd.DataFrame) -> list[str]:
    """The names that could stand for a price. That of a sum comes before its parts."""
    sums = (name.partition(".")[2] for name in owners_of(arms.columns))
    choices = []
    for name in dict.fromkeys([*sums, *arms]):
        try:
            prices_in(arms, name)
        except ValueError:
            continue
        choices.append(name)
    return choices


def prices_in(
    arms: pd.DataFrame,
    name: str,
    parameter: str = "cost",
    outcomes: Collection[str] = (),
) -> pd.Series:
    """That column, or the sum of that property over the factors, under its name."""
    option = Option(parameter, name)
    if not (columns := price_columns(list(arms), name)):
        template = "{} names no column of the <arms> ({}), and no outcome ({})."
        known = (", ".join([*names][:30]) or "none" for names in (arms, outcomes))
        raise ValueError(Message(template, option, *known))
    amounts = [_amounts(arms, column, option) for column in columns]
    if len(signs := _currencies(arms, columns)) > 1:
        raise ValueError(Message("{} would add up {}.", option, " and ".join(signs)))
    return pd.Series([sum(parts) for parts in zip(*amounts, strict=True)], name=name)


def currency_of(arms: pd.DataFrame, name: str) -> str:
    """The sign that those prices were written with, if any."""
    return next(iter(_currencies(arms, price_columns(list(arms), name))), "")


def _currencies(arms: pd.DataFrame, columns: list[str]) -> list[str]:
    units = (split_price(cell_text(c))[1] for n in columns for c in arms[n].unique())
    return sorted({sign for unit in set(units) for sign in CURRENCY.findall(unit)})


def _amounts(arms: pd.DataFrame, column: str, option: Option) -> list[float]:
    cells = [cell_text(cell).strip() for cell in arms[column].tolist()]
    distinct = list(dict.fromkeys(cells))

    def refuse(cell: str, problem: str) -> ValueError:
        row = arms.iloc[[cells.index(cell)]]
        owner = owners_of(arms.columns).get(column)
        whose = arm_names(row[[owner]] if owner else row.drop(columns=column))[0]
        template = "For {}, {} of {:.80} is {}"
        return ValueError(Message(template, option, column, whose, problem))

    if "" in distinct:
        raise refuse("", "missing. If it is free, write 0.")
    try:
        table = Table("", 0, [0] * len(distinct), {column: distinct}, ",")
        numbers = dict(
            zip(distinct, map(float, read_prices(table, column)), strict=True)
        )
    except ValueError as error:
        raise ValueError(Message("For {}, {}", option, error)) from None
    if (
        option.name == "cost"
        and numbers[least := min(numbers, key=numbers.__getitem__)] < 0
    ):
        raise refuse(least, f"{least}, and a price cannot be negative.")
    return [numbers[cell] for cell in cells]
