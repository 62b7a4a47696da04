"""What each column of a table of arms is, and how its cells are kept."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from skpure._messages import Message, Option
from skpure._tables.numbers import read_numbers, readings, without_unit
from skpure._tables.prices import kept_prices
from skpure._tables.properties import is_label, is_price, is_structure
from skpure._tables.sheets import as_written
from skpure._tables.table import Table
from skpure._text import ISO_DATE, fold, owners_of
from skpure.preprocessing._input import DURATION, ParsedColumn
from skpure.preprocessing._kinds import FEW_LEVELS, MIXED, NO_NUMBER, Guess, guess_kind

PRICE = Guess("label", "a price is no feature")
_SHORTEST_COUNTER = 5  # rows: 1, 2, 3 is as likely to be a setting
_STRAY_SHARE = 0.1  # so few words among many numbers are slips, not levels
_TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_RESULT = re.compile(
    r"(value|(.*[ _.%-])?(yield|reward|result|outcome|response|objective|score|"
    r"accuracy|loss|error|auc|f1|rmse|conversion|selectivity|fitness|p?ic50))"
    r"[ _]*([(\[].*|%|pct|percent)?",
    re.I,
)


class Column(NamedTuple):
    """A column, and what was decided about it."""

    name: str
    kind: str
    reason: str
    cells: Sequence[str]  # for plates and programs
    values: Sequence[str]  # for the encoder: numbers are in plain form


def decide_columns(
    table: Table,
    overrides: Mapping[str, str],
    reward_name: str = "reward",
    outcomes: Collection[str] = (),
    prices: Collection[str] = (),
) -> list[Column]:
    """Give every column a kind: the one in `overrides`, or else the likeliest.

    The columns `prices` are no features, unless they are settings.
    """
    if not len(table):
        raise ValueError(Message("{} has a header but no <arms>.", table.source))
    free = [name for name in table.columns if name not in overrides]
    refuse_stray_rows(table, free)
    guesses = {name: Guess(kind, "as you said") for name, kind in overrides.items()}
    for name in [name for name in free if fold(name) in map(fold, outcomes)]:
        guesses[name] = Guess("label", "it holds earlier results of an outcome")
        free.remove(name)
    for name, owner in owners_of(table.columns).items():
        if name in free and (guess := _guess_property(table, name, owner)):
            guesses[name] = guess
            free.remove(name)
    guesses |= {name: _guess(table, name) for name in free if name not in prices}
    for name in dict.fromkeys(name for name in prices if name in free):
        labels = {own for own, guess in guesses.items() if guess.kind == "label"}
        others = [own for own in table.columns if own not in {name, *labels}]
        is_setting = not is_price(name) and _tells_apart(table, name, others)
        guesses[name] = _guess(table, name) if is_setting else PRICE
    for name in [name for name in free if guesses[name].kind == "numeric"]:
        # A table's only setting is a setting, whatever it looks like.
        if sum(guess.kind != "label" for guess in guesses.values()) == 1:
            break
        if _RESULT.fullmatch(name) or fold(name) == fold(reward_name):
            guesses[name] = Guess("label", "it looks like a result")
            template = (
                "{} looks like a result. To use it, run `observe()` with {}. If it is "
                "a setting, give `numeric`."
            )
            message = Message(template, name, Option("reward_column", name))
            warnings.warn(message, stacklevel=2)
        elif counts_rows(table, name):
            guesses[name] = Guess("label", "it counts the rows")
    return [read_column(table, n, *guesses[n], prices=prices) for n in table.columns]


def _tells_apart(table: Table, name: str, others: Sequence[str]) -> bool:
    rows = [*zip(*(table.columns[own] for own in (name, *others)), strict=True)]
    return len(set(rows)) > len({row[1:] for row in rows})


def read_column(
    table: Table, name: str, kind: str, reason: str = "", prices: Collection[str] = ()
) -> Column:
    """A column's cells as they are kept, and as the encoder takes them."""
    cells = table.columns[name]
    kept = list(map(as_written, cells))
    if kind == "label" and (plain := kept_prices(table, name, prices)):
        return Column(name, kind, reason, plain, plain)
    if kind != "numeric" or (
        any(map(_is_time, cells)) and not any(map(readings, cells))
    ):
        return Column(name, kind, reason, kept, cells)
    amounts = ["" if NO_NUMBER.fullmatch(c) else c for c in without_unit(cells)[0]]
    numbers = read_numbers(table, name, cells=amounts)
    if table.has_decimal_commas:
        for row, (amount, number) in enumerate(zip(amounts, numbers, strict=True)):
            if number != readings(amount).get(".", ""):  # it has a decimal comma
                kept[row] = number + cells[row].removeprefix(amount)
    values = [number or cell for number, cell in zip(numbers, cells, strict=True)]
    return Column(name, kind, reason, kept, values)


