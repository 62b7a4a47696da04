"""Store the rows of a file that a campaign lacks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import REWARD, Reading
from skpure._text import fold
from skpure._workflow.copies import refuse_possible_copy
from skpure._workflow.observations import Observation, ObservationFile
from skpure._workflow.repeats import (
    RowIds,
    StoredPull,
    named_by_same_file,
    not_in_same_file,
    stored_pulls,
)

if TYPE_CHECKING:
    from skpure.campaign import Campaign
    from skpure.campaign._imports import Import


class Intake(NamedTuple):
    """What becomes of the rows of a file that name an arm."""

    new: list[Observation]
    n_repeats: int  # of rows that came before, even if those were voided since
    n_told: int  # those of the campaign's own pulls, which count as it is
    unstored: list[str]  # columns
    completed: dict[str, dict[str, Reading]]  # outcomes that stored pulls lacked

    @property
    def n_measurements(self) -> int:
        """How many the new rows hold."""
        return sum(row.n_trials or 1 for row in self.new)


def preview(campaign: Campaign, file: ObservationFile, again: bool = False) -> Intake:
    """What `observe` would do now."""
    from skpure.campaign._imports import ImportLog

    with ImportLog.reading(campaign) as log:
        return _sort_out(campaign, file, log.imports(), again)


def observe(campaign: Campaign, file: ObservationFile, again: bool = False) -> Intake:
    """Store the new rows, or with `again` the repeats too, in one transaction."""
    import numpy as np
    import pandas as pd

    from skpure.campaign._imports import Import, ImportLog
    from skpure.campaign._plate_log import PlateLog

    with ImportLog.writing(campaign) as log:
        (notes := PlateLog(campaign)).remember(file.read_as)
        intake = _sort_out(campaign, file, log.imports(), again)
        if later := intake.completed:
            columns = _columns([*later.values()])
            notes.tell(pd.DataFrame({"pull": [*later], "reward": None, **columns}))
            notes.note_texts(later)
        if not intake.new:
            return intake
        rows, arms, cases, rewards, blocks, counts, texts, outcomes = zip(
            *intake.new, strict=True
        )
        sizes = np.array([count or 1 for count in counts])
        numbers = np.repeat([file.table.row_numbers[row] for row in rows], sizes)
        positions = log.observe(
            np.repeat(arms, sizes),
            pd.Series([r for row in intake.new for r in row.rewards], numbers),
            np.repeat(np.array(blocks, object), sizes) if any(blocks) else None,
            np.repeat(cases, sizes) if campaign.n_cases else None,
            _columns(outcomes),
        )[sizes.cumsum() - sizes]
        notes.note_texts(
            {
                pull: {REWARD: Reading(reward, text), **others}
                for pull, reward, text, others in zip(
                    log.ids(positions), rewards, texts, outcomes, strict=True
                )
                if text or others
            }
        )
        places = file.places
        log.append(
            Import(
                positions.tolist(),
                list(rewards),
                file.table.source,
                file.digest,
                {n: [own[row] for row in rows] for n, own in file.fingerprints.items()},
                file.id_columns,
                file.block_columns,
                skipped=[places[row] for row in file.unmatched],
                counts=sizes.tolist() if any(counts) else [],
            )
        )
    return intake


def _columns(rows: Sequence[Mapping[str, Reading]]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, Reading()).value for row in rows] for name in names}


def _sort_out(
    campaign: Campaign, file: ObservationFile, imports: Sequence[Import], again: bool
) -> Intake:
    pulls = stored_pulls(campaign)
    rows, named = _not_own_pulls(file, pulls, again)
    n_told = sum(pulls[position].status == "told" for position in named.values())
    id_columns = file.id_columns
    if not again:
        named = named_by_same_file(file, imports) | named
    if not again and (rows := not_in_same_file(file, rows, imports)):
        ids = RowIds(file, imports)
        rows, identified = ids.split(rows, pulls)
        named |= identified
        refuse_possible_copy(file, rows, ids, imports, pulls, set(named.values()))
        id_columns = ids.columns
    restated = _pulled_cells(campaign, file, rows, pulls, again)
    new = [row for row in rows if row.position not in restated]
    n_told += len(restated)
    unstored = [name for name in file.unstored if fold(name) not in id_columns]
    completed = _later_outcomes(campaign, file, named | restated)
    return Intake(new, len(file.rows) - len(new) - n_told, n_told, unstored, completed)


def _later_outcomes(
    campaign: Campaign, file: ObservationFile, named: Mapping[int, int]
) -> dict[str, dict[str, Reading]]:
    """What the rows that were stored before have gained since."""
    found: dict[str, dict[str, Reading]] = {}
    rows = [row for row in file.rows if row.outcomes and row.position in named]
    stored = campaign.pull_table().to_dict("records") if rows else []
    for row in rows:
        old = stored[named[row.position]]
        for name, reading in row.outcomes.items() if old["status"] == "told" else ():
            if math.isnan(old[name]):
                found.setdefault(old["pull"], {})[name] = reading
            elif not math.isclose(reading.value, old[name], rel_tol=1e-12):
                template = "{} stays {:.12g} for {}. To replace it, use `correct()`."
                doubt = Message(template, name, old[name], old["pull"])
                file.table.warn(row.position, doubt)
    return found


def _not_own_pulls(
    file: ObservationFile, pulls: Sequence[StoredPull], again: bool
) -> tuple[list[Observation], dict[int, int]]:
    """The rows that no pull of this campaign holds, and each other row's pull."""
    if "pull" not in file.spare_columns:
        return file.rows, {}
    positions = {old.pull: position for position, old in enumerate(pulls)}
    ids = file.table.columns[file.table.require("pull")]
    rows, named = [], {}
    for row in file.rows:
        position = positions.get(ids[row.position].lower())
        if position is None:
            rows.append(row)
        elif (old := pulls[position]).status == "cancelled" and (
            again or not old.fits(row)
        ):
            rows.append(row)  # something else was measured in its place
        elif old.fits(row):
            named[row.position] = position
        else:
            raise file.table.error(row.position, _stored_otherwise(old))
    return rows, named


def _stored_otherwise(old: StoredPull) -> Message:
    return Message(
        "{} is in the campaign with other values: <arm> {} gave {:.12g}. To replace "
        "that, use `correct()`. If another <arm> was measured, first use `void()`.",
        old.pull,
        old.arm,
        old.reward,
    )


def _pulled_cells(
    campaign: Campaign,
    file: ObservationFile,
    rows: list[Observation],
    pulls: Sequence[StoredPull],
    again: bool,
) -> dict[int, int]:
    """By position, the pull that a row restates: an exact cell has only one reward."""
    from skpure.identifiers._base import run_of

    if not campaign.n_cases:
        return {}
    target = run_of(campaign.identifier).facts.target
    if target.noise or (again and target.noise is None):
        return {}
    cells: dict[tuple[int, int | None], int] = {
        (old.arm, old.case): position
        for position, old in enumerate(pulls)
        if old.round and old.status == "told"
    }
    restated = {}
    for row in (row for row in rows if (row.arm, row.case) in cells):
        restated[row.position] = cells[row.arm, row.case]
        if not (old := pulls[restated[row.position]]).fits(row):
            problem = Message(
                "this <arm> was already measured on this <case>, and gave "
                "{:.12g} ({}). To replace that, use correct.{}",
                old.reward,
                old.pull,
                Message(" If it is a repeat, give `again`.")
                if target.noise is None
                else "",
            )
            raise file.table.error(row.position, problem)
    return restated
