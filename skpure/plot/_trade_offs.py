"""What a run weighs against its reward, and how each arm stands on both."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._outcome import PerArm, limits_of, sign_of
from skpure._run.outcomes import check_known
from skpure._run.records import Setting
from skpure._typing import FloatArray
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.identifiers._decision import check_per_arm


class Counterpart(NamedTuple):
    """An outcome by its `name`, or else numbers that are `known`.

    `sign` is 1 if more is better, -1 if less is, and 0 if neither is.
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
    """The prices and outcomes that the answer hangs on or, if none does, the others."""
    asked = setting.question.parameters
    weighed = asked.get("prefer") or asked.get("trade_off")
    limited = [limit.name for limit in limits_of(setting.outcomes)]
    weighed = weighed if isinstance(weighed, tuple) else [weighed] * bool(weighed)
    if not (weighed or limited):
        weighed = list(filter(None, dict.fromkeys([setting.cost, *setting.outcomes])))
    # A limit is only to be met, so there is no front to draw against it.
    return [_counterpart(each, setting) for each in weighed] + [
        _counterpart(name, setting)._replace(sign=0)
        for name in dict.fromkeys(limited)
        if name not in weighed
    ]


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


def limit_excess(summary: pd.DataFrame, setting: Setting) -> FloatArray:
    """By how many of their ε each row seems to miss the limits, or else 0."""
    excess = np.zeros(len(summary))
    for name, bound, side, epsilon in limits_of(setting.outcomes):
        means = sign_of(setting.outcomes[name]) * np.asarray(summary.get(name, np.nan))
        excess = np.fmax(excess, side * (bound - means) / epsilon)
    return excess


def trade_off_of(identifier: BaseIdentifier, other: Counterpart) -> dict[str, Any]:
    """The arguments of a FrontDisplay, but for the names of the arms and the reward."""
    run, summary = run_of(identifier), identifier.summary()
    setting, arms = run.setting, summary.index
    is_within = limit_excess(summary, setting) == 0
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
