"""How much to bet, and how fast the evidence should then grow. Any stake is valid."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import logit

from skpure._inference.proof.betting import (
    N_RUNGS,
    RUNGS_PER_NAT,
    UNIT_RUNG,
    BoundedGame,
    Game,
    SubGaussianGame,
)
from skpure._inference.tally import Tally
from skpure._typing import FloatArray, IntArray

# The most of its wealth that a bet may lose on one reward: growth against ruin.
MAX_SHARE = 0.97
# How far towards the top of the range a high reward is feared to lie. More is safer
# for heavy tails, and slower for light ones.
_TAIL = 0.7
# What the pooled dispersion is worth, in an arm's own pulls times m(1 - m). More is
# steadier, and slower to see that an arm differs.
_POOL_WEIGHT = 3.0
_N_QUADRATURE_NODES = 8


class BoundedBettor(BoundedGame):
    """Sizes bets on rewards in a range, by their mean and variance."""

    def stakes(self, bets: FloatArray, lowest: FloatArray) -> IntArray:
        """The nearest inverse of `bets`."""
        return stakes_of_shares(bets * (self.high - lowest))

    def dispersions(self, tally: Tally, n_arms: int) -> FloatArray:
        """Each arm's variance as a share of the most that its mean allows.

        It is 1 for rewards that are always at an end of the range.
        """
        width = self.high - self.low
        m = np.clip((tally.means - self.low) / width, 0, 1)
        seen, most = np.zeros((2, n_arms))
        seen[tally.arms] = tally.scatter / width**2
        most[tally.arms] = (tally.counts > 1) * tally.counts * m * (1 - m)
        pooled = (seen.sum() + 0.5) / (most.sum() + 0.5)  # 1 before any repeat
        own = (seen + _POOL_WEIGHT * pooled) / (most + _POOL_WEIGHT)
        return np.clip(own, 1e-9, 1)

    def variances(self, means: FloatArray, dispersions: FloatArray) -> FloatArray:
        """The variance that a bet pays for: that of the rewards themselves."""
        width = self.high - self.low
        m = np.clip((means - self.low) / width, 1e-9, 1 - 1e-9)
        return dispersions * m * (1 - m) * width**2

    def kelly(
        self, heights: FloatArray, means: FloatArray, dispersion: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The bets that grow fastest, and their predicted log-growth a pull.

        Rewards are pictured as two points with the given mean and dispersion.
        """
        width = self.high - self.low
        m = np.clip((means - self.low) / width, 1e-9, 1 - 1e-9)
        s = np.minimum((heights - self.low) / width, 1 - 1e-10)
        variance = dispersion * m * (1 - m)
        # The upper point lies between the top of the range, which is the worst case,
        # and where it would match the skewness of a beta distribution.
        skew = (1 - 2 * m) * dispersion / (1 + dispersion)
        up = _TAIL * (1 - m) + (1 - _TAIL) * (skew + np.sqrt(skew**2 + variance))
        down = variance / up
        gaps = np.maximum(s - m, 0)
        bets = gaps / (np.maximum(up - gaps, 1e-12) * (gaps + down))
        bets = np.minimum(bets, MAX_SHARE / (1 - s))
        p_up = down / (up + down)
        rates = p_up * np.log1p(bets * (gaps - up))
        rates += (1 - p_up) * np.log1p(bets * (gaps + down))
        return bets / width, np.maximum(rates, 0)


class SubGaussianBettor(SubGaussianGame):
    """Sizes bets that allow for all of the stated noise, whatever is seen."""

    def stakes(self, bets: FloatArray, lowest: FloatArray) -> IntArray:
        """The nearest inverse of `bets`."""
        return _nearest_rung(np.log(np.maximum(bets * self.noise, 1e-300)))

    def dispersions(self, tally: Tally, n_arms: int) -> FloatArray:
        """Each arm's variance as a share of the stated one."""
        return np.ones(n_arms)

    def variances(self, means: FloatArray, dispersions: FloatArray) -> FloatArray:
        """The variance that a bet pays for."""
        return dispersions * self.noise**2

    def kelly(
        self, heights: FloatArray, means: FloatArray, dispersion: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The bets that grow fastest, and their predicted log-growth a pull."""
        gaps = np.maximum(heights - means, 0) / self.noise
        return gaps / self.noise, gaps**2 / 2


Bettor: TypeAlias = BoundedBettor | SubGaussianBettor


def bettor_for(game: Game) -> Bettor:
    """The same game, with the means to size its bets."""
    if isinstance(game, BoundedGame):
        return BoundedBettor(game.low, game.high)
    return SubGaussianBettor(game.noise)


class PullProspects(NamedTuple):
    """The `Prospects` of independent pulls, whose evidence grows at a steady rate."""

    bettor: Bettor
    dispersions: FloatArray
    n_left: FloatArray

    @classmethod
    def of(cls, game: Game, tally: Tally, n_arms: int) -> Self:
        bettor = bettor_for(game)
        return cls(bettor, bettor.dispersions(tally, n_arms), np.full(n_arms, np.inf))

    def mirrored(self) -> Self:
        return self._replace(bettor=self.bettor.mirrored())

    def evidence(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, n: FloatArray
    ) -> FloatArray:
        return n * self.bettor.kelly(heights, means, self.dispersions[arms])[1]

    def pulls(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, nats: FloatArray
    ) -> FloatArray:
        rates = self.bettor.kelly(heights, means, self.dispersions[arms])[1]
        return nats / np.maximum(rates, 1e-30)

    def stakes(
        self,
        arms: IntArray,
        lowest: FloatArray,
        gaps: FloatArray,
        n: FloatArray | IntArray,
        nats: FloatArray,
    ) -> IntArray:
        bettor, dispersions = self.bettor, self.dispersions[arms]
        bets = bettor.kelly(lowest, lowest - gaps, dispersions)[0]
        variances = n * bettor.variances(lowest - gaps / 2, dispersions)
        return bettor.stakes(np.minimum(bets, np.sqrt(2 * nats / variances)), lowest)


def cautious_gaps(
    gaps: FloatArray, sds: FloatArray, least: float | FloatArray
) -> FloatArray:
    """The gaps to bet on, given normal beliefs about the true ones.

    A unit of evidence costs 1 / gap² pulls, so the bet that saves the most pulls is
    on the mean under that weighting. A gap under `least`, or too small to tell
    from zero yet, is left to other bets.
    """
    sds = np.maximum(sds, 1e-3 * least)
    # The weighting favours small gaps, so the nodes reach further down than up.
    low = np.maximum(np.maximum(least, sds / 6), gaps - 3.5 * sds)
    step = (np.maximum(gaps + 2 * sds, low + sds) / low) ** (1 / _N_QUADRATURE_NODES)
    powers = np.arange(_N_QUADRATURE_NODES).reshape((-1,) + (1,) * step.ndim) + 0.5
    nodes = low * step**powers
    logs = -(((nodes - gaps) / sds) ** 2) / 2
    weights = np.exp(logs - logs.max(axis=0))
    return weights.sum(axis=0) / (weights / nodes).sum(axis=0)


def stakes_of_shares(shares: FloatArray) -> IntArray:
    """The stakes that come nearest to risking these shares of wealth."""
    return _nearest_rung(logit(np.minimum(shares, MAX_SHARE)))


def _nearest_rung(logs: FloatArray) -> IntArray:
    rungs = np.rint(logs * RUNGS_PER_NAT) + UNIT_RUNG
    return rungs.clip(0, N_RUNGS - 1).astype(np.uint8)
