"""Each plate twice: as it was read, and against what is expected of its wells."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable

from skpure._text import one_line
from skpure._typing import FloatArray
from skpure._views.everyday import Everyday
from skpure._views.report.tiles import Scale, Tile, scale_of
from skpure._views.shifts import find_pattern
from skpure._views.standing import Standing
from skpure.campaign import Plate, Well
from skpure.plot._residuals import well_readings, well_residuals
from skpure.plot._shades import around_zero, darker_is_better, tile_decimals

_LETTERS_ACROSS = 64  # that fit side by side on a plate
_LONGEST_HINT, _MOST_FAULTS = 100, 2
_MARKS = {"pending": "·", "voided": "✕", "cancelled": "–"}
_STATES = {
    "told": "measured",
    "pending": "under way",
    "voided": "voided",
    "cancelled": "cancelled",
    "reserved": "reserved",
}


class PlateMaps(NamedTuple):
    """A plate's rows of wells. `residuals` is empty if nothing is expected yet."""

    number: int
    contents: str
    remarks: list[str]
    readings: list[list[Tile]]
    residuals: list[list[Tile]]


class Plates(NamedTuple):
    """Every plate, on scales that they share, and the kinds of well among them."""

    maps: list[PlateMaps]
    readings: Scale | None
    residuals: Scale | None
    kinds: set[str]


def map_plates(standing: Standing, words: Everyday) -> Plates | None:
    """None without a plate."""
    if not (plates := standing.plates):
        return None
    wells = [well for plate in plates for well in plate.wells]
    told = [well.reading for well in wells if well.status == "told"]
    arms = np.unique([well.arm for well in wells if well.arm is not None])
    names = dict(zip(arms.tolist(), words.names(standing.campaign, arms), strict=True))
    residuals = [well_residuals(plate, standing.residuals) for plate in plates]
    every_residual = np.concatenate(residuals, axis=None)
    has_residuals = bool((np.abs(every_residual) > 0).any())
    shades = darker_is_better(told, standing.sign > 0)
    gaps = around_zero(every_residual, standing.tolerance)
    maps = []
    for plate, own in zip(plates, residuals, strict=True):
        hints = [_hint(well, names, words) for well in plate.wells]
        readings = well_readings(plate)
        is_compared = has_residuals and np.isfinite(own).any()
        maps.append(
            PlateMaps(
                plate.number,
                _contents(plate),
                _remarks(standing, plate, own, words),
                _tiles(plate, readings, hints, shades if told else None, words),
                _tiles(plate, own, hints, gaps, words, "+") if is_compared else [],
            )
        )
    return Plates(
        maps,
        scale_of(shades, words) if told else None,
        scale_of(gaps, words, "+") if has_residuals else None,
        {well.status for well in wells},
    )


def _tiles(
    plate: Plate,
    values: FloatArray,
    hints: list[str],
    shades: ScalarMappable | None,
    words: Everyday,
    sign: str = "",
) -> list[list[Tile]]:
    """With a `sign` the values are differences, which a well's own text is not."""
    decimals = tile_decimals(values, shades) if shades else words.decimals
    n_columns, tiles = plate.shape[1], []
    for well, value, hint in zip(
        plate.wells, values.ravel().tolist(), hints, strict=True
    ):
        text = words.number(value, sign, decimals) if np.isfinite(value) else ""
        text = text if sign else well.text or text
        fits = len(text) * n_columns <= _LETTERS_ACROSS
        tile = Tile(_MARKS.get(well.status, text * fits), well.status, hint)
        is_shaded = well.status not in _MARKS
        tiles.append(tile.shaded(value, shades) if shades and is_shaded else tile)
    return [tiles[i : i + n_columns] for i in range(0, len(tiles), n_columns)]


def _hint(well: Well, names: dict[int, str], words: Everyday) -> str:
    held = "" if well.arm is None else one_line(names[well.arm], _LONGEST_HINT)
    reading = words.number(well.reading) if np.isfinite(well.reading) else ""
    state = "" if well.status == "told" else _STATES.get(well.status, "empty")
    return " · ".join(filter(None, [well.name, held, well.text, reading, state]))


def _contents(plate: Plate) -> str:
    counts: Counter[str] = Counter(well.status for well in plate.wells)
    return ", ".join(f"{counts[key]} {s}" for key, s in _STATES.items() if counts[key])


def _remarks(
    standing: Standing, plate: Plate, residuals: FloatArray, words: Everyday
) -> list[str]:
    remarks = []
    if standing.is_material(shift := standing.shifts.of_plate(plate)):
        remarks.append(
            f"The whole plate appears to read {words.gap(shift)} than usual, and the "
            "estimates are corrected for that."
        )
    if pattern := _pattern(standing, residuals, words):
        remarks.append(f"The {pattern} Nothing corrects for that.")
    return remarks


def faulty_wells(standing: Standing, words: Everyday) -> str:
    """Where the plates themselves seem to have misled, for the top of the report."""
    sentences = [
        f"On plate {plate.number}, the {pattern}"
        for plate in standing.plates
        if (
            pattern := _pattern(
                standing, well_residuals(plate, standing.residuals), words
            )
        )
    ]
    if len(sentences) > _MOST_FAULTS:
        more = words.count(len(sentences) - _MOST_FAULTS, "more plate")
        sentences[_MOST_FAULTS:] = [f"The like is seen on {more}."]
    advice = " If those wells were faulty, void them." * bool(sentences)
    return " ".join(sentences) + advice


def _pattern(standing: Standing, residuals: FloatArray, words: Everyday) -> str:
    pattern = find_pattern(residuals, len(standing.plates))
    if not (pattern and standing.is_material(pattern.gap)):
        return ""
    return (
        f"wells of {pattern.wells} read about {words.gap(pattern.gap)} than the rest, "
        "which is more than chance explains."
    )
