"""The embedding whose features are a neural network's gradients."""

import copy
import warnings
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_count, check_number, draw_entropy
from skpure.embeddings._base import Embedding
from skpure.embeddings._factorise_kernel import factorise_kernel
from skpure.embeddings._factors import Factorisation, Request
from skpure.embeddings._network_records import NetworkFit, NetworkStart
from skpure.exceptions import TruncationWarning

if TYPE_CHECKING:
    from skpure.embeddings._torch._model import Recipe, RewardNetwork

MAX_WEIGHTS = 100_000_000


class NTKEmbedding(Embedding):
    """Describe each arm by the gradient of a network's output at that arm.

    With one gradient a row in `G`, and nothing truncated, the output `Z` has
    ``Z @ Z.T == G @ G.T / width``: the network's neural tangent kernel. `fit` uses
    the untrained network and `fit_rewards` trains it first. It needs torch and
    skorch. Read more in the :ref:`guide <neural>`.

    Parameters
    ----------
    module : torch.nn.Module, callable or None, default=None
        Your own network, or a class or function that makes it. It takes a batch of
        rows of `X`, unscaled, and returns one number for each. It is copied, and its
        weights are the initial ones. None builds a ReLU network.
    width : int, default=128
        Units in each hidden layer. With `module` it only sets the scale of the
        features and of the penalty.
    depth : int, default=3
        Layers of weights, so one more than the hidden layers.
    dropout : float, default=0.5
        The share of the last hidden layer dropped in training, with init="default".
    init : {"default", "symmetric"}, default="default"
        "default" is the network of the paper's experiments. "symmetric" is that of
        its theory, with no biases, no dropout and an output that starts at zero.
    epsilon_bar : float, default=0.1
        Drop the last components whose singular values sum to at most this.
        0 keeps all.
    alpha : float, default=1e-4
        Training adds ``width * alpha`` times the squared distance from the initial
        weights to the sum of squared errors of the standardised rewards.
    optimizer : str or torch optimizer class, default="auto"
        A class of ``torch.optim``, or its name. "auto" is "adam", or "sgd" (plain
        gradient descent) with init="symmetric".
    lr : "auto" or float, default="auto"
        The learning rate. For "sgd", "auto" is 1 over a bound on the loss's initial
        curvature. Otherwise it is 0.003 for the default network, and 0.001.
    max_epochs : "auto" or int, default="auto"
        Training steps, each on all pulled arms. "auto" is 400, or 2,000 for "sgd".
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N". "auto" takes CUDA if there is a GPU. Once fitted,
        the embedding transforms on the CPU wherever that GPU is missing.
    n_components : "auto", int or None, default="auto"
        The most components to keep. None sets no limit. "auto" sets one only if `X`
        is :ref:`large <embedding_sizes>`, and warns if that truncates.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the initial weights, dropout, and the pivots in a large pool.

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
        The norm of each output column, in decreasing order.
    residual_ : float
        The largest norm that truncation removed from any fitted row.
    weights_ : dict of ndarray
        The network's ``state_dict``, as arrays.
    initial_weights_ : dict of ndarray
        The same before training.
    loss_curve_ : ndarray
        Half the mean squared error of the standardised rewards at each step of the
        last training. It is empty if there was none.
    n_components_ : int
        The number of output columns.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all strings.

    See Also
    --------
    NeuralElimination : Retrains its own `embedding` after every round.
    MercerEmbedding : With ``kernel="ntk"``, the limit of infinite width.

    Examples
    --------
    >>> import numpy as np
    >>> from skpure import NTKEmbedding
    >>> doses = np.linspace(0, 40, 21)[:, None]
    >>> embedding = NTKEmbedding(epsilon_bar=0, random_state=0)
    >>> embedding.fit_transform(doses).shape
    (21, 21)
    >>> means = -np.abs(doses[:, 0] - 12)
    >>> embedding = embedding.fit_rewards(doses, means, counts=np.ones(21))
    >>> doses[embedding.predict_rewards(doses).argmax()]
    array([12.])
    """

    def __init__(
        self,
        module: Any = None,
        *,
        width: int = 128,
        depth: int = 3,
        dropout: float = 0.5,
        init: str = "default",
        epsilon_bar: float = 0.1,
        alpha: float = 1e-4,
        optimizer: Any = "auto",
        lr: float | str = "auto",
        max_epochs: int | str = "auto",
        device: str = "auto",
        n_components: int | str | None = "auto",
        random_state: Seed = None,
    ) -> None:
        self.module = module
        self.width = width
        self.depth = depth
        self.dropout = dropout
        self.init = init
        self.epsilon_bar = epsilon_bar
        self.alpha = alpha
        self.optimizer = optimizer
        self.lr = lr
        self.max_epochs = max_epochs
        self.device = device
        self.n_components = n_components
        self.random_state = random_state

    def fit_rewards(self, X: Matrix, means: ArrayLike, counts: ArrayLike) -> Self:
        """Train the network from its initial weights, then embed the rows of `X`.

        An earlier fit's initial weights and scaling of the inputs are kept.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_arms, n_features)
            One row for each arm, pulled or not.
        means : array-like of shape (n_arms,)
            Each arm's average reward. It is ignored, and may be NaN, if the arm's
            count is 0.
        counts : array-like of shape (n_arms,)
            How many pulls each average is over.

        Returns
        -------
        self : object
            The fitted embedding.
        """
        is_fitted = hasattr(self, "_model")
        X = self._check_input(X, reset=not is_fitted)
        means, counts = _check_averages(means, counts, X.shape[0])
        if is_fitted:
            model = replace(self._model, recipe=self._recipe())
        else:
            model = self._untrained_model(X)
        pulled = np.flatnonzero(counts)
        self._embed_with(model.trained(X[pulled], means[pulled], counts[pulled]), X)
        return self

    def predict_rewards(self, X: Matrix) -> FloatArray:
        """Return the network's output, in the units given to `fit_rewards`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Any rows, fitted or new.

        Returns
        -------
        means : ndarray of shape (n_rows,)
            The predicted mean rewards.
        """
        check_is_fitted(self, "singular_values_")
        return self._model.predict(self._check_input(X, reset=False))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        # What is fitted is all arrays, so only the user's module can be on a GPU.
        if hasattr(self.module, "cpu") and not isinstance(self.module, type):
            state["module"] = copy.deepcopy(self.module).cpu()
        return state

    def _embed(self, X: Matrix) -> FloatArray:
        return self._embed_with(self._untrained_model(X), X)

    def _embed_with(self, model: "RewardNetwork", X: Matrix) -> FloatArray:
        """Adopt `model`, and fit the components to its gradients on checked `X`."""
        # If this is interrupted, the old components must not pass for the new model's.
        self.__dict__.pop("singular_values_", None)
        self._model = model
        self.weights_, self.initial_weights_ = model.fit.weights, model.start.weights
        self.loss_curve_ = model.fit.losses
        return super()._embed(X)

    def _factorise(self, X: Matrix, request: Request) -> Factorisation:
        kernel = self._model.kernel(X)
        factors = factorise_kernel(kernel.block, kernel.diagonal, request)
        self._landmarks = X[factors.landmarks]
        # Singular values that were not computed sum to at least their 2-norm.
        leftover = 0.0 if factors.leftover is None else factors.leftover.sum()
        self._unseen_tail = leftover**0.5
        return factors

    def _n_wanted(self, singular_values: FloatArray) -> int:
        tails = np.cumsum(singular_values[::-1]) + self._unseen_tail
        return max(1, int(np.count_nonzero(tails > self.epsilon_bar)))

    def _coordinates(self, X: Matrix) -> FloatArray:
        rows, columns = np.arange(X.shape[0]), np.arange(self._landmarks.shape[0])
        return self._model.kernel(self._landmarks).against(X, rows, columns)

    def _untrained_model(self, X: Matrix) -> "RewardNetwork":
        from skpure.embeddings._torch._model import RewardNetwork

        seed = draw_entropy(self.random_state) % 2**63
        return RewardNetwork.untrained(self._recipe(), X, seed)

    def _recipe(self) -> "Recipe":
        from skpure.embeddings._torch._model import Recipe

        self._check_parameters()
        return Recipe(**{f.name: getattr(self, f.name) for f in fields(Recipe)})

    def _check_parameters(self) -> None:
        width = check_count(self.width, "width")
        depth = check_count(self.depth, "depth", minimum=2)
        check_number(self.dropout, "dropout", allow_zero=True, below=1)
        check_number(self.epsilon_bar, "epsilon_bar", allow_zero=True)
        check_number(self.alpha, "alpha", allow_zero=True)
        if self.lr != "auto":
            check_number(self.lr, "lr")
        if self.max_epochs != "auto":
            check_count(self.max_epochs, "max_epochs")
        self._checked_n_components()
        if self.init not in ("default", "symmetric"):
            raise ValueError(
                f'init must be "default" or "symmetric"; got {self.init!r}.'
            )
        if self.init == "symmetric" and self.module is not None:
            raise ValueError('init="symmetric" builds its own network: drop module.')
        if self.init == "symmetric" and width % 2:
            raise ValueError(f'init="symmetric" needs an even width; got {width}.')
        n_weights = width * (self.n_features_in_ + width * (depth - 2))
        if self.module is None and n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"{self.n_features_in_:,} features, width={width} and depth={depth} "
                f"make {n_weights:,} weights, and the limit is {MAX_WEIGHTS:,}. Use a "
                "smaller width, or reduce the features, for example with TruncatedSVD."
            )


