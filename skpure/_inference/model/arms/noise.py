"""How pulls scatter around their arm's mean, learnt from repeats.

With the rewards rescaled to lie between 0 and 1, an arm whose mean is m has variance

    dispersion * m**a * (1 - m)**b.

All arms share the powers a and b. Each has its own dispersion, drawn from an inverse
χ² law whose mean and spread are learnt too. Coins have a = b = dispersion = 1.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, softmax

from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

# Constant; coins; counts and amounts, above a floor or below a ceiling.
_POWERS = np.array([(0, 0), (1, 1), (1, 0), (2, 0), (0, 1), (0, 2)])
# The log-odds by which repeats must favour other powers than the usual ones: those of
# coins in a stated range, and else none. With less, luck would choose them.
_HEAD_START = 2.0
# Variances are averaged over the powers that have at least this chance.
_UNLIKELY = 0.02
# How many of an arm's own repeats the pooled dispersion may be worth.
_POOL_WEIGHTS = np.array([1.0, 3.0, 8.0, 25.0, 80.0])
# The most repeats for which one arm counts in the pool, lest the leader decide alone.
_MAX_SAY = 30.0
# Before any repeat, this share of all variance is the middle guess at the noise.
# The guess is worth so few repeats that the first ones overrule it.
_GUESSED_SHARE = 0.7
_GUESS_WEIGHT = 0.5
# A variance is read at a mean shrunk towards that of all rewards, by pulls that would
# hold at most this many successes. With fewer, an unlucky arm would look quiet.
_MAX_PRIOR_EVENTS = 5.0
_N_SCORING_STEPS = 3
# Whatever its mean, an arm has at least this share of the pooled variance until it is
# repeated. Instruments have a floor of noise, which the powers would miss.
_QUIETEST = 0.02
# Standard errors that luck may explain, as between repeats and a stated noise.
_LUCK = 2.0
_TINY = 1e-12


class NoiseBounds(NamedTuple):
    """What the user said of one pull."""

    noise: float | None = None
    reward_range: tuple[float, float] | None = None

    def stretched(self, rewards: FloatArray) -> Self:
        """Widen the range to hold rewards that left it, and ones as far out again."""
        if not self.reward_range:
            return self
        low, high = self.reward_range
        least, most = rewards.min(initial=low), rewards.max(initial=high)
        return self._replace(reward_range=(2 * least - low, 2 * most - high))


class Repeats(NamedTuple):
    """What shows the noise: each pulled arm's scatter, and its degrees of freedom.

    `variance` is that of the noise and the arms' means together.
    """

    scatter: FloatArray
    dofs: FloatArray
    variance: float

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """Take them from rewards that share nothing."""
        return cls(tally.scatter, tally.counts - 1.0, tally.moments()[1])


class Noise(NamedTuple):
    """The `variances` of a pull of each arm, and how many repeats they rest on.

    `width` is that of the range, or an estimate. `bound` is the stated noise, or
    infinite if there is none that the repeats allow.
    """

    variances: FloatArray
    n_repeats: float
    width: float
    bound: float


def learn_noise(
    sample: Sample, tally: Tally, repeats: Repeats, n_arms: int, bounds: NoiseBounds
) -> Noise:
    """Fit the law of the noise to the `repeats` of a sample and its tally."""
    low, width = _support(sample.rewards, bounds)
    least = sample.rewards.min(initial=np.inf)
    most = sample.rewards.max(initial=-np.inf)
    # Nothing but failures, or but successes, says nothing of how large the others are.
    stuck = (tally.scatter == 0) & np.isin(tally.means, (least, most)) & (least < most)
    bounds = _unrefuted(bounds, repeats)
    levels = _level(tally.means, low, width)
    overall = (tally.counts @ levels + 1) / (tally.counts.sum() + 2)
    # A last entry stands for every arm that was never pulled.
    entry = np.full(n_arms, len(levels))
    entry[tally.arms] = np.arange(len(levels))
    levels, counts = np.append(levels, overall), np.append(tally.counts, 0)
    scatter = np.append(repeats.scatter / width**2, 0)
    dofs = np.append(np.where(stuck, 0, repeats.dofs), 0)

    are_coins = _are_ends(sample.rewards, *(bounds.reward_range or (least, most)))
    if are_coins and (sample.blocks < 0).all():
        laws, n_repeats = [_Law(1.0, _POWERS[1], 1.0, 1 / _TINY)], np.inf
    else:
        usual = int(are_coins or bounds.reward_range is not None)
        guess = _GUESSED_SHARE * (
            repeats.variance / width**2 or overall * (1 - overall)
        )
        guesses = guess / _shape(overall, _POWERS.T)
        laws, n_repeats = _likely_laws(levels, scatter, dofs, guesses, usual)

    # A stated noise stands until the repeats show that it is too large.
    benefit = 1.0
    if bounds.noise is not None:
        benefit += _LUCK * (2 / (n_repeats + _GUESS_WEIGHT)) ** 0.5
    variances = np.zeros(len(levels))
    for law in laws:
        dispersions = benefit * law.dispersions(levels, scatter, dofs)
        shrunk = _shrink(levels, counts, overall, law)
        # An arm that missed its failures or large losses looks both best and quiet.
        if are_coins:
            luck = _LUCK * np.sqrt(shrunk * (1 - shrunk) / np.maximum(counts, 1))
            shrunk = np.maximum(shrunk - luck, np.minimum(shrunk, 0.5))
        elif law.powers[1] and not law.powers[0]:
            errors = dispersions * _shape(shrunk, law.powers) / np.maximum(counts, 1)
            dispersions *= (1 + _LUCK * np.sqrt(errors) / (1 - shrunk)) ** law.powers[1]
        variances += law.chance * dispersions * _shape(shrunk, law.powers)
    if dofs.any():
        unrepeated = np.flatnonzero(repeats.dofs == 0)
        floor = _QUIETEST * scatter.sum() / dofs.sum()
        variances[unrepeated] = np.maximum(variances[unrepeated], floor)
    if bounds.reward_range:
        variances = np.minimum(variances, shrunk * (1 - shrunk))
    variances *= width**2
    if bounds.noise is not None:
        variances, n_repeats = np.minimum(variances, bounds.noise**2), np.inf
    bound = np.inf if bounds.noise is None else bounds.noise
    return Noise(variances[entry], n_repeats, width, bound)


class _Law(NamedTuple):
    """The `chance` of some `powers`, the `pooled` dispersion, and its `weight`."""

    chance: float
    powers: FloatArray
    pooled: float
    weight: float

    def dispersions(
        self, levels: FloatArray, scatter: FloatArray, dofs: FloatArray
    ) -> FloatArray:
        """Move each arm's own dispersion towards the pooled one."""
        own = np.where(dofs > 0, scatter / _shape(levels, self.powers), 0)
        dispersions = (self.weight * self.pooled + own) / (self.weight + dofs)
        # With skewed rewards, an arm that has missed its tail looks poor and quiet.
        return np.maximum(dispersions, self.pooled * (self.powers.max() > 1))


