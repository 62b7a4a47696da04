"""Decimal commas that split their number in two, in a comma-separated file."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

_SPLIT = re.compile(r"[-+−]?\d+,\d+([eE][-+]?\d+)?")


def may_be_split(cell: str, following: str) -> bool:
    """Whether two neighbours are what an unquoted 12,5 would become."""
    return bool(_SPLIT.fullmatch(f"{cell},{following}"))


def describe_split(number: str) -> str:
    """Why such cells are in doubt, and what settles it."""
    return (
        f"{number} could be two cells or one number. If it is one, write "
        f"{number.replace(',', '.')}; if two, give --decimal ."
    )


def refuse_long_rows(header: Sequence[str], body: Mapping[int, Sequence[str]]) -> None:
    """A split number pushes its row's last cell, even an empty one, past the header."""
    long = {n: _splits(row) for n, row in body.items() if len(row) > len(header)}
    # Some programs end every row but the header with a comma.
    usual = max((len(body[n]) for n, splits in long.items() if not splits), default=0)
    for number, splits in long.items():
        if len(body[number]) > usual:
            raise ValueError(
                f"Row {number} is longer than the header, and "
                + describe_split(splits[-1])
            )


def _splits(row: Sequence[str]) -> list[str]:
    return [",".join(pair) for pair in pairwise(row) if may_be_split(*pair)]
