"""Ask for pulls that are run together, as on a microplate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from skpure._messages import Message, Option
from skpure._run.batches import BatchLimits
from skpure._run.ledger import NO_BLOCK
from skpure._run.run import Run
from skpure._typing import IntArray
from skpure._validation import check_count
from skpure.campaign._database import Database
from skpure.campaign._habits import read_habits, write_habits
from skpure.campaign._layout import Layout, shuffled
from skpure.campaign._plates import PullIds
from skpure.campaign._wells import add_plate, read_places, write_wells

_LAYOUT_STREAM = 96
References = int | Literal["auto"] | None  # None: as it was last time


def ask_for_plate(
    database: Database,
    run: Run,
    ids: PullIds,
    n: int | None,
    batch: BatchLimits | None,
    *,
    wells: int | None,
    reserve: str | Sequence[str] | None,
    references: References,
) -> IntArray:
    """Enter pulls and lay them out, within a write. Returns their positions."""
    n = None if n is None else check_count(n, "n")
    habits = read_habits(database)
    if reserve is not None:
        if wells is None:
            raise ValueError(
                Message(
                    "`reserve` needs `wells`, the size of the plate.",
                    command_line="`reserve` needs `plate`, the size of the plate.",
                )
            )
        text = reserve if isinstance(reserve, str) else ",".join(map(str, reserve))
        habits = replace(habits, reserve=text)
    if references is not None:
        habits = replace(habits, references=_checked(references, run))
    layout = None if wells is None else Layout.of(wells, habits.reserve, n)
    n = len(layout.free) if layout else n
    is_block = bool(references or (layout and may_shift(run)))
    if is_block and n and (habits.references or 0) >= n:
        template = "{} leaves none of the {n:pull} for anything else. Give fewer."
        raise ValueError(
            Message(template, Option("references", habits.references), n=n)
        )
    positions = run.ask(n, batch=batch, references=habits.references if is_block else 0)
    write_habits(database, habits)
    if layout and positions.size:
        _lay_out(database, run, layout, positions)
        label_plates(database, run, ids, positions)
    elif is_block:
        label = ids.block_of("round", len(run.plans))
        run.ledger.label(positions, [label] * len(positions))
    return positions


def may_shift(run: Run) -> bool:
    """Whether a plate is a block. Rewards that were stated to be exact do not shift."""
    is_exact = run.setting.stated_noise == 0 and not run.setting.n_cases
    return not (run.method.waits_for_rounds or is_exact)


def label_plates(
    database: Database, run: Run, ids: PullIds, positions: IntArray | None = None
) -> None:
    """Make its plate the block of each of these pulls, or of all, that has none."""
    if not may_shift(run) or not (places := read_places(database)):
        return
    chosen = np.array([*places]) if positions is None else positions
    chosen = chosen[np.isin(chosen, [*places]) & (run.ledger.block[chosen] == NO_BLOCK)]
    labels = [ids.block_of("plate", places[i].plate) for i in chosen.tolist()]
    run.ledger.label(chosen, labels)


def _checked(references: int | str, run: Run) -> int | None:
    if references in ("auto", 0):
        return None if references else 0
    if run.method.waits_for_rounds:
        raise ValueError(
            Message(
                "This method takes no blocks, and so no `references`; only "
                "`method='BayesianIdentifier'` does."
            )
        )
    return check_count(references, "references")


def _lay_out(database: Database, run: Run, layout: Layout, positions: IntArray) -> None:
    ledger, wells = run.ledger, layout.free[: len(positions)]
    plate = add_plate(database, layout.size, layout.reserved)
    rng = run.setting.rng(plate, _LAYOUT_STREAM)
    # Nobody has seen these pulls yet, so their ids can still run with the wells.
    order = positions[shuffled(ledger.arm[positions], wells, rng)]
    ledger.arm[positions], ledger.case[positions] = ledger.pulls(order)
    write_wells(database, plate, dict(zip(positions.tolist(), wells, strict=True)))
