"""A network that predicts rewards, held as arrays so that it loads on any machine."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, Matrix
from skpure.embeddings._network_inputs import InputMap
from skpure.embeddings._torch import _networks
from skpure.embeddings._torch._runtime import resolve_device, seeded
from skpure.embeddings._torch._tangent import TangentKernel
from skpure.embeddings._torch._training import resolve_optimizer, train

MAX_TRAINING_ENTRIES = 200_000_000
# What "auto" means. Adam's usual rate suits any network, and the default network
# bears a faster one. Plain gradient descent needs more steps than Adam.
_LR, _DEFAULT_NETWORK_LR = 0.001, 0.003
_STEPS, _GRADIENT_DESCENT_STEPS = 400, 2000

Weights = dict[str, np.ndarray]


@dataclass
class Recipe:
    """The parameters of `NTKEmbedding` that say how to build and train a network."""

    module: Any
    width: int
    depth: int
    dropout: float
    init: str
    alpha: float
    optimizer: Any
    lr: float | str
    max_epochs: int | str
    device: str

    def __post_init__(self) -> None:
        if isinstance(self.module, nn.Module):
            self.module = copy.deepcopy(self.module).cpu()
        if self.optimizer == "auto":
            self.optimizer = "sgd" if self.init == "symmetric" else "adam"
        self.optimizer = resolve_optimizer(self.optimizer)

    def fit_inputs(self, X: Matrix) -> InputMap:
        """Choose how rows like those of `X` enter the network."""
        if self.module is not None:  # It may be trained on just this scale.
            return InputMap.identity(X)
        if self.init == "symmetric":
            return InputMap.without_biases(X)
        return InputMap.to_unit_ball(X)

    def build(self, rows: FloatArray, seed: int) -> nn.Module:
        """Make the untrained network on the CPU, so that `seed` fixes it anywhere."""
        with seeded(seed, torch.device("cpu")):
            if self.module is not None:
                return _networks.own_network(self.module, rows)
            shape = rows.shape[1], int(self.width), int(self.depth)
            if self.init == "symmetric":
                return _networks.SymmetricNetwork(*shape)
            return _networks.experiment_network(*shape, float(self.dropout))


@dataclass(frozen=True)
class RewardModel:
    """Predicts ``reward_mean + reward_scale * network(to_inputs(x))``."""

    recipe: Recipe
    to_inputs: InputMap
    seed: int
    initial_weights: Weights
    weights: Weights
    reward_mean: float = 0.0
    reward_scale: float = 1.0
    losses: FloatArray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def untrained(cls, recipe: Recipe, X: Matrix, seed: int) -> Self:
        """Fit the scale of the inputs to `X`, and draw the initial weights."""
        resolve_device(recipe.device)
        to_inputs = recipe.fit_inputs(X)
        weights = _networks.get_weights(recipe.build(to_inputs(X[:2]), seed))
        return cls(recipe, to_inputs, seed, weights, weights)

    def export_start(self) -> dict[str, Any]:
        """Return what training never changes, as arrays and JSON values."""
        return {
            "inputs": dict(vars(self.to_inputs)),
            "seed": self.seed,
            "weights": self.initial_weights,
        }

    def export_fit(self) -> dict[str, Any]:
        """Return what training has found, likewise."""
        names = "weights", "reward_mean", "reward_scale", "losses"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def restore(
        cls, recipe: Recipe, start: dict[str, Any], fit: dict[str, Any] | None
    ) -> Self:
        """Undo the two exports. With no `fit`, the network is untrained."""
        to_inputs, weights = InputMap(**start["inputs"]), start["weights"]
        fit = fit or {"weights": weights}
        return cls(recipe, to_inputs, start["seed"], weights, **fit)

    def network(self, X: Matrix) -> nn.Module:
        """Return the network for rows like those of `X`, on its device."""
        network = self.recipe.build(self.to_inputs(X[:2]), self.seed)
        _networks.set_weights(network, self.weights)
        return network.to(resolve_device(self.recipe.device, strict=False))

    def kernel(self, X: Matrix) -> TangentKernel:
        """Return the tangent kernel against the rows of `X`."""
        return TangentKernel(self.network(X), X, self.to_inputs, self.recipe.width)

    def predict(self, X: Matrix) -> FloatArray:
        """Return the predicted mean reward of each row."""
        network = self.network(X)
        outputs = [
            _networks.predict(network, self.to_inputs(X[rows]))
            for rows in row_blocks(X.shape[0], X.shape[1] + self.recipe.width)
        ]
        return self.reward_mean + self.reward_scale * np.concatenate(outputs)

    def trained(self, X: Matrix, means: FloatArray, counts: FloatArray) -> Self:
        """Run Algorithm 5 from the initial weights, on the pulled arms `X`."""
        if X.shape[0] * X.shape[1] > MAX_TRAINING_ENTRIES:
            raise ValueError(
                f"Training on {X.shape[0]:,} pulled arms with {X.shape[1]:,} features "
                f"is past the limit of {MAX_TRAINING_ENTRIES:,} entries. Reduce the "
                "features first, for example with TruncatedSVD."
            )
        shares = counts / counts.sum()
        mean = float(means[0] + shares @ (means - means[0]))  # exact if all are equal
        scale = float(np.sqrt(shares @ (means - mean) ** 2))
        start = replace(
            self,
            weights=self.initial_weights,
            reward_mean=mean,
            reward_scale=scale,
            losses=np.empty(0),
        )
        if scale == 0:
            return start
        network = start.network(X)
        penalty = self.recipe.width * self.recipe.alpha / counts.sum()
        lr, max_epochs = start._schedule(X, shares, penalty)
        losses = train(
            network,
            self.to_inputs(X),
            (means - mean) / scale,
            shares,
            penalty=penalty,
            optimizer=self.recipe.optimizer,
            lr=lr,
            max_epochs=max_epochs,
            seed=self.seed + 1,
        )
        return replace(start, weights=_networks.get_weights(network), losses=losses)

    def _schedule(
        self, X: Matrix, shares: FloatArray, penalty: float
    ) -> tuple[float, int]:
        """Return the learning rate and the number of steps, with "auto" worked out."""
        recipe = self.recipe
        optimizer = getattr(recipe.optimizer, "func", recipe.optimizer)
        is_gradient_descent = optimizer is torch.optim.SGD
        if recipe.lr != "auto":
            lr = float(recipe.lr)
        elif is_gradient_descent:
            curvature = recipe.width * shares @ self.kernel(X).diagonal() + penalty
            lr = 1 / float(curvature or 1)
        else:
            is_default = recipe.module is None and recipe.init == "default"
            lr = _DEFAULT_NETWORK_LR if is_default else _LR
        if recipe.max_epochs != "auto":
            return lr, int(recipe.max_epochs)
        return lr, _GRADIENT_DESCENT_STEPS if is_gradient_descent else _STEPS
