"""The reader of the report: everyday words, and the user's own nouns."""

import math
import re
from typing import Self

from skpure._messages import Reader
from skpure._text import cell_text, decimals_for
from skpure._views.leaders import Leader
from skpure.campaign import Campaign

# A column's name is a noun if adding an "s" makes its plural.
_NOUN = re.compile(r"(?!(?:id|name|label|no|number)$)[a-z ]*[a-z][a-gi-rtw]")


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
            **nouns,
        )
        self.decimals, self.reward = decimals, self.noun("reward")

    @classmethod
    def of(cls, campaign: Campaign, reward: str | None = None) -> Self:
        """Take the nouns from the names of the campaign's columns."""
        reward = reward or campaign.reward_name
        kinds = campaign.kinds or dict.fromkeys(campaign.arm_table([0]), "categorical")
        n_factors = sum(kind in ("categorical", "numeric") for kind in kinds.values())
        own = [as_noun(name) for name, kind in kinds.items() if kind != "label"]
        noun = own[0] if len(own) == 1 and _NOUN.fullmatch(own[0]) else "candidate"
        nouns = {"arm": noun}
        if n_factors > 1:
            nouns = {"arm": "set of conditions", "arms": "sets of conditions"}
        cases = campaign.case_table()
        names = (as_noun(c) for c in cases if cases[c].is_unique)
        return cls(
            decimals_for(campaign.identifier.epsilon),
            reward="result" if reward == "reward" else reward,
            case=next(filter(_NOUN.fullmatch, names), "case"),
            **nouns,
        )

    def number(self, value: float, sign: str = "", decimals: int | None = None) -> str:
        """A reward, or a difference of two."""
        if not math.isfinite(value):
            return "?"
        decimals = self.decimals if decimals is None else decimals
        return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}".replace("-", "−")


def as_noun(column: str) -> str:
    """Such as "aryl halide" for "Aryl_halide"."""
    return column.replace("_", " ").lower()


def name_of(leader: Leader) -> str:
    """An arm by its own cells, or by its number if it has none."""
    has_name = any(map(cell_text, leader.columns.values()))
    return leader.name if has_name else f"No. {leader.arm}"
