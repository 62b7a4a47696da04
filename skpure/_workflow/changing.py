"""Change what a campaign is looking for, and keep its rewards."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message, Option
from skpure._tables.prices import price_columns
from skpure._tables.table import Form
from skpure._text import arm_names, cell_text
from skpure._workflow.additions import KnownArms, plain_values
from skpure._workflow.conditions import find_baseline
from skpure._workflow.deciding import (
    DECISION_KEYS,
    NAMING,
    OF_OUTCOMES,
    decision_parameters,
    request_of,
)
from skpure._workflow.gate import gate_margin, gate_parameters
from skpure._workflow.prices import prices_in
from skpure.campaign import Campaign
from skpure.campaign._amending import AMENDABLE
from skpure.identifiers._decision import is_names
from skpure.preprocessing import ArmEncoder

_UNSET = "not set"


class Added(NamedTuple):
    """What came of a file of further arms."""

    arms: pd.DataFrame  # the cells of the new ones, indexed by arm
    new_levels: dict[str, list[str]]  # of each categorical column that has any
    n_known: int  # rows or levels that the campaign had already
    n_excluded: int  # of the new arms, those that a rule keeps out
    unstored: list[str]  # the file's other columns


class Change(NamedTuple):
    """A parameter's old and new value, in words."""

    parameter: str
    was: str
    now: str
    outcome: str = ""  # whose it is, if the parameter is one of `OF_OUTCOMES`


def add_arms(
    campaign: Campaign,
    path: str,
    form: Form,
    *,
    levels: bool = False,
    keep_spelling: bool = False,
) -> Added:
    """Add a file's new rows or, with `levels`, the combinations that it brings.

    A level that resembles another is refused, unless `keep_spelling` is set.
    """
    stored = campaign.arm_table()
    if stored.columns.empty:
        raise ValueError(
            Message(
                "These arms have no columns. Add more with Campaign.add_arms.",
                everyday="These <arms> have no columns, so only Python can add more.",
            )
        )
    old, kinds = stored.astype(object).map(cell_text), _kinds(campaign, stored)
    named = campaign.price_names.values()
    prices = [own for name in named for own in price_columns(list(old), name)]
    known = KnownArms(old, kinds, keep_spelling, prices)
    if levels:
        found = known.new_levels(path, form, campaign.rules)
    else:
        found = known.new_rows(path, form)
    new = found.cells
    if len(new):
        new = new.set_axis(_store(campaign, stored, known, new))
    new_levels = {
        name: unseen
        for name, own in new.items()
        if kinds[name] == "categorical"
        and (unseen := own[~own.isin(old[name])].unique().tolist())
    }
    n_excluded = int(new.index.isin(campaign.excluded).sum())
    return Added(new, new_levels, found.n_known, n_excluded, found.unstored)


def _kinds(campaign: Campaign, stored: pd.DataFrame) -> dict[str, str]:
    """What an encoder left unread is a label. With no encoder, go by the types."""
    if kinds := campaign.kinds:
        return {name: kinds.get(name, "label") for name in stored}
    return {
        n: "numeric" if _holds_numbers(stored[n]) else "categorical" for n in stored
    }


def _holds_numbers(column: pd.Series) -> bool:
    return bool(column.infer_objects().dtype.kind in "iuf")


def _store(
    campaign: Campaign, stored: pd.DataFrame, known: KnownArms, new: pd.DataFrame
) -> pd.Index:
    """Add the arms, with cells of the types that the table has."""
    values, table = plain_values(new, known.kinds), new.copy()
    prices = _new_prices(campaign, known.cells, new)
    for name in filter(lambda name: _holds_numbers(stored[name]), stored):
        numbers = pd.to_numeric(values[name], errors="coerce")
        if (numbers.notna() | (new[name] == "")).all():
            table[name] = numbers
    if not (kinds := campaign.kinds):
        used = list(getattr(campaign.identifier, "feature_names_in_", ()))
        if used and set(used) < set(table):
            return pd.Index(campaign.add_arms(table[used], table=table, **prices))
        return pd.Index(campaign.add_arms(table, **prices))
    has_encoder = campaign.identifier.encoder_ is not None
    arms = campaign.add_arms(
        values[list(kinds)],
        table=table,
        transformer=None if has_encoder else ArmEncoder(kinds=kinds),
        earlier=plain_values(known.cells[list(kinds)], kinds),
        **prices,
    )
    return pd.Index(arms)


