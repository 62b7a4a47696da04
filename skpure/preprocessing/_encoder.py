"""The transformer that joins the columns' terms into features."""

import copy
from collections.abc import Mapping
from dataclasses import asdict
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skpure._typing import Matrix
from skpure.preprocessing._codings import CODINGS, Coding, Levels, TermValues
from skpure.preprocessing._input import ParsedColumn, as_table, holds_dicts
from skpure.preprocessing._kinds import guess_kind

# Arms that have only labels get an indicator each, or a linear method would take them
# for one arm. Past this many, so wide a matrix costs more than such a method gains.
_MOST_INDICATED = 1000
_INTERCEPT = (-1, "intercept")


class ArmEncoder(TransformerMixin, BaseEstimator):
    """Encode arms that are described by numbers, categories, text or objects.

    Each column gets a kind, and features that spread the arms about as much as any
    other column's do. Read more in :ref:`column-kinds`.

    ``X`` is a DataFrame, a list of dicts, a ``ParameterGrid``, a list of names or a
    two-dimensional array. None, NaN and a missing key are one level of their column.
    Dates and durations are numbers. Tuples, estimators and other objects are levels,
    by how they print.

    Parameters
    ----------
    kinds : dict or None, default=None
        "numeric", "categorical", "text", "sequence" or "label" for some columns, by
        name. The others' kinds are guessed.

    Attributes
    ----------
    kinds_ : dict
        The kind of every column.
    sparse_output_ : bool
        Whether ``transform`` gives a sparse array, since most features are zero.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, unless ``X`` had none.

    Examples
    --------
    >>> from sklearn.model_selection import ParameterGrid
    >>> grid = ParameterGrid({"C": [0.1, 1, 10], "weight": [None, "balanced"]})
    >>> encoder = ArmEncoder().fit(grid)
    >>> encoder.kinds_
    {'C': 'numeric', 'weight': 'categorical'}
    >>> encoder.get_feature_names_out().tolist()
    ['C', 'weight=', 'weight=balanced']
    >>> encoder.transform([{"C": 10, "weight": "balanced"}]).round(2)
    array([[1.22, 0.  , 1.  ]])
    """

    # Each is a column's position and a term. Constant ones never become features.
    _features: list[tuple[int, str]]

    def __init__(self, *, kinds: Mapping[str, str] | None = None) -> None:
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide each column's kind, scale and levels.

        Parameters
        ----------
        X : DataFrame, list of dicts, ParameterGrid, list of names or array-like
            One entry for each arm.
        y : None
            Ignored.

        Returns
        -------
        self : ArmEncoder
            The encoder, fitted.
        """
        columns = self._columns(X, reset=True)
        check_kinds(stated := dict(self.kinds or {}), list(columns), "kinds")
        self.kinds_ = {
            name: stated.get(name) or guess_kind(name, cells).kind
            for name, cells in columns.items()
        }
        codings = [CODINGS[self.kinds_[n]].learn(cells) for n, cells in columns.items()]
        self._start(codings, columns)
        if not self._features and len(X) <= _MOST_INDICATED:
            self._start([Levels()] * len(columns), columns)
        self._features = self._features or [_INTERCEPT]
        return self

    def transform(self, X: Any) -> Matrix:
        """Encode arms. A level or word that was never seen has no feature.

        Parameters
        ----------
        X : DataFrame, list of dicts, ParameterGrid, list of names or array-like
            One entry for each arm.

        Returns
        -------
        features : {ndarray, sparse array} of shape (n_arms, n_features_out)
            The features.
        """
        check_is_fitted(self)
        terms = self._terms(self._columns(X, reset=False))
        keys = [(i, name) for i, each in enumerate(terms) for name in each.names]
        ones = sparse.csr_array(np.ones((terms[0].values.shape[0], 1)))
        values = sparse.hstack([*(each.values for each in terms), ones], format="csr")
        # A last column of zeros stands for every feature that these arms lack.
        values.resize((values.shape[0], values.shape[1] + 1))
        places = {key: place for place, key in enumerate([*keys, _INTERCEPT])}
        features = values[:, [places.get(key, -1) for key in self._features]]
        features.sort_indices()
        outputs = getattr(self, "_sklearn_output_config", {})  # from set_output
        output = outputs.get("transform", get_config()["transform_output"])
        if not self.sparse_output_ or output != "default":
            return features.toarray()
        # Many of scikit-learn's estimators refuse 64-bit indices.
        where = features.indices.astype(np.int32), features.indptr.astype(np.int32)
        return sparse.csr_array((features.data, *where), shape=features.shape)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name the features, such as ``dose``, ``base=CsF`` or ``prompt:please``.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            The names of the columns. None means those that ``fit`` saw.

        Returns
        -------
        names : ndarray of str
            A name for each feature.
        """
        check_is_fitted(self)
        own = list(self.kinds_)
        given = own if input_features is None else np.asarray(input_features).tolist()
        if hasattr(self, "feature_names_in_") and given != own:
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != len(own):
            raise ValueError(f"input_features should have length equal to {len(own)}.")
        columns = [*given, ""]  # the intercept belongs to none
        return np.array([columns[i] + term for i, term in self._features], dtype=object)

    def to_dict(self) -> dict[str, Any]:
        """Return the fitted state as JSON values, for :meth:`from_dict`."""
        check_is_fitted(self)
        kind_of = {coding: kind for kind, coding in CODINGS.items()}
        return {
            "columns": [
                {"name": n, "kind": k, "coding": kind_of[type(c)], "state": asdict(c)}
                for (n, k), c in zip(self.kinds_.items(), self._codings, strict=True)
            ],
            "named": hasattr(self, "feature_names_in_"),
            "features": list(map(list, self._features)),
            "sparse": self.sparse_output_,
        }

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a fitted encoder.

        Parameters
        ----------
        state : dict
            What :meth:`to_dict` returned.

        Returns
        -------
        encoder : ArmEncoder
            The encoder, fitted.
        """
        columns = state["columns"]
        kinds = {column["name"]: column["kind"] for column in columns}
        self = cls(kinds=kinds)
        self.kinds_, self.n_features_in_ = dict(kinds), len(kinds)
        if state["named"]:
            self.feature_names_in_ = np.array(list(kinds), dtype=object)
        self.sparse_output_ = state["sparse"]
        self._codings = [CODINGS[c["coding"]](**c["state"]) for c in columns]
        self._features = [(i, term) for i, term in state["features"]]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.dict = True
        return tags

    def _extended(self, X: Any, n_known: int) -> Self:
        """A copy for all the arms of `X`, which encodes the first `n_known` as this.

        Each term that only later arms have becomes a further feature.
        """
        grown, columns = copy.deepcopy(self), self._columns(X, reset=False)
        pairs = zip(self._codings, columns.values(), strict=True)
        grown._codings = [coding.extended(cells, n_known) for coding, cells in pairs]
        further = set()
        for i, (names, values) in enumerate(grown._terms(columns)):
            is_new = abs(values[n_known:]).sum(axis=0) > 0
            is_new &= abs(values[:n_known]).sum(axis=0) == 0
            further |= {(i, name) for name in compress(names, is_new)}
        grown._features += sorted(further - set(self._features))
        grown.sparse_output_ |= len(further) > _MOST_INDICATED
        return grown

    def _columns(self, X: Any, reset: bool) -> dict[str, ParsedColumn]:
        table = as_table(X)
        if not all(isinstance(name, int) for name in table.columns):
            table = table.rename(columns=str)
        if holds_dicts(X) and not reset:
            if unknown := [name for name in table if name not in self.kinds_]:
                raise ValueError(
                    f"These arms have the key {unknown[0]!r}, but the encoder knows "
                    f"only {', '.join(self.kinds_)}."
                )
            table = table.reindex(columns=list(self.kinds_))
        if table.empty:
            raise ValueError(
                f"X needs an arm and a column; its shape is {table.shape}."
            )
        if table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"X has two columns called {name!r}.")
        validate_data(self, table, reset=reset, skip_check_array=True)
        numbered = [f"x{position}" for position in range(table.shape[1])]
        names = getattr(self, "feature_names_in_", numbered)
        return {
            n: ParsedColumn(c) for n, (_, c) in zip(names, table.items(), strict=True)
        }

    def _terms(self, columns: dict[str, ParsedColumn]) -> list[TermValues]:
        pairs = zip(self._codings, columns.values(), strict=True)
        return [coding.terms(cells) for coding, cells in pairs]

    def _start(self, codings: list[Coding], columns: dict[str, ParsedColumn]) -> None:
        """Make a feature of each term that differs between the arms."""
        self._codings, self._features = codings, []
        n_filled = 0.0  # features of an average arm that are not zero
        for i, (names, values) in enumerate(self._terms(columns)):
            if not names:
                continue
            varies = (values.max(axis=0) - values.min(axis=0)).toarray().ravel() > 0
            self._features += sorted((i, name) for name in compress(names, varies))
            n_filled += varies[values.indices].sum() / values.shape[0]
        self.sparse_output_ = bool(0 < 2 * n_filled <= len(self._features))


def check_kinds(kinds: Mapping[str, str], columns: list[str], parameter: str) -> None:
    """Refuse the kind of a column that is not there, and a kind that does not exist."""
    for name, kind in kinds.items():
        if name not in columns:
            raise ValueError(
                f"{parameter} names {name!r}, but the columns are {columns}."
            )
        if kind not in CODINGS:
            raise ValueError(f"The kind {kind!r} is not one of {list(CODINGS)}.")
