"""What plates, and places on a plate, add to the rewards."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from skpure._inference.model.table.cell_blocks import without_blocks
from skpure._inference.tally import Sample
from skpure._plate_shapes import well_name
from skpure._typing import BoolArray, FloatArray
from skpure.campaign import Plate

_FALSE_ALARMS = 0.01  # the chance of naming a pattern on any of some sound plates


class Shifts:
    """How far each block reads above what is expected of its arms.

    A model takes that out of its estimates. `noun` is "plate" if each block is one.
    """

    def __init__(self, pulls: pd.DataFrame, plates: list[Plate]) -> None:
        # A block of one pull cannot be told from noise.
        blocks = pulls["block"].where(pulls["block"].duplicated(keep=False))
        self._arms, self._blocks = pulls["arm"], blocks
        self._by_pull = pulls["residual"].groupby(blocks).transform("mean").fillna(0.0)
        if "case" in pulls and blocks.count():  # that model leaves doubtful shifts in
            arms, rewards, cases = (
                pulls[c].to_numpy() for c in ("arm", "reward", "case")
            )
            sample = Sample(arms, rewards, pd.factorize(blocks)[0], cases)
            self._by_pull = pulls["reward"] - without_blocks(sample, arms.max() + 1)[0]
        places = {well.pull: plate.number for plate in plates for well in plate.wells}
        numbers = pd.Series(blocks.index.map(places), blocks.index)[blocks.notna()]
        is_one_plate = numbers.groupby(blocks).nunique() == 1
        self.n_blocks = len(is_one_plate)
        self.noun = "plate" if is_one_plate.all() else "batch"

    @property
    def spread(self) -> float:
        """From the block that reads lowest to the one that reads highest."""
        return float(np.ptp(self._by_pull)) if self.n_blocks > 1 else 0.0

    def of_arm(self, arm: int) -> float:
        """The average shift of an arm's rewards."""
        return self._average(self._arms == arm)

    def of_plate(self, plate: Plate) -> float:
        """The average shift of a plate's wells."""
        return self._average(self._arms.index.isin([w.pull for w in plate.wells]))

    def goes_with(self, levels: pd.Categorical) -> bool:
        """Whether a factor changed from block to block, and never within one."""
        measured = pd.Series(levels.codes[self._arms], self._arms.index)
        by_block = measured.groupby(self._blocks)
        return by_block.first().nunique() > 1 and bool(by_block.nunique().max() == 1)

    def _average(self, pulls: BoolArray | pd.Series) -> float:
        shifts = self._by_pull[pulls]
        return float(shifts.mean()) if len(shifts) and self.n_blocks > 1 else 0.0


class Pattern(NamedTuple):
    """Some wells, such as "row C", which read `gap` above the rest of their plate."""

    wells: str
    gap: float


def find_pattern(residuals: FloatArray, n_plates: int) -> Pattern | None:
    """The row, column or edge that stands out most, if chance does not explain it.

    Wells are shuffled, so that a rank-sum test applies.
    """
    is_known = np.isfinite(residuals)
    known = residuals[is_known]
    ranks, n = pd.Series(known).rank().to_numpy(), len(known)
    parts = {name: part[is_known] for name, part in _parts(is_known)}
    scores = {
        name: abs(ranks[part].sum() - k * (n + 1) / 2)
        / (k * (n - k) * (n + 1) / 12) ** 0.5
        for name, part in parts.items()
        if 0 < (k := part.sum()) < n
    }
    name = max(scores, key=scores.__getitem__, default=None)
    if not name or 2 * ndtr(-scores[name]) * len(scores) * n_plates > _FALSE_ALARMS:
        return None
    return Pattern(name, known[parts[name]].mean() - known[~parts[name]].mean())


def _parts(is_used: BoolArray) -> Iterator[tuple[str, BoolArray]]:
    if not is_used.any():
        return
    places = np.indices(is_used.shape)
    rows, columns = places[0], places[1]
    for row in np.unique(rows[is_used]):
        yield f"row {well_name(row, 0)[0]}", rows == row
    for column in np.unique(columns[is_used]):
        yield f"column {column + 1}", columns == column
    outer_rows, outer_columns = (
        np.isin(lines, [lines[is_used].min(), lines[is_used].max()])
        for lines in (rows, columns)
    )
    yield "the outer rows", outer_rows
    yield "the outer columns", outer_columns
    yield "the edge", outer_rows | outer_columns
