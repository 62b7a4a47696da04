"""Algorithm 2: elimination by a network that is retrained after every round."""

from typing import Any, Self

from sklearn.base import clone

from skpure._messages import Message
from skpure._methods.elimination.neural import NeuralMethod
from skpure._rows import distinct_rows
from skpure._run.method import Method
from skpure._run.records import Deferred, Setting
from skpure._typing import Matrix, Seed
from skpure._validation import check_number
from skpure.embeddings._ntk import NTKEmbedding, start_network
from skpure.identifiers._base import Eliminating
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_schedule

MAX_ARMS = 5_000


@document_common
class NeuralElimination(Eliminating):
    """Eliminate the arms that a neural network predicts to be poor.

    This is Algorithm 2 of Zhu et al. (2021). Each round pulls by an optimal design
    on the network's gradients, retrains the network, and drops arms. It never
    certifies, and it can err far more often than `delta`. It needs
    torch and skorch. See :doc:`/methods/neural`.

    Parameters
    ----------
    allocation : float or None, default=None
        The paper's A, to which a round's pulls are proportional. None takes the
        value of the round's design.
    {rounds}
    {common_parameters}
    embedding : NTKEmbedding or None, default=None
        The network and how to train it; None means ``NTKEmbedding()``. It is
        cloned. An earlier step of a Pipeline is out of reach, and is not retrained.

    Attributes
    ----------
    {elimination_attributes}
    embedding_ : NTKEmbedding
        The embedding with the latest round's network.

    Examples
    --------
    >>> import numpy as np
    >>> from skpure.oracles import GaussianOracle
    >>> kelvin = np.arange(280, 380, 5)[:, None]
    >>> yields = 80 * np.exp(-(((kelvin[:, 0] - 310) / 12) ** 2))
    >>> oracle = GaussianOracle(yields, noise=5, random_state=0)
    >>> found = NeuralElimination(epsilon=5, random_state=0).fit(kelvin, oracle)
    >>> kelvin[found.best_arm_], found.guarantee_.kind
    (array([310]), 'estimated')
    """

    def __init__(
        self,
        *,
        allocation: float | None = None,
        zeta: float = 0.1,
        initial_tolerance: float | None = None,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        embedding: NTKEmbedding | None = None,
    ) -> None:
        super().__init__(
            epsilon=epsilon,
            delta=delta,
            noise=noise,
            reward_range=reward_range,
            greater_is_better=greater_is_better,
            max_pulls=max_pulls,
            random_state=random_state,
            verbose=verbose,
        )
        self.allocation = allocation
        self.zeta = zeta
        self.initial_tolerance = initial_tolerance
        self.embedding = embedding

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default embedding can be set too."""
        is_nested = any(name.startswith("embedding__") for name in params)
        if is_nested and params.get("embedding", self.embedding) is None:
            params["embedding"] = NTKEmbedding()
        return super().set_params(**params)

    @property
    def embedding_(self) -> NTKEmbedding:
        """The embedding with the latest round's network."""
        run = self._run
        assert isinstance(run.method, NeuralMethod)
        return run.method.gradient_features(run.state)[0]

    @property
    def _inner_embedding(self) -> None:
        return None  # the method applies its own, with new weights every round

    def _build(self, X: Matrix, setting: Setting) -> Method:
        schedule, allocation = check_schedule(self), self.allocation
        if allocation is not None:
            allocation = check_number(allocation, "allocation")
        if not isinstance(self.embedding, NTKEmbedding | None):
            raise TypeError(
                "embedding must be an NTKEmbedding, whose network is retrained; got "
                f"{self.embedding!r}. Put other transformers ahead in a Pipeline."
            )
        embedding = NTKEmbedding() if self.embedding is None else clone(self.embedding)
        if embedding.random_state is None:
            embedding.random_state = setting.seed()
        X, start = start_network(embedding, X)
        if X.shape[0] > MAX_ARMS and embedding.n_components in ("auto", None):
            raise ValueError(
                Message(
                    "There are {:arm}. Past {:,}, each round's design is too slow in "
                    "full dimension: pass NTKEmbedding(n_components=30), say, or use "
                    "`method='BayesianIdentifier'`, which is made for large pools.",
                    *(X.shape[0], MAX_ARMS),
                )
            )
        return NeuralMethod(
            allocation=allocation,
            X=Deferred.of(X),
            point_of=distinct_rows(X)[1],
            network=Deferred.of(start),
            template=self.embedding,
            **schedule,
        )
