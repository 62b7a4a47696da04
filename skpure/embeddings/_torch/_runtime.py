"""Where torch computes, and where it gets its random numbers."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# Torch's generator and its cuDNN switch are global, so threads must take turns.
_GLOBALS_LOCK = threading.RLock()


def resolve_device(device: str | torch.device, *, strict: bool = True) -> torch.device:
    """Return the device named. Unless `strict`, the CPU replaces a missing GPU."""
    name = str(device)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError(
            f'device must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}.'
        )
    if name == "cpu":
        return torch.device("cpu")
    n_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    index = int(name.partition(":")[2] or 0)
    if index < n_gpus:
        return torch.device(
            "cuda", index if ":" in name else torch.cuda.current_device()
        )
    if strict and name != "auto":
        raise ValueError(
            f"device={name!r}, but torch {torch.__version__} finds {n_gpus} CUDA "
            'GPUs. Use device="auto" or "cpu", or install a CUDA build of torch.'
        )
    return torch.device("cpu")


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and put its global state back afterwards."""
    gpus = [device.index] if device.type == "cuda" else []
    with _GLOBALS_LOCK, torch.random.fork_rng(gpus, device_type="cuda"):
        # torch.manual_seed would also reseed the GPUs that are not forked.
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


@contextmanager
def differentiating() -> Iterator[None]:
    """Record gradients without cuDNN, which refuses a recurrent layer in eval mode."""
    # cudnn.flags() would raise once a user has set a precision for convolutions.
    with _GLOBALS_LOCK, torch.enable_grad():
        was_enabled = torch.backends.cudnn.enabled
        torch.backends.cudnn.enabled = False
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = was_enabled
