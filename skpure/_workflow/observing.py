"""Store the rows of a file that a campaign lacks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import REWARD, Reading
from skpure._text import fold
from skpure._workflow.copies import refuse_possible_copy
from skpure._workflow.observations import Observation, ObservationFile
from skpure._workflow.repeats import RowIds, StoredPull, not_in_same_file, stored_pulls

if TYPE_CHECKING:
    from skpure.campaign import Campaign
    from skpure.campaign._imports import Import


class Intake(NamedTuple):
    """What becomes of the rows of a file that name an arm."""

    new: list[Observation]
    n_repeats: int  # of rows that came before, even if those were voided since
    n_told: int  # those of the campaign's own pulls, which count as it is
    unstored: list[str]  # columns

    @property
    def n_measurements(self) -> int:
        """How many the new rows hold."""
        return sum(row.count or 1 for row in self.new)


def preview(campaign: Campaign, file: ObservationFile, again: bool = False) -> Intake:
    """What `observe` would do now."""
    from skpure.campaign._imports import ImportLog

    with ImportLog.reading(campaign) as log:
        return _sort_out(file, log.imports(), stored_pulls(campaign), again)


def observe(campaign: Campaign, file: ObservationFile, again: bool = False) -> Intake:
    """Store the new rows, or with `again` the repeats too, in one transaction."""
    import numpy as np
    import pandas as pd

    from skpure.campaign._imports import Import, ImportLog
    from skpure.campaign._plate_log import PlateLog

    with ImportLog.writing(campaign) as log:
        (notes := PlateLog(campaign)).remember(file.read_as)
        intake = _sort_out(file, log.imports(), stored_pulls(campaign), again)
        if not intake.new:
            return intake
        rows, arms, cases, rewards, blocks, counts, texts = zip(
            *intake.new, strict=True
        )
        sizes = np.array([count or 1 for count in counts])
        numbers = np.repeat([file.table.row_numbers[row] for row in rows], sizes)
        positions = log.observe(
            np.repeat(arms, sizes),
            pd.Series([r for row in intake.new for r in row.rewards], numbers),
            np.repeat(np.array(blocks, object), sizes) if any(blocks) else None,
            np.repeat(cases, sizes) if campaign.n_cases else None,
        )[sizes.cumsum() - sizes]
        notes.note_texts(
            {
                pull: {REWARD: Reading(reward, text)}
                for pull, reward, text in zip(
                    log.ids(positions), rewards, texts, strict=True
                )
                if text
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


def _sort_out(
    file: ObservationFile,
    imports: Sequence[Import],
    pulls: Sequence[StoredPull],
    again: bool,
) -> Intake:
    rows, named = _not_own_pulls(file, pulls, again)
    n_told = sum(pulls[position].status == "told" for position in named.values())
    id_columns = file.id_columns
    if not again and (rows := not_in_same_file(file, rows, imports)):
        ids = RowIds(file, imports)
        rows, identified = ids.split(rows, pulls)
        identified.update(named.values())
        refuse_possible_copy(file, rows, ids, imports, pulls, identified)
        id_columns = ids.columns
    new = _not_yet_pulled(file, rows, pulls)
    n_told += len(rows) - len(new)
    unstored = [name for name in file.unstored if fold(name) not in id_columns]
    return Intake(new, len(file.rows) - len(new) - n_told, n_told, unstored)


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


def _not_yet_pulled(
    file: ObservationFile, rows: list[Observation], pulls: Sequence[StoredPull]
) -> list[Observation]:
    """A cell that was asked for has one reward, which a file may only restate."""
    cells: dict[tuple[int, int | None], StoredPull] = {
        (old.arm, old.case): old
        for old in pulls
        if old.case is not None and old.round and old.status == "told"
    }
    for row in rows:
        if (old := cells.get((row.arm, row.case))) and not old.fits(row):
            raise file.table.error(
                row.position,
                Message(
                    "this <arm> was already measured on this <case>, and gave "
                    "{:.12g} ({}). To replace that, use correct.",
                    old.reward,
                    old.pull,
                ),
            )
    return [row for row in rows if (row.arm, row.case) not in cells]
