"""The embedding for rewards that are linear in the given features."""

from skpure._typing import Matrix, Seed
from skpure.embeddings._base import Embedding
from skpure.embeddings._factorise_matrix import coordinates, factorise_matrix
from skpure.embeddings._factors import Factorisation, Request


class SVDEmbedding(Embedding):
    """Rotate the arms' features so that the most important come first.

    With :math:`X = U S V^T`, the output is :math:`Z = X V`. Nothing is centred or
    scaled, so a reward that is linear in `X` is linear in `Z` with no larger norm,
    and ``Z @ Z.T`` is ``X @ X.T``. Read more in the :ref:`guide <embeddings>`.

    Parameters
    ----------
    n_components : "auto", int or None, default="auto"
        How many components to keep. None keeps all. "auto" keeps all unless `X` is
        :ref:`large <embedding_sizes>`, and warns if it truncates. A number moves to
        the end of a tie between singular values rather than split it.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the randomised SVD of a large matrix. Exact fits do not use it.

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
        The norm of each output column, in decreasing order.
    residual_ : float
        The largest norm that truncation removed from any fitted row. A reward of
        norm `C` differs by at most ``C * residual_`` from one linear in the output.
    n_components_ : int
        The number of output columns.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all strings.

    See Also
    --------
    MercerEmbedding : For rewards that are smooth but not linear.

    Examples
    --------
    >>> from skpure import SVDEmbedding
    >>> X = [[3.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 0.5]]
    >>> embedding = SVDEmbedding(n_components=2).fit(X)
    >>> embedding.singular_values_
    array([4., 3.])
    >>> embedding.residual_
    0.5
    """

    def __init__(
        self, n_components: int | str | None = "auto", *, random_state: Seed = None
    ) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _factorise(self, X: Matrix, request: Request) -> Factorisation:
        factors = factorise_matrix(X, request)
        self._basis = factors.basis
        return factors

    def _coordinates(self, X: Matrix) -> Matrix:
        return coordinates(X, self._basis)