def _are_ends(rewards: FloatArray, low: float, high: float) -> bool:
    """Whether every reward is `low` or `high`, but for rounding."""
    distances = np.minimum(rewards - low, high - rewards)
    return low < high and bool(np.all(distances <= _TINY**0.5 * (high - low)))


def _support(rewards: FloatArray, bounds: NoiseBounds) -> tuple[float, float]:
    """Return the lowest possible reward and the width of the range, or estimates."""
    if bounds.reward_range:
        low, high = bounds.reward_range
        return low, high - low
    low = float(rewards.min()) if len(rewards) else 0.0
    if not (len(rewards) and np.ptp(rewards)):
        width = 2 * (bounds.noise or 1e-6 * abs(low) or 1e-6)
        return low - width / 2, width
    margin = float(np.ptp(rewards)) / len(rewards)
    return low - margin, margin * (len(rewards) + 2)


def _level(means: FloatArray, low: float, width: float) -> FloatArray:
    return np.clip((means - low) / width, _TINY, 1 - _TINY)


def _shape(levels: FloatArray | float, powers: FloatArray) -> FloatArray:
    return levels ** powers[0] * (1 - levels) ** powers[1]


def _unrefuted(bounds: NoiseBounds, repeats: Repeats) -> NoiseBounds:
    """Drop a stated noise that the repeats clearly exceed."""
    # An arm is pulled again when its first reward was lucky, which inflates its
    # scatter by up to one more degree of freedom.
    dof = repeats.dofs.sum() + np.count_nonzero(repeats.dofs)
    limit = dof + _LUCK * (2 * dof) ** 0.5
    if bounds.noise and dof and repeats.scatter.sum() > limit * bounds.noise**2:
        return bounds._replace(noise=None)
    return bounds


