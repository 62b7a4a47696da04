"""The reader of the report: everyday words, and the user's own nouns."""

import math
import re
from typing import Any, Self

import numpy as np

from skpure._guarantee import describe_margin
from skpure._messages import Option, Reader
from skpure._text import arm_name, cell_text, decimals_for, owners_of
from skpure._typing import IntArray
from skpure._views.leaders import Leader
from skpure.campaign import Campaign
from skpure.plot._rows import margin_in_units

# A column's name is a noun if adding an "s" makes its plural.
_NOUN = re.compile(r"(?!(?:id|name|label|no|number)$)[a-z ]*[a-z][a-gi-rtw]")
_OPTIONS = {
    "epsilon": "the margin",
    "max_cost": "the budget",
    "max_pulls": "the budget",
    "noise": "the stated scatter",
    "reward_range": "the range of results",
}


class Everyday(Reader):
    """Also words numbers, with `decimals` places."""

    template = "everyday"

    def __init__(self, decimals: int, **nouns: str) -> None:
        super().__init__(
            pull="experiment",
            cell="experiment",
            rewards="results",
            mean="average",
            feature="description",
            batchs="batches",
            **nouns,
        )
        self.decimals, self.reward = decimals, self.noun("reward")

    @classmethod
    def of(cls, campaign: Campaign, reward: str | None = None) -> Self:
        """Take the nouns from the names of the campaign's columns."""
        reward = reward or campaign.reward_name
        kinds = campaign.kinds or dict.fromkeys(campaign.arm_table([0]), "categorical")
        properties = owners_of(kinds)
        kinds = {name: kind for name, kind in kinds.items() if name not in properties}
        n_factors = sum(kind in ("categorical", "numeric") for kind in kinds.values())
        own = [as_noun(name) for name, kind in kinds.items() if kind != "label"]
        noun = own[0] if len(own) == 1 and _NOUN.fullmatch(own[0]) else "candidate"
        nouns = {"arm": noun}
        if n_factors > 1:
            nouns = {"arm": "set of conditions", "arms": "sets of conditions"}
        cases = campaign.case_table()
        names = (as_noun(c) for c in cases if cases[c].is_unique)
        return cls(
            decimals_for(margin_in_units(campaign.identifier)),
            reward="result" if reward == "reward" else reward,
            case=next(filter(_NOUN.fullmatch, names), "case"),
            **nouns,
        )

    def option(self, option: Option) -> str:
        """Such as "the stated scatter (0.1)"."""
        name = self.label(option.name)
        values = option.value if isinstance(option.value, tuple) else [option.value]
        texts = [f"{v:.12g}" if isinstance(v, float) else str(v) for v in values]
        is_bare = isinstance(option.value, bool | None)
        return name if is_bare else f"{name} ({' to '.join(texts)})"

    def label(self, name: str) -> str:
        """What this reader calls an option."""
        return _OPTIONS.get(name, f"“{as_noun(name)}”")

    def sentences(self, *said: str | None) -> str:
        """Messages and plain text in a row, without any that are missing."""
        return " ".join(map(self.word, filter(None, said)))

    def number(self, value: float, sign: str = "", decimals: int | None = None) -> str:
        """A reward, or a difference of two."""
        if not math.isfinite(value):
            return "?"
        decimals = self.decimals if decimals is None else decimals
        value = round(value, decimals) + 0.0
        return f"{value:{sign * bool(value)},.{decimals}f}".replace("-", "−")

    def span(self, low: float, high: float, decimals: int | None = None) -> str:
        """Such as "3.5 to 4.2". Empty if the ends look alike, or one is not known."""
        ends = [self.number(end, decimals=decimals) for end in (low, high)]
        return " to ".join(ends) * (ends[0] != ends[1] and "?" not in ends)

    def at_most(self, margin: float, *, relative: bool = False) -> str:
        """A margin, rounded up, since the words must not claim more."""
        if relative:
            return describe_margin(margin, relative)
        unit = 10.0**-self.decimals
        return self.number(np.ceil(margin / unit) * unit)

    def gap(self, difference: float) -> str:
        """Such as "3.5 lower"."""
        way = "higher" if difference >= 0 else "lower"
        return f"{self.number(abs(difference))} {way}"

    def names(self, campaign: Campaign, rows: IntArray, of: str = "arm") -> list[str]:
        """Some arms or cases by their own cells, or by their numbers."""
        table = (campaign.arm_table if of == "arm" else campaign.case_table)(rows)
        table = table.drop(columns=list(owners_of(table)))
        return [_name(row, cells) for row, *cells in table.itertuples(name=None)]


def as_noun(column: str) -> str:
    """Such as "aryl halide" for "Aryl_halide"."""
    return column.replace("_", " ").lower()


def name_of(leader: Leader) -> str:
    """An arm by its own cells, or by its number if it has none."""
    return _name(leader.arm, list(leader.levels.values()))


def _name(row: int, cells: list[Any]) -> str:
    return arm_name(row, cells) if any(map(cell_text, cells)) else f"No. {row}"
