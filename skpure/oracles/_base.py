"""What all oracles share: seeding, and passing through scikit-learn as ``y``."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import FloatArray, IntArray, Seed
from skpure._validation import check_arms, check_cases, draw_entropy
from skpure.oracles._arrival import Arrival, Arrivals

__all__ = ["Arrival", "BaseOracle", "draw_rng"]


class BaseOracle(ABC):
    """An oracle, or a view of some of its arms in some order."""

    noise: float | None = None
    reward_range: tuple[float, float] | None = None
    n_cases: int | None = None

    def __init__(self, n_arms: int, random_state: Seed) -> None:
        self._n_original_arms = n_arms
        self._ids: IntArray = np.arange(n_arms)
        self._entropy = draw_entropy(random_state)
        # Noise is keyed by this count, so a resumed run can skip what it has used.
        self._n_drawn = 0

    @abstractmethod
    def _pull(self, cells: list[IntArray], first_draw: int) -> Arrivals:
        """Yield rewards as they arrive, for `cells`: original ids, and any cases."""

    def _stream(self, arms: IntArray, cases: IntArray | None = None) -> Arrivals:
        first_draw, cells = self._n_drawn, [self._ids[arms]]
        self._n_drawn += len(arms)
        if cases is not None:
            cells.append(cases)
        elif self.n_cases is not None:
            # One step of the generator a pull, so that batching changes no draw.
            bits = np.random.PCG64(np.random.SeedSequence(self._entropy, spawn_key=[2]))
            shares = np.random.Generator(bits.advance(int(first_draw))).random(
                len(arms)
            )
            cells.append((shares * self.n_cases).astype(np.intp))
        return self._pull(cells, first_draw)

    def __call__(self, arms: ArrayLike, cases: ArrayLike | None = None) -> Any:
        """Pull each entry of `arms`, an array of row indices, once.

        Return the rewards or, if there are outcomes, a dict of ``"reward"`` and those.

        An oracle with `n_cases` takes one of `cases` for each entry. Without them,
        it draws each pull's case at random, with replacement.
        """
        arms = check_arms(arms, len(self))
        if cases is not None:
            if self.n_cases is None:
                raise ValueError(
                    "cases were given to an oracle that has none. Use "
                    "Oracle(func, n_arms, n_cases), or MatrixOracle."
                )
            cases = check_cases(cases, self.n_cases, arms)
        results: dict[str, FloatArray] = defaultdict(lambda: np.full(len(arms), np.nan))
        for arrival in self._stream(arms, cases) if arms.size else ():
            for name, values in {"reward": arrival.rewards, **arrival.outcomes}.items():
                results[name][arrival.positions] = values
        return dict(results) if len(results) > 1 else results["reward"]

    @property
    def _n_workers(self) -> int:
        """How many pulls can be under way at once."""
        return 1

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
        cases = "" if self.n_cases is None else f" and {self.n_cases} cases"
        return f"<{type(self).__name__} of {len(self)} arms{cases}>"


def draw_rng(entropy: int, draw: int) -> np.random.Generator:
    """The generator for the call that begins with an oracle's `draw`-th reward."""
    # The 1 keeps it apart from an identifier that was given the same seed.
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(1, draw)))
