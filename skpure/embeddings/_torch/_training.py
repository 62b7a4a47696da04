"""Weighted least squares with a pull towards the initial weights, through skorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from torch import Tensor, nn

from skpure.embeddings._torch._networks import as_input
from skpure.embeddings._torch._runtime import seeded

Optimizer = Callable[..., torch.optim.Optimizer]


def resolve_optimizer(optimizer: Any) -> Optimizer:
    """Return `optimizer` itself, or the class of ``torch.optim`` that it names."""
    if callable(optimizer):
        return optimizer
    known = {
        name.lower(): value
        for name, value in vars(torch.optim).items()
        if isinstance(value, type) and torch.optim.Optimizer in value.__mro__[1:]
    }
    if str(optimizer).lower() not in known:
        raise ValueError(
            f'optimizer must be "auto", a torch optimizer class or one of '
            f"{sorted(known)}; got {optimizer!r}."
        )
    return known[optimizer.lower()]


class _RewardNet(NeuralNet):
    """Minimises ``sum(shares * (f(X) - y)**2) / 2 + penalty * |θ - θ₀|² / 2``."""

    def __init__(self, *args: Any, shares: Tensor, penalty: float, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.shares = shares
        self.penalty = penalty

    def get_default_callbacks(self) -> list[Any]:
        return []  # Timing and printing would double the cost of a step.

    def initialize_module(self) -> "_RewardNet":
        super().initialize_module()
        self.anchors_ = [
            (weight, weight.detach().clone())
            for weight in self.module_.parameters()
            if weight.requires_grad
        ]
        return self

    def get_iterator(self, dataset: Any, training: bool = False) -> list[Any]:
        return [(dataset.X, dataset.y)]  # One batch, already on the device.

    def get_loss(self, y_pred: Tensor, y_true: Tensor, *_: Any, **__: Any) -> Tensor:
        return self.shares @ (y_pred.reshape(-1) - y_true).square() / 2

    def train_step_single(self, batch: Any, **fit_params: Any) -> dict[str, Tensor]:
        step = super().train_step_single(batch, **fit_params)
        with torch.no_grad():  # The penalty's gradient is cheaper by hand.
            for weight, start in self.anchors_:
                if weight.grad is not None:
                    weight.grad.add_(weight - start, alpha=self.penalty)
        return step


def train(
    network: nn.Module,
    rows: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    *,
    penalty: float,
    optimizer: Optimizer,
    lr: float,
    max_epochs: int,
    seed: int,
) -> np.ndarray:
    """Train `network` in place on standardised targets; return each step's loss."""
    inputs = as_input(rows, network)
    if optimizer is torch.optim.Adam:
        optimizer = partial(optimizer, fused=True)
    net = _RewardNet(
        network,
        criterion=nn.Identity,
        optimizer=optimizer,
        lr=lr,
        max_epochs=max_epochs,
        train_split=None,
        device=inputs.device,
        shares=as_input(shares, network),
        penalty=penalty,
    )
    # Unlike `fit`, `fit_loop` lets a KeyboardInterrupt through.
    with seeded(seed, inputs.device), torch.enable_grad():
        net.initialize().fit_loop(inputs, as_input(targets, network))
    network.eval()
    losses = np.array([epoch["batches"][0]["train_loss"] for epoch in net.history])
    # Predicting zero has a loss of 1/2, so a loss far above that and the start is
    # divergence too, although it is still finite.
    finite = all(weight.isfinite().all() for weight in network.parameters())
    if not (finite and losses[-1] <= 10 * max(losses[0], 0.5)):
        raise FloatingPointError(
            f"Training diverged: the loss went from {losses[0]:.3g} to "
            f"{losses[-1]:.3g}. Use a smaller lr than {lr:g}."
        )
    return losses
