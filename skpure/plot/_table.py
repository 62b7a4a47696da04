"""The leading arms on each case."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._methods.certified import bayesian_part
from skpure._typing import BoolArray, FloatArray, IntArray
from skpure.campaign import Campaign
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.plot._base import Display, legend_above, say_instead
from skpure.plot._rows import (
    identifier_in,
    is_answer,
    label_rows,
    leading_rows,
    name_rows,
    reward_name_of,
    short_label,
)
from skpure.plot._shades import FONT_SIZE, darker_is_better, write_on_tiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More cases than this are grouped, since their names could not be read.
_MOST_COLUMNS = 40
_LONGEST_CASE_NAME = 26
# Among so few columns, a long name has room for a second line.
_FEW_COLUMNS = 20
_MOST_UPRIGHT_LETTERS = 45  # that fit side by side under the columns


class TableDisplay(Display):
    """A heat map of the leading arms by case, with the easiest cases first.

    A measured cell is a tile, which averages any repeats, and a predicted one a dot.
    Darker is better, and the selected arms are in bold. Over 40 cases are drawn in
    groups of like difficulty. A tile is then the mean of the group's measured cells,
    and a dot stands where there are none. The cases that no arm shown was measured on
    share the last column.

    Parameters
    ----------
    scores : DataFrame
        A row for each arm and a column for each case, which is named by its label.
        NaN stands for a cell that is neither measured nor predicted.
    measured : array-like of bool
        Which of the `scores` were measured.
    names : array-like or None, default=None
        A name for each row. None shows the arms' numbers.
    selected : array-like of bool or None, default=None
        Which rows answer the question. None means the first.
    baseline : int or None, default=None
        The index label of the baseline.
    greater_is_better : bool, default=True
        Which end of the scores is dark.
    reward_name : str, default="Reward"
        The name on the scale.

    Attributes
    ----------
    tiles_ : matplotlib QuadMesh or None
        The measured cells. None before the first one.
    dots_ : matplotlib PathCollection or None
        The predicted cells.
    colorbar_ : matplotlib Colorbar or None
        The scale of both.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import numpy as np
    >>> from skpure import BayesianIdentifier
    >>> from skpure.oracles import MatrixOracle
    >>> scores = np.random.default_rng(0).random((6, 20))
    >>> run = BayesianIdentifier(max_pulls=30, random_state=0)
    >>> run = run.fit(list("abcdef"), MatrixOracle(scores))
    >>> display = TableDisplay.from_estimator(run)
    >>> display.scores.shape, int(display.measured.sum()) == run.n_pulls_
    ((6, 20), True)
    """

    _figure_size = (10.0, 4.8)  # room for names beside up to 40 columns

    def __init__(
        self,
        scores: pd.DataFrame,
        measured: ArrayLike,
        *,
        names: ArrayLike | None = None,
        selected: ArrayLike | None = None,
        baseline: int | None = None,
        greater_is_better: bool = True,
        reward_name: str = "Reward",
    ) -> None:
        self.scores = scores
        self.measured = measured
        self.names = names
        self.selected = selected
        self.baseline = baseline
        self.greater_is_better = greater_is_better
        self.reward_name = reward_name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_arms: int | None = None,
        names: ArrayLike | None = None,
        case_names: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the leading arms of a run with cases.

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
        case_names : array-like or None, default=None
            A name or a row of cells for every case. None takes a campaign's table of
            cases, or else shows their numbers.
        ax : matplotlib Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : TableDisplay
            The display, drawn.
        """
        rows = leading_rows(identifier := identifier_in(estimator), n_arms)
        setting = run_of(identifier).setting
        if case_names is None and isinstance(estimator, Campaign):
            case_names = estimator.case_table()
        return cls(
            *cells_of(identifier, rows.index, case_names),
            names=name_rows(identifier, rows, names),
            selected=is_answer(rows),
            baseline=setting.question.baseline,
            greater_is_better=setting.sign > 0,
            reward_name=reward_name_of(estimator),
        ).plot(ax)

    def _draw(self, ax: "Axes") -> None:
        scores = self.scores.to_numpy(float)
        measured = np.asarray(self.measured, dtype=bool)
        self.tiles_ = self.dots_ = self.colorbar_ = None
        if np.isnan(scores).all():
            say_instead(ax, "No cell is measured yet")
            return
        ease = self.scores.mean().to_numpy() * (1 if self.greater_is_better else -1)
        order = np.argsort(-ease, kind="stable")
        groups = _group_cases(order, measured)
        tiles = _group_means(scores, measured, groups)
        dots = np.where(
            np.isnan(tiles), _group_means(scores, ~measured, groups), np.nan
        )
        shades = darker_is_better([tiles, dots], self.greater_is_better)
        colors: dict[str, Any] = {"cmap": shades.cmap, "norm": shades.norm}
        edges = (np.arange(n + 1) - 0.5 for n in tiles.shape[::-1])
        self.tiles_ = ax.pcolormesh(*edges, tiles, ec="white", lw=0.5, **colors)
        self.colorbar_ = ax.figure.colorbar(self.tiles_, ax=ax, pad=0.02)
        self.colorbar_.set_label(self.reward_name, parse_math=False)
        self.colorbar_.outline.set_visible(False)
        self._label(ax, groups)
        ax.figure.figure.draw_without_rendering()  # the layout sets a cell's size
        width, height = np.divide(ax.bbox.size, tiles.shape[::-1]) * 72 / ax.figure.dpi
        y, x = np.nonzero(np.isfinite(dots))
        size = min(0.55 * min(width, height), 12) ** 2
        self.dots_ = ax.scatter(x, y, size, dots[y, x], ec="0.75", lw=0.5, **colors)
        if len(groups) == len(order):
            write_on_tiles(ax, tiles, shades, width)

    def _label(self, ax: "Axes", groups: list[IntArray]) -> None:
        from matplotlib.lines import Line2D

        label_rows(ax, self.scores.index, self.names, self.baseline)
        selected = [True] if self.selected is None else np.asarray(self.selected)
        for label, is_selected in zip(ax.get_yticklabels(), selected, strict=False):
            label.set_fontweight("bold" if is_selected else "normal")
        order, is_seen = (
            np.concatenate(groups),
            np.any(np.asarray(self.measured), axis=0),
        )
        if len(order) > len(groups):
            ax.set_xticks([])
            if n_others := np.count_nonzero(~is_seen):
                ax.set_xticks(
                    [len(groups) - 1], [f"other\n{n_others:,}"], size=FONT_SIZE
                )
            ax.set_xlabel(
                f"The {is_seen.sum():,} that were measured, from easiest to hardest"
            )
            beside = ax.secondary_yaxis("right")
            counts = [f"{n:,}" for n in np.sum(np.asarray(self.measured), axis=1)]
            beside.set_ticks(np.arange(len(counts)), counts, size=FONT_SIZE)
            beside.set_ylabel("Number measured")
            beside.tick_params(length=0)
            beside.spines[:].set_visible(False)
        else:
            n_lines = 2 if len(order) <= _FEW_COLUMNS else 1
            names = [_case_label(name, n_lines) for name in self.scores.columns[order]]
            style: dict[str, Any] = {"parse_math": False, "usetex": False}
            longest = max(map(len, names))
            if longest > 3 or longest * len(names) > _MOST_UPRIGHT_LETTERS:
                style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            ax.set_xticks(np.arange(len(names)), names, size=FONT_SIZE, **style)
        ax.set_xlim(-0.5, len(groups) - 0.5)
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        keys = [
            Line2D([], [], ls="", marker=marker, ms=size, color="#2498c1", label=label)
            for marker, size, label in (("s", 11, "Measured"), ("o", 6, "Predicted"))
        ]
        legend_above(ax, handles=keys)


