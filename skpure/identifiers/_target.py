"""Check the parameters that say which mean over the cases is meant."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.target import Target
from skpure._messages import Message, Option
from skpure._typing import FloatArray, IntArray

_NEEDING_CASES = ("new_cases", "case_weights", "case_groups")


def resolve_target(
    identifier: Any, n_cases: int | None, noise: float | None
) -> Target | None:
    """The identifier's target, in a run with cases whose cells have this `noise`."""
    new_cases = check_switch(identifier, "new_cases")
    if n_cases:
        weights, groups = identifier.case_weights, identifier.case_groups
        return check_target(n_cases, weights, groups, noise=noise, new_cases=new_cases)
    values = {name: getattr(identifier, name, None) for name in _NEEDING_CASES}
    for name, value in (values | {"new_cases": new_cases or None}).items():
        if value is not None:
            raise ValueError(
                Message("{} needs <cases>: give `n_cases`, or drop it.", Option(name))
            )
    return None


def check_target(
    n_cases: int,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    noise: float | None = None,
    new_cases: bool = True,
) -> Target:
    """Check a weight and a label for each case, if there are any."""
    target = Target(
        n_cases,
        noise,
        new_cases,
        None if weights is None else _check_weights(weights, n_cases),
        None if groups is None else _check_groups(groups, n_cases),
    )
    n_groups = len(np.unique(target.group_of[target.case_weights > 0]))
    if n_groups == 1 and groups is not None:
        raise ValueError(
            Message(
                "`case_groups` puts all <cases> that count in a single group, which "
                "cannot show how other groups would differ. It takes two or more."
            )
        )
    if n_groups == 1 and new_cases:
        raise ValueError(
            Message("A single <case> cannot show how new <cases> would differ from it.")
        )
    return target


def check_switch(identifier: Any, name: str) -> bool:
    """A parameter that is True or False, and False if the identifier lacks it."""
    value = getattr(identifier, name, False)
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _check_weights(weights: ArrayLike, n_cases: int) -> FloatArray | None:
    try:
        values = np.array(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(Message("`case_weights` must be numbers: {}", error)) from None
    _check_length(values, "case_weights", n_cases)
    if (wrong := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        raise ValueError(
            Message(
                "`case_weights` must be finite and not negative; <case> {} has {:g}.",
                *(wrong[0], values[wrong[0]]),
            )
        )
    if not values.any():
        raise ValueError(Message("`case_weights` are all zero, so no <case> counts."))
    values /= values.max()
    return None if (values == 1).all() else values / values.mean()


def _check_groups(groups: ArrayLike, n_cases: int) -> IntArray:
    labels = np.asarray(groups, dtype=object)
    _check_length(labels, "case_groups", n_cases)
    codes = pd.factorize(labels)[0].astype(np.intp)
    if (codes < 0).any():
        template = "`case_groups` has a missing label, for <case> {}."
        raise ValueError(Message(template, codes.argmin()))
    return codes


def _check_length(values: np.ndarray, name: str, n_cases: int) -> None:
    if values.shape != (n_cases,):
        raise ValueError(
            Message(
                "{} needs one value for each of the {:case}; got shape {}.",
                *(Option(name), n_cases, str(values.shape)),
            )
        )
