"""Catch a search over an identifier that cannot be scored, before it spends a pull.

scikit-learn tells an estimator nothing of the search around it, and turns a scorer's
error into NaN after the run is paid for. So these checks read the search's own frame.
If they find none, they do nothing.
"""

import sys
import traceback
from collections.abc import Mapping
from typing import Any

from skpure._warn import warn
from skpure.identifiers._pipelines import split_pipeline
from skpure.oracles._base import BaseOracle

_SPEND_PULLS = "scoring=skpure.model_selection.fresh_pulls_scorer(n_pulls)"


def warn_of_bare_function(identifier: Any) -> bool:
    """Explain the error that a search is about to give for a function as `y`."""
    y = _variables_of("fit").get("y")
    if callable(y) and not isinstance(y, BaseOracle):
        warn(
            "A search cannot split a bare function. Pass skpure.oracles.Oracle(func, "
            f"n_arms, searchable=True) as y, with {_SPEND_PULLS}. That pays for a "
            "whole run for every setting and trial, so prefer a simulator."
        )
    return True


def check_scorable(identifier: Any) -> None:
    """Raise if the started run is a trial that none of its scorers can judge."""
    trial = _variables_of("_fit_and_score")
    if not trial.keys() >= {"estimator", "scorer", "X_test", "y_test"}:
        return
    transformers, last = split_pipeline(trial["estimator"])
    if last is not identifier:
        return
    scorers = getattr(trial["scorer"], "_scorers", {"": trial["scorer"]}).values()
    X, y = trial["X_test"], trial["y_test"]
    faults = [_fault(scorer, transformers, identifier, X, y) for scorer in scorers]
    if all(faults):
        message = f"This trial could never be scored. {faults[0]}"
        warn(message)  # if other trials succeed, the search buries the error
        raise ValueError(message)


def _fault(
    scorer: Any, transformers: list[Any], identifier: Any, X: Any, y: Any
) -> str | None:
    """Why a scorer would fail. The user's own are not tried: they may spend pulls."""
    name = getattr(scorer, "__name__", type(scorer).__name__)
    if name == "_Scorer" and callable(y):
        return (
            f"{scorer} compares predictions with targets, and an oracle has none. "
            f"Leave scoring out on a simulator, or else pass {_SPEND_PULLS}."
        )
    if name not in ("_PassthroughScorer", "regret_scorer"):
        return None
    if callable(y) and not hasattr(y, "means"):
        return (
            f"Its scorer needs true means, which an Oracle lacks. Pass {_SPEND_PULLS}."
        )
    try:
        for transformer in transformers:
            X = transformer.transform(X)
        identifier._regret(X, y)
    except ValueError as error:
        return (
            "The arms that cv held out are unlike those that it fitted on. Pass "
            "cv=skpure.model_selection.RepeatedTrials(), which gives every trial all "
            f"the arms. The error was: {error}"
        )
    return None


def _variables_of(function: str) -> Mapping[str, Any]:
    """The variables of the nearest call of this function of a search, if any."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == function and module.startswith(
            "sklearn.model_selection."
        ):
            return frame.f_locals
    return {}
