"""What all embeddings share: checking, truncating and transforming."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skpure._row_blocks import row_blocks
from skpure._rows import canonical, distinct_rows, squared_norms, stored_width, take
from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_count, check_features, draw_entropy
from skpure._warn import warn
from skpure.embeddings._factors import Factorisation, Request
from skpure.embeddings._spectrum import cut_points, fix_basis
from skpure.exceptions import TruncationWarning

# Rounding error counts as a residual once it is this share of the rows' spread.
_VISIBLE_ROUNDING = 1e-4


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """Base of the transformers from arms to features ordered by singular value."""

    n_components: int | str | None
    random_state: Seed

    @abstractmethod
    def _factorise(self, X: Matrix, request: Request) -> Factorisation:
        """Fit to checked `X`, and keep what `_coordinates` needs."""

    @abstractmethod
    def _coordinates(self, X: Matrix) -> Matrix:
        """Return what the weights of the factors apply to, for a block of rows."""

    def _n_wanted(self, singular_values: FloatArray) -> int:
        """Return how many components are worth keeping, `n_components` aside."""
        return len(singular_values)

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Learn the embedding of the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_arms, n_features)
            One row for each arm.
        y : object, default=None
            Ignored, so that a Pipeline can carry an oracle past this step.

        Returns
        -------
        self : object
            The fitted embedding.
        """
        self._embed(self._check_input(X, reset=True))
        return self

    def fit_transform(self, X: Matrix, y: Any = None) -> FloatArray:
        """Learn the embedding of the rows of `X`, and return their features.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_arms, n_features)
            One row for each arm.
        y : object, default=None
            Ignored, so that a Pipeline can carry an oracle past this step.

        Returns
        -------
        Z : ndarray of shape (n_arms, n_components)
            The features. Equal rows of `X` get exactly equal rows.
        """
        return self._embed(self._check_input(X, reset=True))

    def transform(self, X: Matrix) -> FloatArray:
        """Project rows, fitted or new, on the fitted components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The rows to embed.

        Returns
        -------
        Z : ndarray of shape (n_rows, n_components)
            The features. `residual_` does not cover rows that were not fitted.
        """
        check_is_fitted(self, "singular_values_")
        X = self._check_input(X, reset=False)
        features = np.zeros((X.shape[0], self.n_components_))
        if self._weights.any():
            width = stored_width(X) + min(len(self._weights), 4096)
            for rows in row_blocks(X.shape[0], width):
                features[rows] = self._coordinates(take(X, rows)) @ self._weights
            _equalise(features, *distinct_rows(X))
        return features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_input(self, X: Matrix, *, reset: bool) -> Matrix:
        X = check_features(self, X, reset=reset)
        return canonical(X) if sparse.issparse(X) else X

    def _checked_n_components(self) -> int | str | None:
        if not isinstance(self.n_components, str | None):
            return check_count(self.n_components, "n_components")
        if self.n_components not in ("auto", None):
            raise ValueError(
                'n_components must be "auto", None or a positive integer; got '
                f"{self.n_components!r}."
            )
        return self.n_components

    def _embed(self, X: Matrix) -> FloatArray:
        """Fit to checked `X`, and return its features."""
        n_components = self._checked_n_components()
        rng = np.random.default_rng(draw_entropy(self.random_state))
        first, inverse = distinct_rows(X)
        factors = self._factorise(X, Request(first, inverse, n_components, rng))

        n_wanted = self._n_wanted(factors.singular_values)
        if isinstance(n_components, int):
            n_wanted = min(n_wanted, n_components)
        n_kept = _nearest_cut(factors, n_wanted)
        residual = _residual(factors, n_kept, has_spread=len(first) > 1)
        is_unasked = factors.leftover is not None and n_kept < n_wanted

        factors = _truncate(factors, n_kept)
        fix_basis(factors.features, factors.weights, factors.singular_values)
        _equalise(factors.features, first, inverse)
        self._weights, self._rounding = factors.weights, factors.rounding
        self.n_components_ = len(factors.singular_values)
        self.residual_ = residual
        self.singular_values_ = factors.singular_values
        if is_unasked:
            self._warn_of_truncation(X.shape, n_kept)
        return factors.features

    def _warn_of_truncation(self, shape: tuple[int, int], n_kept: int) -> None:
        warn(
            f"X is {shape[0]:,} x {shape[1]:,}, too large to embed exactly, so "
            f"{type(self).__name__} kept {n_kept} components and cut a "
            f"norm of up to residual_ = {self.residual_:.3g} from a row. An "
            "identifier later in a Pipeline cannot see that. To keep a certificate "
            "that rests on the features honest, pass this step as the identifier's "
            "embedding=, or give the identifier misspecification=C * residual_. "
            "Set n_components to choose the size yourself.",
            TruncationWarning,
        )


def _nearest_cut(factors: Factorisation, n_wanted: int) -> int:
    """Return the first cut from `n_wanted` on that splits no tie, else the last."""
    cuts = cut_points(factors.singular_values)
    if factors.leftover is not None:
        cuts = cuts[:-1]  # the last tie may go on past what was computed
    if not len(cuts):
        return 0
    return int(cuts[cuts >= min(n_wanted, cuts[-1])][0])


def _residual(factors: Factorisation, n_kept: int, *, has_spread: bool) -> float:
    """Return the largest norm that a row loses if `n_kept` components stay."""
    features = factors.features
    squares = squared_norms(features[:, n_kept:])
    if factors.leftover is not None:
        squares += factors.leftover
    if has_spread and factors.rounding:
        spread = np.ptp(features, axis=0).max(initial=0)
        if factors.rounding > _VISIBLE_ROUNDING * min(spread, factors.finest_detail):
            squares += factors.rounding**2
    return float(np.sqrt(squares.max()))


def _truncate(factors: Factorisation, n_kept: int) -> Factorisation:
    """Keep `n_kept` components, or in place of none a column of zeros."""
    features, weights = factors.features, factors.weights
    if n_kept == 0:
        zeros = np.zeros((len(features), 1)), np.zeros(1), np.zeros((len(weights), 1))
        return Factorisation(*zeros, rounding=factors.rounding)
    if features.flags.c_contiguous and 2 * n_kept > features.shape[1]:
        # Close the gaps in place: a copy would double the peak memory.
        packed = features.ravel()[: len(features) * n_kept].reshape(-1, n_kept)
        for rows in row_blocks(*features.shape):
            packed[rows] = features[rows, :n_kept]
    else:
        packed = features[:, :n_kept].copy()
    return replace(
        factors,
        features=packed,
        singular_values=factors.singular_values[:n_kept],
        weights=weights[:, :n_kept].copy(),
    )


def _equalise(features: FloatArray, first: IntArray, inverse: IntArray) -> None:
    """Make equal rows' features equal to the last bit, which BLAS does not."""
    twins = first[inverse]
    copies = np.flatnonzero(twins != np.arange(len(twins)))
    for part in row_blocks(len(copies), features.shape[1]):
        features[copies[part]] = features[twins[copies[part]]]
