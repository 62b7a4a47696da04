"""The arms as the user gave them, so that answers come back in the user's terms."""

import copy
from collections.abc import KeysView, Mapping
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import ParameterGrid, ParameterSampler

from skpure._text import arm_name, cell_text, column_titles
from skpure._typing import IntArray
from skpure._validation import check_aligned, count_rows, refuse_labels
from skpure.preprocessing._encoder import ArmEncoder
from skpure.preprocessing._input import as_table, level_name, needs_encoding

_MOST_NUMBERS_IN_NAME = 4  # more are features, which say less than the arm's number
# A copy keeps labels right if X is changed later, but a large pool cannot afford one.
_MOST_COPIED_CELLS = 5_000_000


class Arms(Protocol):
    """The user's description of a run's arms, in memory or in a campaign's file."""

    @property
    def encoder(self) -> ArmEncoder | None:
        """What turned them into numbers, if they were not numbers already."""

    def row(self, arm: int) -> Any:
        """One arm, in the form in which it was given."""

    def table(self, arms: IntArray) -> pd.DataFrame:
        """The arms' own columns, indexed by their labels, or else by `arms`."""


class GivenArms:
    """Arms that were passed as `X`."""

    def __init__(self, X: Any, encoder: ArmEncoder | None) -> None:
        is_large = getattr(X, "size", 0) > _MOST_COPIED_CELLS
        if isinstance(X, list | tuple):
            X = [dict(row) if isinstance(row, dict) else row for row in X]
        elif not is_large:
            X = X.copy() if sparse.issparse(X) else copy.copy(X)
        self._X, self.encoder = X, encoder

    def row(self, arm: int) -> Any:
        X = self._X
        if isinstance(X, pd.DataFrame):
            row = X.iloc[[arm]]  # as objects, or an integer beside a float becomes one
            return (row.astype(object) if row.dtypes.nunique() > 1 else row).iloc[0]
        if sparse.issparse(X):
            return X.tocsr()[[arm]]
        row = X.iloc[arm] if isinstance(X, pd.Series) else X[arm]
        return row.copy() if isinstance(row, dict | list | np.ndarray) else row

    def table(self, arms: IntArray) -> pd.DataFrame:
        X = self._X
        if isinstance(X, pd.DataFrame | pd.Series) or needs_encoding(X):
            return as_table(X).iloc[arms]
        return pd.DataFrame(index=arms)  # bare numbers have no names to give back


def as_rows(X: Any) -> Any:
    """`X` as something that can be indexed, and that is the same each time."""
    if isinstance(X, ParameterGrid | ParameterSampler | KeysView):
        return list(X)
    if isinstance(X, str):
        raise ValueError(f"X needs an entry for each arm. For one name, pass [{X!r}].")
    if isinstance(X, Mapping) and not sparse.issparse(X):
        as_table(X)  # its error says what to pass instead
    return X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)


def check_labels(
    described: Arms,
    n_arms: int,
    arms: Any = None,
    *,
    same: Any = None,
    **by_pull: Any,
) -> None:
    """Refuse pandas labels that would be taken for positions, or be paired wrongly."""
    refuse_labels(arms, "arm", n_arms, lambda rows: described.table(rows).index)
    rewards = by_pull.get("rewards")
    if isinstance(rewards, pd.Series) and rewards.index.name == "arm":
        arms = arms if np.ndim(arms) != 1 else pd.Index(arms)  # as from a groupby
    check_aligned(arms=arms, **by_pull)
    if isinstance(same, pd.Series | pd.DataFrame):
        labels = pd.RangeIndex(n_arms)
        if same.index.name != "arm":
            labels = described.table(labels.to_numpy()).index
        check_aligned(X=labels, same=same)


def by_position(X: Any, params: Mapping[str, Any]) -> dict[str, pd.Series]:
    """The Series among some parameters, unlabelled. None may reorder the arms `X`."""
    labelled = {k: v for k, v in params.items() if isinstance(v, pd.Series)}
    for name, series in labelled.items():
        table = GivenArms(X, None).table(np.arange(count_rows(X)))
        check_aligned(X=table, **{name: series})
        if series.index.dtype.kind not in "iuf":  # names, which a column may hold too
            for _, column in table.items():
                check_aligned(X=pd.Index(column.map(str)), **{name: series})
    return {name: series.reset_index(drop=True) for name, series in labelled.items()}


def default_encoder(X: Any, embedding: Any) -> ArmEncoder | None:
    """An unfitted encoder, if `X` needs one and no embedding takes it as it is."""
    if embedding is None and needs_encoding(X):
        return ArmEncoder().set_output(transform="default")
    return None


def take_inputs(estimator: Any, encoder: ArmEncoder) -> None:
    """Give an estimator the number and names of the columns that its encoder saw."""
    estimator.n_features_in_ = encoder.n_features_in_
    vars(estimator).pop("feature_names_in_", None)
    if hasattr(encoder, "feature_names_in_"):
        estimator.feature_names_in_ = encoder.feature_names_in_


def is_names(index: pd.Index) -> bool:
    """Whether an index was chosen by someone, rather than left over from counting."""
    return index.name is not None or index.dtype.kind != "i"


def join_arms(summary: pd.DataFrame, arms: Arms) -> pd.DataFrame:
    """A summary after the arms' labels and columns. A taken name gets " (arm)"."""
    own = arms.table(summary.index.to_numpy())
    has_labels = is_names(own.index) or not own.index.equals(summary.index)
    own = own.reset_index(drop=not has_labels, allow_duplicates=True)
    taken = {summary.index.name, *summary.columns}
    own = own.rename(columns=column_titles(own, "arm", taken, key=str))
    return pd.concat([own.set_axis(summary.index), summary], axis=1)


def name_arms(arms: Arms, rows: IntArray) -> list[str]:
    """Short names to draw: an arm's label, or else its cells, or else its number."""
    table = arms.table(rows)
    if is_names(table.index):
        labels = table.index.to_frame().itertuples(index=False)
        return list(map(arm_name, rows, labels))
    if table.shape[1] > _MOST_NUMBERS_IN_NAME and not needs_encoding(table):
        table = table.iloc[:, :0]
    return [
        arm_name(arm, map(_describe, table.columns, cells))
        for arm, cells in zip(rows, table.astype(object).to_numpy(), strict=True)
    ]


def _describe(column: Any, cell: Any) -> str:
    """A number means little without the name of its column."""
    if not isinstance(cell, Real | np.bool_) or not cell_text(cell):
        return level_name(cell)
    is_whole = isinstance(cell, Integral | np.bool_)
    return f"{column}={cell if is_whole else format(cell, '.4g')}"
