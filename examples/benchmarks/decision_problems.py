"""Problems with prices or second outcomes, and which answers to them are right.

The judges here follow the manual's definitions, and share no code with skpure.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import tables

from skpure import Outcome
from skpure.oracles import Oracle

_ROUNDING = 1e-9


def is_cheapest_good(selected, means, prices, epsilon):
    """Within ε of the best, with no cheaper arm within ε/2 of it."""
    (arm,), gaps = selected, means.max() - means
    cheaper = gaps[prices < prices[arm]]
    return bool(gaps[arm] <= epsilon + _ROUNDING and all(cheaper >= epsilon / 2))


def is_price_front(selected, means, prices, epsilon):
    """Each arm is matched at no greater price, and no selected one is beaten at its."""
    leads = means[:, None] - means[selected] - _ROUNDING
    dearer = prices[:, None] - prices[selected]
    is_matched = ((leads <= epsilon) & (dearer >= 0)).any(axis=1)
    return bool(is_matched.all() and not ((leads > epsilon) & (dearer <= 0)).any())


def is_best_within(selected, values, limit, epsilons):
    """The second column reaches the `limit`, and none with ε to spare is far better."""
    rivals = values[values[:, 1] >= limit + epsilons[1], 0]
    if not len(selected):
        return not rivals.size
    reward, second = values[selected[0]] + epsilons
    return bool(second >= limit and all(rivals <= reward))


def is_front(selected, values, epsilons):
    """Each arm is matched on all columns, and no selected one is beaten on all."""
    leads = values[:, None] - values[selected] > epsilons
    return bool((~leads.any(axis=2)).any(axis=1).all() and not leads.all(axis=2).any())


def undominated(values):
    """The rows that no other row matches in all columns, and beats in one."""
    leads = values[:, None] - values
    return np.flatnonzero(~((leads >= 0).all(axis=2) & leads.any(axis=2)).any(axis=0))


def area(selected, values):
    """What some arms dominate above the medians, as a share of what all arms do."""

    def dominated(points):
        points = np.maximum(points - np.median(values, axis=0), 0)
        x, y = points[np.argsort(-points[:, 0])].T
        return x @ np.diff(np.maximum.accumulate(y), prepend=0)

    return dominated(values[selected]) / dominated(values)


def priced_table(name, seed, data):
    """A table of arms by cases, and each arm's mean price of a cell."""
    rng = np.random.default_rng([seed, 1])
    if name == "dear_best":
        return _dear_best(rng)
    table, prices = (
        tables.load(name, seed, data),
        _prices(Path(data) / f"{name}.csv.gz"),
    )
    return table, prices[rng.permutation(len(prices))]  # as the table is shuffled


def _dear_best(rng):
    """The dearest of nine arms is 2ε ahead of a cheap one, and the rest are behind."""
    means = rng.permutation([0.8, 0.7, 0.7, 0.65, 0.6, 0.5, 0.45, 0.4, 0.35])
    ranks = (rng.normal(0, 1.5, 200) + rng.logistic(size=(9, 200))).argsort().argsort()
    prices = np.where(means == 0.8, 300, rng.uniform(2, 20, 9))
    return tables.Table(np.eye(9), 1.0 * (ranks < 200 * means[:, None]), 0.05), prices


@cache
def _prices(path):
    frame = pd.read_csv(path)
    return frame.groupby(list(frame.filter(like="model")))["cost_usd"].mean().to_numpy()


@dataclass
class TwoOutcomes:
    """Arms with two `values`, signed so that more is better, and a `limit` on one."""

    X: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    epsilons: np.ndarray
    limit: float

    def read(self, arms, rng):
        return rng.normal(self.values[arms], self.noise)

    def oracle(self, seed):
        def pull(arms, rng):
            return dict(zip(["reward", "second"], self.read(arms, rng).T, strict=True))

        return Oracle(pull, len(self.X), pass_rng=True, random_state=seed)

    def params(self, question):
        """What a user would tell an identifier, for a "limit" or a "front"."""
        epsilon, second = self.epsilons
        if question == "limit":
            outcome = Outcome(second, at_least=self.limit)
            return {"epsilon": epsilon, "outcomes": {"second": outcome}}
        outcomes = {"second": Outcome(second, greater_is_better=True)}
        return {"epsilon": epsilon, "outcomes": outcomes, "trade_off": ["second"]}

    def is_right(self, question, selected):
        if question == "limit":
            return is_best_within(selected, self.values, self.limit, self.epsilons)
        return is_front(selected, self.values, self.epsilons)


def two_outcomes(name, seed, data):
    """Read a table, or make one up. The arms are shuffled."""
    rng = np.random.default_rng([seed, 1])
    X, values, *rest = MADE_UP[name](rng) if name in MADE_UP else _read(name, data)
    order = rng.permutation(len(X))
    return TwoOutcomes(X[order], values[order], *map(np.array, rest[:2]), rest[2])


@cache
def _read(name, data):
    if data is None:
        raise SystemExit(f"{name} needs --data DIR, a folder with {name}.csv.")
    frame = pd.read_csv(Path(data) / f"{name}.csv")
    settings, values = frame.iloc[:, :-2], frame.iloc[:, -2:].to_numpy()
    if name == "selectivity":
        return pd.get_dummies(settings).to_numpy(float), values, [2, 2], [4, 3], 85
    X = np.log(settings.to_numpy())
    X = (X - X.mean(axis=0)) / X.std(axis=0)  # as skpure does to a table
    return X, values * [1, -1], [0.2, 5], [0.5, 15], -320


def _just_past(rng):
    """The ten best arms miss the limit by a little over ε. Features say nothing."""
    values = np.c_[rng.uniform(0, 0.6, 30), rng.uniform(0.15, 0.5, 30)]
    values[:10] = [1, -0.11]
    return rng.normal(size=(30, 3)), values, [0.2, 0.2], [0.1, 0.1], 0


def _opposed(rng):
    """A dose raises the reward and lowers the other outcome, but for one odd arm."""
    dose = np.linspace(0, 1, 40)
    values = np.c_[dose, 1 - dose**2]
    values[rng.integers(40)] = 1
    return dose[:, None], values, [0.1, 0.1], [0.08, 0.08], 0.6


MADE_UP = {"just_past": _just_past, "opposed": _opposed}