def _guess_property(table: Table, name: str, owner: str) -> Guess | None:
    """Judge it on one row for each level. None if a level has several values."""
    rows = {level: row for row, level in enumerate(table.columns[owner])}
    pairs = set(zip(table.columns[owner], table.columns[name], strict=True))
    own, cells = name.partition(".")[2], [table.columns[name][r] for r in rows.values()]
    if len(pairs) > len(rows):
        return None
    if is_price(own):
        return PRICE
    if is_label(own):
        return Guess("label", "it is a name or a note")
    if is_structure(own, cells):
        return Guess("text")
    numbers = [table.row_numbers[row] for row in rows.values()]
    guess = _guess(replace(table, row_numbers=numbers, columns={name: cells}), name)
    if guess == Guess("categorical") and len(set(cells)) == len(cells):
        return Guess("label", "it only tells the levels apart")
    return guess


def _guess(table: Table, name: str) -> Guess:
    cells, _ = without_unit(table.columns[name])
    levels = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    plain = [next(iter(levels[cell].values()), cell) for cell in cells]
    guess = guess_kind(name, ParsedColumn(pd.Series(plain, dtype=object)))
    words = [c for c in levels if not levels[c] and not NO_NUMBER.fullmatch(c)]
    # A date among plain numbers is what a spreadsheet has made of 1.5 or 1-5.
    if guess == MIXED or (guess.kind == "numeric" and words and any(levels.values())):
        guess, word = MIXED, min(words, key=_is_time)
        row, problem = plain.index(word), f"{name} is {word!r:.60}, among numbers"
        if len(levels) > FEW_LEVELS and len(words) <= _STRAY_SHARE * len(levels):
            advice = "{}. Correct it, leave it blank, or give {}."
            option = Option("categorical", name)
            raise table.error(row, Message(advice, problem, option))
        table.warn(row, f"{problem}, so the column is read as levels.")
    return guess


def _is_time(cell: str) -> bool:
    return bool(ISO_DATE.fullmatch(cell) or DURATION.fullmatch(cell))


def counts_rows(table: Table, name: str, even_if_needed: bool = False) -> bool:
    """Whether it runs 1, 2, 3, and is not needed to tell the rows apart."""
    cells = table.columns[name]
    numbers = map(str, range(cells[0] == "1", len(cells) + 1))
    if len(cells) < _SHORTEST_COUNTER or not all(map(str.__eq__, cells, numbers)):
        return False
    others = (column for own, column in table.columns.items() if own != name)
    return even_if_needed or len(set(zip(*others, strict=True))) == len(cells)


def refuse_stray_rows(table: Table, names: Sequence[str], ragged: bool = False) -> None:
    """A failed formula, or a total or a note at the foot, would be measured too."""
    columns = [table.sound_cells(name) for name in names]
    if len(table) < 3 or not (columns and table.header_row and table.rows):
        return
    *above, last = table.row_numbers
    is_apart = last - above[-1] > 1 and above[-1] - above[0] < len(above)
    n_gaps = 0 if ragged else sum(not c[-1] and all(c[:-1]) for c in columns)
    # A spreadsheet writes a row's delimiters even where its cells are blank.
    is_bare = table.delimiter and len(table.rows[-1]) == 1
    is_odd = is_apart or n_gaps > 1 or (is_bare and (n_gaps or "" in table.rows[-2]))
    word, *others = [cells[-1] for cells in columns if cells[-1]] or [""]
    is_note = is_odd and columns[0][-1] and not (others or readings(word))
    if is_note or (_TOTAL.fullmatch(word) and all(map(readings, others))):
        advice = "Delete it or, if it is meant, move it up."
        raise table.error(-1, f"{word!r:.60} looks like a total or a note. {advice}")


def lookalike_key(level: str) -> str:
    """What spellings such as XPhos, xphos and X-Phos have in common."""
    plain = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
    return re.sub(r"(?<=[^\W\d])[\s_‐–-]+(?=\w)", "", plain)


def warn_of_lookalikes(name: str, cells: Sequence[str]) -> None:
    """Point out two levels that differ only in letter case or the like."""
    seen: dict[str, str] = {}
    for level in dict.fromkeys(cells):
        if (other := seen.setdefault(lookalike_key(level), level)) != level:
            message = f"{name} has both {other!r} and {level!r}; they stay two levels."
            warnings.warn(message, stacklevel=2)
            return
