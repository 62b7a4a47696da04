"""The untidy parts of real work: pulls given up, and rewards mended."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import REWARD
from skpure._text import arm_names, count
from skpure._workflow.outcomes import what_was_read
from skpure._workflow.plates import FilledPlate, FilledPull
from skpure._workflow.rewards import read_typed
from skpure._workflow.telling import (
    PlateNotes,
    describe_voided,
    store_new,
    store_notes,
    warn_of_voided,
)
from skpure._workflow.texts import (
    Meanings,
    key_of,
    meanings_for,
    warn_of_other_meanings,
)

if TYPE_CHECKING:
    from skpure.campaign import Campaign


class VoidedReward(NamedTuple):
    """A reward that no longer counts."""

    pull: str
    well: str  # blank if it had none
    reward: float
    arm: str


class Correction(NamedTuple):
    """A stored number, and the one that replaces it. Either is NaN if there is none."""

    pull: str
    old: float
    new: float
    outcome: str = REWARD

    def __str__(self) -> str:
        what = f"{self.pull}{self.outcome and f', {self.outcome}'}"
        if math.isnan(self.old):
            return f"{what}: {self.new:.12g} is new"
        if math.isnan(self.new):
            return f"{what}: {self.old:.12g} is taken back, and it waits for a reading"
        return f"{what}: {self.old:.12g} is now {self.new:.12g}"


class Mending(NamedTuple):
    """What a corrected plate changed."""

    corrections: list[Correction]
    notes: PlateNotes


def cancel(campaign: Campaign, pulls: Sequence[str] | None = None) -> int:
    """Give up these pending pulls, or all, and return how many that was."""
    pulls = list(campaign.pending_table()["pull"] if pulls is None else pulls)
    campaign.cancel(pulls)
    return len(pulls)


def void(campaign: Campaign, pulls: Sequence[str]) -> list[VoidedReward]:
    """Stop counting the rewards of these pulls, and return those that did count."""
    record = campaign.pull_table().set_index("pull").loc[_known(campaign, pulls)]
    for pull in record.index[record["status"] == "pending"]:
        raise ValueError(f"{pull} has no reward yet. To give it up, use cancel.")
    if (told := record[record["status"] == "told"]).empty:
        return []
    campaign.void(list(told.index))
    wells = [well for well, _ in campaign.wells_of(told.index)]
    names = _names(campaign, told["arm"].tolist())
    return list(map(VoidedReward, told.index, wells, told["reward"], names))


def typed_correction(
    campaign: Campaign,
    pull: str,
    text: str,
    decimal: str | None = None,
    *,
    outcome: str = REWARD,
    read_as: Meanings | None = None,
) -> FilledPlate:
    """One pull's right reward or outcome, as a plate that `correct` takes."""
    (pull,), outcome = _known(campaign, [pull]), what_was_read(campaign, outcome)
    meanings = meanings_for(campaign, read_as)
    reading = read_typed(campaign, text, meanings, decimal, outcome)
    if math.isnan(reading.value):
        raise ValueError(
            Message("A stored <reward> cannot be made blank. Give the right one.")
        )
    old = campaign.pull_table().set_index("pull").loc[pull]
    if old["status"] == "told" or (outcome and old["status"] == "pending"):
        given = {key_of(text): value for text, value in (read_as or {}).items()}
        return FilledPlate("", {pull: FilledPull(1, {outcome: reading})}, read_as=given)
    if not math.isnan(old["reward"]):
        raise ValueError(describe_voided(pull, old["reward"]))
    raise ValueError(
        f"{pull} is {old['status']}, and has no reward to correct. Give the result to "
        f"{'tell' if old['status'] == 'pending' else 'observe'}."
    )


def corrections(campaign: Campaign, plate: FilledPlate) -> list[Correction]:
    """What `correct` would change now. A grid replaces all that its wells had."""
    record = campaign.pull_table().set_index("pull").loc[[*plate.pulls]]
    is_whole = plate.grid is not None and plate.grid.outcome == REWARD
    statuses = ["told", "pending"] if is_whole else ["told"]
    stored = record["reward"][record["status"].isin(statuses)].to_dict()
    found = _differences(stored, plate.values(), is_whole, REWARD)
    for name in plate.outcomes:
        stored = record[name][record["status"] != "cancelled"].to_dict()
        is_whole = plate.grid is not None and plate.grid.outcome == name
        found += _differences(stored, plate.values(name), is_whole, name)
    return found


def correct(campaign: Campaign, plate: FilledPlate) -> Mending:
    """Store all the corrections, with the plate's layout and blocks, or nothing."""
    from skpure.campaign._plate_log import PlateLog

    with PlateLog.writing(campaign, "correct") as log:
        changes, notes = corrections(campaign, plate), store_notes(log, plate)
        rewards = [c for c in changes if c.outcome == REWARD]
        log.correct({c.pull: c.new for c in rewards if not math.isnan(c.old)})
        for name in dict.fromkeys(c.outcome for c in changes if c.outcome):
            log.correct_outcome(
                name, {c.pull: c.new for c in changes if c.outcome == name}
            )
        store_new(log, plate, [c.pull for c in rewards if math.isnan(c.old)])
        readings = {pull: own.readings for pull, own in plate.pulls.items()}
        log.note_texts(readings, replacing=plate.grid is not None or not plate.source)
    pending = campaign.pull_table().query("status == 'pending'")["pull"]
    if n_new := int(pending.isin(plate.values()).sum()):
        message = f"{plate.source} also has {count(n_new, 'new reward')}."
        warnings.warn(f"{message} Give it to tell.", stacklevel=2)
    warn_of_other_meanings(campaign, plate.read_as)
    warn_of_voided(campaign, plate)
    return Mending(changes, notes)


def _known(campaign: Campaign, pulls: Sequence[str]) -> list[str]:
    """Typed ids as the campaign writes them, once each."""
    campaign.arms_of(pulls)  # refuses an unknown id
    return list(dict.fromkeys(pull.strip().lower() for pull in pulls))


def _names(campaign: Campaign, arms: list[int]) -> list[str]:
    return arm_names(campaign.arm_table(arms))


def _differences(
    stored: Mapping[str, float],
    given: Mapping[str, float],
    is_whole: bool,
    outcome: str,
) -> list[Correction]:
    found = [
        Correction(pull, old, given.get(pull, math.nan), outcome)
        for pull, old in stored.items()
        if pull in given or (is_whole and not math.isnan(old))
    ]
    # Spreadsheets keep 15 digits.
    return [
        each for each in found if not math.isclose(each.new, each.old, rel_tol=1e-12)
    ]
