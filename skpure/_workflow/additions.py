"""Further arms for a campaign, as whole rows or as new levels of its factors."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from skpure._messages import Message
from skpure._tables.columns import lookalike_key, read_column, refuse_stray_rows
from skpure._tables.levels import check_combinations, list_levels, read_levels
from skpure._tables.matching import ColumnIndex
from skpure._tables.numbers import readings, split_unit, without_unit
from skpure._tables.sheets import tidy
from skpure._tables.table import Form, Table, read_table
from skpure._text import ISO_DATE, owners_of
from skpure.campaign._rules import Rule, ruled_out

_AS_LEVELS = Message(
    "If the file lists new levels, to go with the others, give `levels`."
)
_TRAILING_ZEROS = re.compile(r"[.,]\d*0$")


class Additions(NamedTuple):
    """The new arms' cells, and what of the file was not used."""

    cells: pd.DataFrame
    n_known: int
    unstored: list[str]


@dataclass(frozen=True)
class KnownArms:
    """A campaign's arms as text, against which a file is read."""

    cells: pd.DataFrame
    kinds: Mapping[str, str]
    keep_spelling: bool = False  # whether a level may resemble a known one
    prices: Sequence[str] = ()  # the columns that every new arm needs a number in

    def new_rows(self, path: str, form: Form) -> Additions:
        """The rows of a file that are not yet arms. Labels may be left out."""
        arms, needed = self.cells, self._factors()
        table = read_table(path, form, expected=needed)
        _check_rows(table, arms[needed])
        given = [name for name in arms if table.find(name)]
        features = [name for name in self._owners if self.kinds[name] != "label"]
        keys = [*needed, *filter(table.find, [*features, *self._telling_labels()])]
        rows = pd.DataFrame({n: self._read(table, n, is_key=n in keys) for n in given})
        both = pd.concat([arms[keys], rows[keys]])
        is_known = both.duplicated().to_numpy()[len(arms) :]
        new = self._with_properties(table, rows[~is_known], rows)
        return Additions(new, int(is_known.sum()), table.others(given))

    def new_levels(self, path: str, form: Form, rules: Sequence[Rule]) -> Additions:
        """Each new level, with every setting of the other factors that is in use."""
        arms, factors = self.cells, self._factors()
        table, notes = read_levels(path, form, factors=list(arms))
        properties = owners_of(table.columns)
        notes += [name for name in table.others(list(arms)) if name in properties]
        if unknown := table.others([*factors, *self._owners, *properties]):
            raise ValueError(
                f"{table.source} lists levels of {unknown[0]}, but the campaign's "
                f"factors are {', '.join(factors[:30])}."
            )
        grown = arms[factors]
        # A full grid stays full, so that undoing a rule leaves no holes in it.
        is_grid = len(grown) == math.prod(grown.nunique().tolist())
        grown = grown.drop(
            index=ruled_out(r for r in rules if not (is_grid and r.conditions))
        )
        n_before, n_known = len(grown), 0
        for name in filter(table.find, factors):
            cells, known = self._read(table, name, is_key=True), set(arms[name])
            rows = list_levels(
                table, table.require(name), self.kinds[name] != "numeric"
            )
            listed = dict.fromkeys(cells[row] for row in rows)
            levels = [level for level in listed if level not in known]
            n_known += len(listed) - len(levels)
            if levels:
                _refuse_tied_column(arms[factors], name)
                others = grown.assign(**{name: ""}).drop_duplicates()
                check_combinations(len(grown) + len(levels) * len(others), "The levels")
                grown = pd.concat(
                    [grown, *(others.assign(**{name: x}) for x in levels)]
                )
        given = filter(table.find, [*factors, *self._owners])
        listing = pd.DataFrame({n: self._read(table, n, n in factors) for n in given})
        new = self._with_properties(table, grown.iloc[n_before:], listing)
        return Additions(new, n_known, notes)

    @cached_property
    def _owners(self) -> dict[str, str]:
        """The factor of each column that has one value for each of its levels."""
        return {
            name: owner
            for name, owner in owners_of(self.cells).items()
            if self.cells.groupby(owner)[name].nunique().max() == 1
        }

    def _factors(self) -> list[str]:
        names = [name for name in self.cells if name not in self._owners]
        described = self._owners.values()
        return [n for n in names if self.kinds[n] != "label" or n in described] or names

    def _with_properties(
        self, table: Table, new: pd.DataFrame, listing: pd.DataFrame
    ) -> pd.DataFrame:
        """Whole rows. A level has the campaign's properties, or else the file's."""
        new = new.reindex(columns=self.cells.columns, fill_value="")
        new = new.reset_index(drop=True)
        for name, owner in self._owners.items():
            known = dict(zip(self.cells[owner], self.cells[name], strict=True))
            listed: dict[str, str] = {}
            if name in listing and owner in listing:
                pairs = zip(listing[owner], listing[name], strict=True)
                for row, (level, cell) in enumerate(pairs):
                    listed[level] = listed.get(level) or cell
                    own = ColumnIndex([known.get(level, cell)])
                    if cell and not (
                        own.rows_with(tidy(cell)) or cell in new[name].values
                    ):
                        doubt = f"{name} of {level} stays {known[level]!r:.60}."
                        table.warn(row, f"{doubt} It cannot be changed.")
            elif self.kinds[name] != "label" and not new[owner].isin(known).all():
                problem = f"lacks the column {name}, which a new {owner} needs"
                raise ValueError(f"{table.source} {problem}.")
            inherited = new[owner].map(listed | known).fillna("")
            new[name] = new[name].where(new[name] != "", inherited)
        return new

    def _telling_labels(self) -> list[str]:
        """The labels that it takes to tell apart arms that are otherwise alike."""
        factors = self._factors()
        labels: list[str] = []
        n_alike = self.cells.duplicated(factors).sum()
        for name in self.cells.columns.drop([*factors, *self._owners]):
            n_left = n_alike and self.cells.duplicated([*factors, *labels, name]).sum()
            if n_left < n_alike:
                n_alike = n_left
                labels.append(name)
        return labels

    def _read(self, table: Table, name: str, is_key: bool) -> Sequence[str]:
        """A column's cells. A value that the campaign has takes its spelling there."""
        kind = self.kinds[name]
        own = table.require(name)
        column = read_column(table, own, kind, prices=[own] * (name in self.prices))
        if not is_key:
            return column.cells
        known = ColumnIndex(self.cells[name].unique())
        if kind != "numeric":
            return self._spelt_as_known(table, name, column.cells, known)
        unit, new = without_unit(known.texts)[1], without_unit(column.cells)[1]
        if new != unit and any(map(readings, column.values)):
            raise ValueError(
                f"{table.source} gives {name} in {new or 'no unit'}, and the campaign "
                f"in {unit or 'no unit'}. Write the numbers alike."
            )
        spellings: dict[float | str, str] = {}  # so that 0.5 and 0.50 are one new value
        return [
            known.texts[min(rows)]
            if (rows := known.rows_with(value))
            else spellings.setdefault(float(value) if readings(value) else cell, cell)
            for cell, value in zip(column.cells, column.values, strict=True)
        ]

    def _spelt_as_known(
        self, table: Table, name: str, cells: Sequence[str], known: ColumnIndex
    ) -> list[str]:
        """Undo what saving a file does to text, and refuse what may be a slip."""
        spellings = {text: text for text in known.texts}
        resembled = {lookalike_key(text): text for text in known.texts}
        # In free text and in SMILES, letter case means something.
        is_checked = self.kinds[name] != "text" and not self.keep_spelling
        for row, cell in enumerate(cells):
            if cell in spellings:
                continue
            found = [known.texts[each] for each in sorted(known.rows_with(tidy(cell)))]
            if found and not self.keep_spelling and _is_resaved(cell, found[0]):
                spellings[cell] = found[0]
                continue
            other = (
                found[0] if found else resembled.setdefault(lookalike_key(cell), cell)
            )
            if is_checked and other != cell:
                template = (
                    "{} is {!r}, which looks like {!r}. Write them alike or, if they "
                    "do differ, give `keep_spelling`."
                )
                raise table.error(row, Message(template, name, cell, other))
            spellings[cell] = cell
        return [spellings[cell] for cell in cells]


