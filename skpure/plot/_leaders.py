"""The leading arms, with their uncertainty."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure.identifiers._base import run_of
from skpure.plot._base import (
    BASELINE,
    IN_PLAY,
    OUT_OF_PLAY,
    RECOMMENDED,
    Display,
    draw_threshold,
    legend_above,
    say_instead,
)
from skpure.plot._rows import (
    identifier_in,
    is_answer,
    label_rows,
    leading_rows,
    line_to_pass,
    name_rows,
)
from skpure.plot._trade_offs import limit_excess

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEANINGS = {RECOMMENDED: "Selected", IN_PLAY: "In play", OUT_OF_PLAY: "Out of play"}


class LeadersDisplay(Display):
    """Estimated means of the leading arms, with intervals if the method has them.

    The selected arms are on top, in orange. Arms that are out of play are grey, a
    baseline is black, and an arm that seems to miss a limit is hollow.

    Parameters
    ----------
    summary : DataFrame
        The rows of an identifier's ``summary()`` to draw. A column ``within_limits``
        may be added.
    names : array-like or None, default=None
        A name for each of those rows. None shows the arms' numbers.
    threshold : float or None, default=None
        The mean that an arm must pass to be selected, drawn as a dashed line.
    baseline : int or None, default=None
        The number of the arm that is the baseline.

    Attributes
    ----------
    points_ : matplotlib PathCollection or None
        The estimates. None before the first one.
    intervals_ : matplotlib LineCollection or None
        The intervals. An unbounded one runs to the edge of the axes.
    threshold_ : matplotlib Line2D or None
        The threshold, if there is one.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skpure import ActionElimination
    >>> from skpure.oracles import GaussianOracle
    >>> oracle = GaussianOracle([0, 1, 2], random_state=0)
    >>> run = ActionElimination().fit([[0], [1], [2]], oracle)
    >>> display = LeadersDisplay.from_estimator(run, names=["tin", "zinc", "lead"])
    >>> display.names
    ['lead', 'zinc', 'tin']
    """

    def __init__(
        self,
        summary: pd.DataFrame,
        *,
        names: ArrayLike | None = None,
        threshold: float | None = None,
        baseline: int | None = None,
    ) -> None:
        self.summary = summary
        self.names = names
        self.threshold = threshold
        self.baseline = baseline

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_arms: int | None = None,
        names: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the leading arms of a run.

        Parameters
        ----------
        estimator : identifier, Pipeline that ends in one, or Campaign
            Fitted, or started.
        n_arms : int or None, default=None
            The most arms to show, besides a baseline. None means 10, or up to 25 if
            that many are selected.
        names : array-like or None, default=None
            A name for every arm of the run, in the order of ``X``. None takes the
            labels of ``X``, or else its cells.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : LeadersDisplay
            The display, drawn.
        """
        identifier = identifier_in(estimator)
        rows, setting = leading_rows(identifier, n_arms), run_of(identifier).setting
        return cls(
            rows.assign(within_limits=limit_excess(rows, setting) == 0),
            names=name_rows(identifier, rows, names),
            threshold=line_to_pass(identifier),
            baseline=setting.question.baseline,
        ).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        from matplotlib.lines import Line2D

        table = self.summary
        ax.set_xlabel("Estimated mean reward")
        self.points_ = self.intervals_ = self.threshold_ = None
        if table["mean"].isna().all():
            say_instead(ax, "No estimates yet")
            return
        rows = np.arange(len(table))
        colors = np.select(
            [is_answer(table), table.index == self.baseline, table["in_play"]],
            [RECOMMENDED, BASELINE, IN_PLAY],
            OUT_OF_PLAY,
        ).tolist()
        self.threshold_ = draw_threshold(ax, self.threshold)
        is_within = np.broadcast_to(table.get("within_limits", True), len(table))
        fills = np.where(is_within, colors, "white").tolist()
        self.points_ = ax.scatter(table["mean"], rows, fc=fills, ec=colors, zorder=3)
        if "lower" in table:
            ends = table[["lower", "upper"]].to_numpy()
            finite = ends[np.isfinite(ends)]
            ax.update_datalim(np.c_[finite, np.zeros_like(finite)])
            ax.autoscale_view()
            lower, upper = np.clip(ends, *ax.set_xlim(ax.get_xlim())).T
            self.intervals_ = ax.hlines(rows, lower, upper, colors=colors)
        label_rows(ax, table.index, self.names, self.baseline)
        ax.grid(axis="x", color="0.92")
        keys = [
            Line2D([], [], ls="", marker="o", color=color, label=label)
            for color, label in _MEANINGS.items()
            if color in fills
        ]
        if not is_within.all():
            style: dict[str, Any] = {
                "ls": "",
                "marker": "o",
                "c": "0.4",
                "mfc": "white",
            }
            keys.append(Line2D([], [], label="Misses a limit", **style))
        legend_above(ax, handles=keys + [self.threshold_] * bool(self.threshold_))
