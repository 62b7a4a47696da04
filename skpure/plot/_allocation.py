"""Where the pulls went."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skpure.identifiers._base import run_of
from skpure.plot._base import (
    BASELINE,
    IN_PLAY,
    LOG_AXIS_RATIO,
    MOST_VECTOR_POINTS,
    OUT_OF_PLAY,
    RECOMMENDED,
    Display,
    draw_threshold,
    legend_above,
    mark_as_counts,
    say_instead,
)
from skpure.plot._rows import identifier_in, is_answer, line_to_pass

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class AllocationDisplay(Display):
    """The pulls of each arm against its estimated mean. Unpulled arms are left out.

    Parameters
    ----------
    summary : DataFrame
        An identifier's ``summary()``.
    threshold : float or None, default=None
        The mean that an arm must pass to be selected, drawn as a dashed line.
    baseline : int or None, default=None
        The number of the arm that is the baseline.

    Attributes
    ----------
    points_ : dict of matplotlib PathCollection
        The arms under each label of the legend.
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
    >>> list(AllocationDisplay.from_estimator(run).points_)
    ['Out of play', 'Recommended']
    """

    def __init__(
        self,
        summary: pd.DataFrame,
        *,
        threshold: float | None = None,
        baseline: int | None = None,
    ) -> None:
        self.summary = summary
        self.threshold = threshold
        self.baseline = baseline

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: "Axes | None" = None) -> Self:
        """Draw where a run's pulls went.

        Parameters
        ----------
        estimator : identifier, Pipeline that ends in one, or Campaign
            Fitted, or started.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : AllocationDisplay
            The display, drawn.
        """
        identifier = identifier_in(estimator)
        return cls(
            identifier.summary(),
            threshold=line_to_pass(identifier),
            baseline=run_of(identifier).setting.question.baseline,
        ).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        means, pulls, in_play = (
            self.summary[name].to_numpy() for name in ("mean", "n_pulls", "in_play")
        )
        ax.set(xlabel="Estimated mean reward", ylabel="Pulls of the arm")
        self.points_, self.threshold_ = {}, None
        shown = (pulls > 0) & np.isfinite(means)
        if not shown.any():
            reason = "No round is complete yet" if pulls.any() else "No pulls yet"
            say_instead(ax, reason)
            return
        self.threshold_ = draw_threshold(ax, self.threshold)
        answer, baseline = is_answer(self.summary), self.summary.index == self.baseline
        others = shown & ~answer & ~baseline
        word = "Selected" if "selected" in self.summary else "Recommended"
        for label, group, color, size in (
            ("Out of play", others & ~in_play, OUT_OF_PLAY, 14),
            ("In play", others & in_play, IN_PLAY, 14),
            ("Baseline", shown & baseline & ~answer, BASELINE, 50),
            (word, shown & answer, RECOMMENDED, 50 if answer.sum() < 10 else 14),
        ):
            if group.any():
                self.points_[label] = ax.scatter(
                    means[group],
                    pulls[group],
                    s=size,
                    color=color,
                    linewidths=0,
                    label=label,
                    rasterized=bool(group.sum() > MOST_VECTOR_POINTS),
                )
        if pulls.max() >= LOG_AXIS_RATIO * pulls[shown].min():
            ax.set_yscale("log")
        else:
            ax.set_ylim(0, 1.08 * pulls.max())
        mark_as_counts(ax.yaxis)
        title = f"{np.count_nonzero(pulls):,} of {len(pulls):,} arms pulled"
        legend_above(ax, title=title, reverse=True)
