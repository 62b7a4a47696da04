"""Inner products of a network's per-row gradients, without stacking them.

For one row, the gradient of a linear layer's weight is the outer product of the
layer's input and the gradient at its output. So that layer adds
(Gram matrix of inputs) * (Gram matrix of output gradients), entry by entry.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from skpure.embeddings._torch._networks import as_input, recast
from skpure.embeddings._torch._runtime import differentiating

# For each group of parameters, a pair whose row-wise outer product is its gradient.
FactoredGradients = list[tuple[Tensor, Tensor]]


class Gradients:
    """The gradient of a network's output for each row alone, in eval mode.

    Parameters
    ----------
    network : torch.nn.Module
        It is copied, in double precision if it runs that way.
    probe : ndarray
        A few rows, on which the shortcut is checked for each linear layer.

    Attributes
    ----------
    size : int
        How many numbers the factors of one row hold.
    """

    def __init__(self, network: nn.Module, probe: np.ndarray) -> None:
        self._network = recast(network, torch.float64, probe)
        trainable = {
            name: weight
            for name, weight in self._network.named_parameters()
            if weight.requires_grad
        }
        self._layers = self._factorable_layers(probe)
        factored = {id(w) for layer in self._layers for w in layer.parameters()}
        self._others = {k: w for k, w in trainable.items() if id(w) not in factored}
        self.size = sum(w.numel() for w in self._others.values()) + sum(
            layer.in_features + layer.out_features + 2 for layer in self._layers
        )

    def factors(self, rows: np.ndarray) -> FactoredGradients:
        """Return the gradients at `rows`, factored, on the network's device."""
        inputs = as_input(rows, self._network)
        factors = list(self._linear_factors(self._layers, inputs).values())
        if self._others:
            stacked = self._stacked(inputs)
            factors.append((stacked, stacked.new_ones(len(inputs), 1)))
        return [(left.double(), right.double()) for left, right in factors]

    def _factorable_layers(self, probe: np.ndarray) -> list[nn.Linear]:
        """Find the linear layers whose factors really give their gradient.

        They do not if the weights are shared, frozen or applied along a sequence.
        """
        layers = [
            layer
            for layer in self._network.modules()
            if type(layer) is nn.Linear
            and all(weight.requires_grad for weight in layer.parameters())
            and dict(layer.named_parameters()).keys() <= {"weight", "bias"}
        ]
        inputs = as_input(probe, self._network)
        factors = self._linear_factors(layers, inputs)
        for i in range(len(inputs)):
            for layer, (left, right) in list(factors.items()):
                parts = self._row_gradient(inputs[i], list(layer.parameters()))
                true = torch.column_stack(tuple(parts))
                error = torch.outer(right[i], left[i]).sub_(true).norm()
                if not error <= 1e-4 * true.norm():
                    del factors[layer]
        return list(factors)

    def _linear_factors(
        self, layers: Sequence[nn.Linear], inputs: Tensor
    ) -> dict[nn.Linear, tuple[Tensor, Tensor]]:
        """Return the inputs and output gradients of layers that see each row once."""
        if not layers:
            return {}
        calls: dict[nn.Linear, list[tuple[Tensor, Tensor]]] = {k: [] for k in layers}

        def record(layer: Any, args: Any, kwargs: Any, output: Tensor) -> Tensor:
            seen = (args[0] if args else kwargs["input"]).detach()
            if layer.bias is not None:
                seen = nn.functional.pad(seen, (0, 1), value=1.0)
            calls[layer].append((seen, output))
            return output.clone()  # An in-place activation would overwrite it.

        hooks = [k.register_forward_hook(record, with_kwargs=True) for k in layers]
        try:
            with differentiating():
                total = self._network(inputs).sum()
        finally:
            for hook in hooks:
                hook.remove()
        once = {
            layer: made[0]
            for layer, made in calls.items()
            if len(made) == 1 and made[0][0].shape[:-1] == (len(inputs),)
        }
        if not once:
            return {}
        outputs = [output for _, output in once.values()]
        slopes = torch.autograd.grad(total, outputs, materialize_grads=True)
        return {k: (once[k][0], slope) for k, slope in zip(once, slopes, strict=True)}

    def _stacked(self, inputs: Tensor) -> Tensor:
        """Return one flat gradient a row for the parameters that do not factor."""

        def output(weights: dict[str, Tensor], row: Tensor) -> Tensor:
            return functional_call(self._network, weights, row[None]).sum()

        weights = {name: weight.detach() for name, weight in self._others.items()}
        try:
            with torch.no_grad(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "There is a performance drop")
                parts = list(vmap(grad(output), (None, 0))(weights, inputs).values())
        except RuntimeError:  # vmap covers no recurrent layer and no `if` on a value.
            others = list(self._others.values())
            by_row = [self._row_gradient(row, others) for row in inputs]
            parts = [torch.stack(part) for part in zip(*by_row, strict=True)]
        return torch.cat([part.reshape(len(inputs), -1) for part in parts], dim=1)

    def _row_gradient(self, row: Tensor, weights: Sequence[Tensor]) -> Sequence[Tensor]:
        with differentiating():
            output = self._network(row[None]).sum()
            return torch.autograd.grad(output, weights, materialize_grads=True)
