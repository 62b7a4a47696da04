"""Published ways to spend a budget on a table, written from their descriptions.

Each takes ``(scores, budget, rng)``, reads at most `budget` cells of `scores`, and
returns the arm that it chose.
"""

import heapq
import math

import numpy as np


def paired_halving(scores, budget, rng):
    """Successive halving (Karnin et al., 2013) on one order of cases for all arms.

    If a share is too small for a cell of every survivor, it takes one of each anyway,
    or keeps as many at random as half of the budget can measure.
    """
    n_arms, n_cases = scores.shape
    sums = scores[:, rng.permutation(n_cases)].cumsum(axis=1)
    alive, seen = rng.permutation(n_arms)[: budget // 2], 0
    for rounds_left in range(math.ceil(math.log2(len(alive))), 0, -1):
        more = max(budget // rounds_left // len(alive), 1)
        more = min(more, n_cases - seen, budget // len(alive))
        seen, budget = seen + more, budget - more * len(alive)
        order = np.argsort(-sums[alive, seen - 1], kind="stable")
        alive = alive[order[: math.ceil(len(alive) / 2)]]
    return alive[0]


def sysrs(scores, budget, rng):
    """SySRs (Lyu et al., 2026): successive rejects on one order of cases."""
    n_arms, n_cases = scores.shape
    sums = scores[:, rng.permutation(n_cases)].cumsum(axis=1)
    survivors = np.arange(n_arms, 1, -1)

    def schedule(scale):
        return np.clip(scale // survivors, 1, n_cases)

    low, high = 0, n_arms * n_cases + 1
    while high - low > 1:
        middle = (low + high) // 2
        fits = schedule(middle).sum() + schedule(middle)[-1] <= budget
        low, high = (middle, high) if fits else (low, middle)
    alive = rng.permutation(n_arms)
    for seen in schedule(low):
        alive = np.delete(alive, sums[alive, seen - 1].argmin())
    return alive[0]


def ucb_e(scores, budget, rng):
    """UCB-E as Zhou et al. (2025) use it: each arm meets its cases in its own order."""
    n_arms, n_cases = scores.shape
    means = rng.permuted(scores, axis=1).cumsum(axis=1) / np.arange(1, n_cases + 1)
    counts = np.zeros(n_arms, int)
    queue = sorted((-math.inf, rng.random(), arm) for arm in range(n_arms))
    for _ in range(min(budget, scores.size)):
        arm = heapq.heappop(queue)[2]
        counts[arm] += 1
        if (n := counts[arm]) < n_cases:
            heapq.heappush(queue, (-means[arm, n - 1] - n**-0.5, rng.random(), arm))
    return np.where(counts, means[np.arange(n_arms), counts - 1], -np.inf).argmax()
