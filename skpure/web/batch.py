"""Experiments that are shown together: a plate, or a stretch of those on none."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from werkzeug.exceptions import NotFound

from skpure._plate_shapes import REWARD, Reading
from skpure._text import cell_text, decimals_for, owners_of
from skpure._views.everyday import Everyday
from skpure._views.report.tiles import Scale, Tile, scale_of
from skpure._workflow.outcomes import outcomes_of
from skpure.campaign import Campaign, Plate, Well
from skpure.plot._shades import darker_is_better, tile_decimals

_LIST_LENGTH = 200
STATES = {
    "told": "measured",
    "pending": "waiting",
    "voided": "voided",
    "cancelled": "cancelled",
    "reserved": "your control",
    "empty": "empty",
}
_MARKS = {"pending": "·", "voided": "✕", "cancelled": "–"}


class HeatMap(NamedTuple):
    """A tile for each well, and the key to their colours if any has one."""

    tiles: dict[str, Tile]
    scale: Scale | None


class Batch:
    """Lists are numbered from -1 down, and their "wells" are named by number."""

    def __init__(
        self, campaign: Campaign, number: int, wells: list[Well], n_columns: int = 0
    ) -> None:
        self.campaign, self.number, self.wells = campaign, number, wells
        self.n_columns, self.is_plate = n_columns, number > 0
        self.title = f"Plate {number}" if self.is_plate else f"List {-number}"
        self.counts: Counter[str] = Counter(well.status for well in wells)
        self.pulls = {well.name: well.pull for well in wells if well.pull}

    @property
    def rows(self) -> list[list[Well]]:
        """Those of a plate."""
        starts = range(0, len(self.wells), self.n_columns)
        return [self.wells[start : start + self.n_columns] for start in starts]

    @property
    def summary(self) -> str:
        """Such as "90 measured, 6 waiting"."""
        kinds = [kind for kind in list(STATES)[:4] if self.counts[kind]]
        return ", ".join(f"{self.counts[kind]} {STATES[kind]}" for kind in kinds)

    @cached_property
    def contents(self) -> dict[str, dict[str, str]]:
        """For each column of the arms and the cases, its cell in each filled well."""
        filled = [well for well in self.wells if well.pull]
        arms = self.campaign.arm_table(np.array([well.arm for well in filled]))
        tables = [arms.drop(columns=list(owners_of(arms)))]
        if self.campaign.n_cases:
            tables.append(
                self.campaign.case_table(np.array([well.case for well in filled]))
            )
        contents: dict[str, dict[str, str]] = {}
        for table, unnamed in zip(tables, ("No.", "case"), strict=False):
            columns = dict(table.items()) or {unnamed: table.index}
            for name, cells in columns.items():
                name = f"{name} (case)" if name in contents else name
                contents[name] = dict(
                    zip(self.pulls, map(cell_text, cells), strict=True)
                )
        return contents

    def describe(self, well: Well) -> str:
        """Its name, and what is in it."""
        cells = " / ".join(own.get(well.name, "") for own in self.contents.values())
        return f"{well.name}: {cells if well.pull else STATES[well.status]}"

    def heat_map(
        self,
        words: Everyday,
        outcome: str = REWARD,
        new: Mapping[str, Reading] | None = None,
    ) -> HeatMap:
        """What is stored, or what would be with the `new` readings."""
        new = new or {}
        stored = {w.name: w.readings.get(outcome, Reading()) for w in self.wells}
        readings = stored | dict(new)
        lost = {w.name for w in self.wells if w.status in ("voided", "cancelled")}
        counted = [readings[name].value for name in self.pulls if name not in lost]
        measure = outcomes_of(self.campaign).get(outcome, self.campaign.identifier)
        words = Everyday(decimals_for(measure.epsilon)) if outcome else words
        shades = darker_is_better(counted, measure.greater_is_better is not False)
        decimals, tiles = tile_decimals(counted, shades), {}
        for well in self.wells:
            value, text = readings[well.name]
            exact = text or ("" if math.isnan(value) else f"{value:.12g}")
            hint = " → ".join(filter(None, [self.describe(well), exact]))
            tile = Tile(_MARKS.get(well.status, ""), well.status, hint)
            if exact and well.name not in lost:
                text = text or words.number(value, decimals=decimals)
                tile = tile._replace(text=text).shaded(value, shades)
            tiles[well.name] = tile
        has_numbers = not all(map(math.isnan, counted))
        return HeatMap(tiles, scale_of(shades, words) if has_numbers else None)


def batches_of(campaign: Campaign) -> list[Batch]:
    """Every plate, and then the lists."""
    plates = campaign.plates
    loose = _on_no_plate(campaign, plates)
    lists = range(1, math.ceil(len(loose) / _LIST_LENGTH) + 1)
    return [
        *(Batch(campaign, p.number, p.wells, p.shape[1]) for p in plates),
        *(_as_list(campaign, loose, number) for number in lists),
    ]


def find_batch(campaign: Campaign, number: int) -> Batch:
    """The plate or list of this number."""
    for batch in batches_of(campaign):
        if batch.number == number:
            return batch
    raise NotFound


def _on_no_plate(campaign: Campaign, plates: list[Plate]) -> pd.DataFrame:
    record = campaign.pull_table()
    placed = {well.pull for plate in plates for well in plate.wells}
    return record[~record["pull"].isin(placed)]


def _as_list(campaign: Campaign, loose: pd.DataFrame, number: int) -> Batch:
    stretch = loose.iloc[(number - 1) * _LIST_LENGTH :].head(_LIST_LENGTH)
    names, wells = outcomes_of(campaign), []
    for position, row in zip(stretch.index, stretch.to_dict("records"), strict=True):
        is_void = row["status"] == "cancelled" and not math.isnan(row["reward"])
        others = {n: Reading(row[n]) for n in names if not math.isnan(row[n])}
        status: Any = "voided" if is_void else row["status"]
        held = row["pull"], row["arm"], row.get("case"), row["reward"]
        wells.append(Well(str(position + 1), 0, 0, status, *held, "", others))
    return Batch(campaign, -number, wells)
