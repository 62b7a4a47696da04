"""The colours of heat maps, and the numbers that are written on them."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import BoolArray, FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

FONT_SIZE = 8
_DIGIT_WIDTH = 5.2  # the room, in points, that a character of a number needs
_PALEST = 0.15  # of the colour map; a paler tile would look like no tile
_USUAL = 0.98  # of the residuals; one wild well must not make all the others pale


def darker_is_better(values: ArrayLike, greater_is_better: bool) -> "ScalarMappable":
    """Colours from the least of the finite `values` to the greatest."""
    from matplotlib import cm, colormaps, colors

    shades = colormaps["YlGnBu"](np.linspace(_PALEST, 1, 256))
    cmap = colors.ListedColormap(shades if greater_is_better else shades[::-1])
    finite = _finite(values)
    return cm.ScalarMappable(colors.Normalize(finite.min(), finite.max()), cmap)


def around_zero(values: ArrayLike, least: float = 0.0) -> "ScalarMappable":
    """Orange below zero and purple above, on a scale that reaches `least` or more."""
    from matplotlib import cm, colors

    reach = max(float(np.quantile(np.abs(_finite(values)), _USUAL)), least) or 1.0
    cmap = colors.LinearSegmentedColormap.from_list("", ["#c75b00", "0.97", "#54388f"])
    return cm.ScalarMappable(colors.Normalize(-reach, reach), cmap)


def is_dark(rgba: ArrayLike) -> BoolArray:
    """Whether text on each of these colours should be white."""
    return np.asarray(rgba)[..., :3] @ [0.3, 0.6, 0.1] <= 0.55


def tile_decimals(values: ArrayLike, shades: "ScalarMappable") -> int:
    """As few decimals as tell the shades apart."""
    if np.array_equal(finite := _finite(values), np.round(finite)):
        return 0
    spread = np.ptp(shades.get_clim()) or 1.0
    return max(0, 1 - int(np.floor(np.log10(0.99 * spread))))


def write_on_tiles(
    ax: "Axes", tiles: FloatArray, shades: "ScalarMappable", width: float
) -> None:
    """Write each number on its tile, if all of them fit in `width` points."""
    rows, columns = np.nonzero(np.isfinite(tiles))
    values = tiles[rows, columns]
    decimals = tile_decimals(values, shades)
    texts = [f"{round(value, decimals) + 0.0:.{decimals}f}" for value in values]
    if _DIGIT_WIDTH * max(map(len, texts), default=0) > width:
        return
    colors = np.where(is_dark(shades.to_rgba(values)), "white", "black")
    for x, y, text, color in zip(
        columns.tolist(), rows.tolist(), texts, colors, strict=True
    ):
        ax.text(x, y, text, color=color, size=FONT_SIZE, ha="center", va="center")


def _finite(values: ArrayLike) -> FloatArray:
    values = np.asarray(values, dtype=float)
    finite = values[np.isfinite(values)]
    return finite if finite.size else np.zeros(1)
