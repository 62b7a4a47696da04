"""How the rewards of an exception would scatter: as the leader's do, but higher up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skpure._typing import FloatArray

# Rewards are erratic if their variance is over this share of the most that it could be.
# Coins have 1, yields on assorted substrates 0.4, and normal rewards under 0.2.
_ERRATIC = 0.6
# Where the exponential family is tabulated, in units of one over a reward's deviation.
_TILTS = np.geomspace(1e-3, 1e3, 49)
_STEPS = np.linspace(0, 1, 11)
_TINY = float(np.finfo(float).tiny)


class Bounds(NamedTuple):
    """The range of the rewards, which may be infinite, and their extremes so far."""

    low: float
    high: float
    least: float
    most: float

    def seen_from(self, side: int) -> Self:
        """The same of the rewards times `side`."""
        low, high, least, most = self
        return self if side > 0 else type(self)(-high, -low, -most, -least)


@dataclass(frozen=True)
class RewardShape:
    """The leader's `rewards`, and a bound on their `noise`. One may say nothing."""

    rewards: FloatArray
    noise: float
    bounds: Bounds

    @cached_property
    def _law(self) -> tuple[FloatArray, FloatArray, float]:
        """The distinct rewards, their chances, and their variance."""
        values, counts = np.unique(self.rewards, return_counts=True)
        return values, counts / counts.sum(), float(self.rewards.var())

    @property
    def may_have_unseen_tail(self) -> bool:
        """Whether a reward could be far worse than any so far."""
        return self.bounds.least > self.bounds.low and self.noise == np.inf

    def moved_to(self, mean: float) -> tuple[FloatArray, FloatArray]:
        """Return such rewards with another mean, and their chances.

        Steady rewards all rise by as much. Erratic ones grow, at most to their double,
        so that failures stay failures. Rewards at the end of the range do the rest.
        """
        (values, chances, variance), (low, high, least, _) = self._law, self.bounds
        floor, start = low if np.isfinite(low) else least, values @ chances
        most_variance = (start - floor) * min(start - floor, values[-1] - start)
        is_erratic = variance >= _ERRATIC * most_variance
        is_erratic &= len(values) > 1 or start <= floor
        lifts = values - floor if is_erratic else 2 * np.maximum(mean - start, 0)
        reached = np.minimum(values + _STEPS[:, None] * lifts, high) @ chances
        values = np.minimum(values + np.interp(mean, reached, _STEPS) * lifts, high)
        short = mean - values @ chances
        way = (high if mean > start else floor) - values @ chances
        if not (np.isfinite(way) and way and 0 < short / way < 1):
            return values + short, chances
        share = short / way
        return np.r_[values, mean - short + way], np.r_[chances * (1 - share), share]

    def cumulants(self, mean: float, gap: float) -> tuple[FloatArray, FloatArray]:
        """Return tilts t, and log E exp(t (mean - reward)) for rewards with that mean.

        It is never more than the noise or the range allow. `gap` stands in for the
        scale of rewards that do not vary.
        """
        if not self.rewards.size:
            return _TILTS / self.noise, _TILTS**2 / 2
        values, chances = self.moved_to(mean)
        sd = min(float(np.sqrt(chances @ (values - mean) ** 2)), self.noise)
        tilts, worst = _TILTS / max(sd, gap * _TILTS[0]), values.min()
        logs = np.log(np.exp(tilts[:, None] * (worst - values)) @ chances + _TINY)
        # A few rewards have not shown their tails, so each is blurred.
        blur = 4 * self._law[2] / len(self.rewards)
        logs += tilts * (mean - worst) + blur * tilts**2 / 2
        if np.isfinite(width := self.bounds.high - self.bounds.low):
            p = min(max((mean - self.bounds.low) / width, 1e-12), 1 - 1e-12)
            of_coin = np.logaddexp(np.log1p(-p), np.log(p) - tilts * width)
            logs = np.minimum(logs, of_coin + tilts * p * width)
        return tilts, np.minimum(logs, (self.noise * tilts) ** 2 / 2)
