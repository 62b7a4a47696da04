"""The forms in which people list their arms, as one table of cells."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import check_array

from skpure._text import ISO_DATE
from skpure._typing import FloatArray

NAMES_COLUMN = "candidate"
# Stricter than float(), which also reads "nan", "1_0" and " 1".
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DURATION = re.compile(r"(-?\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?")
_DAY = pd.Timedelta(days=1)
_GRIDS = ParameterGrid | ParameterSampler


def holds_dicts(X: Any) -> bool:
    """Whether each arm is a dict, which need not have every key."""
    return isinstance(X, _GRIDS) or (
        isinstance(X, list | tuple | np.ndarray)
        and len(X) > 0
        and all(isinstance(row, Mapping) for row in X)
    )


def needs_encoding(X: Any) -> bool:
    """Whether `X` has dicts, words, dates or objects, and not just numbers."""
    if holds_dicts(X):
        return True
    if isinstance(X, pd.DataFrame):
        if any(dtype.kind in "Mm" for dtype in X.dtypes):
            return True
        X = X.select_dtypes(exclude=["number", "bool"])
    elif not isinstance(X, list | tuple | np.ndarray | pd.Series | pd.Index):
        return False
    elif hasattr(X, "dtype") and X.dtype.kind in "Mm":
        return True
    elif len(X) and all(isinstance(name, str) for name in X):
        return True  # names, even if they read as numbers
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OU":
        return False
    try:
        np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        # Rows of numbers whose lengths differ are a mistake, not objects.
        return not all(map(_is_row_of_numbers, X)) or isinstance(X, pd.DataFrame)
    return False


def _is_row_of_numbers(row: Any) -> bool:
    return isinstance(row, list | np.ndarray) and all(isinstance(x, Real) for x in row)


def as_table(X: Any) -> pd.DataFrame:
    """A row for each arm, with the values as they were given. A missing key is None."""
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X):
        raise TypeError("Sparse data is encoded already: use it without ArmEncoder.")
    if isinstance(X, Mapping):
        raise TypeError(
            "X must have one entry for each arm. Pass ParameterGrid(X) for every "
            "combination of these values, or pd.DataFrame(X) if they are columns."
        )
    if holds_dicts(X):
        rows = list(X)
        keys = dict.fromkeys(key for row in rows for key in row)
        columns = {key: _objects([row.get(key) for row in rows]) for key in keys}
        return pd.DataFrame(columns, index=range(len(rows)))
    if isinstance(X, pd.Series):
        return X.to_frame(NAMES_COLUMN if X.name is None else X.name)
    if isinstance(X, list | tuple) and len(X):
        # numpy would take a Pipeline, or a tuple in a cell, for another dimension.
        if all(isinstance(row, list | tuple | np.ndarray) for row in X):
            return pd.DataFrame(list(map(list, X)), dtype=object)
        X = _objects(X).to_numpy()
    array = np.asarray(X)
    if array.dtype.kind in "Mm":
        return pd.DataFrame(array if array.ndim > 1 else {NAMES_COLUMN: array})
    if array.ndim == 1 and not all(isinstance(name, Real) for name in array):
        return pd.DataFrame({NAMES_COLUMN: _objects(array.tolist())})
    return pd.DataFrame(check_array(array, dtype=None, ensure_all_finite=False))


def _objects(values: Any) -> pd.Series:
    return pd.Series(np.fromiter(values, dtype=object), dtype=object)


class ParsedColumn:
    """One column, both as text and as numbers."""

    def __init__(self, column: pd.Series) -> None:
        self.is_numeric = column.dtype.kind in "iuf"
        self._column = column

    @cached_property
    def texts(self) -> list[str]:
        """Each cell as the name of its level. A gap is empty."""
        return list(map(level_name, self._column.tolist()))

    @cached_property
    def numbers(self) -> FloatArray:
        """Each cell's value, or NaN if it is no finite number. Time counts in days."""
        if self.is_numeric:
            values = self._column.to_numpy(dtype=float, na_value=np.nan)
        else:
            levels = set(self.texts)
            known = {t: float(t) for t in levels if _NUMBER.fullmatch(t)}
            known |= _days(levels - known.keys())
            values = np.array([known.get(text, np.nan) for text in self.texts])
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def types(self) -> set[type]:
        """The types of the cells that are not gaps."""
        return set(map(type, self._column.dropna().tolist()))

    def texts_at(self, positions: Any) -> list[str]:
        """Some of `texts`, without the cost of the rest."""
        return list(map(level_name, self._column.iloc[positions].tolist()))


def _days(texts: set[str]) -> dict[str, float]:
    """Those that are ISO dates, in days since 1970, and those that are durations."""
    dates, spans = (
        list(filter(form.fullmatch, texts)) for form in (ISO_DATE, DURATION)
    )
    times = pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True)
    elapsed = times - pd.Timestamp("1970-01-01", tz="UTC")
    days = [*(elapsed / _DAY), *(pd.to_timedelta(spans, errors="coerce") / _DAY)]
    return dict(zip(dates + spans, days, strict=True))


def level_name(value: Any) -> str:
    """Text that is the same for equal values, in any process."""
    if isinstance(value, str | bool | np.bool_ | Integral):
        return str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, Real):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, BaseEstimator):
        text = value.__repr__(N_CHAR_MAX=10**9)  # repr() cuts long ones short
        return " ".join(text.split())
    name = getattr(value, "__qualname__", "<")
    return str(value) if "<" in name else name  # lambdas share their name