def cells_of(
    identifier: BaseIdentifier, arms: pd.Index, case_names: ArrayLike | None
) -> tuple[pd.DataFrame, BoolArray]:
    """The scores of `arms` on every case, and which of them were measured."""
    run = run_of(identifier)
    facts, n_cases = run.facts, run.setting.n_cases
    if not (n_cases and (method := bayesian_part(run.method))):
        raise ValueError(
            "This run has no cases, so there is no table to draw. Give n_cases to "
            "BayesianIdentifier or CertifiedIdentifier, or use LeadersDisplay."
        )
    cells, measured = facts.sample(), np.zeros((len(arms), n_cases), dtype=bool)
    rows = arms.get_indexer(cells.arms)
    measured[rows[rows >= 0], cells.cases[rows >= 0]] = True
    scores = np.full(measured.shape, np.nan)
    if facts.n_rewards:
        signed, _ = method.posterior(facts).predict_cells(arms.to_numpy())
        # The model would smooth a noisy cell, but a tile shows what was read.
        signed[rows[rows >= 0], cells.cases[rows >= 0]] = cells.rewards[rows >= 0]
        scores = run.setting.sign * signed + 0.0
    return pd.DataFrame(scores, arms, _case_labels(case_names, n_cases)), measured


def _case_labels(names: ArrayLike | None, n_cases: int) -> list[str] | None:
    if names is None:
        return None
    rows = np.atleast_1d(np.asarray(names, dtype=object))
    if len(rows) != n_cases:
        raise ValueError(f"Got {len(rows)} case_names for {n_cases} cases.")
    return [
        " / ".join(map(str, np.atleast_1d(row))) or str(case)
        for case, row in enumerate(rows)
    ]


def _case_label(name: Any, n_lines: int) -> str:
    """A case's name, with a line for each of two parts if it is too long for one."""
    parts = [name]
    if n_lines > 1 and len(str(name)) > _LONGEST_CASE_NAME:
        parts = str(name).split(" / ", 1)
    return "\n".join(short_label(part, _LONGEST_CASE_NAME) for part in parts)


def _group_cases(order: IntArray, measured: BoolArray) -> list[IntArray]:
    """The cases of each column. Of many, all that no row has measured share one."""
    if len(order) <= _MOST_COLUMNS:
        return list(order[:, None])
    is_seen = measured[:, order].any(axis=0)
    seen, others = order[is_seen], order[~is_seen]
    groups = [*np.array_split(seen, _MOST_COLUMNS - 1), others]
    return [group for group in groups if group.size]


def _group_means(
    scores: FloatArray, counted: BoolArray, groups: list[IntArray]
) -> FloatArray:
    """Each row's mean of the `counted` scores in each group of columns, or NaN."""
    masked = np.ma.masked_array(scores, ~counted | np.isnan(scores))
    return np.transpose([masked[:, g].mean(axis=1).filled(np.nan) for g in groups])
