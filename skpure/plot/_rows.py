"""Which arms a display shows, what it calls them, and the line that they must pass."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._text import one_line
from skpure._typing import BoolArray
from skpure._validation import check_count
from skpure.campaign import Campaign
from skpure.identifiers._arms import name_arms
from skpure.identifiers._base import BaseIdentifier, arms_of, identifier_of, run_of
from skpure.plot._trade_offs import limit_excess

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Unless told, show the answer and a few runners-up, within these numbers of rows.
_N_RUNNERS_UP, _N_ROWS = 3, (10, 25)
_LONGEST_LABEL = 44


def identifier_in(estimator: Any) -> BaseIdentifier:
    """The identifier itself, or that of a Pipeline or a campaign."""
    is_campaign = isinstance(estimator, Campaign)
    return estimator.identifier if is_campaign else identifier_of(estimator)


def reward_name_of(estimator: Any) -> str:
    """What to write on an axis of rewards."""
    name = estimator.reward_name if isinstance(estimator, Campaign) else "reward"
    return "Reward" if name == "reward" else name


def ranked_summary(identifier: BaseIdentifier) -> pd.DataFrame:
    """The summary without excluded arms. One that misses a limit is no runner-up."""
    run, summary = run_of(identifier), identifier.summary()
    summary = summary[run.facts.allowed[summary.index]]
    excess = limit_excess(summary, run.setting)
    excess[: max(len(run.selected), 1)] = 0
    return summary.iloc[np.argsort(excess, kind="stable")]


def leading_rows(identifier: BaseIdentifier, n_arms: int | None) -> pd.DataFrame:
    """The top of that ranking, and then the baseline."""
    run, summary = run_of(identifier), ranked_summary(identifier)
    if n_arms is None:
        n_arms = int(np.clip(len(run.selected) + _N_RUNNERS_UP, *_N_ROWS))
    is_leading = np.arange(len(summary)) < check_count(n_arms, "n_arms")
    return summary[is_leading | (summary.index == run.setting.question.baseline)]


def name_rows(
    identifier: BaseIdentifier, rows: pd.DataFrame, names: ArrayLike | None
) -> list[Any]:
    """Pick the rows' names from those of every arm, or else take the arms' labels."""
    if names is None:
        return name_arms(arms_of(identifier), rows.index.to_numpy())
    n_arms = run_of(identifier).setting.n_arms
    every_name = np.atleast_1d(np.asarray(names, dtype=object))
    if len(every_name) != n_arms:
        raise ValueError(
            f"Got {len(every_name)} names for {n_arms} arms; give one for every row "
            "of X."
        )
    return list(every_name[rows.index].tolist())


def line_to_pass(identifier: BaseIdentifier) -> float | None:
    """The mean that a threshold asks for, in the rewards' own units and sign."""
    run = run_of(identifier)
    comparisons = run.setting.question.comparisons(
        run.selected, run.facts.allowed, run.state.means
    )
    if comparisons.is_contest:
        return None
    return float(run.setting.sign * comparisons.bar(run.state.means))


def margin_in_units(identifier: BaseIdentifier) -> float:
    """ε as an amount of reward, even if it was given as a share of the best mean."""
    run = run_of(identifier)
    best = abs(run.state.means[run.state.best_arm]) if run.setting.relative else 1
    return float(run.setting.epsilon * (best if best > 0 else 1))


def is_answer(summary: pd.DataFrame) -> BoolArray:
    """Which rows of a summary are selected: the first, unless it says otherwise."""
    if "selected" in summary:
        return summary["selected"].to_numpy(bool)
    return np.arange(len(summary)) == 0


def label_rows(
    ax: "Axes", arms: pd.Index, names: ArrayLike | None, baseline: int | None
) -> None:
    """Name a row for each arm, from the top down."""
    given = [f"arm {arm}" for arm in arms] if names is None else names
    labels = [
        short_label(name) + " (baseline)" * bool(arm == baseline)
        for arm, name in zip(arms, np.asarray(given, dtype=object), strict=True)
    ]
    ax.set_yticks(np.arange(len(arms)), labels, parse_math=False, usetex=False)
    ax.set_ylim(len(arms) - 0.5, -0.5)


def short_label(name: Any, longest: int = _LONGEST_LABEL) -> str:
    """One short line. It keeps both ends, as long names often share a beginning."""
    parts = name if isinstance(name, list | tuple | np.ndarray) else [name]
    text, half = one_line(" / ".join(map(str, parts))), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"
