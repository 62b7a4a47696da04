"""Build, train and evaluate a network that predicts rewards."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, Matrix
from skpure.embeddings._network_inputs import InputMap
from skpure.embeddings._network_records import NetworkFit, NetworkStart
from skpure.embeddings._torch import _networks
from skpure.embeddings._torch._runtime import resolve_device, seeded
from skpure.embeddings._torch._tangent import TangentKernel
from skpure.embeddings._torch._training import resolve_optimizer, train

MAX_TRAINING_ENTRIES = 200_000_000
# What "auto" means. Adam's usual rate suits any network, and the default network
# bears a faster one. Plain gradient descent needs more steps than Adam.
_LR, _DEFAULT_NETWORK_LR = 0.001, 0.003
_STEPS, _GRADIENT_DESCENT_STEPS = 400, 2000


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
        cpu = torch.device("cpu")
        with cpu, seeded(seed, cpu):  # whatever torch.set_default_device was given
            if self.module is not None:
                return _networks.own_network(self.module, rows)
            shape = rows.shape[1], int(self.width), int(self.depth)
            if self.init == "symmetric":
                return _networks.SymmetricNetwork(*shape)
            return _networks.experiment_network(*shape, float(self.dropout))


@dataclass(frozen=True)
class RewardNetwork:
    """Predicts ``fit.reward_mean + fit.reward_scale * network(to_inputs(x))``."""

    recipe: Recipe
    start: NetworkStart
    fit: NetworkFit

    @classmethod
    def untrained(cls, recipe: Recipe, X: Matrix, seed: int) -> Self:
        """Fit the scale of the inputs to `X`, and draw the initial weights."""
        resolve_device(recipe.device)
        inputs = recipe.fit_inputs(X)
        weights = _networks.get_weights(recipe.build(inputs(X[:2]), seed))
        return cls(recipe, NetworkStart(inputs, seed, weights), NetworkFit(weights))

    def to_inputs(self, X: Matrix) -> FloatArray:
        """Return rows as the network takes them."""
        return self.start.inputs(X)

    def network(self, X: Matrix) -> nn.Module:
        """Return the network for rows like those of `X`, on its device."""
        network = self.recipe.build(self.to_inputs(X[:2]), self.start.seed)
        _networks.set_weights(network, self.fit.weights)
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
        return self.fit.reward_mean + self.fit.reward_scale * np.concatenate(outputs)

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
        initial = replace(self, fit=NetworkFit(self.start.weights, mean, scale))
        if scale == 0:
            return initial
        network = initial.network(X)
        penalty = self.recipe.width * self.recipe.alpha / counts.sum()
        lr, max_epochs = initial._schedule(X, shares, penalty)
        losses = train(
            network,
            self.to_inputs(X),
            (means - mean) / scale,
            shares,
            penalty=penalty,
            optimizer=self.recipe.optimizer,
            lr=lr,
            max_epochs=max_epochs,
            seed=self.start.seed + 1,
        )
        weights = _networks.get_weights(network)
        return replace(self, fit=NetworkFit(weights, mean, scale, losses))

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
