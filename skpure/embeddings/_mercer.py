"""The embedding for rewards that are smooth in the sense of a kernel."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import Tags

from skpure._row_blocks import row_blocks
from skpure._rows import dense, stored_width, take
from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_number
from skpure.embeddings import _kernels
from skpure.embeddings._adapters import Kernel, on_dense_blocks, on_matrices
from skpure.embeddings._base import Embedding
from skpure.embeddings._factorise_kernel import check_symmetric, factorise_kernel
from skpure.embeddings._factorise_matrix import coordinates, factorise_matrix
from skpure.embeddings._factors import Factorisation, Request

_KERNELS: dict[str, Kernel] = {
    **kernel_metrics(),
    "rbf": _kernels.rbf,
    "tanimoto": _kernels.tanimoto,
    "ntk": _kernels.ntk,
}


class MercerEmbedding(Embedding):
    """Give each arm features whose inner products are a kernel's values.

    A reward of norm `C` in the kernel's Hilbert space is linear in the output `Z`,
    with coefficients of norm at most `C`. When nothing is truncated, ``Z @ Z.T`` is
    the Gram matrix. Read more in the :ref:`guide <embeddings>`.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        A positive semi-definite kernel: a name that
        :func:`~sklearn.metrics.pairwise.pairwise_kernels` knows, "tanimoto" for
        fingerprints, "ntk" for the tangent kernel of an infinitely wide ReLU
        network, or "precomputed" if `X` is the Gram matrix. A callable takes two
        matrices and returns their Gram matrix or, far more slowly, takes two rows
        and returns a number.
    gamma : "median" or float, default="median"
        The coefficient of the named kernels that have one. "median" is 1 over the
        median squared distance between rows, nearly equal ones aside. For
        "laplacian" and "chi2" the distance is the one in their exponent.
    kernel_params : dict, default=None
        Further arguments of the kernel, such as ``{"degree": 2}`` for "poly". "ntk"
        takes ``"depth"``, the number of layers of weights, by default 3.
    n_components : "auto", int or None, default="auto"
        How many components to keep. None keeps all. "auto" keeps all unless `X` is
        :ref:`large <embedding_sizes>`, and warns if it truncates. A number moves to
        the end of a tie between singular values rather than split it.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the choice of pivots in a large pool. Exact fits do not use it.

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
        The norm of each output column, in decreasing order. When nothing is
        truncated, their squares are the Gram matrix's eigenvalues.
    residual_ : float
        The largest norm that truncation removed from any fitted row. A reward of
        norm `C` differs by at most ``C * residual_`` from one linear in the output.
    gamma_ : float or None
        The coefficient used, or None if the kernel takes none.
    n_components_ : int
        The number of output columns.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all strings.

    See Also
    --------
    SVDEmbedding : For rewards that are linear in the given features.

    Examples
    --------
    >>> from skpure import MercerEmbedding
    >>> fingerprints = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 1]]
    >>> Z = MercerEmbedding(kernel="tanimoto").fit_transform(fingerprints)
    >>> (Z @ Z.T).round(2)
    array([[1.  , 0.67, 0.25],
           [0.67, 1.  , 0.5 ],
           [0.25, 0.5 , 1.  ]])
    """

    def __init__(
        self,
        kernel: str | Callable[..., Any] = "rbf",
        *,
        gamma: float | str = "median",
        kernel_params: Mapping[str, Any] | None = None,
        n_components: int | str | None = "auto",
        random_state: Seed = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.kernel_params = kernel_params
        self.n_components = n_components
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is("precomputed")
        return tags

    def _is(self, *names: str) -> bool:
        return isinstance(self.kernel, str) and self.kernel in names

    def _factorise(self, X: Matrix, request: Request) -> Factorisation:
        self._bind_kernel(X, request.first)
        if self._is("linear"):  # its Gram matrix would lose half the digits
            factors = factorise_matrix(X, request)
            self._basis = factors.basis
        elif self._is("precomputed"):
            _check_gram_matrix(X)
            factors = factorise_kernel(
                lambda rows, columns: dense(X[rows[:, None], columns]),
                X.diagonal,
                request,
            )
            self._basis = factors.landmarks
        else:
            gram = partial(self._block, X)
            factors = factorise_kernel(gram, partial(self._diagonal, X), request)
            self._basis = take(X, np.asarray(factors.landmarks))
        return factors

    def _coordinates(self, X: Matrix) -> Matrix:
        if self._is("linear"):
            return coordinates(X, self._basis)
        if self._is("precomputed"):
            return dense(X[:, self._basis])
        # The two may differ in kind: fitted on a sparse matrix, given a dense one.
        is_sparse = sparse.issparse(self._basis)
        return self._gram(sparse.csr_array(X) if is_sparse else dense(X), self._basis)

    def _gram(self, X: Matrix, Y: Matrix) -> FloatArray:
        """Return the fitted kernel between two blocks of rows."""
        return np.asarray(dense(self._function(X, Y)), dtype=np.float64)

    def _block(self, X: Matrix, rows: IntArray, columns: IntArray) -> FloatArray:
        Y = take(X, columns)
        parts = row_blocks(len(rows), stored_width(X) // 4)
        return np.vstack([self._gram(take(X, rows[part]), Y) for part in parts])

    def _diagonal(self, X: Matrix) -> FloatArray:
        if self._is("rbf", "laplacian", "tanimoto"):
            return np.ones(X.shape[0])
        blocks = (take(X, slice(i, i + 64)) for i in range(0, X.shape[0], 64))
        return np.concatenate([self._gram(A, A).diagonal().copy() for A in blocks])

    def _bind_kernel(self, X: Matrix, distinct: IntArray) -> None:
        """Check the kernel's parameters, and set `gamma_` and `_function`."""
        if not isinstance(self.kernel_params, Mapping | None):
            raise TypeError(
                f"kernel_params must be a dict or None; got {self.kernel_params!r}."
            )
        params = dict(self.kernel_params or {})
        self.gamma_: float | None = None
        if callable(self.kernel):
            self._function = on_matrices(partial(self.kernel, **params), X)
            return
        if not self._is("precomputed", *_KERNELS):
            raise ValueError(
                f"kernel must be a callable or one of "
                f"{sorted(['precomputed', *_KERNELS])}; got {self.kernel!r}."
            )

        function = _KERNELS["linear" if self._is("precomputed") else self.kernel]
        accepted = set(inspect.signature(function).parameters)
        accepted -= {"X", "Y", "dense_output"}
        if unknown := params.keys() - accepted:
            raise ValueError(
                f"kernel_params has {sorted(unknown)}, which kernel={self.kernel!r} "
                f"does not take. It takes {sorted(accepted) or 'no parameters'}."
            )
        if "gamma" in params and self.gamma != "median":
            raise ValueError("gamma is given twice: by itself and in kernel_params.")
        gamma = params.get("gamma", self.gamma)
        if not isinstance(gamma, str | None):
            gamma = check_number(gamma, "gamma")
        elif gamma != "median":
            raise ValueError(
                f'gamma must be "median" or a positive number; got {gamma!r}.'
            )
        if "gamma" in accepted:
            if gamma == "median":
                gamma = _kernels.median_gamma(X, distinct, self.kernel)
            params["gamma"] = self.gamma_ = gamma
        self._function = partial(function, **params)
        if self._is("chi2", "additive_chi2"):
            self._function = partial(on_dense_blocks, self._function)


def _check_gram_matrix(X: Matrix) -> None:
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            'With kernel="precomputed", X must be the square Gram matrix of the '
            f"arms; got shape {X.shape}."
        )
    scale, mirror = max(float(X.max()), -float(X.min())), X.T
    if sparse.issparse(X):
        check_symmetric(X, mirror, scale)
        return
    for rows in row_blocks(*X.shape):
        check_symmetric(take(X, rows), take(mirror, rows), scale)
