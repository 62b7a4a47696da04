"""Store the rewards of a plate that has been read."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import REWARD
from skpure._text import count
from skpure._workflow.plates import FilledPlate
from skpure._workflow.texts import warn_of_other_meanings

if TYPE_CHECKING:
    from skpure.campaign import Campaign, Receipt
    from skpure.campaign._plate_log import PlateLog


class PlateNotes(NamedTuple):
    """What was stored of a plate besides its rewards."""

    n_moved: int  # pulls that stand in another well than they did
    n_reblocked: int  # earlier rewards
    n_controls: int  # reserved wells with a reading

    def sentences(self) -> list[str]:
        """One for each thing that there was."""
        templates = (
            ("Stored the new wells of {}.", "pull"),
            ("Changed the block of {}.", "earlier reward"),
            ("Kept the readings of {}, which count for no arm.", "reserved well"),
        )
        pairs = zip(templates, self, strict=True)
        return [template.format(count(n, noun)) for (template, noun), n in pairs if n]


class Telling(NamedTuple):
    """What became of a plate. ``str()`` puts it in words."""

    receipt: Receipt
    notes: PlateNotes

    def __str__(self) -> str:
        said, notes = str(self.receipt), self.notes.sentences()
        if notes and not self.receipt.n_new:
            said = said.replace("Nothing changed", "No new rewards")
        return " ".join([said, *notes])


def tell(campaign: Campaign, plate: FilledPlate) -> Telling:
    """Store what is new, or nothing if one row is wrong."""
    from skpure.campaign._plate_log import PlateLog

    with PlateLog.writing(campaign, "tell") as log:
        notes = store_notes(log, plate)
        receipt = store_new(log, plate, plate.pulls, plate.outcomes)
        log.note_texts({pull: own.readings for pull, own in plate.pulls.items()})
    warn_of_other_meanings(campaign, plate.read_as)
    if receipt.n_cancelled:
        warn_of_voided(campaign, plate)
    if receipt.n_new and not any(own.block for own in plate.pulls.values()):
        _warn_of_missing_blocks(campaign, plate)
    return Telling(receipt, notes)


def store_notes(log: PlateLog, plate: FilledPlate) -> PlateNotes:
    """Store the layout, the blocks, the reserved wells and what texts count as."""
    for placement in plate.placements:
        number = placement.plate or log.add_plate(placement.size)
        log.move(number, placement.moved)
        log.note_controls(number, plate.controls)
    log.remember(plate.read_as)
    return PlateNotes(
        sum(len(placement.moved) for placement in plate.placements),
        log.set_blocks({p: own.block for p, own in plate.pulls.items() if own.block}),
        sum(any(r.is_given for r in own.values()) for own in plate.controls.values()),
    )


def store_new(
    log: PlateLog,
    plate: FilledPlate,
    pulls: Collection[str],
    outcomes: Collection[str] = (),
) -> Receipt:
    """Tell the rewards, and some outcomes, of these pulls of a plate."""
    import pandas as pd

    columns: dict[str, list[object]] = {"pull": [*pulls]}
    for name in (REWARD, *outcomes):
        values = plate.values(name)
        columns[name or "reward"] = [values.get(pull) for pull in pulls]
    return log.tell(pd.DataFrame(columns, [plate.pulls[pull].row for pull in pulls]))


def warn_of_voided(campaign: Campaign, plate: FilledPlate) -> None:
    """Say so if the plate has a new reward for a pull that no longer counts."""
    record = (
        campaign.pull_table().query("status == 'cancelled'").dropna(subset="reward")
    )
    recorded = dict(zip(record["pull"], record["reward"], strict=True))
    for pull, reward in plate.values().items():
        if not math.isclose(reward, recorded.get(pull, reward), rel_tol=1e-12):
            warnings.warn(describe_voided(pull, recorded[pull]), stacklevel=2)
            return


def describe_voided(pull: str, recorded: float) -> Message:
    """Why a pull that no longer counts takes no other reward."""
    return Message(
        "{} does not count, and its <reward> stays as it was recorded: {:.12g}. Give "
        "the result to observe, if it should count.",
        pull,
        recorded,
    )


def _warn_of_missing_blocks(campaign: Campaign, plate: FilledPlate) -> None:
    record = campaign.pull_table().query("status == 'told' and round > 0")
    has_block = record["block"].notna()
    if has_block.any() and not has_block[record["pull"].isin(plate.values())].all():
        doubt = Message(
            "Earlier <rewards> were stored with a block, and these without. To give "
            "them one, `tell()` them again with `block`."
        )
        warnings.warn(doubt, stacklevel=2)