def _is_resaved(cell: str, known: str) -> bool:
    """Whether a spreadsheet writes so the value that it takes both for: 7 for 007."""
    if tidy(cell.removeprefix("'")) == tidy(known) or cell in ("TRUE", "FALSE"):
        return True
    is_plain = not re.match(r"0\d", cell) and not _TRAILING_ZEROS.search(cell)
    return bool(ISO_DATE.fullmatch(known) or (readings(cell) and is_plain))


def _check_rows(table: Table, factors: pd.DataFrame) -> None:
    if missing := [name for name in factors if not table.find(name)]:
        names = ", ".join(missing[:30])
        template = "{} lacks the columns {}. {}"
        raise ValueError(Message(template, table.source, names, _AS_LEVELS))
    if not len(table):
        raise ValueError(Message("{} has a header but no <arms>.", table.source))
    for name, known in factors.items():
        cells = table.columns[table.require(name)]
        if "" in cells and all(known):
            template = "{} is blank, as no other <arm>'s is. Write a word or number. {}"
            raise table.error(cells.index(""), Message(template, name, _AS_LEVELS))
    refuse_stray_rows(table, list(map(table.require, factors)))


def plain_values(cells: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Cells that were checked when they were read, as the encoder takes them."""
    plain = {
        name: _plain_numbers(own) if kinds[name] == "numeric" else own.map(tidy)
        for name, own in cells.items()
    }
    return pd.DataFrame(plain).reset_index(drop=True)


def _plain_numbers(cells: pd.Series) -> pd.Series:
    options = {
        cell: {} if ISO_DATE.fullmatch(cell) else readings(split_unit(tidy(cell))[0])
        for cell in cells.unique()
    }
    has_decimal_commas = any(list(each) == [","] for each in options.values())
    plain = {}
    for cell, each in options.items():
        mark = "," if has_decimal_commas and "." not in cell else "."
        plain[cell] = each.get(mark) or each.get(",", cell)
    return cells.map(plain)


def _refuse_tied_column(factors: pd.DataFrame, name: str) -> None:
    """A new ligand must not be given each of the other ligands' structures."""
    is_tied = (factors.groupby(name).nunique().max() == 1) & (factors.nunique() > 1)
    if is_tied.any():
        template = (
            "Each {} has its own {}, so a new one cannot be combined with the others. "
            "List the new <arms> in full, without `levels`."
        )
        raise ValueError(Message(template, name, is_tied.idxmax()))
