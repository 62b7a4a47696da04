"""Oracles whose true means are known."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from sklearn.utils import check_array

from skpure._typing import FloatArray, IntArray, Seed
from skpure._validation import MAX_REWARD, check_number, check_range, is_reward
from skpure.oracles._arrival import Arrival, Arrivals
from skpure.oracles._base import BaseOracle, draw_rng


def _check_vector(values: Any, name: str) -> FloatArray:
    vector = np.asarray(values)
    if vector.ndim != 1 or not vector.size:
        raise ValueError(
            f"{name} must be a non-empty vector of numbers; got shape {vector.shape}."
        )
    vector = check_array(
        vector, ensure_2d=False, dtype=float, copy=True, input_name=name
    )
    _check_inside(vector, (-MAX_REWARD, MAX_REWARD), name)
    return vector


class SimulatedOracle(BaseOracle):
    """An oracle that draws its rewards around known means."""

    def __init__(self, means: Any, random_state: Seed, name: str = "means") -> None:
        self._original_means = _check_vector(means, name)
        super().__init__(len(self._original_means), random_state)

    @property
    def means(self) -> FloatArray:
        """The true mean of each arm. Scorers read it; identifiers never do."""
        return self._original_means[self._ids]

    @abstractmethod
    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        """One reward for each pull."""

    def _pull(self, cells: list[IntArray], first_draw: int) -> Arrivals:
        rewards = self._sample(cells, draw_rng(self._entropy, first_draw))
        yield Arrival.of(np.arange(len(rewards)), rewards)


class GaussianOracle(SimulatedOracle):
    """A pull gives the arm's mean plus normal noise.

    Parameters
    ----------
    means : array-like of shape (n_arms,)
        The true means.
    noise : float, default=1.0
        The standard deviation of one pull, which is declared to identifiers.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the noise.

    Examples
    --------
    >>> GaussianOracle([0.2, 0.7], noise=0)([1, 1, 0])
    array([0.7, 0.7, 0.2])
    """

    noise: float

    def __init__(
        self, means: ArrayLike, noise: float = 1.0, random_state: Seed = None
    ) -> None:
        super().__init__(means, random_state)
        self.noise = check_number(noise, "noise", allow_zero=True)

    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        means = self._original_means[*cells]
        return means + self.noise * rng.standard_normal(len(means))


class BernoulliOracle(SimulatedOracle):
    """A pull gives 1 with the arm's probability, and 0 otherwise.

    It declares ``reward_range=(0, 1)`` to identifiers.

    Parameters
    ----------
    means : array-like of shape (n_arms,)
        Probabilities of success.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the draws.

    Examples
    --------
    >>> BernoulliOracle([0.0, 1.0])([0, 1, 1])
    array([0., 1., 1.])
    """

    reward_range = (0.0, 1.0)

    def __init__(self, means: ArrayLike, random_state: Seed = None) -> None:
        super().__init__(means, random_state)
        _check_inside(self._original_means, self.reward_range, "means")

    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        means = self._original_means[*cells]
        return (rng.random(len(means)) < means).astype(float)


class ResampleOracle(SimulatedOracle):
    """A pull gives a random one of the arm's recorded rewards.

    Parameters
    ----------
    samples : iterable of array-like
        For each arm, its recorded rewards. Their numbers may differ.
    reward_range : (float, float) or None, default=None
        Bounds on a reward, to declare to identifiers. One may be infinite.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the draws.

    Examples
    --------
    >>> ResampleOracle([[10, 30], [55, 60, 65]], reward_range=(0, 100)).means
    array([20., 60.])
    """

    def __init__(
        self,
        samples: Iterable[ArrayLike],
        reward_range: tuple[float, float] | None = None,
        random_state: Seed = None,
    ) -> None:
        if isinstance(samples, Mapping | SeriesGroupBy | DataFrameGroupBy):
            raise TypeError(
                "samples must list each arm's rewards in the order of the rows of X; "
                f"got a {type(samples).__name__}, whose order may be another."
            )
        if getattr(samples, "ndim", 1) == 2:  # a DataFrame iterates over its header
            samples = np.asarray(samples)
        rows = [_check_vector(row, f"samples[{i}]") for i, row in enumerate(samples)]
        super().__init__([row.mean() for row in rows], random_state, "samples")
        self._values = np.concatenate(rows)
        self._bounds = np.cumsum([0, *map(len, rows)])
        self.reward_range = check_range(reward_range, allow_infinite=True)
        if self.reward_range:
            _check_inside(self._values, self.reward_range, "samples")

    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        (ids,) = cells
        return self._values[rng.integers(self._bounds[ids], self._bounds[ids + 1])]


class MatrixOracle(SimulatedOracle):
    """A pull looks up an arm's recorded score on a case.

    An arm's mean is that of its row.

    Parameters
    ----------
    scores : array-like of shape (n_arms, n_cases)
        Every arm's score on every case.
    reward_range : (float, float) or None, default=None
        Bounds on a score, to declare to identifiers. One may be infinite.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the cases that are drawn when it is called with arms alone.

    Examples
    --------
    >>> oracle = MatrixOracle([[1, 0, 1, 1], [0, 0, 1, 0]], reward_range=(0, 1))
    >>> oracle([0, 1], cases=[3, 3])
    array([1., 0.])
    >>> oracle.means
    array([0.75, 0.25])
    """

    def __init__(
        self,
        scores: ArrayLike,
        reward_range: tuple[float, float] | None = None,
        *,
        random_state: Seed = None,
    ) -> None:
        if np.ndim(scores) != 2:
            raise ValueError(
                "scores must have a row for each arm and a column for each case; got "
                f"shape {np.shape(scores)}."
            )
        # A table of bits or of single precision stays as small as it came.
        dtypes = [np.float64, np.float32, np.uint8, bool]
        table = check_array(scores, dtype=dtypes, ensure_all_finite=False, copy=True)
        if not is_reward(table).all():
            arm, case = np.argwhere(~is_reward(table))[0]
            raise ValueError(
                f"scores has {table[arm, case]} for arm {arm} on case {case}, but "
                "every cell must be finite. Fill in what a missing result is worth."
            )
        super().__init__(table.mean(axis=1, dtype=float), random_state, "scores")
        self._scores, self.n_cases = table, table.shape[1]
        self.reward_range = check_range(reward_range, allow_infinite=True)
        if self.reward_range:
            extremes = np.array([table.min(), table.max()], dtype=float)
            _check_inside(extremes, self.reward_range, "scores")

    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        return self._scores[*cells].astype(float)


class TableOracle(SimulatedOracle):
    """A numeric ``y``. Its rows may be noisy measurements, so it declares nothing."""

    def __init__(self, values: Any) -> None:
        super().__init__(values, 0, "y")

    def _sample(self, cells: list[IntArray], rng: np.random.Generator) -> FloatArray:
        return self._original_means[*cells]


def _check_inside(values: FloatArray, bounds: tuple[float, float], name: str) -> None:
    low, high = bounds
    if (outside := values[(values < low) | (values > high)]).size:
        raise ValueError(f"{name} must lie in [{low:g}, {high:g}]; got {outside[0]:g}.")
