"""From the names of columns and outcomes to the parameters of a decision."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from skpure._messages import Message, Option
from skpure._outcome import Outcome, direction_of
from skpure._text import fold
from skpure._workflow.outcomes import outcome_named
from skpure._workflow.prices import prices_in
from skpure.campaign import Campaign

# A request has some of the keys below. Each changes what it names, and None unsets it.
Request = Mapping[str, Any]
# These map outcomes' names to values, and each sets that field of an Outcome.
OF_OUTCOMES = {
    "outcomes": "epsilon",
    "at_most": "at_most",
    "at_least": "at_least",
    "outcome_range": "reward_range",
    "less_is_better": "greater_is_better",
}
# These hold the name of a column or an outcome; "trade_off" holds a list of them.
NAMING = ("cost", "prefer", "trade_off")
DECISION_KEYS = (*OF_OUTCOMES, *NAMING, "max_cost")
_OF_PLATES = ("reward", "pull", "well", "round", "arm", "case", "status", "block")


def request_of(campaign: Campaign) -> dict[str, Any]:
    """What a campaign asks now. Numbers that came from no column are named ""."""
    parameters = campaign.identifier.get_params(deep=False)
    outcomes = parameters.get("outcomes") or {}
    request: dict[str, Any] = {
        key: {
            name: not value if key == "less_is_better" else value
            for name, outcome in outcomes.items()
            if (value := getattr(outcome, field)) is not None
        }
        for key, field in OF_OUTCOMES.items()
    }
    for key in NAMING:
        value = parameters.get(key)
        named = _as_names(value) or [campaign.price_names.get(key, "")]
        request[key] = (
            None if value is None else named if key == "trade_off" else named[0]
        )
    return request | {"max_cost": parameters.get("max_cost")}


def columns_named(request: Request) -> list[str]:
    """The names in a request that are no outcome's, and so must be a column's."""
    outcomes = set(map(fold, request.get("outcomes") or ()))
    names = (name for key in NAMING for name in _as_names(request.get(key)))
    return [name for name in dict.fromkeys(names) if fold(name) not in outcomes]


def decision_parameters(
    request: Request,
    arms: pd.DataFrame,
    old: Mapping[str, Any],
    reward_name: str = "reward",
) -> dict[str, Any]:
    """The new parameters for an identifier that has the `old` ones."""
    outcomes = _outcomes(request, old.get("outcomes") or {}, reward_name)
    new = {key: request[key] for key in [*NAMING, "max_cost"] if key in request}
    for key in NAMING:
        if new.get(key) is not None:
            new[key] = _resolve(key, _as_names(new[key]), arms, outcomes, reward_name)
    now = {**old, **new}
    for key in NAMING:
        for name in set(_as_names(now.get(key))) - {*outcomes, "reward"}:
            template = "{} needs the outcome {}. Change that too."
            raise ValueError(Message(template, Option(key), name))
    # A direction is written down once it is known, so no later change turns it round.
    ranked = [*_as_names(now.get("prefer")), *_as_names(now.get("trade_off"))]
    for name, outcome in outcomes.items():
        direction = direction_of(outcome, is_cost=[name] == _as_names(now.get("cost")))
        if direction is not None or name in ranked:
            outcomes[name] = replace(outcome, greater_is_better=direction is not False)
    is_same = outcomes == (old.get("outcomes") or {})
    return new if is_same else new | {"outcomes": outcomes or None}


def _as_names(value: Any) -> list[str]:
    names = value if isinstance(value, list | tuple) else [value]
    return [name for name in names if isinstance(name, str)]


def _outcomes(
    request: Request, old: Mapping[str, Outcome], reward_name: str
) -> dict[str, Outcome]:
    fields = {name: asdict(outcome) for name, outcome in old.items()}
    for key, field in OF_OUTCOMES.items():
        for given, value in (request.get(key) or {}).items():
            if (
                fold(given) in map(fold, (*_OF_PLATES, reward_name))
                and given not in old
            ):
                template = "{}: an outcome needs a name of its own, and {!r} is taken."
                raise ValueError(Message(template, Option(key), given))
            if (
                key == "outcomes"
                and value is not None
                and fold(given) not in map(fold, fields)
            ):
                fields[given.strip()] = {}
            name = outcome_named(given, fields, key)
            if key == "less_is_better" and value is not None:
                value = not value
            fields[name][field] = value
    return {
        name: _outcome(name, own)
        for name, own in fields.items()
        if own["epsilon"] is not None
    }


def _outcome(name: str, fields: dict[str, Any]) -> Outcome:
    """As Outcome itself checks, but with the names of the options at fault."""
    if not fields["epsilon"] > 0:
        template = (
            "{}: the difference in {} that is too small to matter must be above 0."
        )
        raise ValueError(Message(template, Option("outcomes"), name))
    low, high = fields.get("reward_range") or (-math.inf, math.inf)
    if not low < high:
        raise ValueError(
            Message("`outcome_range`: give the low end of {} first.", name)
        )
    span = Option("outcome_range", (name, low, high))
    lows, highs = [(low, span)], [(high, span)]
    for ends, key in ((lows, "at_least"), (highs, "at_most")):
        if (bound := fields.get(key)) is not None:
            ends.append((bound, Option(key, f"{name}={bound:.12g}")))
    for least, one in lows:
        for most, other in highs:
            if least > most:
                template = "{} and {} contradict each other: nothing can meet both."
                raise ValueError(Message(template, one, other))
    return Outcome(**fields)


def _resolve(
    key: str,
    names: list[str],
    arms: pd.DataFrame,
    outcomes: Mapping[str, Outcome],
    reward_name: str,
) -> pd.Series | str | list[str]:
    """Each arm's number, or the outcomes that are meant."""
    own = {fold(name): name for name in outcomes}
    if key == "trade_off":  # the reward is one side of it anyway
        names = [n for n in names if fold(n) not in ("reward", fold(reward_name))]
    known = [prices_in(arms, n, key, outcomes) for n in names if fold(n) not in own]
    if known and len(names) > 1:
        raise ValueError(Message("`trade_off` takes one column, or else outcomes."))
    if known:
        return known[0]
    measured = [own[fold(name)] for name in names]
    return measured if key == "trade_off" else measured[0]
