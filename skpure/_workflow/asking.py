"""Hand out pulls, within the limits of one plate, and list those handed out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import Reading
from skpure._text import cell_text, column_titles, fold
from skpure._workflow.conditions import arms_meeting, column_named
from skpure._workflow.texts import text_column

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign, Plate


class PlateRequest(NamedTuple):
    """How many pulls are wanted, and what they must keep to."""

    n: int | None = None
    wells: int | None = None
    same: Sequence[str] = ()  # columns
    only: Sequence[str] = ()  # conditions
    max_repeats: int | None = None
    reserve: str | None = None  # these two are remembered, and None keeps them
    references: int | Literal["auto"] | None = None

    @property
    def limits(self) -> list[str]:
        """The names of the limits that are set."""
        return [name for name in ("same", "only", "max_repeats") if getattr(self, name)]


class AskedPlate(NamedTuple):
    """Pulls that are now pending."""

    table: pd.DataFrame
    shared: dict[str, str]  # the one value of each column in `same`
    n_earlier: int  # other pulls that are still pending
    plate: Plate | None  # if they were given wells

    @property
    def n_reserved(self) -> int:
        """How many of the plate's wells are left to the user."""
        return (
            sum(w.status == "reserved" for w in self.plate.wells) if self.plate else 0
        )


def ask(campaign: Campaign, request: PlateRequest) -> AskedPlate:
    """Store the next pulls as pending. There may be fewer than wanted, or none."""
    table = campaign.ask_table(
        request.n,
        wells=request.wells,
        max_repeats=request.max_repeats,
        reserve=request.reserve,
        references=request.references,
        **_choice_of_arms(campaign, request.same, request.only),
    )
    arm = campaign.arm_table(campaign.arms_of(table["pull"].iloc[:1]))
    columns = [column_named(arm, name) for name in request.same if len(table)]
    shared = {str(each.name): cell_text(each.iloc[0]) for each in columns}
    n_earlier = max(len(campaign.pending()) - len(table), 0)
    plates, ids = campaign.plates if request.wells else [], set(table["pull"])
    own = (each for each in plates if any(well.pull in ids for well in each.wells))
    return AskedPlate(table, shared, n_earlier, next(own, None))


def _choice_of_arms(
    campaign: Campaign, same: Sequence[str], only: Sequence[str]
) -> dict[str, Any]:
    if not same and not only:
        return {}
    arms = campaign.arm_table()
    of_cases = set(map(fold, campaign.case_table([]))) - set(map(fold, arms))
    for name in (*same, *(re.split("!?=", condition)[0] for condition in only)):
        if fold(name) in of_cases:
            raise ValueError(
                Message(
                    "{} describes the <cases>, and `same` and `only` choose among the "
                    "<arms>. Cancel the <pulls> of <a case> that you cannot measure "
                    "yet.",
                    name,
                )
            )
    among = arms_meeting(arms, only) - set(campaign.excluded.tolist()) if only else None
    if among == set():
        raise ValueError(
            Message("Every <arm> with {} is excluded.", " and ".join(only))
        )
    labels = {name: column_named(arms, name) for name in same}
    return {
        "among": among and sorted(among),
        "same": arms[[]].assign(**labels) if same else None,
    }


def all_pulls(campaign: Campaign) -> pd.DataFrame:
    """Every pull so far, with its well and the columns of its arm and case."""
    record = campaign.pull_table()
    if any(wells := [well for well, _ in campaign.wells_of(record["pull"])]):
        record.insert(1, "well", wells)
    texts = campaign.texts()
    for outcome in dict.fromkeys(outcome for _, outcome in texts):
        own = [texts.get((pull, outcome), Reading()).text for pull in record["pull"]]
        name = outcome or "reward"
        record.insert(list(record).index(name) + 1, text_column(name), own)
    tables = [campaign.arm_table(record["arm"].to_numpy())]
    if campaign.n_cases:
        tables.append(campaign.case_table(record["case"].to_numpy()))
    for table in tables:
        titles = column_titles(table, table.index.name, record)
        record = record.join(table.rename(columns=titles).reset_index(drop=True))
    return record
