"""What all oracles share: seeding, and passing through scikit-learn as ``y``."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import FloatArray, IntArray, Seed
from skpure._validation import check_arms, draw_entropy


class Arrival(NamedTuple):
    """Finite rewards for some positions of a batch, and how they were obtained."""

    positions: IntArray
    rewards: FloatArray
    retried: bool = False
    substituted: bool = False


Arrivals = Generator[Arrival, None, None]


class BaseOracle(ABC):
    """An oracle, or a view of some of its arms in some order."""

    noise: float | None = None
    reward_range: tuple[float, float] | None = None

    def __init__(self, n_arms: int, random_state: Seed) -> None:
        self._n_original_arms = n_arms
        self._ids: IntArray = np.arange(n_arms)
        self._entropy = draw_entropy(random_state)
        # Noise is keyed by this count, so a resumed run can skip what it has used.
        self._n_drawn = 0

    @abstractmethod
    def _pull(self, ids: IntArray, first_draw: int) -> Arrivals:
        """Pull arms by their original ids, yielding rewards as they arrive."""

    def _stream(self, arms: IntArray) -> Arrivals:
        first_draw = self._n_drawn
        self._n_drawn += len(arms)
        return self._pull(self._ids[arms], first_draw)

    def __call__(self, arms: ArrayLike) -> FloatArray:
        """Pull each entry of `arms`, an array of row indices, once."""
        indices = check_arms(arms, len(self))
        rewards = np.empty(len(indices))
        if indices.size:
            for arrival in self._stream(indices):
                rewards[arrival.positions] = arrival.rewards
        return rewards

    @property
    def shape(self) -> tuple[int]:
        """The number of arms, as a tuple."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, key: Any) -> Self:
        ids = self._ids[key]
        if ids.ndim != 1:
            raise TypeError(
                "An oracle is indexed by an array of arms, which gives a view. "
                "To pull, call it: oracle([0, 1])."
            )
        return self._view(ids)

    def _view(self, ids: IntArray, salt: int = 0) -> Self:
        """A copy over `ids` whose noise is the same in whichever process it runs."""
        view = copy.copy(self)
        digest = hashlib.sha256(f"{self._entropy} {salt}".encode())
        digest.update(ids.astype("<i8").tobytes())
        view._ids, view._entropy, view._n_drawn = ids, int(digest.hexdigest(), 16), 0
        return view

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "An oracle has no array of targets: rewards come only from pulls. A "
            "supervised step, such as SelectKBest, cannot stand before an identifier."
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} arms>"


def draw_rng(entropy: int, draw: int) -> np.random.Generator:
    """The generator for the call that begins with an oracle's `draw`-th reward."""
    # The 1 keeps it apart from an identifier that was given the same seed.
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(1, draw)))
