"""Refuse a file that might repeat earlier rows which no id points out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._tables.fingerprints import loose_form, loose_part
from skpure._workflow.observations import Observation, ObservationFile
from skpure._workflow.repeats import RowId, RowIds, StoredPull

if TYPE_CHECKING:
    from skpure.campaign._imports import Import

Values = tuple[int, int | None, str, str]  # the arm, case, reward and block


def refuse_possible_copy(
    file: ObservationFile,
    rows: list[Observation],
    ids: RowIds,
    imports: Sequence[Import],
    pulls: Sequence[StoredPull],
    named: Collection[int],
) -> None:
    """Compare the new `rows` with each import, less the pulls that the file `named`."""
    has_blocks = any(row.block for row in rows)
    new_ids = {_loosely(ids.of(row)) for row in rows}

    def is_ruled_out(old_id: RowId | None) -> bool:
        # An id such as a date may have been rewritten since.
        return bool(old_id) and new_ids.isdisjoint([(), _loosely(old_id)])

    @cache
    def new(by_block: bool) -> tuple[list[Values], Counter[Values]]:
        values = [_values(row, row.reward, by_block) for row in rows]
        return values, Counter(values)

    for earlier in reversed(imports):
        entries = earlier.positions, earlier.rewards, ids.in_import(earlier)
        kept = [
            (position, reward)
            for position, reward, id_ in zip(*entries, strict=True)
            if position not in named and not is_ruled_out(id_)
        ]
        old = [(pulls[position], reward) for position, reward in kept]
        by_block = (
            has_blocks
            and earlier.block_columns in ([], file.block_columns)
            and all(pull.block for pull, _ in old)
        )
        as_given = [_values(pull, reward, by_block) for pull, reward in old]
        as_mended = [
            _values(pull, pull.reward, by_block)
            for pull, _ in old
            if pull.status == "told"
        ]
        if earlier.counts:
            counts = dict(zip(earlier.positions, earlier.counts, strict=True))
            trials = [counts[position] for position, _ in kept]
            versions, is_doubtful = (
                [as_given],
                _may_have_grown(
                    zip(
                        new(by_block)[0],
                        (row.n_trials or 1 for row in rows),
                        strict=True,
                    ),
                    zip(as_given, trials, strict=True),
                ),
            )
        else:
            versions, is_doubtful = [as_given, as_mended], False
        if is_doubtful or any(_may_repeat(*new(by_block), each) for each in versions):
            raise ValueError(_doubt(file, earlier, ids, old[0][0], len(old)))


def _may_have_grown(
    new: Iterable[tuple[Values, int]], old: Iterable[tuple[Values, int]]
) -> bool:
    """Whether `new` may be running totals of trials, which include `old`."""

    def totals(rows: Iterable[tuple[Values, int]]) -> Counter[tuple[object, ...]]:
        found: Counter[tuple[object, ...]] = Counter()
        for (arm, case, share, block), n_trials in rows:
            n_successes = round(float(share) * n_trials)
            found[arm, case, block, True] += n_successes
            found[arm, case, block, False] += n_trials - n_successes
        return found

    return bool(before := totals(old)) and before <= totals(new)


def _values(row: Observation | StoredPull, reward: float, by_block: bool) -> Values:
    block = loose_form(row.block or "") if by_block else ""
    return row.arm, row.case, f"{reward:.12g}", block


def _loosely(id_: RowId | None) -> RowId:
    return tuple(map(loose_part, id_ or ()))


def _may_repeat(new: list[Values], counts: Counter[Values], old: list[Values]) -> bool:
    """Whether `new` may be `old` after rows were added, sorted, mended or deleted."""
    if not old:
        return False
    before = Counter(old)
    if all(counts[values] >= n for values, n in before.items()):
        return True
    n_mended = sum(a != b for a, b in zip(old, new, strict=False))
    if 2 < len(old) <= len(new) and n_mended == 1:
        return True
    # Values that came many times before will come again. Those that came once need not.
    n_rare = sum(n == 1 and values in counts for values, n in before.items())
    return len(new) > 1 and 2 * n_rare >= min(len(old), len(new))


def _doubt(
    file: ObservationFile, earlier: Import, ids: RowIds, first: StoredPull, n_rows: int
) -> Message:
    way = Message("give `id` a column that identifies each row in both files")
    if not earlier.source or (file.id_columns and not any(ids.in_import(earlier))):
        way = Message("`id` cannot know those rows, which came without ids")
    return Message(
        "{} might repeat the {:row} observed before{} (from {} on). If it does not, "
        "give `again` to add every row. If it does, {}. You can also delete them from "
        "the file, and use `correct()` for any that you mended.",
        file.table.source,
        n_rows,
        earlier.source and f" in {earlier.source}",
        first.pull,
        way,
    )
