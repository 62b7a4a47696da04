"""Add more arms, and import results that were not asked for."""

from typing import Any

import numpy as np

from skpure._plate_shapes import REWARD, Reading
from skpure._text import owners_of
from skpure._workflow import changing, observing
from skpure._workflow.observations import read_observations
from skpure._workflow.outcomes import outcomes_of
from skpure._workflow.related import observe_related
from skpure.campaign import Campaign
from skpure.web.entry import Entry
from skpure.web.screens.results import meanings, offer_meanings

NO_TABLE = "Paste a table, or choose a file."
_MOST_SHOWN = 8


def show(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The columns that a table needs."""
    entry.values.setdefault("levels", "yes")
    columns = list(campaign.arm_table([]))
    factors = [name for name in columns if name not in owners_of(columns)]
    return {
        "columns": columns,
        "needed": [
            *factors,
            *campaign.case_table([]),
            campaign.reward_name,
            *outcomes_of(campaign),
        ],
    }


def add(campaign: Campaign, entry: Entry) -> None:
    """Add the rows of a table, or the combinations that its levels bring."""
    table, form = entry.table("table") or entry.refuse("table", NO_TABLE), entry.form()
    options = {name: bool(entry.text(name)) for name in ("levels", "keep_spelling")}
    with entry.blaming("table"):
        added = changing.add_arms(campaign, table, form, **options)
    if not len(added.arms):
        entry.refuse("table", "The campaign has all of these already.")
    entry.notes += [
        f"New in {n}: {', '.join(x[:20])}." for n, x in added.new_levels.items()
    ]
    if added.n_excluded:
        entry.notes.append(f"The rules keep out {added.n_excluded:,} of them.")
    if added.unstored:
        entry.doubts.append(f"Columns not stored: {', '.join(added.unstored)}.")
    n_added = entry.words.count(len(added.arms), "arm")
    entry.finish(f"Added {n_added}, which makes {campaign.n_arms:,}.", "answer")


def observe(campaign: Campaign, entry: Entry) -> None:
    """Import results, once the user has seen how they were read."""
    table, words = entry.table("table") or entry.refuse("table", NO_TABLE), entry.words
    again, is_related = bool(entry.text("again")), bool(entry.text("related"))
    with meanings(entry, "table") as read_as:
        file = read_observations(
            *(campaign, table, entry.form()),
            reward_column=entry.text("reward_column") or None,
            blocks=entry.names("block"),
            ids=entry.names("id"),
            ignore=entry.names("ignore"),
            skip_unmatched=bool(entry.text("skip_unmatched")),
            read_as=read_as,
            related=is_related,
        )
        intake = observing.preview(campaign, file, again or is_related)
    given = [(REWARD, Reading(row.reward, row.text)) for row in file.rows if row.text]
    given += (pair for row in file.rows for pair in row.outcomes.items())
    offer_meanings(campaign, entry, given)
    if not (intake.new or intake.completed):
        entry.refuse("table", "The campaign has all of these results already.")
    first = intake.new[:_MOST_SHOWN]
    names = words.names(campaign, np.array([row.arm for row in first], np.intp))
    entry.shown |= {
        "rows": [(n, f"{r.reward:.12g}") for n, r in zip(names, first, strict=True)],
        "n_new": intake.n_measurements,
        "n_completed": len(intake.completed),
        "n_known": intake.n_repeats + intake.n_told,
        "skipped": [file.table.row_numbers[row] for row in file.unmatched],
    }
    if not entry.is_confirmed(intake, is_related):
        return
    if is_related:
        return entry.finish(words.word(observe_related(campaign, file)), "answer")
    observing.observe(campaign, file, again)
    entry.finish(f"Imported {words.count(intake.n_measurements, 'result')}.", "answer")
