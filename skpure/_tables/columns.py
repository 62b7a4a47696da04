"""What each column of an arms table is, and the features that follow from that."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skpure._tables.numbers import read_numbers, readings
from skpure._tables.table import Table
from skpure._text import count
from skpure._typing import FloatArray, Matrix

_MOST_TERMS = 5000
_FEW_LEVELS = 20
_ID_HEADER = re.compile(r"(.*[ _.-])?(id|index|no\.?|name|label|row|arm|#)", re.I)
_TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_PADDED_ID = re.compile(r"0\d+")


@dataclass(frozen=True)
class Column:
    """A column, with numbers in plain form, and a few words on what was decided."""

    name: str
    kind: str
    cells: Sequence[str]
    remark: str


def decide_columns(table: Table, overrides: Mapping[str, str]) -> list[Column]:
    """Give every column a kind: the one in `overrides`, or else the likeliest."""
    if not len(table):
        raise ValueError(f"{table.source} has a header but no arms.")
    free = [name for name in table.columns if name not in overrides]
    for name in free:
        table.refuse_error_cells(name)
    _refuse_rows_that_are_no_arms(table, free)
    guesses = {name: _guess(table, name) for name in free}
    return [
        _column(table, name, *guesses.get(name) or (overrides[name], "as you said"))
        for name in table.columns
    ]


def encode(columns: Sequence[Column]) -> Matrix:
    """Features in which each column spreads the arms about equally."""
    blocks = [
        sparse.csr_array(_ENCODERS[column.kind](column.cells))
        for column in columns
        if column.kind != "label" and len(set(column.cells)) > 1
    ]
    if not blocks:
        return np.ones((len(columns[0].cells), 1))
    features = sparse.hstack(blocks, format="csr")
    is_full = 2 * features.nnz > features.shape[0] * features.shape[1]
    return features.toarray() if is_full else features


def _guess(table: Table, name: str) -> tuple[str, str]:
    cells = table.columns[name]
    levels = dict.fromkeys(cells)
    levels.pop("", None)
    if not levels:
        return "label", "it is empty"
    all_differ = len(levels) == len(cells)
    words = {level for level in levels if not readings(level)}
    is_measured = not words and not all(map(str.isdigit, levels))  # a refractive index
    if all_differ and _ID_HEADER.fullmatch(name) and not is_measured:
        return "label", "it looks like an id"
    padded = next(filter(_PADDED_ID.fullmatch, levels), None)
    if padded:
        return "label" if all_differ else "categorical", f"{padded} looks like an id"
    if not words:
        return "numeric", ""
    if 2 * len(words) <= len(levels):
        position = next(i for i, cell in enumerate(cells) if cell in words)
        problem = f"{name} is {cells[position]!r}, among numbers"
        if len(levels) > _FEW_LEVELS and 10 * len(words) <= len(levels):
            advice = f"Correct it, leave it blank, or give --categorical {name!r}."
            raise table.error(position, f"{problem}. {advice}")
        table.warn(position, f"{problem}, so the column is read as levels.")
        return "categorical", "not all are numbers"

    if 2 * len(levels) <= len(cells):
        return "categorical", ""
    if np.mean([len(level.split()) for level in levels]) >= 3:
        return "text", ""
    if len(levels) <= _FEW_LEVELS:
        return "categorical", ""
    if len(set(map(len, levels))) == 1 and all(map(str.isalpha, levels)):
        return "sequence", ""
    if len({re.sub(r"\d+", "0", level) for level in levels}) == 1 and all_differ:
        return "label", "it looks like an id"
    return "text", ""


def _column(table: Table, name: str, kind: str, reason: str) -> Column:
    cells, facts = table.columns[name], []
    if kind == "numeric":
        cells = read_numbers(table, name)
        values = _floats(cells)
        if any(cells):
            facts.append(f"{np.nanmin(values):g} to {np.nanmax(values):g}")
        if _spans_decades(values):
            facts.append("on a log scale")
    elif kind == "categorical":
        levels = dict.fromkeys(cells)
        facts.append(count(len(levels), "level"))
        _warn_of_lookalikes(name, list(levels))
    elif kind == "text":
        facts.append("by words" if _has_words(cells) else "by runs of characters")
    elif kind == "sequence":
        facts.append(f"{max(map(len, cells))} positions")
    if any(cells) and (n_blank := cells.count("")):
        facts.append(f"{n_blank:,} blank")
    return Column(name, kind, cells, "; ".join(filter(None, [*facts, reason])))


def _refuse_rows_that_are_no_arms(table: Table, names: Sequence[str]) -> None:
    """Units under the header, or a total or note at the foot, would be pulled."""
    if len(table) < 3:
        return
    columns = [table.columns[name] for name in names]
    tops = [cells[0] for cells in columns if all(map(readings, cells[1:100]))]
    others = [cells[0] for cells in columns if not all(map(readings, cells[1:100]))]
    if any(tops) and not any(map(readings, tops)) and others and not any(others):
        raise table.error(0, "this looks like a row of units, not an arm. Delete it.")
    last = [cells[-1] for cells in columns]
    words = [cell for cell in last if cell and not readings(cell)]
    if len(words) != 1 or len(last) < 2:
        return
    n_lone_gaps = sum(not cells[-1] and all(cells[:-1]) for cells in columns)
    # In text, an arm with blank cells still has its delimiters.
    is_bare = bool(table.delimiter and table.rows) and len(table.rows[-1]) == 1
    is_note = n_lone_gaps >= (1 if is_bare else 2) and not any(last[1:])
    if is_note or _TOTAL.fullmatch(words[0]):
        raise table.error(
            -1,
            "this looks like a total or a note, not an arm. Delete it, or name the "
            f"column that holds {words[0]!r} with --categorical.",
        )


def _warn_of_lookalikes(name: str, levels: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if (other := seen.setdefault(key, level)) != level:
            message = f"{name} has both {other!r} and {level!r}; they stay two levels."
            warnings.warn(message, stacklevel=2)
            return


def _floats(cells: Sequence[str]) -> FloatArray:
    return np.array([float(cell or "nan") for cell in cells])


def _spans_decades(values: FloatArray) -> bool:
    """Whether they are like learning rates: nearer their middle on a log scale."""
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < 100 * levels[0]:
        return False
    return bool(np.median(levels) <= 0.15 * levels[-1])


def _has_words(cells: Sequence[str]) -> bool:
    return 2 * sum(" " in cell for cell in cells) > sum(map(bool, cells))


def _encode_numbers(cells: Sequence[str]) -> Matrix:
    values = _floats(cells)
    if _spans_decades(values):
        values = np.log(values)
    scaled = StandardScaler().fit_transform(values[:, None])
    return SimpleImputer(add_indicator=True).fit_transform(scaled)


def _encode_levels(cells: Sequence[str]) -> Matrix:
    return OneHotEncoder().fit_transform(np.array(cells, dtype=object)[:, None])


def _encode_text(cells: Sequence[str]) -> Matrix:
    if _has_words(cells):
        terms = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]")
    else:  # such as SMILES, where case matters
        terms = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False)
    return terms.set_params(max_features=_MOST_TERMS).fit_transform(cells)


def _encode_sequences(cells: Sequence[str]) -> Matrix:
    letters = np.array(cells).view(np.uint32).reshape(len(cells), -1)
    varies = (letters != letters[0]).any(axis=0)
    return OneHotEncoder().fit_transform(letters[:, varies])


_ENCODERS = {
    "numeric": _encode_numbers,
    "categorical": _encode_levels,
    "text": _encode_text,
    "sequence": _encode_sequences,
}
