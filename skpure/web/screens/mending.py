"""Correct one well, or set some aside."""

from typing import Any

from skpure._workflow import mending
from skpure._workflow.outcomes import outcomes_of
from skpure.campaign import Campaign, Well
from skpure.web.batch import Batch, find_batch
from skpure.web.entry import Entry
from skpure.web.screens.results import describe_change, meanings


def show(campaign: Campaign, entry: Entry, number: int) -> dict[str, Any]:
    """The wells to choose from."""
    batch = find_batch(campaign, number)
    stored = batch.heat_map(entry.words)
    return {"batch": batch, "stored": stored, "outcomes": list(outcomes_of(campaign))}


def mend(campaign: Campaign, entry: Entry, number: int) -> None:
    """Do what the pressed button says to the chosen wells."""
    batch, names = find_batch(campaign, number), entry.values.getlist("wells")
    wells = [w for w in batch.wells if w.name in names]
    if not (wells := [w for w in wells if w.status in ("told", "pending")]):
        entry.refuse("wells", "Choose at least one first.")
    is_correction = entry.text("action") not in ("void", "store")
    if note := (_correct if is_correction else _set_aside)(
        campaign, entry, batch, wells
    ):
        entry.finish(note, "plate", number=number)


def _correct(campaign: Campaign, entry: Entry, batch: Batch, wells: list[Well]) -> str:
    well, *others = wells
    if others:
        entry.refuse("value", "Choose just one to correct.")
    if well.status != "told":
        entry.refuse("value", f"{well.name} has no result yet. Use “Enter results”.")
    with meanings(entry, "value") as read_as:
        filled = mending.typed_correction(
            *(campaign, batch.pulls[well.name], entry.text("value")),
            outcome=entry.text("outcome"),
            read_as=read_as,
        )
    if entry.doubts and not entry.text("again"):  # such as a number out of range
        entry.advised = ["again"]
        entry.refuse("value", entry.doubts.pop())
    changes = mending.correct(campaign, filled).corrections
    return f"{describe_change(batch, changes[0])}." if changes else "Nothing changed."


def _set_aside(
    campaign: Campaign, entry: Entry, batch: Batch, wells: list[Well]
) -> str:
    entry.shown["doomed"] = [batch.describe(well) for well in wells]
    if not entry.is_confirmed(entry.shown["doomed"]):
        return ""
    for status, remove in (("told", mending.void), ("pending", mending.cancel)):
        if pulls := [batch.pulls[w.name] for w in wells if w.status == status]:
            remove(campaign, pulls)
    return f"Voided {entry.words.count(len(wells), 'pull')}."
