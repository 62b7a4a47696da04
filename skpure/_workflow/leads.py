"""The means and leads that a log's rows support. Arms are numbers; more is better."""

import math

import numpy as np
import pandas as pd

from skpure._inference.decision.bounded_mean import lower_bound
from skpure._inference.decision.finished_cells import UnlinkedArmsError, sample_of_cells
from skpure._inference.decision.new_cases import (
    CaseSample,
    Interval,
    by_group,
    effective_groups,
)
from skpure._inference.target import Target
from skpure._messages import Message
from skpure._typing import FloatArray
from skpure.identifiers._target import check_target


def sample_of(rows: pd.DataFrame, names: list[str], is_paired: bool) -> CaseSample:
    """The arms' means, and how they would vary with the cases."""
    # With nothing to pair the arms, a file that is given twice is two samples.
    cases = pd.factorize(rows["case"])[0] if is_paired else np.arange(len(rows))
    arms, rewards = rows["arm"].to_numpy(), rows["reward"].to_numpy()
    target = _target(rows, cases)
    if not is_paired:
        return _unpaired_sample(arms, rewards, target)
    try:
        return sample_of_cells(arms, cases, rewards, target)
    except UnlinkedArmsError as error:
        raise _no_shared_case(rows, names, error.first, error.second) from None


def _no_shared_case(rows: pd.DataFrame, names: list[str], *pair: int) -> ValueError:
    first = [rows["case"][rows["arm"] == arm].iloc[0] for arm in pair]
    return ValueError(
        Message(
            "{} and {} share no <case>, so they cannot be compared: their first are "
            "{!r:.40} and {!r:.40}. Give a column that they share as `case`.",
            *(names[arm] for arm in pair),
            *first,
        )
    )


def _target(rows: pd.DataFrame, cases: np.ndarray) -> Target:
    columns = {}
    for name in ("weight", "group"):
        distinct = rows.assign(code=cases).drop_duplicates(["code", name])
        for row in distinct[distinct["code"].duplicated()][:1].itertuples():
            template = "{}: <case> {} has another {} than in an earlier row."
            raise ValueError(Message(template, row.place, row.case, name))
        columns[name] = None if distinct[name].iloc[0] is None else distinct[name]
    return check_target(int(cases.max()) + 1, columns["weight"], columns["group"])


def _unpaired_sample(
    arms: np.ndarray, rewards: FloatArray, target: Target
) -> CaseSample:
    """Each row is a case that only its own arm has seen."""
    weights = (arms == np.arange(arms.max() + 1)[:, None]) * target.case_weights
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    means = shares @ rewards
    influence = by_group(shares * (rewards - means[:, None]), target)
    return CaseSample(
        target, means, influence, effective_groups(weights, target), rewards
    )


def bound_leads(
    rows: pd.DataFrame,
    names: list[str],
    baseline: int,
    ends: tuple[float, float],
    is_paired: bool,
    delta: float,
) -> Interval:
    """Each arm's lead, with one-sided bounds that allow for failures not yet seen.

    One false upper bound fails the whole gate, so those share δ.
    """
    counted = rows[rows["weight"] > 0]
    groups = np.where(counted["group"].isna(), counted["case"], counted["group"])
    cells = counted.assign(group=groups)
    cells = cells.groupby(["arm", "case"], sort=False).agg(
        reward=("reward", "mean"), weight=("weight", "first"), group=("group", "first")
    )
    base, span = cells.loc[baseline], ends[1] - ends[0]
    chances, leads = (delta, delta / (len(names) - 1)), np.zeros((3, len(names)))
    for arm in set(range(len(names))) - {baseline}:
        own = cells.loc[arm]
        if is_paired:
            shared = own.assign(reward=own["reward"] - base["reward"]).dropna()
            if shared.empty:
                raise _no_shared_case(rows, names, baseline, arm)
            lead, below, above = _reach(shared, (-span, span), chances)
        else:  # Newcombe's way of joining the bounds of two samples
            mine, theirs = _reach(own, ends, chances), _reach(base, ends, chances[::-1])
            lead = mine[0] - theirs[0]
            below, above = (
                math.hypot(mine[1], theirs[2]),
                math.hypot(mine[2], theirs[1]),
            )
        leads[:, arm] = lead, lead - below, lead + above
    return Interval(*leads)


def _reach(
    cells: pd.DataFrame, ends: tuple[float, float], chances: tuple[float, float]
) -> tuple[float, float, float]:
    """A mean, and how far below and above it the truth may be."""
    groups = pd.factorize(cells["group"])[0]
    weights = np.bincount(groups, cells["weight"]).astype(float)
    values = np.bincount(groups, cells["weight"] * cells["reward"]) / weights
    mean = float(np.average(values, weights=weights))
    lower = lower_bound(values, weights, ends[0], chances[0])
    upper = -lower_bound(-values, weights, -ends[1], chances[1])
    return mean, mean - lower, upper - mean
