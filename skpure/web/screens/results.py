"""Take typed, pasted or uploaded results, and show them before they are stored."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from flask import request

from skpure._plate_shapes import REWARD, Reading
from skpure._tables.sheets import read_sheets
from skpure._tables.table import Form, Upload
from skpure._text import fold
from skpure._workflow import mending, telling
from skpure._workflow.grids import Grid
from skpure._workflow.outcomes import outcomes_of
from skpure._workflow.plates import FilledPlate, read_plate, reads_in, typed_plate
from skpure._workflow.texts import (
    Meanings,
    UnknownTexts,
    key_of,
    meanings_in,
    parse_meanings,
    scoped,
)
from skpure.campaign import Campaign
from skpure.web.batch import Batch, find_batch
from skpure.web.entry import Entry, as_text


def show(campaign: Campaign, entry: Entry, number: int) -> dict[str, Any]:
    """The wells that lack a reading are fields."""
    batch, outcomes = find_batch(campaign, number), list(outcomes_of(campaign))
    outcome = next((n for n in outcomes if n == request.args.get("of")), REWARD)
    return {
        "batch": batch,
        "outcome": outcome,
        "outcomes": outcomes,
        "stored": batch.heat_map(entry.words, outcome),
    }


def take(campaign: Campaign, entry: Entry, number: int) -> None:
    """Store the results, once the user has seen them."""
    batch, words = find_batch(campaign, number), entry.words
    replaces = bool(entry.text("replaces"))
    filled = _read(campaign, entry, batch, replaces)
    given = (pair for own in filled.pulls.values() for pair in own.readings.items())
    offer_meanings(campaign, entry, given)
    changes = [
        change
        for change in mending.corrections(campaign, filled)
        if not math.isnan(change.old) and (replaces or not math.isnan(change.new))
    ]
    entry.shown["changes"] = [describe_change(batch, change) for change in changes]
    if changes and not replaces:
        first = entry.shown["changes"][0]
        n_wells = words.count(len(changes), "pull")
        entry.refuse(
            "replaces",
            f"This differs from what is stored for {n_wells} ({first}). Is it the "
            "right plate? If so, tick this.",
        )
    readings = _by_well(batch, filled, changes)
    if not any(readings.values()):
        entry.refuse("export", f"There are no results for {batch.title.lower()} here.")
    rewards = filled.values()
    if others := rewards.keys() - set(batch.pulls.values()):
        n_others = words.count(len(others), "pull")
        entry.doubts.append(f"Also stored, but not shown: {n_others} from elsewhere.")
    entry.shown["heat_maps"] = {
        name: batch.heat_map(words, name, own) for name, own in readings.items() if own
    }
    waiting = {well.pull for well in batch.wells if well.status == "pending"}
    entry.shown["n_blank"] = len(waiting - rewards.keys()) if rewards else 0
    if entry.is_confirmed(filled):
        _store(campaign, filled, changes)
        entry.finish(f"The results of {batch.title.lower()} are stored.", "answer")


def describe_change(batch: Batch, change: mending.Correction) -> str:
    """Such as "B2: 45 becomes 54"."""
    name = next((n for n in batch.pulls if batch.pulls[n] == change.pull), change.pull)
    old, new = ("blank" if math.isnan(x) else f"{x:.12g}" for x in change[1:3])
    return f"{name}{change.outcome and f', {change.outcome}'}: {old} becomes {new}"


@contextmanager
def meanings(entry: Entry, field: str) -> Iterator[Meanings]:
    """What the user said that texts count as. A new text gets a field to say it in."""
    known = dict[str, float | None]()
    for name in [name for name in entry.values if name.startswith("means:")]:
        if not (value := entry.text(name).lower()):
            del entry.values[name]  # it comes back if the text is still there
            continue
        try:
            known |= parse_meanings([f"{name.removeprefix('means:')}={value}"])
        except ValueError:
            entry.refuse(name, "Give a plain number, or the word missing.")
    with entry.blaming(field):
        try:
            yield known
        except UnknownTexts as error:
            for text in (unknown := error.texts[:30]):
                name = f"means:{scoped(error.outcome, text)}"
                entry.values[name] = ""
                entry.errors[name] = "Say what it counts as, or mend it."
            listed = ", ".join(f"“{text:.60}”" for text in unknown)
            entry.refuse(field, f"This is not a plain number: {listed}.")


def offer_meanings(
    campaign: Campaign, entry: Entry, readings: Iterable[tuple[str, Reading]]
) -> None:
    """Give a field to each remembered text among these readings of some outcomes."""
    remembered = campaign.habits.read_as
    for outcome, (value, text) in readings:
        name = f"means:{scoped(outcome, text)}"
        is_known = key_of(text) in meanings_in(outcome, remembered)
        if is_known and key_of(name) not in map(key_of, entry.values):
            entry.values[name] = ""
            entry.shown[name] = f"{as_text(value) or 'missing'}, as before"


def _read(
    campaign: Campaign, entry: Entry, batch: Batch, replaces: bool
) -> FilledPlate:
    outcome, form, export = entry.text("outcome"), entry.form(), entry.table("export")
    typed = {w.name: t for w in batch.wells if (t := entry.text(f"well:{w.name}"))}
    if bool(typed) == bool(export):
        entry.refuse("export", "Either type into the wells, or give a file or text.")
    with entry.blaming("export"):
        is_sheet = export is not None and _is_sheet(export, form)
    with meanings(entry, "export" if export else "wells") as read_as:
        if not export and batch.is_plate:
            return typed_plate(
                *(campaign, batch.number, typed),
                outcome=outcome,
                read_as=read_as,
                decimal=form.decimal,
            )
        if not export:
            export, form = _as_sheet(batch, typed, outcome), Form(decimal=form.decimal)
        if is_sheet or typed:
            column = entry.text("reward_column") or None
            return read_plate(
                campaign, export, form, reward_column=column, read_as=read_as
            )
        if not batch.is_plate:
            entry.refuse("export", "Give this list’s own sheet, with all its columns.")
        grid = Grid(export, None, outcome or None, bool(entry.text("again")), replaces)
        reads = [read.name for read in reads_in(campaign, batch.number, grid, form)]
        entry.shown["reads"] = reads
        grid = grid._replace(
            read=next((r for r in reads if r == entry.text("read")), None)
        )
        if reads[1:] and grid.read is None:
            entry.refuse("read", f"There are {len(reads)} reads. Choose one.")
        return read_plate(campaign, batch.number, form, grid=grid, read_as=read_as)


def _as_sheet(batch: Batch, typed: dict[str, str], outcome: str) -> Upload:
    cells = {batch.pulls[name]: text for name, text in typed.items()}
    table = pd.DataFrame({"pull": list(cells), "reward": ""})
    table[outcome or "reward"] = list(cells.values())
    sheet = Upload(batch.title)
    sheet.data = table.to_csv(index=False, sep="\t").encode()
    return sheet


def _is_sheet(export: Upload, form: Form) -> bool:
    """Whether it is the plate's own sheet, filled in, and not a reader's export."""
    sheets = read_sheets(export.data, form.encoding, form.delimiter)
    return any("pull" in map(fold, r) for sheet in sheets for r in sheet.rows.values())


def _by_well(
    batch: Batch, filled: FilledPlate, changes: list[mending.Correction]
) -> dict[str, dict[str, Reading]]:
    """For each outcome, the readings of this batch's wells as they would be."""
    wells = {pull: name for name, pull in batch.pulls.items()}
    for placement in filled.placements:
        wells |= placement.wells if placement.plate == batch.number else {}
    given = {wells[p]: own.readings for p, own in filled.pulls.items() if p in wells}
    found: dict[str, dict[str, Reading]] = {}
    for change in changes:
        if change.pull in wells:
            found.setdefault(change.outcome, {})[wells[change.pull]] = Reading()
    for well, readings in (given | filled.controls).items():
        for outcome, reading in readings.items():
            found.setdefault(outcome, {})[well] = reading
    return found


def _store(
    campaign: Campaign, filled: FilledPlate, changes: list[mending.Correction]
) -> None:
    if filled.grid and changes:
        mending.correct(campaign, filled)
        return
    if changes:
        pulls = {change.pull: filled.pulls[change.pull] for change in changes}
        mending.correct(campaign, replace(filled, pulls=pulls))
    telling.tell(campaign, filled)
