"""What a text such as "<LOD" counts as, where it stands in place of a number."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from skpure._messages import Message, Option, join
from skpure._tables.numbers import readings, truth_as_digit
from skpure._tables.sheets import tidy
from skpure._tables.table import Table
from skpure._text import fold, one_line

if TYPE_CHECKING:
    from skpure.campaign import Campaign

Meanings = Mapping[str, float | None]  # None: the text says that nothing was measured
_NO_RESULT = "missing"
_MOST_LISTED = 30


class UnknownTexts(ValueError):
    """Cells that are no numbers, and have no meaning yet."""

    texts: list[str]
    outcome: str  # blank for the reward


def key_of(text: str) -> str:
    """A text without its letter case and spaces."""
    return "".join(tidy(text).casefold().split())


def scoped(outcome: str, text: str) -> str:
    """The name of a text in an outcome's column, or with a blank in the reward's."""
    return f"{outcome}:{text}" if outcome else text


def text_column(name: str) -> str:
    """The column that keeps the texts of another, in the list of pulls."""
    return f"{name}_text"


def parse_meanings(given: Iterable[str]) -> dict[str, float | None]:
    """Read the likes of "<LOD=0"."""
    meanings: dict[str, float | None] = {}
    for each in given:
        text, _, value = map(str.strip, each.rpartition("="))
        numbers = set(map(float, readings(value).values()))
        is_number = len(numbers) == 1 or "." in value
        number = float(readings(value).get(".") or next(iter(numbers), math.nan))
        if not text or not (
            (is_number and math.isfinite(number)) or value == _NO_RESULT
        ):
            template = "{} is not a text and one plain number, such as {}."
            example = Option("read_as", "<LOD=0.5")
            raise ValueError(Message(template, Option("read_as", each), example))
        if readings(truth_as_digit(text)):
            template = "In {}, {} is a number already, and stays one."
            raise ValueError(Message(template, Option("read_as", each), text))
        meaning = None if value == _NO_RESULT else number
        if meanings.setdefault(key_of(text), meaning) != meaning:
            raise ValueError(Message("`read_as` gives {!r} two values.", text))
    return meanings


def meanings_for(campaign: Campaign, given: Meanings | None) -> dict[str, float | None]:
    """Those that the campaign remembers, and any new ones."""
    return campaign.habits.read_as | {key_of(t): v for t, v in (given or {}).items()}


def meanings_in(outcome: str, meanings: Meanings) -> Meanings:
    """Those that hold for one outcome, whose numbers are named as "impurity:<LOD".

    The reward's "<LOD" is on another scale, but a text for no result suits them all.
    """
    if not outcome:
        return meanings
    prefix = key_of(f"{outcome}:")
    own = {
        k.removeprefix(prefix): v for k, v in meanings.items() if k.startswith(prefix)
    }
    return {**{k: v for k, v in meanings.items() if v is None}, **own}


def warn_of_other_meanings(campaign: Campaign, given: Meanings) -> None:
    """Say so if a text now counts as one number, and was stored as another."""
    stored, meanings = campaign.texts() if given else {}, meanings_for(campaign, given)
    for (pull, outcome), (value, text) in stored.items():
        now = meanings_in(outcome, meanings).get(key := key_of(text))
        if key in meanings_in(outcome, given) and now != value:
            doubt = Message(
                "{!r} still counts as {:.12g} where it was stored before, as for {}. "
                "To change those too, give their plates to `correct()`.",
                text,
                value,
                pull,
                everyday="“{0}” still counts as {1:.12g} where it was stored before. "
                "To change those too, give their plates to `tell()` again.",
            )
            warnings.warn(doubt, stacklevel=2)
            return


def unknown_texts(
    table: Table, name: str, texts: Mapping[int, str], outcome: str = ""
) -> UnknownTexts:
    """The error for the cells at some positions, which lists each text once."""
    places: dict[str, list[int]] = {}
    for position, text in texts.items():
        places.setdefault(key_of(text), []).append(position)
    (first, *_), *others = places.values()
    listed = [
        f"{one_line(texts[own[0]], 60)!r} ({table.where(own[0])}"
        + (f" and {len(own) - 1:,} more)" if own[1:] else ")")
        for own in others[:_MOST_LISTED]
    ]
    if others[_MOST_LISTED:]:
        listed.append(f"{len(others) - _MOST_LISTED:,} other texts")
    advice = ""
    if outcome:
        nothing = Option("read_as", f"{one_line(texts[first], 60)}={_NO_RESULT}")
        advice = Message(" If it was not measured at all, give {}.", nothing)
    elif "pull" in map(fold, table.columns) or (not table.rows and table.source):
        advice = Message(" If nothing was measured there, `cancel()` the <pull>.")
    problem = Message(
        "{} is {!r:.60}, not a number.{} Write a bare number, with no unit or %, or "
        "say what each text counts as: {}.{}",
        name,
        texts[first],
        Message(" Nor is {}.", join(", or ", listed)) if listed else "",
        Option("read_as", f"{scoped(outcome, one_line(texts[first], 60))}=NUMBER"),
        advice,
    )
    if first == 0 and table.rows:
        problem = Message("{} If the row is a second header, delete it.", problem)
    error = UnknownTexts(*table.error(first, problem).args)
    error.texts = [texts[own[0]] for own in places.values()]
    error.outcome = outcome
    return error
