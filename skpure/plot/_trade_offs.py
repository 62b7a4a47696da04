"""What a run weighs against its reward, and how each arm stands on both."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._outcome import Outcome, PerArm, sign_of
from skpure._run.outcomes import check_known
from skpure._run.records import Setting
from skpure._typing import BoolArray
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.identifiers._decision import check_per_arm


class Counterpart(NamedTuple):
    """An outcome by its `name`, or else numbers that are `known`.

    `sign` is 1 if more is better, -1 if less is, and 0 if nobody said.
    """

    name: str
    known: PerArm | None = None
    sign: int = -1
    limits: tuple[float | None, float | None] = (None, None)

    def estimates(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The value and the ends of its interval, for some rows of a summary."""
        ends = ["", "_lower", "_upper"]
        if self.known:
            values = np.tile(self.known.values[summary.index], (3, 1)).T
        else:
            values = summary.reindex(columns=[self.name + end for end in ends]).values
        return pd.DataFrame(values, summary.index, [f"other{end}" for end in ends])


def counterparts(setting: Setting) -> list[Counterpart]:
    """Every price and outcome, beginning with those that the answer hangs on."""
    asked = setting.question.parameters
    weighed = asked.get("prefer") or asked.get("trade_off")
    limited = [name for name, each in setting.outcomes.items() if _has_limit(each)]
    first = weighed if isinstance(weighed, tuple) else [weighed]
    every = dict.fromkeys([*first, *limited, setting.cost, *setting.outcomes])
    return [_counterpart(each, setting) for each in every if each]


def counterpart_of(
    identifier: BaseIdentifier, against: str | ArrayLike | None
) -> Counterpart:
    """The one that a user names or gives, or else the one that matters most."""
    setting = run_of(identifier).setting
    if isinstance(against, str):
        check_known(against, setting.outcomes)
        return _counterpart(against, setting)
    if against is not None:
        return Counterpart("", check_per_arm(against, "against", setting.n_arms))
    if not (found := counterparts(setting)):
        raise ValueError(
            "This run has no price and no second outcome to draw its reward against. "
            "Pass against=, with a number for each arm, or use LeadersDisplay."
        )
    return found[0]


def within_limits(summary: pd.DataFrame, setting: Setting) -> BoolArray:
    """Which rows of a summary are not estimated to miss a limit."""
    misses = np.zeros(len(summary), bool)
    for name, outcome in setting.outcomes.items():
        means = summary[name].to_numpy() if name in summary else np.nan
        if outcome.at_least is not None:
            misses |= means < outcome.at_least
        if outcome.at_most is not None:
            misses |= means > outcome.at_most
    return ~misses


def trade_off_of(identifier: BaseIdentifier, other: Counterpart) -> dict[str, Any]:
    """The arguments of a FrontDisplay, but for the names of the arms and the reward."""
    run, summary = run_of(identifier), identifier.summary()
    setting, arms = run.setting, summary.index
    is_within = within_limits(summary, setting)
    table = summary.filter(["mean", "lower", "upper"]).assign(
        selected=arms.isin(run.selected),
        nearest_miss=(arms == run.state.best_arm)
        & ~is_within
        & (not run.selected.size),
        baseline=arms == setting.question.baseline,
        within_limits=is_within,
    )
    table = table.join(other.estimates(summary))
    is_measured = (run.facts.reward_counts() > 0) & run.facts.allowed
    table = table[is_measured[arms] | table["selected"] | table["nearest_miss"]]
    good_enough, best = None, top_arm(table[table["within_limits"]], setting.sign)
    if best is not None and setting.question.parameters.get("prefer"):
        mean = table.at[best, "mean"]
        margin = setting.epsilon * (abs(mean) if setting.relative else 1)
        good_enough = mean - setting.sign * margin, mean
    return {
        "table": table,
        "other_name": other.name or "Cost",
        "other_is_better": {-1: "less", 0: None, 1: "more"}[other.sign],
        "greater_is_better": setting.sign > 0,
        "limits": other.limits,
        "good_enough": good_enough,
    }


def top_arm(summary: pd.DataFrame, sign: int) -> int | None:
    """The row with the best estimate, if any has one."""
    merits = (sign * summary["mean"]).dropna()
    return int(merits.idxmax()) if len(merits) else None


def worth_naming(table: pd.DataFrame, identifier: BaseIdentifier, n: int) -> list[int]:
    """Up to `n` arms: the best, the baseline, and the answer's largest steps up."""
    sign = run_of(identifier).setting.sign
    merits = (sign * table["mean"][table["selected"]]).sort_values()
    steps = merits.diff().fillna(np.inf).sort_values(ascending=False)
    arms = [
        top_arm(table[table["within_limits"]], sign),
        top_arm(table, sign),
        *table.index[table["nearest_miss"] | table["baseline"]],
        *steps.index,
    ]
    return [arm for arm in dict.fromkeys(arms) if arm is not None][:n]


def _counterpart(source: str | PerArm, setting: Setting) -> Counterpart:
    if isinstance(source, PerArm):
        return Counterpart("", source)
    outcome = setting.outcomes[source]
    sign = 0 if outcome.greater_is_better is None else sign_of(outcome)
    return Counterpart(source, None, sign, (outcome.at_least, outcome.at_most))


def _has_limit(outcome: Outcome) -> bool:
    return (outcome.at_least, outcome.at_most) != (None, None)
