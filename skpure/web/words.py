"""The report's words, with the page's labels for options and its tabs for actions."""

from typing import Any

from skpure._messages import Option
from skpure._views.everyday import Everyday

# A field has the name of the option that it sets, so a message can name its field.
LABELS = {
    "again": "Take it all the same",
    "at_least": "Must be at least",
    "at_most": "Must be at most",
    "baseline": "Current practice",
    "block": "Column for the batch",
    "cases": "Cases",
    "categorical": "Columns of names",
    "cost": "Price of an experiment",
    "decimal": "Decimal mark",
    "delimiter": "Separator",
    "encoding": "Encoding",
    "epsilon": "Close enough",
    "header_row": "Row of the headings",
    "id": "Column that identifies a row",
    "ignore": "Columns to ignore",
    "keep_spelling": "Keep similar spellings apart",
    "label": "Columns of notes",
    "less_is_better": "Better if",
    "levels": "Lists of levels",
    "max_cost": "Most to spend",
    "max_pulls": "Most experiments in all",
    "max_repeats": "Most repeats",
    "n": "Number of experiments",
    "n_best": "How many",
    "noise": "Scatter between repeats",
    "numeric": "Columns of numbers",
    "only": "Use only",
    "outcome_range": "Lowest possible",
    "outcomes": "Too small to matter",
    "prefer": "Cheapest by",
    "read": "Read",
    "read_as": "Counts as",
    "references": "Reference wells",
    "related": "They are of a similar reaction, not this one",
    "reserve": "Control wells",
    "reward_column": "Column of the results",
    "reward_range": "Possible results",
    "same": "Same in every well",
    "sheet": "Sheet",
    "skip_unmatched": "Skip rows that match nothing",
    "threshold": "Line to pass",
    "trade_off": "Traded against",
}
_ACTIONS = {
    "add": "Add",
    "ask": "Plates",
    "cancel": "Mend wells",
    "correct": "Mend wells",
    "observe": "Import",
    "pulls": "Download all results",
    "set": "Goal",
    "tell": "Enter results",
    "void": "Mend wells",
}
_METHODS = {"BayesianIdentifier": "an estimate", "CertifiedIdentifier": "a proof"}


class PageWords(Everyday):
    """The reader in a browser."""

    def option(self, option: Option) -> str:
        """A method goes by what it gives."""
        if option.name == "method":
            return _METHODS.get(option.value, "this campaign’s method")
        return super().option(option)

    def label(self, name: str) -> str:
        """That of its field."""
        return f"“{label_of(name)}”"

    def action(self, name: str) -> str:
        """The tab or button that does it."""
        return f"“{_ACTIONS.get(name, name)}”"

    def fill(self, template: str, values: dict[str, Any]) -> str:
        """Typed wells and grids are read as if they were a column called reward."""
        own = {
            k: self.reward
            for k, v in values.items()
            if type(v) is str and v == "reward"
        }
        return super().fill(template, values | own)


def label_of(name: str) -> str:
    """The cases' file has the same options as any other."""
    name = name.removeprefix("cases_")
    return LABELS.get(name, name.replace("_", " "))


def plain_words() -> PageWords:
    """For where there is no campaign to take nouns from."""
    return PageWords(1, arm="candidate", reward="result")
