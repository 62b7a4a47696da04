"""The user's own nouns, and the library's statements put in them."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

from skpure._tables.results import reward_name
from skpure._text import cell_text
from skpure.campaign import Campaign

# A column's name is a noun if adding an "s" makes its plural.
_NOUN = re.compile(r"(?!(?:id|name|label|no|number)$)[a-z ]*[a-z][a-gi-rtw]")
# Whatever these do not know keeps its meaning, and gets only the user's nouns.
_PLAIN = {
    r"measuring an arm on a case again would give the same reward": (
        "repeating a pull would give the same reward"
    ),
    r"pulls have no noise": "repeating a pull gives exactly the same reward",
    r"pulls are independent, around means that do not drift": (
        "pulls do not affect each other, and nothing drifts over time"
    ),
    r"the noise is sub-Gaussian with scale (\S+)": (
        r"repeats scatter by no more than about \1"
    ),
    r"rewards lie in \[(\S+), (\S+)\]": r"every reward lies between \1 and \2",
    r"rewards are (at most|at least)": r"every reward is \1",
    r"mean rewards are a constant plus a linear function of the features": (
        "the effects of the factors simply add up"
    ),
    r", with coefficients of norm at most (\S+?)(,|$)": r", to a size of at most \1\2",
    r"corrections restored pulls' own rewards": "corrections only mended mistakes",
    r"rewards counted in place of failures are true rewards too": (
        "the value that stands in for a failed pull is a fair one"
    ),
    r"whose rows are equal": "which are described alike",
    r"judged from (its|their) features": "judged from similar ones",
    r"the network can learn each arm's mean from its features": (
        "a neural network can learn how well an arm does from its description"
    ),
    r"It speaks only of the arms that remain": "It covers only the arms that remain",
    r"It speaks of the mean over": "It is about the average over",
    r"It speaks of": "It is about",
    r"not of new ones": "not about new ones",
    r"too few rewards": "too few pulls",
    r"no rewards yet": "no results yet",
    r"No round that supports a claim is": "No batch that supports a claim is",
    r" \(or fewer, once [^)]*\)": " unless they begin to differ",
    r"\bmeans\b": "averages",
    r"\bmean\b": "average",
    r"\bfeatures\b": "descriptions",
}
_JARGON = re.compile(r"\b(?:(an?) )?(arms?|pulls?|rewards?|cases?)\b")


@dataclass(frozen=True)
class Words:
    """What the report calls a `reward`, an arm (`candidate`) and a `case`."""

    reward: str
    candidate: str
    candidates: str
    case: str
    decimals: int
    sign: int

    @classmethod
    def of(cls, campaign: Campaign, reward: str | None = None) -> Self:
        """Take them from the names of the campaign's columns."""
        identifier, reward = campaign.identifier, reward or reward_name(campaign)
        kinds = campaign.metadata.get("columns")
        if not isinstance(kinds, dict):
            kinds = dict.fromkeys(campaign.arm_table([0]), "categorical")
        n_factors = sum(kind in ("categorical", "numeric") for kind in kinds.values())
        own = [as_noun(name) for name, kind in kinds.items() if kind != "label"]
        noun = own[0] if len(own) == 1 and _NOUN.fullmatch(own[0]) else "candidate"
        nouns = (noun, f"{noun}s")
        if n_factors > 1:
            nouns = ("set of conditions", "sets of conditions")
        cases = campaign.case_table()
        names = (as_noun(c) for c in cases if cases[c].is_unique)
        return cls(
            "result" if reward == "reward" else reward,
            *nouns,
            next(filter(_NOUN.fullmatch, names), "case"),
            # Enough to see a tenth of the margin that was asked for.
            max(0, 1 - math.floor(math.log10(identifier.epsilon))),
            1 if identifier.greater_is_better else -1,
        )

    @property
    def best(self) -> str:
        """The end of the rewards that is wanted."""
        return "highest" if self.sign > 0 else "lowest"

    def count(self, n: int) -> str:
        """Such as "288 sets of conditions"."""
        return f"{n:,} {self.candidate if n == 1 else self.candidates}"

    def number(self, value: float, sign: str = "") -> str:
        """A reward, or a difference of two."""
        if not math.isfinite(value):
            return "?"
        rounded = round(value, self.decimals) + 0.0
        return f"{rounded:{sign},.{self.decimals}f}".replace("-", "−")

    def plain(self, statement: str) -> str:
        """A sentence or clause of a guarantee, in everyday words."""
        for pattern, replacement in _PLAIN.items():
            statement = re.sub(pattern, replacement, statement)
        nouns = {
            "arm": self.candidate,
            "arms": self.candidates,
            "pull": "experiment",
            "pulls": "experiments",
            "reward": self.reward,
            "rewards": "results",
            "case": self.case,
            "cases": f"{self.case}s",
        }

        def noun(match: re.Match[str]) -> str:
            word = nouns[match[2]]
            article = "an " if word[0].lower() in "aeiou" else "a "
            return article * bool(match[1]) + word

        return _JARGON.sub(noun, statement)


def as_noun(column: str) -> str:
    """Such as "aryl halide" for "Aryl_halide"."""
    return column.replace("_", " ").lower()


def name_of(row: int, cells: Any) -> str:
    """An arm by its own cells, or by its number if it has none."""
    return " / ".join(filter(None, map(cell_text, cells))) or f"No. {row}"