def _likely_laws(
    levels: FloatArray,
    scatter: FloatArray,
    dofs: FloatArray,
    guesses: FloatArray,
    usual: int,
) -> tuple[list[_Law], float]:
    """Return the laws that the repeats allow, and how many those are.

    `guesses` has a dispersion for each row of `_POWERS`, of which one is `usual`.
    """
    levels, scatter, dofs = (x[dofs > 0] for x in (levels, scatter, dofs))
    if not dofs.size:
        return [_Law(1.0, _POWERS[usual], guesses[usual], _POOL_WEIGHTS[2])], 0.0
    says = 1 / (1 + dofs / _MAX_SAY)
    n_repeats = float(says @ dofs)
    shapes = _shape(levels, _POWERS.T[:, :, None])
    own = scatter / shapes
    # Few skewed rewards understate their own dispersion. A ratio of sums does so less.
    pooled = np.maximum(own @ says / n_repeats, scatter.sum() / (shapes @ dofs))
    # Rewards on a coarse scale can agree by chance, but not often.
    floor = 0.0 if scatter.any() else 0.1**n_repeats
    pooled = np.maximum(pooled, guesses * max(floor, _TINY**2))

    weights = _POOL_WEIGHTS[:, None, None]
    half, prior = weights / 2 + 1, weights * pooled[:, None]
    scores = np.sum(
        gammaln(half + dofs / 2)
        - gammaln(half)
        - half * np.log1p(own / prior)
        - dofs / 2 * np.log((prior + own) * shapes),
        axis=2,
    )
    scores[:, usual] += _HEAD_START
    chances = softmax(scores).sum(axis=0)
    kept = np.flatnonzero(chances > _UNLIKELY)
    weights = np.exp(np.log(_POOL_WEIGHTS) @ softmax(scores, axis=0))
    trust = n_repeats / (n_repeats + _GUESS_WEIGHT)
    pooled = pooled**trust * guesses ** (1 - trust)
    chances /= chances[kept].sum()
    return [
        _Law(chances[i], _POWERS[i], pooled[i], weights[i]) for i in kept
    ], n_repeats


def _shrink(
    levels: FloatArray, counts: IntArray, overall: float, law: _Law
) -> FloatArray:
    """Move the arms' levels towards the `overall` one, as far as they look alike."""
    variance = law.pooled * _shape(overall, law.powers)
    between = least = min(overall, 1 - overall) ** 2 / _MAX_PRIOR_EVENTS
    excess = counts * (levels - overall) ** 2 - variance
    # Fisher scoring. Plain moments would be misled by arms dropped after one bad pull.
    for _ in range(_N_SCORING_STEPS if counts.any() else 0):
        weights = counts / (1 + counts * between / variance) ** 2
        between = max(weights @ excess / (weights @ counts), least)
    prior_pulls = variance / between
    return (counts * levels + prior_pulls * overall) / (counts + prior_pulls)
