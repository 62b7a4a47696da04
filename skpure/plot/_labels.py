"""Names beside points, placed where they hide the least."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skpure._typing import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.text import Annotation

_FONT_SIZE = 9
_REACHES = (1, 3, 6)  # in steps; a name beyond the first gets a pointer
_STEP = 5.0  # points
_DIRECTIONS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (0, -1)])


def label_points(
    ax: "Axes",
    points: FloatArray,
    names: Sequence[str],
    *,
    others: FloatArray,
    line: "Line2D | None",
    away: tuple[int, int],
) -> "list[Annotation]":
    """Name the points in turn, leaving out any name that finds no room.

    A name goes in the direction `away` if it can, and keeps off the `others` and
    the `line`.
    """
    from matplotlib import transforms

    ax.figure.figure.draw_without_rendering()  # the layout sets the room there is
    pixels = ax.figure.dpi / 72
    anchors, dots = (ax.transData.transform(each) for each in (points, others))
    taken = [transforms.Bbox([a, a]).padded(3 * pixels) for a in anchors]
    path = line and line.get_path().transformed(ax.transData)
    directions = np.tile(_DIRECTIONS * away, (len(_REACHES), 1))
    reaches = np.repeat(_REACHES, len(_DIRECTIONS))
    offsets, labels = _STEP * reaches[:, None] * directions, []
    for point, anchor, name in zip(points, anchors, names, strict=True):
        probe = ax.text(0, 0, name, size=_FONT_SIZE, parse_math=False, usetex=False)
        size = probe.get_window_extent().size
        probe.remove()
        corners = anchor + pixels * offsets + size * (directions - 1) / 2
        boxes = [transforms.Bbox([c, c + size]).padded(pixels) for c in corners]
        costs = [
            reach
            + box.count_contains(dots)
            + 3 * bool(path and path.intersects_bbox(box, filled=False))
            # A name that touches another's point would be taken for that one's.
            + 3 * (box.padded(_STEP * pixels).count_contains(anchors) > 1)
            for reach, box in zip(reaches, boxes, strict=True)
        ]
        fitting = [
            i
            for i, box in enumerate(boxes)
            if ax.bbox.count_contains(box.corners()) == 4
            and not box.count_overlaps(taken)
        ]
        if not fitting:
            continue
        best = min(fitting, key=costs.__getitem__)
        taken.append(boxes[best])
        right, up = directions[best]
        pointer: dict[str, Any] = {
            "arrowstyle": "-",
            "color": "0.45",
            "lw": 0.6,
            "shrinkA": 0,
        }
        pointer["relpos"] = tuple((1 - directions[best]) / 2)
        label = ax.annotate(
            name,
            point,
            offsets[best],
            textcoords="offset points",
            ha=("center", "left", "right")[right],
            va="bottom" if up > 0 else "top",
            size=_FONT_SIZE,
            arrowprops=pointer if reaches[best] > 1 else None,
            bbox={"fc": "white", "alpha": 0.7, "lw": 0, "pad": 0.5},
            parse_math=False,
            usetex=False,
            zorder=6,
        )
        label.set_in_layout(False)
        labels.append(label)
    return labels
