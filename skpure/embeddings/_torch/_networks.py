"""The two built-in networks, a user's own, and their weights as plain arrays."""

import copy
import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_HALVES = torch.bfloat16, torch.float16


def experiment_network(
    n_inputs: int, width: int, depth: int, dropout: float
) -> nn.Module:
    """Return ReLU layers as torch starts them, with dropout ahead of the last."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise([n_inputs] + [width] * (depth - 1)):
        layers += [nn.Linear(n_in, n_out), nn.ReLU()]
    return nn.Sequential(*layers, nn.Dropout(dropout), nn.Linear(width, 1))


class SymmetricNetwork(nn.Module):
    """Equation 2 of Zhu et al. (2021), started as in their Assumption 2.

    Two copies of one half-width network see the same input and enter with opposite
    signs, so the output starts at zero although the gradients do not.
    """

    def __init__(self, n_inputs: int, width: int, depth: int) -> None:
        super().__init__()
        sizes = [2 * n_inputs] + [width] * (depth - 1)
        self.hidden = nn.ModuleList()
        for n_in, n_out in pairwise(sizes):
            half = torch.randn(n_out // 2, n_in // 2) * math.sqrt(4 / width)
            self.hidden.append(_linear(torch.block_diag(half, half)))
        half = torch.randn(1, width // 2) * math.sqrt(2 / width)
        self.output = _linear(torch.cat([half, -half], dim=1))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([x, x], dim=1) / math.sqrt(2)
        for layer in self.hidden:
            x = layer(x).relu()
        return math.sqrt(x.shape[1]) * self.output(x)


def _linear(weight: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight)
    return layer


def own_network(module: Any, rows: np.ndarray) -> nn.Module:
    """Return a CPU copy of the user's module, checked on a few `rows`."""
    is_factory = callable(module) and not isinstance(module, nn.Module)
    network = module() if is_factory else copy.deepcopy(module)
    if not isinstance(network, nn.Module):
        raise TypeError(
            "module must be a torch.nn.Module, or a class or function that makes "
            f"one with no arguments; got {module!r}."
        )
    if not any(weight.requires_grad for weight in network.parameters()):
        raise ValueError("module has no trainable parameters, so it has no gradients.")
    network.cpu().eval()
    try:
        with torch.no_grad():  # This also gives lazy layers their weights.
            outputs = network(as_input(rows, network))
    except (RuntimeError, ValueError, IndexError) as error:
        raise ValueError(
            f"module failed on a batch of shape {rows.shape}: {error}. It is given "
            "flat rows; for images, begin it with torch.nn.Unflatten."
        ) from error
    found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs)
    if found not in [(len(rows),), (len(rows), 1)]:
        raise ValueError(
            f"module must return one number a row, but for {len(rows)} rows it "
            f"returned {found}."
        )
    # Half precision would round a training step away.
    is_half = any(weight.dtype in _HALVES for weight in network.parameters())
    return recast(network, torch.float32, rows) if is_half else network


def recast(network: nn.Module, dtype: torch.dtype, rows: np.ndarray) -> nn.Module:
    """Return a copy in eval mode, in `dtype` unless the module fixes its own."""
    other = copy.deepcopy(network).to(dtype).eval()
    try:
        other(as_input(rows, other))
    except RuntimeError:
        return copy.deepcopy(network).eval()
    return other


def as_input(values: np.ndarray, network: nn.Module) -> Tensor:
    """Copy `values` to the device and precision of `network`."""
    like = next(weight for weight in network.parameters() if weight.requires_grad)
    return torch.tensor(
        np.ascontiguousarray(values), dtype=like.dtype, device=like.device
    )


def predict(network: nn.Module, rows: np.ndarray) -> np.ndarray:
    """Return the network's output for each row, with dropout off."""
    with torch.no_grad():
        outputs = network.eval()(as_input(rows, network))
    return outputs.reshape(-1).double().cpu().numpy()


def get_weights(network: nn.Module) -> dict[str, np.ndarray]:
    """Return parameters and buffers as arrays, which load on any machine."""
    return {  # NumPy has no bfloat16
        name: (values.float() if values.dtype in _HALVES else values)
        .cpu()
        .numpy()
        .copy()
        for name, values in network.state_dict().items()
    }


def set_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Load what `get_weights` returned."""
    try:
        network.load_state_dict(
            {k: torch.tensor(v, device="cpu") for k, v in weights.items()}
        )
    except RuntimeError as error:
        raise ValueError(
            f"This is not the network that the weights were fitted for: {error}"
        ) from None
