"""Users' values as text that is safe to show."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:[\d:.]+(Z|[-+]\d\d:\d\d)?)?")


def cell_text(value: Any) -> str:
    """A stored cell. Campaigns made in Python also hold numbers and gaps."""
    return "" if value is None or value != value else str(value)


def one_line(text: str, longest: int | None = None) -> str:
    """Text with no line breaks, and no codes that a terminal would obey."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return (
        text if longest is None or len(text) <= longest else text[: longest - 1] + "…"
    )


def fold(name: Any) -> str:
    """A column's name without its letter case and spacing."""
    # The apostrophe is what keeps a written name from being a formula.
    return " ".join(str(name).removeprefix("'").casefold().split())


def column_titles(
    names: Iterable[Any],
    noun: str,
    taken: Iterable[Any],
    key: Callable[[Any], str] = fold,
) -> dict[Any, Any]:
    """What to call the columns of the arms or cases, beside columns that are `taken`.

    >>> column_titles(["ID", "dose"], "case", taken=["pull", "id"])
    {'ID': 'ID (case)', 'dose': 'dose'}
    >>> column_titles(["reward", "reward (arm)"], "arm", taken=["reward"])
    {'reward': 'reward (arm) (arm)', 'reward (arm)': 'reward (arm)'}
    """
    titles = {name: name for name in names}
    clashing = set(map(key, taken))
    used = clashing | set(map(key, titles))
    for name in titles:
        while key(name) in clashing and key(titles[name]) in used:
            titles[name] = f"{titles[name]} ({noun})"
    return titles


def arm_name(arm: int, cells: Iterable[Any]) -> str:
    """An arm by its own cells, or by its number if it has none."""
    return " / ".join(filter(None, map(cell_text, cells))) or f"arm {arm}"


def owners_of(columns: Iterable[Any]) -> dict[str, str]:
    """For each column that describes the levels of another, that other column.

    >>> owners_of(["Ligand", "ligand.price", "base.price"])
    {'ligand.price': 'Ligand'}
    """
    known = {fold(name): name for name in columns}
    return {
        name: known[stem]
        for name in known.values()
        if (stem := fold(str(name).partition(".")[0])) in known and known[stem] != name
    }


def arm_names(table: "pd.DataFrame") -> list[str]:
    """The arms of a table, without their levels' properties."""
    rows = table.drop(columns=list(owners_of(table))).itertuples(name=None)
    return [arm_name(arm, cells) for arm, *cells in rows]


def count(number: int, noun: str) -> str:
    """Such as "1 pull" or "1,200 pulls"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def decimals_for(epsilon: float) -> int:
    """Enough decimals to see a tenth of `epsilon`."""
    return max(0, 1 - math.floor(math.log10(epsilon)))


def paragraph(text: str, indent: str = "") -> str:
    """Text wrapped for a terminal."""
    return textwrap.fill(
        text,
        88,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> str:
    """An indented table; the columns at the positions `right` are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [">" if i in set(right) else "<" for i in range(len(widths))]
    template = "".join(f"  {{:{s}{w}}}" for s, w in zip(sides, widths, strict=True))
    return "\n".join(template.format(*row).rstrip() for row in rows)
