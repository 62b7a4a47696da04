"""Checks of the arguments that several parts of the library share."""

import math
from collections.abc import Callable
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from skpure._messages import Message
from skpure._typing import FloatArray, IntArray, Matrix, Seed

# Sums of the squares of rewards must stay finite, with room to spare.
MAX_REWARD = 1e100


def check_number(
    value: Any, name: str, *, allow_zero: bool = False, below: float | None = None
) -> float:
    """Return `value` as a finite float that is positive, or zero if allowed."""
    check_scalar(
        value,
        name,
        Real,
        min_val=0,
        max_val=below,
        include_boundaries="left" if allow_zero else "neither",
    )
    if not math.isfinite(value):
        raise ValueError(f"{name} == {value}, must be finite.")
    return float(value)


def check_count(value: Any, name: str, *, minimum: int = 1) -> int:
    """Return `value` as an int of at least `minimum`."""
    return int(check_scalar(value, name, Integral, min_val=minimum))


def check_range(
    reward_range: Any, *, allow_infinite: bool = False
) -> tuple[float, float] | None:
    """Return `reward_range` as None or two floats, one of them infinite if allowed."""
    if reward_range is None:
        return None
    try:
        low, high = np.asarray(reward_range, dtype=float).tolist()
        if low < high and math.isinf(low) + math.isinf(high) <= allow_infinite:
            return low, high
    except (TypeError, ValueError):
        pass
    kind = "numbers, at most one infinite," if allow_infinite else "finite numbers"
    template = "`reward_range` must be two {} (low, high) with low < high; got {}."
    raise ValueError(Message(template, kind, repr(reward_range)))


def count_rows(X: Matrix) -> int:
    """Return the number of rows of anything that scikit-learn takes as `X`."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def check_features(estimator: BaseEstimator, X: Matrix, **options: Any) -> Matrix:
    """Return `X` as an array or a CSR matrix; if it has text, say how to encode it."""
    try:
        checked = validate_data(estimator, X, accept_sparse="csr", **options)
        if checked.dtype.kind not in "biuf":
            raise ValueError(f"X must hold numbers; got dtype {checked.dtype}.")
        return checked
    except (TypeError, ValueError):
        if (found := _find_text(X)) is None:
            raise
    raise ValueError(
        f"{type(estimator).__name__} needs numbers, but column {found[0]!r} of X "
        f"has {found[1]!r}. Encode categories in an earlier Pipeline step, such as "
        "skpure.preprocessing.ArmEncoder() or OneHotEncoder()."
    )


def _find_text(X: Matrix) -> tuple[Any, str] | None:
    """The first column with text that is no number, and that text."""
    if not isinstance(X, pd.DataFrame | pd.Series | np.ndarray | list | tuple):
        return None
    try:
        table = pd.DataFrame(X).select_dtypes(exclude="number")
    except (TypeError, ValueError):
        return None
    for name, column in table.items():
        for cell in column:
            try:
                if isinstance(cell, str):
                    float(cell)
            except ValueError:
                return name, str(cell)
    return None


def check_arms(arms: ArrayLike, n_arms: int) -> IntArray:
    """Return `arms` as a vector of row indices below `n_arms`."""
    return check_indices(arms, n_arms, "arm")


def check_cases(cases: ArrayLike, n_cases: int, arms: IntArray) -> IntArray:
    """Return `cases` as one index below `n_cases` for each entry of `arms`."""
    indices = check_indices(cases, n_cases, "case")
    if len(indices) != len(arms):
        raise ValueError(
            f"cases has length {len(indices)}, but arms has length {len(arms)}: each "
            "pull needs one of each."
        )
    return indices


def check_indices(values: ArrayLike, size: int, noun: str) -> IntArray:
    """Return `values` as a vector of indices below `size`, each that of a `noun`."""
    indices = np.atleast_1d(values)
    if indices.size and indices.dtype.kind == "b":
        raise ValueError(
            f"{noun}s must be integer row indices, not a mask: pass "
            "np.flatnonzero(mask)."
        )
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise ValueError(
            f"{noun}s must be a one-dimensional array of integer row indices; got "
            f"shape {indices.shape} and dtype {indices.dtype}."
        )
    unknown = indices[(indices < 0) | (indices >= size)]
    if unknown.size:
        raise ValueError(
            f"There is no {noun} {unknown[0]}: {noun}s run from 0 to {size - 1}."
        )
    return indices.astype(np.intp, copy=False)


def refuse_labels(
    values: Any, noun: str, n_rows: int, labels_at: Callable[[IntArray], pd.Index]
) -> None:
    """Refuse a pandas index that may name other rows than those at its positions.

    `labels_at` gives the user's labels of some rows. The index of one of skpure's own
    tables holds positions, and is called `noun`.
    """
    if not isinstance(values, pd.Index) or values.dtype.kind not in "iu":
        return
    positions = values.to_numpy()
    labels = labels_at(positions[(positions >= 0) & (positions < n_rows)])
    is_own = values.name == noun != labels.name
    if labels.dtype.kind in "iu" and not is_own and not labels.equals(values):
        raise ValueError(
            f"{noun}s are given by position, but this is an index, and the labels of "
            f"your table of {noun}s differ from its positions. For labels, pass "
            "table.index.get_indexer(labels); for positions, index.to_numpy()."
        )


def check_aligned(**columns: Any) -> None:
    """Refuse pandas objects with the same labels in different orders.

    Their entries are paired by position, where pandas would pair them by label.
    """
    labelled = [
        (name, column if isinstance(column, pd.Index) else column.index)
        for name, column in columns.items()
        if isinstance(column, pd.Index | pd.Series | pd.DataFrame)
    ]
    for (name, own), (other, theirs) in combinations(labelled, 2):
        is_same_set = len(own) == len(theirs) and set(own) == set(theirs)
        if is_same_set and not own.equals(theirs):
            raise ValueError(
                f"{name} and {other} have the same index labels in different orders. "
                f"Put {other} in the order of {name}, or, if it is in that order "
                f"already, pass its values without the index."
            )


def is_reward(values: FloatArray | float) -> Any:
    """Whether each value is a number that can be computed with."""
    return np.abs(values) <= np.float64(MAX_REWARD)


def check_rewards(rewards: ArrayLike | None, arms: IntArray) -> FloatArray:
    """Return `rewards` as one finite float for each entry of `arms`."""
    try:
        values = np.atleast_1d(np.asarray(rewards, dtype=float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"rewards must be numbers: {error}") from None
    if values.shape != arms.shape:
        raise ValueError(
            f"rewards has shape {values.shape}, but {len(arms)} pulls need "
            f"shape {arms.shape}."
        )
    if (bad := np.flatnonzero(~is_reward(values))).size:
        raise ValueError(
            f"rewards[{bad[0]}], for arm {arms[bad[0]]}, is {values[bad[0]]}: a "
            f"reward cannot be NaN or infinite, or beyond ±{MAX_REWARD:g}."
        )
    return values


def draw_entropy(random_state: Seed) -> int:
    """Turn any `random_state` into one integer, leaving global state alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63 - 1, dtype=np.int64))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return check_count(random_state, "random_state", minimum=0)
