"""Where a campaign's outcomes stand in a user's file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from skpure._messages import Message, Option
from skpure._plate_shapes import REWARD
from skpure._tables.table import Table
from skpure._text import fold

if TYPE_CHECKING:
    from skpure._outcome import Outcome
    from skpure.campaign import Campaign


def outcomes_of(campaign: Campaign) -> dict[str, Outcome]:
    """Those that are declared now."""
    return dict(getattr(campaign.identifier, "outcomes", None) or {})


def outcome_columns(campaign: Campaign, table: Table) -> dict[str, str]:
    """The table's spelling of each outcome that it has."""
    return {name: own for name in outcomes_of(campaign) if (own := table.find(name))}


def what_was_read(campaign: Campaign, name: str | None) -> str:
    """The outcome with this name, or `REWARD` for none and for the reward's own."""
    if not name or fold(name) in ("reward", fold(campaign.reward_name)):
        return REWARD
    return outcome_named(name, outcomes_of(campaign))


def outcome_named(name: str, outcomes: Iterable[str], option: str = "outcomes") -> str:
    """A declared outcome, in its own spelling."""
    own = {fold(each): each for each in outcomes}
    if fold(name) in own:
        return own[fold(name)]
    advice = Message("Declare it with {}.", Option("outcomes", f"{name}=EPSILON"))
    known = Message("There are: {}.", ", ".join(own.values())) if own else advice
    template = "{}: there is no outcome {!r}. {}"
    raise ValueError(Message(template, Option(option), name, known))
