"""Guess what a column holds. A wrong guess costs pulls, but never a guarantee."""

import re
from numbers import Real
from typing import NamedTuple

import numpy as np

from skpure.preprocessing._input import DURATION, ParsedColumn

FEW_LEVELS = 20  # each of so many can be tried; more must share what is learnt
_PHRASE_WORDS = 3  # shorter values are names, such as "ethyl acetate"
_ID_HEADER = re.compile(
    r"(.*[ _.-])?(id|index|n[or]\.?|name|label|row|arm|#)"
    r"|unnamed: \d+|entry|run|trial|exp(eriment)?",
    re.I,
)
_PADDED_ID = re.compile(r"0\d+")
# What R, pandas, spreadsheets and people write where there is no number.
NO_NUMBER = re.compile(r"n\.?/?[ad]\.?|nan|none|null|[-–—]*", re.I)


class Guess(NamedTuple):
    """A kind, and the reason for it if that is not plain."""

    kind: str
    reason: str = ""


MIXED = Guess("categorical", "not all are numbers")
_ID = Guess("label", "it looks like an id")


def guess_kind(name: str, cells: ParsedColumn) -> Guess:
    """The likeliest kind of the column with this name."""
    if cells.is_numeric and not _ID_HEADER.fullmatch(name):
        return Guess("numeric")
    is_number = dict(zip(cells.texts, ~np.isnan(cells.numbers), strict=True))
    is_number.pop("", None)
    if cells.types == {str}:  # 10:30:00 is more likely a time of day
        is_number |= dict.fromkeys(filter(DURATION.fullmatch, is_number), False)
    levels, numbers = list(is_number), [t for t in is_number if is_number[t]]
    if not levels:
        return Guess("label", "it is empty")
    all_differ = len(levels) == len(cells.texts)
    is_measured = numbers == levels and not all(map(str.isdigit, levels))
    if all_differ and _ID_HEADER.fullmatch(name) and not is_measured:
        return _ID  # but not a refractive index
    if padded := next(filter(_PADDED_ID.fullmatch, levels), None):
        kind = "label" if all_differ else "categorical"
        return Guess(kind, f"{padded} looks like an id")
    words = [t for t in levels if not is_number[t] and not NO_NUMBER.fullmatch(t)]
    if numbers and not words:
        return Guess("numeric")
    if 0 < len(words) <= len(numbers):
        # In gamma=["scale", 0.1, 1] the numbers are amounts; in "1", "2", "2a" not.
        if any(issubclass(each, Real) for each in cells.types):
            return Guess("numeric")
        return MIXED
    is_text = all(issubclass(each, str) for each in cells.types)
    if not is_text or 2 * len(levels) <= len(cells.texts):
        return Guess("categorical")
    if np.mean([len(level.split()) for level in levels]) >= _PHRASE_WORDS:
        return Guess("text")
    if len(levels) <= FEW_LEVELS:
        return Guess("categorical")
    if len(set(map(len, levels))) == 1 and all(map(str.isalpha, levels)):
        return Guess("sequence")
    if all_differ and len({re.sub(r"\d+", "0", level) for level in levels}) == 1:
        return _ID
    return Guess("text")
