"""Change what a campaign is looking for, and keep its rewards."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from skpure._messages import Message, Option
from skpure._tables.table import Form
from skpure._text import arm_names, cell_text
from skpure._workflow.additions import KnownArms, plain_values
from skpure._workflow.conditions import find_baseline
from skpure._workflow.gate import gate_parameters
from skpure.campaign import Campaign
from skpure.preprocessing import ArmEncoder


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
    known = KnownArms(old, kinds, keep_spelling)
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
    for name in filter(lambda name: _holds_numbers(stored[name]), stored):
        numbers = pd.to_numeric(values[name], errors="coerce")
        if (numbers.notna() | (new[name] == "")).all():
            table[name] = numbers
    if not (kinds := campaign.kinds):
        used = list(getattr(campaign.identifier, "feature_names_in_", ()))
        if used and set(used) < set(table):
            return pd.Index(campaign.add_arms(table[used], table=table))
        return pd.Index(campaign.add_arms(table))
    has_encoder = campaign.identifier.encoder_ is not None
    arms = campaign.add_arms(
        values[list(kinds)],
        table=table,
        transformer=None if has_encoder else ArmEncoder(kinds=kinds),
        earlier=plain_values(known.cells[list(kinds)], kinds),
    )
    return pd.Index(arms)


def change_settings(campaign: Campaign, settings: Mapping[str, Any]) -> list[Change]:
    """Amend parameters in one step, and say which of them differ. None unsets one.

    A baseline is given as conditions, such as ``["ligand=XPhos"]``. `n_best` and
    `threshold` replace each other, and `no_worse_than` sets `threshold` and `epsilon`.
    """
    new, old = dict(settings), campaign.identifier.get_params(deep=False)
    if (margin := new.pop("no_worse_than", None)) is not None:
        new |= gate_parameters(margin, new | {"relative": old.get("relative") or None})
        if (old | new).get("baseline") is None:
            raise ValueError(Message("`no_worse_than` needs a `baseline`."))
    if refused := [name for name in new if name not in old]:
        method = Option("method", type(campaign.identifier).__name__)
        raise ValueError(Message("{} takes no {}.", method, Option(refused[0])))
    if new.get("baseline") is not None:
        new["baseline"] = find_baseline(campaign.arm_table(), new["baseline"])
    if "n_best" in new or new.get("threshold") is not None:
        new = {"n_best": 1, "threshold": None} | new
    changes = [
        Change(name, *(_describe(campaign, name, each) for each in (old[name], value)))
        for name, value in new.items()
        if _as_tuple(value) != _as_tuple(old[name])
    ]
    if changes:
        campaign.amend(**new)
    return changes


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if pd.api.types.is_list_like(value) else (value,)


def _describe(campaign: Campaign, parameter: str, value: Any) -> str:
    if value is None:
        return "not set"
    if parameter == "baseline":
        return arm_names(campaign.arm_table([value]))[0]
    numbers: Sequence[Any] = _as_tuple(value)
    return " ".join(n if isinstance(n, str) else f"{n:.12g}" for n in numbers)
