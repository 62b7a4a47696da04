"""Bets against the hypothesis that a mean reward is at least some level.

If the hypothesis is true, and the bet was fixed before the reward was seen, then
``exp(log_growth)`` has mean at most 1. A bet against "at most" is the same bet on
the `mirrored` game, with rewards and levels negated. This is step 1 of the proof
in the manual.

Bets are stored as stakes, one byte each: rungs of a ladder on which 0 is no bet.
Every stake gives a valid bet. The ladders are part of the campaign file format.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.special import expit, logit

from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

N_RUNGS = 256
_RUNGS_PER_NAT = 8
_UNIT_RUNG = 224
_LOG_RUNGS = np.r_[-np.inf, np.arange(1, N_RUNGS) - _UNIT_RUNG] / _RUNGS_PER_NAT
_SHARES, _MULTIPLES = expit(_LOG_RUNGS), np.exp(_LOG_RUNGS)
# The most of its wealth that a planned bet may lose on one reward.
_MAX_SHARE = 0.97
_TAIL = 0.7
# What the pooled dispersion is worth, in an arm's own pulls times m(1 - m).
_POOL_WEIGHT = 3.0


def _nearest_rung(logs: FloatArray) -> IntArray:
    rungs = np.rint(logs * _RUNGS_PER_NAT) + _UNIT_RUNG
    return rungs.clip(0, N_RUNGS - 1).astype(np.uint8)


@dataclass(frozen=True)
class BoundedGame:
    """Rewards lie in [low, high]. A reward r multiplies wealth by 1 + β(level - r)."""

    low: float
    high: float

    def mirrored(self) -> Self:
        """The game on negated rewards."""
        return type(self)(-self.high, -self.low)

    def bets(self, stakes: IntArray, lowest: FloatArray) -> FloatArray:
        """Bets that cannot lose everything at any level from `lowest` upwards."""
        return _SHARES[stakes] / (self.high - lowest)

    def stakes(self, bets: FloatArray, lowest: FloatArray) -> IntArray:
        """The nearest inverse of `bets`."""
        shares = np.minimum(bets * (self.high - lowest), _MAX_SHARE)
        return _nearest_rung(logit(shares))

    def log_growth(
        self, bets: FloatArray, levels: FloatArray, rewards: FloatArray
    ) -> FloatArray:
        """The log-evidence of one reward: concave and increasing in the level."""
        return np.log1p(bets * (levels - rewards))

    def condense(self, sample: Sample) -> tuple[IntArray, FloatArray, IntArray]:
        """Increasing arms, rewards and multiplicities that give the same evidence."""
        # A reward outside the range withdraws the guarantee; it need not give NaN.
        rewards = sample.rewards.clip(self.low, self.high)
        pairs, counts = np.unique(sample.arms + 1j * rewards, return_counts=True)
        return pairs.real.astype(np.intp), pairs.imag, counts

    def dispersions(self, tally: Tally, sds: FloatArray) -> FloatArray:
        """Each arm's variance as a share of the most that its mean allows.

        It is 1 for rewards that are always at an end of the range. `sds`, the
        uncertainty of every arm's mean, makes a new reward harder to predict.
        """
        width = self.high - self.low
        m = np.clip((tally.means - self.low) / width, 0, 1)
        seen, most = np.zeros((2, len(sds)))
        seen[tally.arms] = tally.scatter / width**2
        most[tally.arms] = (tally.counts > 1) * tally.counts * m * (1 - m)
        pooled = (seen.sum() + 0.5) / (most.sum() + 0.5)
        own = (seen + _POOL_WEIGHT * pooled) / (most + _POOL_WEIGHT)
        return np.clip(own + 4 * (sds / width) ** 2, 1e-9, 1)

    def variances(self, means: FloatArray, dispersions: FloatArray) -> FloatArray:
        """The variance that a bet pays for: that of the rewards themselves."""
        width = self.high - self.low
        m = np.clip((means - self.low) / width, 1e-9, 1 - 1e-9)
        return dispersions * m * (1 - m) * width**2

    def kelly(
        self, levels: FloatArray, means: FloatArray, dispersion: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The bets that grow fastest, and their predicted log-growth a pull.

        Rewards are pictured as two points with the given mean and dispersion.
        """
        width = self.high - self.low
        m = np.clip((means - self.low) / width, 1e-9, 1 - 1e-9)
        s = np.minimum((levels - self.low) / width, 1 - 1e-10)
        variance = dispersion * m * (1 - m)
        # The upper point lies between the top of the range, which is the worst case,
        # and where it would match the skewness of a beta distribution.
        skew = (1 - 2 * m) * dispersion / (1 + dispersion)
        up = _TAIL * (1 - m) + (1 - _TAIL) * (skew + np.sqrt(skew**2 + variance))
        down = variance / up
        gaps = np.maximum(s - m, 0)
        bets = gaps / (np.maximum(up - gaps, 1e-12) * (gaps + down))
        bets = np.minimum(bets, _MAX_SHARE / (1 - s))
        p_up = down / (up + down)
        rates = p_up * np.log1p(bets * (gaps - up))
        rates += (1 - p_up) * np.log1p(bets * (gaps + down))
        return bets / width, np.maximum(rates, 0)


@dataclass(frozen=True)
class SubGaussianGame:
    """Noise has scale σ. A reward r adds β(level - r) - β²σ²/2 to log-wealth."""

    noise: float
    low = -np.inf
    high = np.inf

    def mirrored(self) -> Self:
        """The game on negated rewards."""
        return self

    def bets(self, stakes: IntArray, lowest: FloatArray) -> FloatArray:
        """Bets that are valid at any level."""
        return _MULTIPLES[stakes] / self.noise

    def stakes(self, bets: FloatArray, lowest: FloatArray) -> IntArray:
        """The nearest inverse of `bets`."""
        return _nearest_rung(np.log(np.maximum(bets * self.noise, 1e-300)))

    def log_growth(
        self, bets: FloatArray, levels: FloatArray, rewards: FloatArray
    ) -> FloatArray:
        """The log-evidence of one reward: linear and increasing in the level."""
        return bets * (levels - rewards) - (bets * self.noise) ** 2 / 2

    def condense(self, sample: Sample) -> tuple[IntArray, FloatArray, IntArray]:
        """Increasing arms, rewards and multiplicities that give the same evidence."""
        tally = sample.tally()
        return tally.arms, tally.means, tally.counts

    def dispersions(self, tally: Tally, sds: FloatArray) -> FloatArray:
        """Bets allow for all of the stated noise, whatever is seen."""
        return np.ones(len(sds))

    def variances(self, means: FloatArray, dispersions: FloatArray) -> FloatArray:
        """The variance that a bet pays for."""
        return dispersions * self.noise**2

    def kelly(
        self, levels: FloatArray, means: FloatArray, dispersion: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The bets that grow fastest, and their predicted log-growth a pull."""
        gaps = np.maximum(levels - means, 0) / self.noise
        return gaps / self.noise, gaps**2 / 2


Game: TypeAlias = BoundedGame | SubGaussianGame