def _new_prices(
    campaign: Campaign, old: pd.DataFrame, new: pd.DataFrame
) -> dict[str, Any]:
    """The new arms' numbers, from the columns that give those of the `old` ones."""
    parameters, prices = campaign.identifier.get_params(deep=False), {}
    for key in NAMING:
        if (stored := parameters.get(key)) is None or is_names(stored):
            continue
        name = campaign.price_names.get(key, "")
        if price_columns(list(old), name):
            numbers = prices_in(pd.concat([old, new]), name, key).to_numpy()
            if np.allclose(numbers[: len(old)], stored, rtol=1e-12, atol=0):
                prices[key] = numbers[len(old) :]
                continue
        template = (
            "The numbers of {} came from no column, so those of new <arms> are not "
            "known. First `set()` it to a column."
        )
        raise ValueError(Message(template, Option(key)))
    return prices


def change_settings(campaign: Campaign, settings: Mapping[str, Any]) -> list[Change]:
    """Amend parameters in one step, and say which of them differ. None unsets one.

    A baseline is given as conditions, such as ``["ligand=XPhos"]``, and a decision as
    a `deciding.Request`. A new question replaces the old one, and `no_worse_than` sets
    `threshold` and `epsilon`.
    """
    new, old = dict(settings), campaign.identifier.get_params(deep=False)
    if request := {key: new.pop(key) for key in DECISION_KEYS if key in new}:
        arms, word = campaign.arm_table(), campaign.reward_name
        new |= decision_parameters(request, arms, old, word)
    if (margin := new.pop("no_worse_than", None)) is not None:
        new |= gate_parameters(margin, new | {"relative": old.get("relative") or None})
        if (old | new).get("baseline") is None:
            raise ValueError(Message("`no_worse_than` needs a `baseline`."))
    new = {
        k: v for k, v in new.items() if v is not None or k in old or k not in request
    }
    if refused := [name for name in new if name not in old]:
        method = Option("method", type(campaign.identifier).__name__)
        raise ValueError(Message("{} takes no {}.", method, Option(refused[0])))
    if new.get("baseline") is not None:
        new["baseline"] = find_baseline(campaign.arm_table(), new["baseline"])
    if "n_best" in new:
        new = dict.fromkeys(["threshold", "prefer", "trade_off"]) | new
    is_new_question = new.keys() & {"threshold", "prefer", "trade_off"}
    if gate_margin(old) and not (is_new_question or gate_margin(old | new)):
        template = "This campaign asks {}. Change that, or ask another question too."
        raise ValueError(Message(template, Option("no_worse_than", gate_margin(old))))
    before = dict(_stated(campaign))
    if any(_as_tuple(value) != _as_tuple(old[name]) for name, value in new.items()):
        campaign.amend(**new)
    after = dict(_stated(campaign))
    return [
        Change(key[0], before.get(key, _UNSET), after.get(key, _UNSET), key[1])
        for key in dict.fromkeys([*after, *before])
        if before.get(key) != after.get(key)
    ]


def _as_tuple(value: Any) -> tuple[Any, ...]:
    is_list = pd.api.types.is_list_like(value) and not isinstance(value, Mapping)
    return tuple(value) if is_list else (value,)


def _stated(campaign: Campaign) -> Iterator[tuple[tuple[str, str], str]]:
    """Each value that could be changed, in words, by its parameter and any outcome."""
    parameters = campaign.identifier.get_params(deep=False) | request_of(campaign)
    for name in [*dict.fromkeys([*AMENDABLE, *OF_OUTCOMES])]:
        value = parameters.get(name)
        if name == "baseline" and value is not None:
            value = arm_names(campaign.arm_table([value]))[0]
        for outcome, own in (value if name in OF_OUTCOMES else {"": value}).items():
            if own is not None:
                yield (name, outcome), " ".join(map(_word, _as_tuple(own)))


def _word(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (
        (value or "a number for each arm")
        if isinstance(value, str)
        else f"{value:.12g}"
    )
