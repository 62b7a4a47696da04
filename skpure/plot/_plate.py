"""A microplate, well by well."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure._plate_shapes import well_name
from skpure.campaign import Campaign
from skpure.plot._base import Display, legend_above
from skpure.plot._residuals import pull_residuals, well_readings, well_residuals
from skpure.plot._shades import around_zero, darker_is_better, write_on_tiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = {"reserved": "o", "voided": "x", "cancelled": "_", "pending": "."}


class PlateDisplay(Display):
    """A heat map of a plate's wells, on which a bad row or edge can be seen.

    Wells are shuffled, so the differences between arms can hide such a pattern. The
    residuals take those out. A well that counts is a tile, and any other has a mark.

    Parameters
    ----------
    values : array-like of shape (n_rows, n_columns)
        A number for each well, or NaN.
    status : array-like of str or None, default=None
        That of each :class:`~skpure.campaign.Well`. None means that all are told.
    kind : {"reading", "residual"}, default="reading"
        Better readings are darker. Residuals are orange below zero and purple above.
    greater_is_better : bool, default=True
        Which end of the readings is dark.
    reward_name : str, default="Reward"
        The name on the scale.

    Attributes
    ----------
    tiles_ : matplotlib QuadMesh
        The wells that count.
    marks_ : dict of matplotlib PathCollection
        The other wells, by status. A reserved well is filled as its reading says.
    colorbar_ : matplotlib Colorbar or None
        The scale. None before any well counts.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import numpy as np
    >>> display = PlateDisplay(np.arange(96).reshape(8, 12)).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['A', 'B', 'C', 'D', 'E', 'F', 'G', 'H']
    """

    _figure_size = (7.2, 4.6)

    def __init__(
        self,
        values: ArrayLike,
        *,
        status: ArrayLike | None = None,
        kind: Literal["reading", "residual"] = "reading",
        greater_is_better: bool = True,
        reward_name: str = "Reward",
    ) -> None:
        self.values = values
        self.status = status
        self.kind = kind
        self.greater_is_better = greater_is_better
        self.reward_name = reward_name

    @classmethod
    def from_campaign(
        cls,
        campaign: Campaign,
        *,
        plate: int | None = None,
        kind: Literal["reading", "residual"] = "reading",
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw one of a campaign's plates.

        Parameters
        ----------
        campaign : Campaign
            One whose ``ask_table`` was given ``wells``.
        plate : int or None, default=None
            The plate's number, from 1. None means the last one that has a result.
        kind : {"reading", "residual"}, default="reading"
            A residual is a reading less what is expected of its arm, of its case and
            of the plate as a whole.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : PlateDisplay
            The display, drawn.
        """
        if not (plates := {each.number: each for each in campaign.plates}):
            raise ValueError("This campaign has no plate. Give wells to ask_table.")
        if plate is None:
            read = [n for n in plates if np.isfinite(well_readings(plates[n])).any()]
            plate = max(read or plates)
        if plate not in plates:
            raise ValueError(f"plate must be one of {list(plates)}; got {plate!r}.")
        chosen = plates[plate]
        return cls(
            well_residuals(chosen, pull_residuals(campaign))
            if kind == "residual"
            else well_readings(chosen),
            status=np.reshape([well.status for well in chosen.wells], chosen.shape),
            kind=kind,
            greater_is_better=campaign.identifier.greater_is_better,
            reward_name=campaign.reward_name,
        ).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        from matplotlib.lines import Line2D

        values = np.asarray(self.values, dtype=float)
        if values.ndim != 2 or not values.size:
            raise ValueError(f"values must have rows and columns; got {values.shape}.")
        if self.kind not in ("reading", "residual"):
            raise ValueError(
                f"kind must be 'reading' or 'residual'; got {self.kind!r}."
            )
        given = "told" if self.status is None else self.status
        status = np.broadcast_to(given, values.shape)
        tiles = np.where(status == "told", values, np.nan)
        shades, label = darker_is_better(tiles, self.greater_is_better), ""
        if self.kind == "residual":
            shades, label = around_zero(tiles), ", less what is expected"
        edges = (np.arange(n + 1) - 0.5 for n in values.shape[::-1])
        colors: dict[str, Any] = {"cmap": shades.cmap, "norm": shades.norm}
        self.tiles_ = ax.pcolormesh(*edges, tiles, ec="0.85", lw=0.5, **colors)
        self.colorbar_ = None
        if np.isfinite(tiles).any():
            self.colorbar_ = ax.figure.colorbar(
                self.tiles_, ax=ax, pad=0.02, shrink=0.8
            )
            self.colorbar_.set_label(self.reward_name + label, parse_math=False)
            self.colorbar_.outline.set_visible(False)
        _label_wells(ax, *values.shape)
        if keys := [
            Line2D([], [], ls="", marker=m, c="0.3", mfc="none", label=name.title())
            for name, m in _MARKERS.items()
            if name in status
        ]:
            legend_above(ax, handles=keys, ncols=len(keys))
        ax.figure.figure.draw_without_rendering()  # the layout sets a well's size
        width = ax.bbox.width / values.shape[1] * 72 / ax.figure.dpi
        self.marks_ = {}
        for name in filter(status.__contains__, _MARKERS):
            y, x = np.nonzero(status == name)
            mark = ax.scatter(x, y, (0.4 * width) ** 2, "0.3", marker=_MARKERS[name])
            if name == "reserved":
                fills = shades.to_rgba(values[y, x]) if self.colorbar_ else "none"
                mark.set(sizes=[(0.7 * width) ** 2], facecolor=fills, edgecolor="0.3")
            self.marks_[name] = mark
        write_on_tiles(ax, tiles, shades, width)


def _label_wells(ax: "Axes", n_rows: int, n_columns: int) -> None:
    letters = [well_name(row, 0)[0] for row in range(n_rows)]
    numbers = [str(column + 1) for column in range(n_columns)]
    ax.set_yticks(range(n_rows), letters)
    ax.set_xticks(range(n_columns), numbers)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5), aspect="equal")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="small")
