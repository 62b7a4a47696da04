"""An embedding's spectrum."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure.campaign import Campaign
from skpure.identifiers._pipelines import last_spectrum
from skpure.plot._base import IN_PLAY, Display, mark_as_counts, say_instead

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SpectrumDisplay(Display):
    """Singular values in order. The faster they fall, the more features can help.

    Parameters
    ----------
    singular_values : array-like of shape (n_components,)
        An embedding's ``singular_values_``, or a campaign's ``spectrum``.

    Attributes
    ----------
    line_ : matplotlib Line2D or None
        The values above zero. None if there are none.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skpure import SVDEmbedding
    >>> embedding = SVDEmbedding().fit([[3, 0], [0, 4]])
    >>> SpectrumDisplay.from_estimator(embedding).line_.get_ydata()
    array([4., 3.])
    """

    def __init__(self, singular_values: ArrayLike | None) -> None:
        self.singular_values = singular_values

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: "Axes | None" = None) -> Self:
        """Draw the spectrum of the last embedding in an estimator.

        Parameters
        ----------
        estimator : embedding, identifier with an ``embedding``, Pipeline or Campaign
            Fitted, or started.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : SpectrumDisplay
            The display, drawn.
        """
        if isinstance(estimator, Campaign):
            return cls(estimator.spectrum).plot(ax)
        values = last_spectrum(estimator)
        if values is None:
            raise ValueError(
                f"This {type(estimator).__name__} has no fitted embedding. To see the "
                "spectrum of X itself, pass SVDEmbedding().fit(X). For a campaign, "
                "pass the campaign itself."
            )
        return cls(values).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        values = np.asarray(self.singular_values, dtype=float)
        values = values[values > 0]
        ax.set(xlabel="Component", ylabel="Singular value")
        self.line_ = None
        if not values.size:
            absent = self.singular_values is None
            say_instead(ax, "No embedding" if absent else "Every feature is zero")
            return
        style = ".-" if len(values) <= 100 else "-"
        components = np.arange(1, len(values) + 1)
        (self.line_,) = ax.plot(components, values, style, color=IN_PLAY)
        if values.max() >= 30 * values.min():
            ax.set_yscale("log")
        else:
            ax.set_ylim(0, 1.08 * values.max())
        ax.set_xlim(0, 1 + 1.02 * len(values))
        mark_as_counts(ax.xaxis)