def start_network(embedding: NTKEmbedding, X: Matrix) -> tuple[Matrix, NetworkStart]:
    """Return a checked copy of `X`, and the untrained network for it."""
    X = embedding._check_input(X, reset=True).copy()
    return X, embedding._untrained_model(X).start


@dataclass(frozen=True)
class Retrainer:
    """Trains one network again and again from its `start`, as `template` says."""

    template: NTKEmbedding | None
    start: NetworkStart

    def train(self, X: Matrix, means: FloatArray, counts: IntArray) -> NetworkFit:
        """Fit the mean rewards of the pulled arms `X`."""
        with _truncating_quietly():
            return self._restore(None).fit_rewards(X, means, counts)._model.fit

    def predict(self, fit: NetworkFit, X: Matrix) -> FloatArray:
        """Return the predicted mean reward of each row."""
        return self._restore(fit)._model.predict(X)

    def embed(
        self, fit: NetworkFit | None, X: Matrix
    ) -> tuple[NTKEmbedding, FloatArray]:
        """Return an embedding by the gradients at `fit` or at the start, and of `X`."""
        embedding = self._restore(fit)
        with _truncating_quietly():
            return embedding, embedding._embed_with(embedding._model, X)

    def _restore(self, fit: NetworkFit | None) -> NTKEmbedding:
        from skpure.embeddings._torch._model import RewardNetwork

        embedding = NTKEmbedding() if self.template is None else clone(self.template)
        embedding.random_state = self.start.seed
        embedding.n_features_in_ = len(self.start.inputs.shift)
        fit = fit or NetworkFit(self.start.weights)
        embedding._model = RewardNetwork(embedding._recipe(), self.start, fit)
        return embedding


def _truncating_quietly() -> warnings.catch_warnings:
    """The warning is about certificates, and a retrained network carries none."""
    return warnings.catch_warnings(action="ignore", category=TruncationWarning)


def _check_averages(
    means: ArrayLike, counts: ArrayLike, n_arms: int
) -> tuple[FloatArray, FloatArray]:
    means, counts = np.asarray(means, dtype=float), np.asarray(counts, dtype=float)
    if not means.shape == counts.shape == (n_arms,):
        raise ValueError(
            f"means and counts need one entry for each of the {n_arms} rows of X; got "
            f"shapes {means.shape} and {counts.shape}."
        )
    if not (np.isfinite(counts).all() and counts.min() >= 0 and counts.any()):
        raise ValueError("counts must be finite, not negative and not all zero.")
    if (bad := np.flatnonzero(~np.isfinite(means) & (counts > 0))).size:
        raise ValueError(f"means[{bad[0]}] is {means[bad[0]]}, for a pulled arm.")
    return means, counts
