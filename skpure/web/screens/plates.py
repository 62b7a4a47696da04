"""Plan a plate, and show what goes into its wells."""

from collections import Counter
from typing import Any, NamedTuple

from matplotlib import colormaps
from matplotlib.colors import to_hex

from skpure._plate_shapes import SHAPES
from skpure._views.report.tiles import Tile
from skpure._workflow import asking
from skpure._workflow.outcomes import outcomes_of
from skpure.campaign import Campaign
from skpure.plot._shades import is_dark
from skpure.web.batch import Batch, batches_of, find_batch
from skpure.web.columns import survey
from skpure.web.entry import Entry
from skpure.web.screens.rules import read_conditions

_LETTERS_ACROSS = 84  # that fit side by side on a map
_LETTERS_IN_HALF_A_PAGE = 50
_CODES = "abcdefghjkmnpqrstuvw"  # none that looks like another, or like a digit
_MOST_MAPS, _MOST_IN_A_LIST = 12, 200
# The pale half of the palette comes first, as it prints well.
_PALETTE = [colormaps["tab20"](i) for i in (*range(1, 20, 2), *range(0, 20, 2))]


class DosingMap(NamedTuple):
    """One column's level in each well, and a key: each level's tile and its wells."""

    name: str
    tiles: dict[str, Tile]
    key: list[tuple[str, Tile, int]]


def show_all(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The plates so far, and a form that starts from what they had in common."""
    batches = batches_of(campaign)
    plates = [batch for batch in batches if batch.is_plate]
    choices = survey(campaign).choices
    factors = [
        c.name for c in choices if c.n_levels < campaign.n_arms and not c.is_property
    ]
    if "size" not in entry.values:
        habits = campaign.habits
        entry.values["size"] = str(len(plates[-1].wells) if plates else 96)
        entry.values["reserve"] = "" if habits.reserve == "none" else habits.reserve
        references = habits.references
        entry.values["references"] = "" if references is None else str(references)
        shared = [name for name in factors if all(name in _shared(p) for p in plates)]
        entry.values.setlist("same", shared if plates else [])
    return {
        "batches": batches,
        "heat_maps": {b.number: b.heat_map(entry.words) for b in plates},
        "sizes": [*map(str, SHAPES), ("", "No plate: a list")],
        "choices": choices,
        "factors": factors,
        "n_waiting": len(campaign.pending()),
        "is_done": campaign.identifier.done_,
    }


def ask(campaign: Campaign, entry: Entry) -> None:
    """Plan the next plate, but a second one only on purpose."""
    size, words = entry.whole("size"), entry.words
    references = entry.whole("references", least=0)
    request = asking.PlateRequest(
        entry.whole("n", most=size or _MOST_IN_A_LIST),
        size,
        entry.values.getlist("same"),
        read_conditions(entry, "only"),
        entry.whole("max_repeats"),
        (entry.text("reserve") or "none") if size else None,
        ("auto" if references is None else references) if size else None,
    )
    if not (size or request.n):
        entry.refuse("n", "Without a plate, say how many experiments you want.")
    if len(campaign.pending()) and not entry.text("another"):
        entry.refuse("another", "Enter their results first, or tick this.")
    with entry.blaming(otherwise="only" if request.only else ""):
        asked = asking.ask(campaign, request)
    if not (n_asked := len(asked.table)):
        entry.refuse("", _why_nothing(campaign, request))
    if n_asked < (wanted := request.n or (size or 0) - asked.n_reserved):
        entry.doubts.append(
            f"That is fewer than {wanted}: the budget, your limits or the method leave "
            "no use for more just now."
        )
    first = asked.table["pull"].iloc[0]
    batch = next(b for b in batches_of(campaign) if first in b.pulls.values())
    note = f"Planned {words.count(n_asked, 'pull')}."
    entry.finish(note, "plate", number=batch.number)


def show_one(campaign: Campaign, entry: Entry, number: int) -> dict[str, Any]:
    """A map for each thing to be dosed, as a plate is filled one stock at a time."""
    batch = find_batch(campaign, number)
    shared = _shared(batch)
    varied = [name for name in batch.contents if name not in shared and batch.is_plate]
    maps = list(
        filter(None, (_dosing_map(batch, name) for name in varied[:_MOST_MAPS]))
    )
    widths = [
        2 + max(map(len, [n, *own.values()])) for n, own in batch.contents.items()
    ]
    names = ["", *outcomes_of(campaign)]
    return {
        "batch": batch,
        "shared": shared,
        "maps": maps,
        "unmapped": [name for name in varied if name not in [m.name for m in maps]],
        "is_narrow": sum(widths) + 8 * len(names) <= _LETTERS_IN_HALF_A_PAGE,
        "heat_maps": {name: batch.heat_map(entry.words, name) for name in names},
    }


def _shared(batch: Batch) -> dict[str, str]:
    levels = {name: set(cells.values()) for name, cells in batch.contents.items()}
    return {name: own.pop() for name, own in levels.items() if len(own) == 1}


def _dosing_map(batch: Batch, name: str) -> DosingMap | None:
    cells = batch.contents[name]
    if len(counts := Counter(cells.values())) > len(_PALETTE):
        return None
    levels = sorted(counts, key=lambda level: (level[:1].isdigit() * len(level), level))
    fits = max(map(len, levels)) * batch.n_columns <= _LETTERS_ACROSS
    marks = {
        level: Tile(level if fits else letter, "", "", to_hex(c), bool(is_dark(c)))
        for level, letter, c in zip(levels, _CODES, _PALETTE, strict=False)
    }
    tiles = {
        well.name: marks.get(cells.get(well.name, "\n"), Tile("", ""))._replace(
            kind=well.status, hint=batch.describe(well)
        )
        for well in batch.wells
    }
    return DosingMap(name, tiles, [(x, marks[x], counts[x]) for x in levels])


def _why_nothing(campaign: Campaign, request: asking.PlateRequest) -> str:
    if campaign.identifier.done_:
        return "The campaign is done. To go on, change its goal or its budget."
    if request.limits:
        return "None of the experiments that are needed now fits your limits."
    return "Nothing more can be planned until the waiting experiments have results."
