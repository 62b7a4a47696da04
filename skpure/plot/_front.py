"""The reward against a price, or against another outcome."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._typing import BoolArray, FloatArray
from skpure.plot._base import (
    BASELINE,
    IN_PLAY,
    LOG_AXIS_RATIO,
    MOST_VECTOR_POINTS,
    RECOMMENDED,
    Display,
    legend_above,
    say_instead,
)
from skpure.plot._labels import label_points
from skpure.plot._rows import identifier_in, name_rows, reward_name_of, short_label
from skpure.plot._trade_offs import counterpart_of, trade_off_of, worth_naming

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMES, _LONGEST_NAME = 8, 32
_MOST_INTERVALS = 60  # more would hide one another
_OTHERS, _LIMIT, _GOOD_ENOUGH = "0.55", "#b2182b", "#26803a"


class FrontDisplay(Display):
    """The reward against a price or another outcome, with intervals and limits.

    The selected arms are orange, and an arm that seems to miss any limit is hollow.
    A staircase joins those that no arm within the limits beats on both axes. With
    ``prefer``, a band holds the rewards that are good enough.

    Parameters
    ----------
    table : DataFrame
        A row for each arm, with its ``mean`` reward and its ``other`` number. It may
        have the intervals ``lower``, ``upper``, ``other_lower`` and ``other_upper``,
        the marks ``selected``, ``nearest_miss``, ``baseline`` and ``within_limits``,
        and a ``name`` to write, which is left out where it finds no room.
    other_name, reward_name : str, default="Cost" and "Reward"
        The names on the axes.
    other_is_better : {"less", "more"} or None, default="less"
        The direction of the other number. With None, there is no front.
    greater_is_better : bool, default=True
        The direction of the reward.
    limits : (float or None, float or None), default=(None, None)
        The least and the most that the other number may be.
    good_enough : (float, float) or None, default=None
        The ends of a band of rewards.

    Attributes
    ----------
    points_ : dict of matplotlib PathCollection
        The arms under each label of the legend.
    intervals_ : matplotlib LineCollection or None
        Two lines through each arm or, of many, through the leaders and the front.
    front_ : matplotlib Line2D or None
        The staircase.
    limits_ : list of matplotlib Line2D
        A line for each limit.
    labels_ : list of matplotlib Annotation
        The names.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skpure import BayesianIdentifier
    >>> from skpure.oracles import GaussianOracle
    >>> oracle = GaussianOracle([1, 3, 2], noise=0.1, random_state=0)
    >>> run = BayesianIdentifier(trade_off=[5, 10, 20], random_state=0)
    >>> display = FrontDisplay.from_estimator(run.fit(["tin", "zinc", "gold"], oracle))
    >>> [label.get_text() for label in display.labels_]
    ['zinc', 'tin']
    """

    _figure_size = (7.6, 4.8)

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        other_name: str = "Cost",
        reward_name: str = "Reward",
        other_is_better: str | None = "less",
        greater_is_better: bool = True,
        limits: tuple[float | None, float | None] = (None, None),
        good_enough: tuple[float, float] | None = None,
    ) -> None:
        self.table = table
        self.other_name = other_name
        self.reward_name = reward_name
        self.other_is_better = other_is_better
        self.greater_is_better = greater_is_better
        self.limits = limits
        self.good_enough = good_enough

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        against: str | ArrayLike | None = None,
        names: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the arms that were measured, and any others that are selected.

        Parameters
        ----------
        estimator : identifier, Pipeline that ends in one, or Campaign
            Fitted, or started.
        against : str, array-like or None, default=None
            The name of an outcome, or a number for each arm, of which less is better.
            None takes the first that the run has of ``prefer``, ``trade_off``, an
            outcome with a limit, ``cost`` and any other outcome.
        names : array-like or None, default=None
            A name for every arm of the run, in the order of ``X``. None takes the
            labels of ``X``, or else its cells.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure. The other axis is logarithmic if
            it is so already, or if its numbers are far apart.

        Returns
        -------
        display : FrontDisplay
            The display, drawn.
        """
        identifier = identifier_in(estimator)
        trade_off = trade_off_of(identifier, counterpart_of(identifier, against))
        table = trade_off.pop("table")
        named = table.loc[worth_naming(table, identifier, _MOST_NAMES)]
        table["name"] = pd.Series(name_rows(identifier, named, names), named.index)
        return cls(table, reward_name=reward_name_of(estimator), **trade_off).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        if self.other_is_better not in ("less", "more", None):
            raise ValueError(
                "other_is_better must be 'less', 'more' or None; got "
                f"{self.other_is_better!r}."
            )
        ax.set_xlabel(short_label(self.other_name), parse_math=False)
        ax.set_ylabel(short_label(self.reward_name), parse_math=False)
        self.points_: dict[str, Any] = {}
        self.intervals_: Any = None
        self.front_: Any = None
        self.limits_: list[Any] = []
        self.labels_: list[Any] = []
        table = _completed(self.table)
        if table.empty:
            say_instead(ax, "No estimates yet")
            return
        points = table[["other", "mean"]].to_numpy(float)
        signs = (
            1 if self.other_is_better == "more" else -1,
            1 if self.greater_is_better else -1,
        )
        front = _front(points * signs, table["within_limits"].to_numpy(bool))
        is_named = (table["name"] != "").to_numpy()
        is_leading = is_named | (table["selected"] | table["baseline"]).to_numpy(bool)
        colors = self._draw_points(ax, table)
        self._frame(ax, table, table[is_leading])
        rows = np.arange(len(table))
        if len(table) > _MOST_INTERVALS:
            rows = pd.unique(np.r_[rows[is_leading], front])[:_MOST_INTERVALS]
        self._draw_intervals(ax, table.iloc[rows], colors[rows], is_leading[rows])
        if self.other_is_better and front.size > 1:
            (self.front_,) = ax.step(
                *points[front].T,
                where="post",
                c=IN_PLAY,
                lw=3,
                alpha=0.35,
                label="Front",
            )
        self._draw_bands(ax)
        n_keys = len(ax.get_legend_handles_labels()[1])
        legend_above(ax, n_keys if n_keys < 7 else 4, fontsize=9, handlelength=1.4)
        self.labels_ = label_points(
            ax,
            points[is_named],
            [short_label(name, _LONGEST_NAME) for name in table["name"][is_named]],
            others=points,
            line=self.front_,
            away=signs,
        )

    def _draw_points(self, ax: "Axes", table: pd.DataFrame) -> np.ndarray:
        """Draw each arm under the first label that fits it, and return its colour."""
        colors, left = np.empty(len(table), object), np.ones(len(table), bool)
        for label, fits, color, size, order in (
            ("Selected", table["selected"], RECOMMENDED, 52, 5),
            ("Nearest miss", table["nearest_miss"], RECOMMENDED, 52, 5),
            ("Baseline", table["baseline"], BASELINE, 40, 4),
            ("Misses a limit", ~table["within_limits"], _OTHERS, 16, 3),
            ("Others", left, _OTHERS, 16, 3),
        ):
            group = left & np.asarray(fits, bool)
            colors[group], left = color, left & ~group
            if group.any():
                self.points_[label] = ax.scatter(
                    table["other"][group],
                    table["mean"][group],
                    s=size,
                    fc=np.where(table["within_limits"][group], color, "white"),
                    ec=color,
                    label=label,
                    zorder=order,
                    rasterized=bool(group.sum() > MOST_VECTOR_POINTS),
                )
        return colors

    def _frame(self, ax: "Axes", table: pd.DataFrame, leading: pd.DataFrame) -> None:
        """Fix the axes around the arms, the limits and the leaders' intervals."""
        from matplotlib.ticker import LogLocator

        limits = [limit for limit in self.limits if limit is not None]
        xs = np.r_[table["other"], limits]
        ends = np.r_[leading["other_lower"], leading["other_upper"]]
        if (
            xs.min() > 0
            and table["other"].max() >= LOG_AXIS_RATIO * table["other"].min()
        ):
            ax.set_xscale("log")
        if ax.get_xscale() == "log":
            is_wide = xs.max() >= 1e3 * xs.min()
            ax.xaxis.set_major_locator(LogLocator(subs=[1] if is_wide else [1, 2, 5]))
            ax.xaxis.set_major_formatter("{x:,.12g}")
            ax.xaxis.set_minor_formatter("")
            ends = ends[ends > xs.min() / 2]
        xs = np.r_[xs, ends]
        ys = np.r_[table["mean"], leading["lower"], leading["upper"]]
        for x, y in ((xs, table["mean"].iloc[0]), (table["other"].iloc[0], ys)):
            ax.update_datalim(np.column_stack(np.broadcast_arrays(x, y)))
        ax.margins(0.04, 0.09)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), axisbelow=True)
        ax.grid(color="0.94")

    def _draw_intervals(
        self, ax: "Axes", rows: pd.DataFrame, colors: np.ndarray, is_leading: BoolArray
    ) -> None:
        from matplotlib.collections import LineCollection

        xs = rows[["other_lower", "other_upper", "other", "other"]].to_numpy(float)
        ys = rows[["mean", "mean", "lower", "upper"]].to_numpy(float)
        ends = np.dstack([xs.clip(*ax.get_xlim()), ys.clip(*ax.get_ylim())])
        self.intervals_ = LineCollection(
            list(ends.reshape(-1, 2, 2)),
            colors=np.repeat(colors, 2).tolist(),
            alpha=np.repeat(np.where(is_leading, 0.9, 0.22), 2),
            lw=1.2,
            zorder=2.5,
        )
        ax.add_collection(self.intervals_, autolim=False)

    def _draw_bands(self, ax: "Axes") -> None:
        for limit, edge in zip(self.limits, ax.get_xlim(), strict=True):
            if limit is not None:
                label = None if self.limits_ else "Limit"
                line = ax.axvline(limit, color=_LIMIT, ls="--", lw=1, label=label)
                self.limits_.append(line)
                ax.axvspan(limit, edge, color=_LIMIT, alpha=0.05, lw=0, zorder=0)
        if self.good_enough:
            style: dict[str, Any] = {"alpha": 0.13, "lw": 0, "zorder": 0}
            ax.axhspan(*self.good_enough, fc=_GOOD_ENOUGH, label="Good enough", **style)


def _completed(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be drawn, with a default for each column that they lack."""
    table = table[np.isfinite(table[["mean", "other"]].to_numpy(float)).all(axis=1)]
    defaults = {
        **dict.fromkeys(["lower", "upper"], table["mean"]),
        **dict.fromkeys(["other_lower", "other_upper"], table["other"]),
        **dict.fromkeys(["selected", "nearest_miss", "baseline"], False),
        "within_limits": True,
        "name": "",
    }
    table = table.assign(**{k: v for k, v in defaults.items() if k not in table})
    return table.assign(name=table["name"].where(table["name"].notna(), ""))


def _front(merits: FloatArray, is_eligible: BoolArray) -> np.ndarray:
    """The eligible rows that no other beats on both, from the best in the first."""
    rows = np.flatnonzero(is_eligible)
    rows = rows[np.lexsort(-merits[rows].T[::-1])]
    record = np.maximum.accumulate(merits[rows, 1])
    return rows[np.diff(record, prepend=-np.inf) > 0]
