"""What the forms offer to choose from among the arms' columns."""

from typing import NamedTuple, Self

import pandas as pd

from skpure._text import cell_text, owners_of
from skpure._workflow.prices import price_choices
from skpure.campaign import Campaign
from skpure.web.memo import until_changed

_MOST_COLUMNS, _MOST_LEVELS = 30, 200


class Choice(NamedTuple):
    """A column, and the first of its `n_levels` levels."""

    name: str
    levels: list[str]
    n_levels: int
    is_numeric: bool
    is_property: bool


class Survey(NamedTuple):
    """The columns in which arms differ, those that name one, and possible prices."""

    choices: list[Choice]
    naming: list[Choice]
    prices: list[str]

    @classmethod
    def of(cls, arms: pd.DataFrame, kinds: dict[str, str]) -> Self:
        """Look at a table of arms."""
        choices, properties = [], owners_of(arms)
        for name in list(arms)[:_MOST_COLUMNS]:
            if len(levels := arms[name].unique()) > 1:
                texts = list(map(cell_text, levels[:_MOST_LEVELS]))
                is_property = name in properties
                is_numeric = kinds.get(name, "numeric") == "numeric" or is_property
                choices.append(
                    Choice(name, texts, len(levels), is_numeric, is_property)
                )
        own = [choice for choice in choices if not choice.is_property]
        naming = [choice for choice in own if choice.n_levels == len(arms)][:1] or own
        return cls(choices, naming, price_choices(arms))


@until_changed
def survey(campaign: Campaign) -> Survey:
    """That of a campaign's arms."""
    return Survey.of(campaign.arm_table(), campaign.kinds)
