"""Progress by round."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skpure.plot._base import (
    IN_PLAY,
    LOG_AXIS_RATIO,
    RECOMMENDED,
    Display,
    legend_above,
    mark_as_counts,
    say_instead,
)
from skpure.plot._rows import identifier_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ProgressDisplay(Display):
    """The arms still in play after each round, against the pulls spent.

    Parameters
    ----------
    history : dict of lists
        An identifier's ``history_``.
    n_arms : int
        The number of arms at the start.

    Attributes
    ----------
    line_ : matplotlib Line2D or None
        A point for the start and one for each round. None before the first round.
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
    >>> ProgressDisplay.from_estimator(run).line_.get_ydata()[[0, -1]]
    array([3, 1])
    """

    def __init__(self, history: Mapping[str, Sequence[Any]], *, n_arms: int) -> None:
        self.history = history
        self.n_arms = n_arms

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: "Axes | None" = None) -> Self:
        """Draw the progress of a run.

        Parameters
        ----------
        estimator : identifier, Pipeline that ends in one, or Campaign
            Fitted, or started.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : ProgressDisplay
            The display, drawn.
        """
        identifier = identifier_in(estimator)
        return cls(identifier.history_, n_arms=len(identifier.pulls_)).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        ax.set(xlabel="Pulls so far", ylabel="Arms in play")
        self.line_ = None
        if not len(self.history["n_pulls"]):
            say_instead(ax, "No round is complete yet")
            return
        pulls = np.r_[0, self.history["n_pulls"]]
        in_play = np.r_[self.n_arms, self.history["n_candidates"]]
        (self.line_,) = ax.step(
            pulls, in_play, ".-", where="post", color=IN_PLAY, label="After a round"
        )
        changed = 1 + np.flatnonzero(np.diff(self.history["best_arm"], prepend=-1))
        ax.plot(
            pulls[changed],
            in_play[changed],
            "o",
            color=RECOMMENDED,
            fillstyle="none",
            markersize=9,
            label="New recommendation",
        )
        if 0 < LOG_AXIS_RATIO * in_play.min() <= self.n_arms:
            ax.set(yscale="log", ylim=(0.8, 1.3 * self.n_arms))
        else:
            ax.set_ylim(0, 1.08 * self.n_arms)
        mark_as_counts(ax.xaxis)
        mark_as_counts(ax.yaxis)
        legend_above(ax)
