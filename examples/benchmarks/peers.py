"""Published methods that stop by themselves, written from their papers.

Each takes ``(pull, X, epsilon, delta, noise)``, where ``pull(arm)`` gives one reward,
and returns the arm it chose and the number of rounds it took.
"""

import math

import numpy as np


def lucb_plus_plus(pull, X, epsilon, delta, noise):
    """LUCB++ (Simchowitz, Jamieson and Recht, 2017), stopped within epsilon."""
    n_arms = X.shape[0]

    def radius(count, risk):
        # Any anytime bound will do. That of Howard et al. (2021) is a tight one.
        threshold = math.log(math.log(2 * count)) + 0.72 * math.log(5.2 / risk)
        return 1.7 * noise * math.sqrt(threshold / count)

    counts = np.ones(n_arms)
    means = np.array([pull(arm) for arm in range(n_arms)])
    upper = means + radius(1, delta / 2)
    for rounds in range(1, 10**8):
        leader = means.argmax()
        own, upper[leader] = upper[leader], -np.inf
        rival = upper.argmax()
        upper[leader] = own
        lower = means[leader] - radius(counts[leader], delta / (2 * (n_arms - 1)))
        if upper[rival] - lower <= epsilon:
            return leader, rounds
        for arm in (leader, rival):
            counts[arm] += 1
            means[arm] += (pull(arm) - means[arm]) / counts[arm]
            upper[arm] = means[arm] + radius(counts[arm], delta / 2)


def kim_nelson(pull, X, epsilon, delta, noise, first_stage=20):
    """The KN procedure (Kim and Nelson, 2001), which assumes normal rewards."""
    alive = np.arange(X.shape[0])
    first = np.array([[pull(arm) for _ in range(first_stage)] for arm in alive])
    covariance = np.cov(first)
    variances = np.diag(covariance)
    pair_variances = variances[:, None] + variances - 2 * covariance
    eta = ((2 * delta / (len(alive) - 1)) ** (-2 / (first_stage - 1)) - 1) / 2
    reach = eta * (first_stage - 1) * pair_variances / epsilon
    sums = first.sum(axis=1)
    for r in range(first_stage, 10**8):
        allowance = np.maximum(reach - r * epsilon / 2, 0)
        keep = (sums[:, None] >= sums - allowance).all(axis=1)
        if keep.sum() == 1 or not allowance.any():
            return alive[sums.argmax()], r - first_stage + 1
        alive, reach = alive[keep], reach[np.ix_(keep, keep)]
        sums = sums[keep] + [pull(arm) for arm in alive]


def top_two(pull, X, epsilon, delta, noise):
    """EB-TCε (Jourdan, Degenne and Kaufmann, 2023).

    The threshold log((1 + log n) / δ) is the customary one, and has no proof.
    """
    n_arms = X.shape[0]
    inverse_counts = np.ones(n_arms)
    means = np.array([pull(arm) for arm in range(n_arms)])
    owed = {}  # for each pair, the challenger's share of pulls less those it got
    for n in range(n_arms, 10**8):
        leader = means.argmax()
        z = (means[leader] + epsilon - means) / np.sqrt(
            inverse_counts + inverse_counts[leader]
        )
        z[leader] = np.inf
        rival = z.argmin()
        if z[rival] >= noise * math.sqrt(2 * math.log((1 + math.log(n)) / delta)):
            return leader, n - n_arms + 1
        share = inverse_counts[rival] / (inverse_counts[rival] + inverse_counts[leader])
        debt = owed.get((leader, rival), 0) + share
        arm = rival if debt >= 0 else leader
        owed[leader, rival] = debt - (arm == rival)
        inverse_counts[arm] /= 1 + inverse_counts[arm]
        means[arm] += (pull(arm) - means[arm]) * inverse_counts[arm]


def lin_gap_e(pull, X, epsilon, delta, noise, norm=1.0):
    """LinGapE (Xu, Honda and Sugiyama, 2018), with its greedy rule and a ridge of 1."""
    n_arms, dimension = X.shape
    information = np.eye(dimension) + X.T @ X
    inverse, log_det = np.linalg.inv(information), np.linalg.slogdet(information)[1]
    means = X @ inverse @ X.T @ [pull(arm) for arm in range(n_arms)]
    variances = np.einsum("ij,jk,ik->i", X, inverse, X)
    for rounds in range(1, 10**8):
        scale = noise * math.sqrt(log_det + 2 * math.log(n_arms**2 / delta)) + norm
        leader = means.argmax()
        with_leader = X @ (inverse @ X[leader])
        spreads = np.sqrt(np.abs(variances + variances[leader] - 2 * with_leader))
        bounds = means + scale * spreads
        rival = bounds.argmax()
        if bounds[rival] - means[leader] <= epsilon:
            return leader, rounds
        gains = (with_leader - X @ (inverse @ X[rival])) ** 2 / (1 + variances)
        arm = gains.argmax()
        direction, weight = inverse @ X[arm], 1 / (1 + variances[arm])
        with_arm = X @ direction
        means += with_arm * (weight * (pull(arm) - means[arm]))
        variances -= weight * with_arm**2
        inverse -= np.outer(weight * direction, direction)
        log_det -= math.log(weight)
