"""What ``init`` says about the columns of a table of arms."""

import unicodedata
import warnings
from collections.abc import Sequence

import numpy as np

from skpure._log_scale import guess_log_scale
from skpure._tables.columns import Column
from skpure._tables.numbers import readings, without_unit
from skpure._text import aligned, count, one_line
from skpure.preprocessing._codings import has_words


def describe_columns(columns: Sequence[Column], list_levels: bool) -> str:
    """A line for each column, with its kind and a few facts to check it by."""
    rows = []
    for column in columns:
        facts = _facts(column)
        if any(column.values) and (n_blank := column.values.count("")):
            facts.append(f"{n_blank:,} blank")
        remark = "; ".join(filter(None, [*facts, column.reason]))
        if list_levels:  # the last is where a note would show
            *levels, last = dict.fromkeys(column.cells)
            first = one_line(", ".join(levels), 40)
            remark += f": {first}{', ' * bool(levels)}{one_line(last, 40)}"
        rows.append((one_line(column.name), column.kind, one_line(remark)))
    return aligned(rows)


def _facts(column: Column) -> list[str]:
    values = column.values
    if column.kind == "categorical":
        warn_of_lookalikes(column.name, values)
        return [count(len(set(values)), "level")]
    if column.kind == "text":
        return ["by words" if has_words(values) else "by runs of characters"]
    if column.kind == "sequence":
        return [f"{max(map(len, values))} positions"]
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


def warn_of_lookalikes(name: str, cells: Sequence[str]) -> None:
    """Point out two levels that differ only in letter case or the like."""
    seen: dict[str, str] = {}
    for level in dict.fromkeys(cells):
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if (other := seen.setdefault(key, level)) != level:
            message = f"{name} has both {other!r} and {level!r}; they stay two levels."
            warnings.warn(message, stacklevel=2)
            return
