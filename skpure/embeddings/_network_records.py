"""A network's state as arrays, which load on any machine, and without torch."""

from dataclasses import dataclass, field

import numpy as np

from skpure._typing import FloatArray
from skpure.embeddings._network_inputs import InputMap

Weights = dict[str, np.ndarray]  # by their names in the network's state_dict


@dataclass(frozen=True, eq=False)
class NetworkStart:
    """What training never changes."""

    inputs: InputMap
    seed: int
    weights: Weights


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """What training has found."""

    weights: Weights
    reward_mean: float = 0.0
    reward_scale: float = 1.0
    losses: FloatArray = field(default_factory=lambda: np.empty(0))
