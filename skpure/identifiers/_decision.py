"""Check the parameters for prices, second outcomes and preferences."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message, Option
from skpure._outcome import Outcome, PerArm, direction_of
from skpure._run.outcomes import check_known
from skpure._run.records import Setting
from skpure._validation import check_number
from skpure._warn import warn_unconverged

MAX_OUTCOMES = 20
PER_ARM = ("cost", "prefer", "trade_off")  # may each be a number for every arm
# Columns of plates, of the table of pulls and of the summary.
_TAKEN_NAMES = frozenset(
    [
        "reward",
        "pull",
        "well",
        "round",
        "arm",
        "case",
        "status",
        "block",
        "mean",
        "lower",
        "upper",
        "lift",
        "n_pulls",
        "n_failed",
        "in_play",
        "selected",
        "p_good",
        "p_better",
    ]
)


class Decision(NamedTuple):
    """Those parameters once they are checked. Outcomes have the directions implied."""

    outcomes: dict[str, Outcome]
    cost: PerArm | str | None
    max_cost: float | None
    prefer: PerArm | str | None
    trade_off: PerArm | tuple[str, ...] | None


def resolve_decision(identifier: Any, n_arms: int) -> Decision:
    """Check them before anything is spent. An identifier need not have them."""
    if not hasattr(identifier, "outcomes"):
        return Decision({}, None, None, None, None)
    outcomes = _check_outcomes(identifier.outcomes)
    cost, prefer = (
        _name_or_numbers(getattr(identifier, name), name, n_arms, outcomes)
        for name in ("cost", "prefer")
    )
    outcomes = {
        name: replace(own, greater_is_better=direction_of(own, is_cost=name == cost))
        for name, own in outcomes.items()
    }
    trade_off = _check_trade_off(identifier.trade_off, n_arms, outcomes)
    if prefer is not None and trade_off is not None:
        raise ValueError(
            Message(
                "`prefer` picks one <arm>, and `trade_off` keeps all that are worth "
                "their price. Give one of them."
            )
        )
    for name in trade_off if isinstance(trade_off, tuple) else [prefer]:
        if isinstance(name, str) and outcomes[name].greater_is_better is None:
            raise ValueError(
                f"Nothing shows whether more or less of {name!r} is better. Give its "
                "Outcome greater_is_better."
            )
    if isinstance(cost, PerArm) and (negative := np.flatnonzero(cost.values < 0)).size:
        template = "`cost` cannot be negative, but is {:g} for <arm> {}."
        raise ValueError(Message(template, cost.values[negative[0]], negative[0]))
    max_cost = check_max_cost(identifier.max_cost, cost)
    return Decision(outcomes, cost, max_cost, prefer, trade_off)


def check_max_cost(max_cost: Any, cost: PerArm | str | None) -> float | None:
    """The budget in money, which must pay for a pull."""
    if max_cost is None:
        return None
    if cost is None:
        raise ValueError(Message("`max_cost` needs `cost`, the price of <a pull>."))
    amount = check_number(max_cost, "max_cost")
    if isinstance(cost, PerArm) and amount < (least := cost.values.min()):
        template = "{} is below the price of the cheapest <pull>, {:g}."
        raise ValueError(Message(template, Option("max_cost", amount), least))
    return amount


def warn_of_dear_arms(setting: Setting) -> None:
    """Say so if the whole budget would not pay for one pull of some arm."""
    cost, amount = setting.cost, setting.max_cost
    if isinstance(cost, PerArm) and amount and amount < (most := cost.values.max()):
        template = (
            "{} is below the price of <arm> {}, {:g}, so that is never measured. No "
            "claim will cover it, and a certificate makes no <pull> at all."
        )
        arm = int(cost.values.argmax())
        warn_unconverged(Message(template, Option("max_cost", amount), arm, most))


def is_names(value: Any) -> bool:
    """Whether a parameter names outcomes, rather than giving numbers."""
    names = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(name, str) for name in names)


def _check_outcomes(outcomes: Any) -> dict[str, Outcome]:
    if outcomes is None:
        return {}
    if not isinstance(outcomes, Mapping) or not all(
        isinstance(name, str) and isinstance(outcome, Outcome)
        for name, outcome in outcomes.items()
    ):
        raise TypeError(
            "outcomes must map names to Outcome objects, as in "
            f"{{'impurity': Outcome(0.1, at_most=0.5)}}; got {outcomes!r:.80}."
        )
    if len(outcomes) > MAX_OUTCOMES:
        raise ValueError(f"There may be {MAX_OUTCOMES} outcomes; got {len(outcomes)}.")
    for name in outcomes:
        if not name.strip() or name in _TAKEN_NAMES:
            raise ValueError(f"An outcome cannot be called {name!r}; choose another.")
    return dict(outcomes)


def _check_trade_off(
    value: Any, n_arms: int, outcomes: Mapping[str, Outcome]
) -> PerArm | tuple[str, ...] | None:
    if value is None:
        return None
    if not is_names(value):
        return check_per_arm(value, "trade_off", n_arms)
    names = [value] if isinstance(value, str) else value
    if not (names := tuple(dict.fromkeys(n for n in names if n != "reward"))):
        raise ValueError(
            Message("`trade_off` names nothing to trade the <reward> for.")
        )
    for name in names:
        check_known(name, outcomes)
    return names


def _name_or_numbers(
    value: Any, name: str, n_arms: int, outcomes: Mapping[str, Outcome]
) -> PerArm | str | None:
    if isinstance(value, str):
        check_known(value, outcomes)
        return value
    return None if value is None else check_per_arm(value, name, n_arms)


def check_per_arm(value: Any, name: str, n_arms: int) -> PerArm:
    """A parameter that must be one finite number for each arm."""
    option, cells = Option(name), np.asarray(value, dtype=object)
    if cells.shape != (n_arms,):
        template = "{} needs a number for each of the {:arm}; got shape {}."
        raise ValueError(Message(template, option, n_arms, str(cells.shape)))
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce").astype(float).to_numpy()
    if (bad := np.flatnonzero(~np.isfinite(numbers))).size:
        template = "{} is missing or no finite number for <arm> {}: got {}."
        raise ValueError(Message(template, option, bad[0], str(cells[bad[0]])))
    return PerArm.of(numbers)
