"""Decimal commas that split their number in two, in a comma-separated file."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from skpure._messages import Message

_SPLIT = re.compile(r"[-+−]?\d+,\d+([eE][-+]?\d+)?")


def may_be_split(cell: str, following: str) -> bool:
    """Whether two neighbours are what an unquoted 12,5 would become."""
    return bool(_SPLIT.fullmatch(f"{cell},{following}"))


def describe_split(number: str) -> Message:
    """Why such cells are in doubt, and what settles it."""
    advice = "If it is one, write {}; if two, give `decimal='.'`"
    template = "{} could be two cells or one number. " + advice
    return Message(template, number, number.replace(",", "."))


def refuse_long_rows(header: Sequence[str], body: Mapping[int, Sequence[str]]) -> None:
    """A split number pushes its row's last cell, even an empty one, past the header."""
    long = {n: _splits(row) for n, row in body.items() if len(row) > len(header)}
    # Some programs end every row but the header with a comma.
    usual = max((len(body[n]) for n, splits in long.items() if not splits), default=0)
    for number, splits in long.items():
        if len(body[number]) > usual:
            template = "Row {} is longer than the header, and {}"
            raise ValueError(Message(template, number, describe_split(splits[-1])))


def _splits(row: Sequence[str]) -> list[str]:
    return [",".join(pair) for pair in pairwise(row) if may_be_split(*pair)]
