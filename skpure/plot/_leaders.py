"""The leading arms, with their uncertainty."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._text import one_line
from skpure._validation import check_count
from skpure.identifiers._arms import name_arms
from skpure.identifiers._base import arms_of, identifier_of
from skpure.plot._base import IN_PLAY, OUT_OF_PLAY, RECOMMENDED, Display, say_instead

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 44


class LeadersDisplay(Display):
    """Estimated means of the leading arms, with intervals if the method has them.

    The recommendation is on top, in orange. Arms that are out of play are grey.

    Parameters
    ----------
    summary : DataFrame
        The rows of an identifier's ``summary()`` to draw.
    names : array-like or None, default=None
        A name for each of those rows. None shows the arms' numbers.

    Attributes
    ----------
    points_ : matplotlib PathCollection or None
        The estimates. None before the first one.
    intervals_ : matplotlib LineCollection or None
        The intervals. An unbounded one runs to the edge of the axes.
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
        self, summary: pd.DataFrame, *, names: ArrayLike | None = None
    ) -> None:
        self.summary = summary
        self.names = names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_arms: int = 10,
        names: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the leading arms of a run.

        Parameters
        ----------
        estimator : identifier or Pipeline that ends in one
            Fitted, or started.
        n_arms : int, default=10
            The most arms to show.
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
        identifier = identifier_of(estimator)
        summary = identifier.summary()
        leaders = summary.head(check_count(n_arms, "n_arms"))
        if names is None:
            names = name_arms(arms_of(identifier), leaders.index.to_numpy())
        else:
            every_name = np.atleast_1d(np.asarray(names, dtype=object))
            if len(every_name) != len(summary):
                raise ValueError(
                    f"Got {len(every_name)} names for {len(summary)} arms; give one "
                    "for every row of X."
                )
            names = every_name[leaders.index].tolist()
        return cls(leaders, names=names).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        table = self.summary
        ax.set_xlabel("Estimated mean reward")
        self.points_ = self.intervals_ = None
        if table["mean"].isna().all():
            say_instead(ax, "No estimates yet")
            return
        rows = np.arange(len(table))
        colors = [IN_PLAY if plays else OUT_OF_PLAY for plays in table["in_play"]]
        colors[0] = RECOMMENDED
        self.points_ = ax.scatter(table["mean"], rows, color=colors, zorder=3)
        if "lower" in table:
            ends = table[["lower", "upper"]].to_numpy()
            finite = ends[np.isfinite(ends)]
            ax.update_datalim(np.c_[finite, np.zeros_like(finite)])
            ax.autoscale_view()
            lower, upper = np.clip(ends, *ax.set_xlim(ax.get_xlim())).T
            self.intervals_ = ax.hlines(rows, lower, upper, colors=colors)
        names = (
            [f"arm {arm}" for arm in table.index]
            if self.names is None
            else np.asarray(self.names, dtype=object)
        )
        labels = [_label(name) for name in names]
        ax.set_yticks(rows, labels, parse_math=False, usetex=False)
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.grid(axis="x", color="0.92")


def _label(name: Any) -> str:
    """One short line. It keeps both ends, as long names often share a beginning."""
    parts = name if isinstance(name, list | tuple | np.ndarray) else [name]
    text = one_line(" / ".join(map(str, parts)))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
