"""Where the pulls went."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skpure.identifiers._base import identifier_of
from skpure.plot._base import (
    IN_PLAY,
    LOG_AXIS_RATIO,
    OUT_OF_PLAY,
    RECOMMENDED,
    Display,
    mark_as_counts,
    say_instead,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VECTOR_POINTS = 2000  # more make a saved SVG or PDF slow to open


class AllocationDisplay(Display):
    """The pulls of each arm against its estimated mean. Unpulled arms are left out.

    Parameters
    ----------
    summary : DataFrame
        An identifier's ``summary()``.

    Attributes
    ----------
    points_ : dict of matplotlib PathCollection
        The arms under each label of the legend.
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
    >>> list(AllocationDisplay.from_estimator(run).points_)
    ['Out of play', 'Recommended']
    """

    def __init__(self, summary: pd.DataFrame) -> None:
        self.summary = summary

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: "Axes | None" = None) -> Self:
        """Draw where a run's pulls went.

        Parameters
        ----------
        estimator : identifier or Pipeline that ends in one
            Fitted, or started.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : AllocationDisplay
            The display, drawn.
        """
        return cls(identifier_of(estimator).summary()).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        means, pulls, in_play = (
            self.summary[name].to_numpy() for name in ("mean", "n_pulls", "in_play")
        )
        ax.set(xlabel="Estimated mean reward", ylabel="Pulls of the arm")
        self.points_ = {}
        shown = (pulls > 0) & np.isfinite(means)
        if not shown.any():
            reason = "No round is complete yet" if pulls.any() else "No pulls yet"
            say_instead(ax, reason)
            return
        first = np.arange(len(means)) == 0
        for label, group, color, size in (
            ("Out of play", shown & ~first & ~in_play, OUT_OF_PLAY, 14),
            ("In play", shown & ~first & in_play, IN_PLAY, 14),
            ("Recommended", shown & first, RECOMMENDED, 50),
        ):
            if group.any():
                self.points_[label] = ax.scatter(
                    means[group],
                    pulls[group],
                    s=size,
                    color=color,
                    linewidths=0,
                    label=label,
                    rasterized=bool(group.sum() > _MOST_VECTOR_POINTS),
                )
        if pulls.max() >= LOG_AXIS_RATIO * pulls[shown].min():
            ax.set_yscale("log")
        else:
            ax.set_ylim(0, 1.08 * pulls.max())
        mark_as_counts(ax.yaxis)
        ax.legend(  # above the axes, where it hides no arm and is taken for none
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3,
            columnspacing=0.6,
            handletextpad=0,
            borderaxespad=0,
            title=f"{np.count_nonzero(pulls):,} of {len(pulls):,} arms pulled",
            frameon=False,
            reverse=True,
        )
