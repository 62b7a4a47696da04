"""From a method's name, its settings and a listing of arms to a new campaign."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skpure
from skpure._messages import Message, Option
from skpure._outcome import limits_of
from skpure._tables.numbers import read_numbers, without_unit
from skpure._workflow.conditions import find_baseline
from skpure._workflow.deciding import Request, decision_parameters
from skpure._workflow.listings import Listing
from skpure._workflow.methods import METHODS
from skpure._workflow.outcomes import outcomes_of
from skpure.campaign import Campaign
from skpure.preprocessing import ArmEncoder


def make_identifier(method: str, kernel: str | None = None, **parameters: Any) -> Any:
    """The identifier of one of `METHODS`. A parameter of None keeps its default."""
    identifier = getattr(skpure, METHODS[method])()
    given = {name: value for name, value in parameters.items() if value is not None}
    known = identifier.get_params(deep=False)
    unknown = [name for name in given if name not in known]
    if kernel is not None and (method == "neural" or "embedding" not in known):
        unknown.append("kernel")
    if unknown:
        options = Option("method", METHODS[method]), Option(unknown[0])
        raise ValueError(Message("{} takes no {}.", *options))
    if kernel is not None:
        given["embedding"] = skpure.MercerEmbedding(kernel=kernel)
    elif method == "neural":
        given["embedding"] = skpure.NTKEmbedding()
    return identifier.set_params(**given)


class CaseColumns(NamedTuple):
    """The columns of the cases that say how each counts."""

    case_weights: str | None = None
    case_groups: str | None = None


def weigh_cases(identifier: Any, cases: Listing | None, columns: CaseColumns) -> None:
    """Give the identifier the cases' weights and groups."""
    known = identifier.get_params(deep=False)
    given = {name: column for name, column in columns._asdict().items() if column}
    if cases is None:
        for name in [*given, *["new_cases"] * bool(known.get("new_cases"))]:
            raise ValueError(Message("{} needs `cases`.", Option(name)))
        return
    table = cases.table
    for parameter, column in given.items():
        cells = table.columns[name := table.require(column)]
        if "" in cells:
            raise table.error(cells.index(""), f"{name} is blank.")
        values: list[Any] = list(map(str, cells))
        if parameter == "case_weights":
            amounts = without_unit(cells)[0]
            values = list(map(float, read_numbers(table, name, cells=amounts)))
        if parameter in known:  # otherwise the cases themselves are refused
            identifier.set_params(**{parameter: values})


def create_campaign(
    path: str,
    identifier: Any,
    arms: Listing,
    cases: Listing | None = None,
    *,
    baseline: Sequence[str] = (),
    reward_name: str = "reward",
    decision: Request | None = None,
) -> Campaign:
    """Start a campaign in a new file. `baseline` is conditions for one arm."""
    if os.path.lexists(path):
        raise ValueError(f"{path} already exists, and is never overwritten.")
    known = identifier.get_params(deep=False)
    decided = decision_parameters(decision or {}, arms.cells, known, reward_name)
    decided = {name: value for name, value in decided.items() if value is not None}
    for option, parameter, value in [
        *((name, name, True) for name in decided),
        ("cases", "n_cases", cases),
        ("baseline", "baseline", baseline),
    ]:
        if value and parameter not in known:
            template = "{} needs `method='BayesianIdentifier'` or {}."
            other = Option("method", "CertifiedIdentifier")
            raise ValueError(Message(template, Option(option), other))
    identifier = clone(identifier).set_params(**decided)
    if baseline:
        identifier.set_params(baseline=find_baseline(arms.cells, baseline))
    campaign = Campaign.create(
        path,
        make_pipeline(ArmEncoder(kinds=arms.kinds), identifier),
        arms.values,
        table=arms.cells,
        cases=cases.cells if cases else None,
        case_kinds=cases.kinds if cases else None,
        reward_name=reward_name,
    )
    if not isinstance(identifier, skpure.BayesianIdentifier):
        _warn_of_unbounded_rewards(identifier, has_cases=cases is not None)
        for name, outcome in outcomes_of(campaign).items():
            if limits_of({name: outcome}) and not outcome.reward_range:
                template = (
                    "Without `outcome_range` for {}, its limit is hard to certify."
                )
                warnings.warn(Message(template, name), stacklevel=2)
    return campaign


def _warn_of_unbounded_rewards(identifier: Any, has_cases: bool) -> None:
    if identifier.reward_range or (identifier.noise is not None and not has_cases):
        return
    warnings.warn(
        Message("Without `reward_range`, a proof needs nearly the whole table.")
        if has_cases
        else Message(
            "Without `reward_range` or `noise`, the answer will not be certified."
        ),
        stacklevel=3,
    )
