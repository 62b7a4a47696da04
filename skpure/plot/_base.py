"""What the displays share: their axes and their colours."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D

IN_PLAY, RECOMMENDED, OUT_OF_PLAY, BASELINE = "C0", "C1", "0.65", "0.1"
LOG_AXIS_RATIO = 50  # counts further apart than this would hide the small ones
MOST_VECTOR_POINTS = 2000  # more make a saved SVG or PDF slow to open


class Display(ABC):
    """Holds numbers, and draws them on request."""

    _figure_size: tuple[float, float] | None = None  # None is matplotlib's default

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : object
            This display, with ``ax_`` and ``figure_`` set.
        """
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=self._figure_size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        return self

    @abstractmethod
    def _draw(self, ax: "Axes") -> None: ...


def say_instead(ax: "Axes", message: str) -> None:
    """Fill axes that have nothing to show with the reason."""
    ax.text(0.5, 0.5, message, ha="center", color="0.4", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])


def mark_as_counts(axis: "Axis") -> None:
    """Put ticks at whole numbers, written out in full."""
    from matplotlib.ticker import MaxNLocator, NullFormatter

    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter("{x:,.0f}")
    axis.set_minor_formatter(NullFormatter())


def draw_threshold(ax: "Axes", threshold: float | None) -> "Line2D | None":
    """Mark the mean that an arm must pass, if there is one."""
    if threshold is None:
        return None
    return ax.axvline(threshold, color="0.3", ls="--", lw=1, label="Threshold")


def legend_above(ax: "Axes", ncols: int = 3, **options: Any) -> None:
    """Put the legend above the axes, where it hides no arm and is taken for none."""
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=ncols,
        columnspacing=0.6,
        handletextpad=0.4,
        borderaxespad=0,
        frameon=False,
        **options,
    )
