"""Everyday problems that can mislead a model: some by name, and many at random."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from problems import Problem
from scipy.special import expit, logit
from scipy.stats import rankdata

PERCENT = {"reward_range": (0, 100)}
UNIT = {"reward_range": (0, 1)}


@dataclass
class Source:
    """True means, and a function `draw(arms)` of rewards around them."""

    means: np.ndarray
    draw: object

    def __call__(self, arms):
        return self.draw(np.asarray(arms))


def coins(rates, rng):
    return Source(rates, lambda arms: rng.binomial(1, rates[arms]).astype(float))


def normal(means, sds, rng):
    sds = np.broadcast_to(sds, means.shape)
    return Source(means, lambda arms: rng.normal(means[arms], sds[arms]))


def lognormal(means, sigma, rng):
    centres = np.log(means) - sigma**2 / 2
    return Source(means, lambda arms: rng.lognormal(centres[arms], sigma))


def few_hits(rng):
    """A screen of three factors, in which all but three conditions give a trace."""
    levels = np.indices((5, 5, 4)).reshape(3, -1).T + np.array([0, 5, 10])
    means = rng.permutation(np.r_[30.0, 55, 80, np.ones(97)])

    def draw(arms):
        relative, absolute = rng.uniform(-1, 1, (2, len(arms)))
        return means[arms] * (1 + 0.15 * relative) + 0.8 * absolute

    return Problem(np.eye(14)[levels].sum(axis=1), Source(means, draw), 5, PERCENT)


def conversions(rng):
    """Forty pages that convert between 1% and 4% of their visitors."""
    return Problem(np.eye(40), coins(rng.uniform(0.01, 0.04, 40), rng), 0.005, UNIT)


def rare(rng):
    """Forty arms that succeed once in a hundred pulls, and one that does four times."""
    rates = np.full(41, 0.01)
    rates[rng.integers(41)] = 0.04
    return Problem(rng.normal(size=(41, 3)), coins(rates, rng), 0.02, UNIT)


def skewed(rng):
    """Amounts with a long tail, of which nothing is stated."""
    source = lognormal(rng.lognormal(3, 0.3, 20), 1, rng)
    return Problem(rng.normal(size=(20, 3)), source, 3)


def often_zero(rng):
    """Reactions that often fail outright, and otherwise give about the same yield."""
    chances, yields = rng.uniform([0.05, 30], [0.6, 90], (20, 2)).T

    def draw(arms):
        return rng.binomial(1, chances[arms]) * rng.uniform(
            yields[arms] - 8, yields[arms] + 8
        )

    return Problem(rng.normal(size=(20, 3)), Source(chances * yields, draw), 5, PERCENT)


def smooth(rng):
    """One broad hill over a thousand arms, where features should save most pulls."""
    X, peak = rng.random((1000, 2)), rng.uniform(0.2, 0.8, 2)
    means = 80 - 100 * np.linalg.norm(X - peak, axis=1) ** 2
    return Problem(X, normal(means, 5, rng), 2, {"noise": 5})


def spike(rng):
    """A curve that fits every arm but one on its slope, which beats its peak."""
    X = np.linspace(0, 1, 100)[:, None]
    means = 60 - 150 * (X[:, 0] - 0.6) ** 2
    means[rng.integers(10, 40)] = 80
    return Problem(X, normal(means, 5, rng), 5, {"noise": 5})


def planted(problem, rng):
    """Lift one arm at random to 3ε above the best, and state nothing but ε."""
    means, arm = problem.oracle.means, rng.integers(len(problem.oracle.means))
    lifts = np.zeros(len(means))
    lifts[arm] = means.max() + 3 * problem.epsilon - means[arm]
    source = Source(means + lifts, lambda arms: problem.oracle(arms) + lifts[arms])
    return Problem(problem.X, source, problem.epsilon)


NAMED = {
    make.__name__: make
    for make in (few_hits, conversions, rare, skewed, often_zero, smooth, spike)
}


class Kind(NamedTuple):
    """What a random problem is like."""

    pool: int
    features: str
    means: str
    noise: str


KINDS = Kind(
    (5, 20, 60, 200),
    ("useless", "partial", "exact"),
    ("smooth", "few hits", "near ties"),
    (
        "normal",
        "coins near 0",
        "coins near 1",
        "skewed",
        "skewed losses",
        "mostly zero",
        "heavy",
        "unequal",
    ),
)


def random_problem(rng, **traits):
    """Draw a kind that has the given `traits`, and a problem of that kind."""
    kind = Kind(*(options[rng.integers(len(options))] for options in KINDS))
    kind = kind._replace(**traits)
    X = rng.random((kind.pool, rng.integers(1, 5)))
    quality, margin = _qualities(_ranking(X, kind.features, rng), kind.means, rng)
    source, unit, stated = _rewards(quality, kind.noise, rng)
    # Half of the users say nothing about their rewards.
    return kind, Problem(X, source, margin * unit, stated if rng.random() < 0.5 else {})


def _ranking(X, features, rng):
    """Scores of which a random smooth function of X explains none, half or all."""
    waves = np.cos(X @ rng.normal(0, 3, (X.shape[1], 20)) + rng.uniform(0, 7, 20))
    trend = waves @ rng.normal(size=20)
    share = {"useless": 0, "partial": 0.5, "exact": 1}[features]
    own = rng.normal(size=len(X))
    return share**0.5 * trend / trend.std() + (1 - share) ** 0.5 * own


def _qualities(scores, means, rng):
    """Qualities from 0 to 1 in the order of `scores`, and ε on that scale."""
    ranks = rankdata(-scores, method="ordinal") - 1
    if means == "smooth":
        return (scores - scores.min()) / np.ptp(scores), rng.uniform(0.08, 0.2)
    if means == "few hits":
        hits = np.r_[1, np.sort(rng.uniform(0.3, 0.9, rng.integers(4)))[::-1]]
        return np.pad(hits, (0, len(ranks)))[ranks], rng.uniform(0.08, 0.3)
    # Every rival is wrong, but only just: from 1.1 ε to at most 2.5 ε behind.
    gaps = np.r_[0, np.linspace(1.1, rng.uniform(1.3, 2.5), len(ranks) - 1)]
    return 1 - 0.4 * gaps[ranks], 0.4


def _rewards(quality, noise, rng):
    """A source whose means are linear in `quality`, their slope, and what is known."""
    if noise.startswith("coins"):
        low = expit(rng.uniform(logit(0.005), logit(0.05)))
        slope = low * rng.uniform(2, 5)
        start = low if noise.endswith("0") else 1 - low - slope
        return coins(start + slope * quality, rng), slope, UNIT
    slope, sd = 30, rng.uniform(5, 20)
    means = rng.uniform(3, 15) + slope * quality
    if noise == "normal":
        return normal(means, sd, rng), slope, {"noise": sd}
    if noise == "unequal":
        return normal(means, sd * rng.lognormal(-0.3, 0.7, len(means)), rng), slope, {}
    if noise == "skewed":
        return lognormal(means, rng.uniform(0.5, 1.2), rng), slope, {}
    if noise == "skewed losses":  # an arm that has missed its tail looks best
        losses = lognormal(
            means.max() + means.min() - means, rng.uniform(0.5, 1.2), rng
        )
        return Source(-losses.means, lambda arms: -losses(arms)), slope, {}
    if noise == "heavy":

        def draw(arms):
            return means[arms] + sd / 3**0.5 * rng.standard_t(3, len(arms))

        return Source(means, draw), slope, {}
    sizes = rng.uniform(100, 250, len(means))

    def draw(arms):
        paid = rng.binomial(1, means[arms] / sizes[arms])
        return paid * sizes[arms] * rng.uniform(0.4, 1.6, len(arms))

    return Source(means, draw), slope, {"reward_range": (0, 400)}
