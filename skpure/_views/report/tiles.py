"""Heat maps that are tables, so that a page draws many of them at once."""

from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex

from skpure._views.everyday import Everyday
from skpure.plot._shades import is_dark

_N_STEPS = 9


class Tile(NamedTuple):
    """`kind` is a class of the style sheet, and `hint` shows under the pointer."""

    text: str
    kind: str
    hint: str = ""
    color: str = ""
    is_dark: bool = False

    def shaded(self, value: float, shades: ScalarMappable) -> "Tile":
        """The same tile, in the colour of `value` if that is a number."""
        if not np.isfinite(value):
            return self
        low, high = shades.get_clim()  # its to_rgba is slow for single values
        rgba = shades.cmap(float((value - low) / (high - low)) if high > low else 0.0)
        return self._replace(color=to_hex(rgba), is_dark=bool(is_dark(rgba)))


class Scale(NamedTuple):
    """What the colours stand for, from `low` to `high`."""

    low: str
    high: str
    colors: list[str]


def scale_of(shades: ScalarMappable, words: Everyday, sign: str = "") -> Scale:
    """The key to some colours."""
    low, high = (words.number(end, sign) for end in shades.get_clim())
    return Scale(low, high, list(map(to_hex, shades.cmap(np.linspace(0, 1, _N_STEPS)))))
