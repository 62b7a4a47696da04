"""The report's pictures, each as the address of an image that holds itself."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skpure._run.ledger import TOLD, UNASKED
from skpure._views.everyday import Everyday, as_noun, name_of
from skpure._views.report.decision import quantities_of
from skpure._views.report.tables import LeaderTable
from skpure._views.standing import Standing
from skpure.campaign import Campaign
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.plot import FrontDisplay, TableDisplay
from skpure.plot._base import IN_PLAY, OUT_OF_PLAY, legend_above, mark_as_counts
from skpure.plot._table import cells_of
from skpure.plot._trade_offs import (
    Counterpart,
    counterparts,
    trade_off_of,
    worth_naming,
)

_WIDTH = 9.6  # inches
_MOST_ROWS, _MOST_TRADE_OFFS = 15, 3
_MOST_NAMED, _MOST_NUMBERED = 4, 25  # arms of an answer, in a picture
_LEGEND = {"Selected": "The answer", "Baseline": "Current practice"}
_MOST_POINTS, _N_STRETCHES = 1500, 12
_STYLE: Any = {
    # Text is left to the browser, whose fonts cover more scripts than matplotlib's.
    "svg.fonttype": "none",
    "svg.hashsalt": "skpure",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}


class TradeOff(NamedTuple):
    """The reward against the price or outcome that has this `name`."""

    name: str
    image: str
    has_front: bool
    is_numbered: bool


def trade_offs(
    standing: Standing, words: Everyday, leaders: LeaderTable | None
) -> list[TradeOff]:
    """A picture for each of the first few prices and outcomes that have estimates."""
    if not (leaders and standing.decision):
        return []
    prices = (
        each.name + f" ({each.currency})" * bool(each.currency)
        for each in quantities_of(standing.decision)
        if not each.is_measured
    )
    others = counterparts(run_of(standing.campaign.identifier).setting)
    pictures = [
        _trade_off(standing, words, leaders, other, other.name or next(prices))
        for other in others[:_MOST_TRADE_OFFS]
    ]
    return list(filter(None, pictures))


def _trade_off(
    standing: Standing,
    words: Everyday,
    leaders: LeaderTable,
    other: Counterpart,
    name: str,
) -> TradeOff | None:
    identifier = standing.campaign.identifier
    shown = trade_off_of(identifier, other)
    shown["other_name"] = name
    if (table := shown["table"])["other"].isna().all():
        return None
    if is_numbered := len(standing.selected) > _MOST_NAMED:
        rows = (row for row in leaders.rows[:_MOST_NUMBERED] if row.leader.is_selected)
        names = {row.leader.arm: row.rank for row in rows}
    else:
        arms = worth_naming(table, identifier, 2 * _MOST_NAMED)
        own = words.names(standing.campaign, np.array(arms))
        names = dict(zip(arms, own, strict=True))
    table["name"] = pd.Series(names, dtype=object)
    display = FrontDisplay(**shown, reward_name=words.reward)

    def draw(ax: Axes) -> None:
        display.plot(ax)
        legend = ax.get_legend()
        for key in legend.texts if legend else []:
            key.set_text(_LEGEND.get(key.get_text(), key.get_text()))

    image = _draw(draw, (_WIDTH, 3.9))
    return TradeOff(name, image, display.front_ is not None, is_numbered)


def heat_map(
    campaign: Campaign, words: Everyday, leaders: LeaderTable | None
) -> str | None:
    """The leaders on each case."""
    if not (campaign.n_cases and leaders):
        return None
    names, arms, selected = [], [], []
    for i, row in enumerate(leaders.rows):
        if (leader := row.leader).is_baseline or i < _MOST_ROWS:
            name = f"{row.rank}. {name_of(leader)}"
            names.append("Current practice" if leader.is_baseline else name)
            arms.append(leader.arm)
            selected.append(leader.is_selected)
    cases, noun = campaign.case_table(), words.noun("case")
    named = [name for name in cases if as_noun(name) == noun] or list(cases)
    display = TableDisplay(
        *cells_of(campaign.identifier, pd.Index(arms), cases[named]),
        names=names,
        selected=selected,
        greater_is_better=campaign.identifier.greater_is_better,
        reward_name=words.reward,
    )
    return _draw(display.plot, (_WIDTH, 2.0 + 0.27 * len(arms)))


def results(identifier: BaseIdentifier, words: Everyday) -> str | None:
    """Every result in the order of the experiments, and their average over time."""
    ledger = run_of(identifier).ledger
    told = ledger.status == TOLD
    rewards, is_imported = ledger.reward[told], ledger.round[told] == UNASKED
    if not rewards.size:
        return None
    numbers = np.arange(1, len(rewards) + 1)
    # A stretch is a batch, unless there are too many batches to tell apart.
    starts = np.flatnonzero(np.diff(ledger.round[told], prepend=-1))
    if len(starts) > 2 * _N_STRETCHES:
        starts = np.unique(np.linspace(0, len(rewards), _N_STRETCHES, False, dtype=int))
    edges = np.append(starts, len(rewards))

    def draw(ax: Axes) -> None:
        if len(rewards) <= _MOST_POINTS:
            for label, group, color in (
                ("Imported", is_imported, OUT_OF_PLAY),
                ("Measured", ~is_imported, IN_PLAY),
            ):
                if group.any():
                    ax.scatter(
                        numbers[group], rewards[group], 9, color, lw=0, label=label
                    )
        averages = np.add.reduceat(rewards, starts) / np.diff(edges)
        ax.stairs(
            averages, edges + 0.5, baseline=None, color="0.1", lw=2, label="Average"
        )
        ax.set(xlabel="Experiment", ylabel=words.reward)
        ax.spines[["top", "right"]].set_visible(False)
        mark_as_counts(ax.xaxis)
        legend_above(ax)

    return _draw(draw, (_WIDTH, 2.9))


def _draw(draw: Callable[[Axes], Any], size: tuple[float, float]) -> str:
    """An image, inside which no markup can act."""
    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not"
        )
        figure = Figure(size, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
