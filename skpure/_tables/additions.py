"""Further arms for a campaign, as whole rows or as new levels of its factors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from skpure._tables.columns import read_column, refuse_stray_rows
from skpure._tables.levels import check_combinations, list_levels, read_levels
from skpure._tables.matching import Levels
from skpure._tables.numbers import readings, split_unit, without_unit
from skpure._tables.sheets import tidy
from skpure._tables.table import Form, Table, read_table

_AS_LEVELS = "If the file lists new levels, to go with the others, give --levels."


class Additions(NamedTuple):
    """The new arms' cells, and what of the file was not used."""

    cells: pd.DataFrame
    n_known: int
    unstored: list[str]


def read_new_rows(
    path: str, form: Form, arms: pd.DataFrame, kinds: Mapping[str, str]
) -> Additions:
    """The rows of a file that are not yet among the `arms`. Labels may be left out."""
    needed = [name for name in arms if kinds[name] != "label"] or list(arms)
    table = read_table(path, form, expected=needed)
    if missing := [name for name in needed if not table.find(name)]:
        raise ValueError(
            f"{table.source} lacks the columns {', '.join(missing[:30])}. {_AS_LEVELS}"
        )
    if not len(table):
        raise ValueError(f"{table.source} has a header but no arms.")
    for name in needed:
        cells = table.columns[table.require(name)]
        if "" in cells and all(arms[name]):
            problem = f"{name} is blank, as no other arm's is. Write a word or number."
            raise table.error(cells.index(""), f"{problem} {_AS_LEVELS}")
    refuse_stray_rows(table, list(map(table.require, needed)))
    given = [name for name in arms if table.find(name)]
    rows = pd.DataFrame({n: _cells(table, n, arms[n], kinds[n]) for n in given})
    is_known = pd.concat([arms[given], rows]).duplicated().to_numpy()[len(arms) :]
    new = rows[~is_known].reindex(columns=arms.columns, fill_value="")
    n_known = int(is_known.sum())
    return Additions(new.reset_index(drop=True), n_known, table.others(given))


def read_new_levels(
    path: str,
    form: Form,
    arms: pd.DataFrame,
    kinds: Mapping[str, str],
    excluded: Sequence[int],
) -> Additions:
    """Each new level, with every setting of the other factors that is still in use."""
    table, notes = read_levels(path, form, factors=list(arms))
    factors = [name for name in arms if kinds[name] != "label"] or list(arms)
    if unknown := table.others(factors):
        raise ValueError(
            f"{table.source} lists levels of {unknown[0]}, but the campaign's factors "
            f"are {', '.join(factors[:30])}."
        )
    grown = arms.drop(index=excluded)[factors]
    n_before, n_known = len(grown), 0
    for name in filter(table.find, factors):
        cells = _cells(table, name, arms[name], kinds[name])
        listed = dict.fromkeys(
            cells[i] for i in list_levels(table, table.require(name))
        )
        known = set(arms[name])
        levels = [level for level in listed if level not in known]
        n_known += len(listed) - len(levels)
        if levels:
            _refuse_tied_column(arms[factors], name)
            others = grown.assign(**{name: ""}).drop_duplicates()
            check_combinations(len(grown) + len(levels) * len(others), "The levels")
            grown = pd.concat([grown, *(others.assign(**{name: x}) for x in levels)])
    new = grown.iloc[n_before:].reindex(columns=arms.columns, fill_value="")
    return Additions(new.reset_index(drop=True), n_known, notes)


def plain_values(cells: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Cells that were checked when they were read, as the encoder takes them."""
    plain = {
        name: _plain_numbers(own) if kinds[name] == "numeric" else own.map(tidy)
        for name, own in cells.items()
    }
    return pd.DataFrame(plain).reset_index(drop=True)


def _plain_numbers(cells: pd.Series) -> pd.Series:
    options = {cell: readings(split_unit(tidy(cell))[0]) for cell in cells.unique()}
    has_decimal_commas = any(list(each) == [","] for each in options.values())
    plain = {}
    for cell, each in options.items():
        mark = "," if has_decimal_commas and "." not in cell else "."
        plain[cell] = each.get(mark) or each.get(",", cell)
    return cells.map(plain)


def _cells(table: Table, name: str, known: pd.Series, kind: str) -> Sequence[str]:
    """A column's cells. A number that the campaign has takes its spelling there."""
    column = read_column(table, table.require(name), kind)
    if kind != "numeric":
        return column.cells
    levels = Levels(known.unique())
    unit, own = without_unit(levels.texts)[1], without_unit(column.cells)[1]
    if own != unit and any(map(readings, column.values)):
        raise ValueError(
            f"{table.source} gives {name} in {own or 'no unit'}, and the campaign in "
            f"{unit or 'no unit'}. Write the numbers alike."
        )
    return [
        levels.texts[min(rows)] if (rows := levels.rows_with(value)) else cell
        for cell, value in zip(column.cells, column.values, strict=True)
    ]


def _refuse_tied_column(factors: pd.DataFrame, name: str) -> None:
    """A new ligand must not be given each of the other ligands' structures."""
    is_tied = (factors.groupby(name).nunique().max() == 1) & (factors.nunique() > 1)
    if is_tied.any():
        raise ValueError(
            f"Each {name} has its own {is_tied.idxmax()}, so a new one cannot be "
            "combined with the others. List the new arms in full, without --levels."
        )
