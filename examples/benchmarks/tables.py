"""Complete tables of arms by cases. Each seed shuffles the arms and the cases anew."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder

# The file, and the columns that name the case. All others but the yield name the arm.
REACTIONS = {
    "amidation": ("amidation.csv", ["substrate"]),
    "imidazole": ("imidazole.csv", ["substrate"]),
    "borylation": ("borylation.csv", ["substrate"]),
    "buchwald": ("buchwald_hartwig.csv", ["aryl_halide"]),
    "suzuki": ("suzuki_miyaura.csv", ["reactant_1", "reactant_2"]),
}
LARGE = {name: f"{name}.csv.gz" for name in ("swebench", "sat20", "oboe")}
# Language models on questions.
AGENTS = {name: f"{name}.csv.gz" for name in ("bfcl", "hotpotqa")}
NAMES = [*REACTIONS, *LARGE, *AGENTS]
GRIDS = ["amidation", "buchwald", "suzuki", "hotpotqa", "screen"]  # of several factors
EPSILONS = dict.fromkeys(NAMES, 0.05) | {
    "borylation": 0.03,
    "swebench": 0.02,
    "sat20": 0.02,
    "oboe": 0.01,
}


@dataclass
class Table:
    """The arms' features, and a score for every arm on every case."""

    X: np.ndarray
    scores: np.ndarray
    epsilon: float
    reward_range: tuple[float, float] | None = (0, 1)

    @property
    def params(self):
        """What a user would tell an identifier."""
        return {
            "epsilon": self.epsilon,
            "reward_range": self.reward_range,
            "n_cases": self.scores.shape[1],
        }

    def regret(self, arm):
        means = self.scores.mean(axis=1)
        return means.max() - means[arm]

    def is_good(self, arm):
        return bool(self.regret(arm) <= self.epsilon + 1e-9)

    def is_best(self, arm):
        return bool(self.regret(arm) <= 1e-9)


def load(name, seed=0, data=None):
    """Read one of NAMES from the folder `data`, or build one of MADE_UP."""
    if name in MADE_UP:
        return shuffled(MADE_UP[name](np.random.default_rng([seed, 0])), seed)
    if name not in NAMES:
        raise SystemExit(f"There is no table called {name}.")
    file = REACTIONS[name][0] if name in REACTIONS else (LARGE | AGENTS)[name]
    if data is None:
        raise SystemExit(f"{name} needs --data DIR, a folder with {file}.")
    X, scores = _read(name, Path(data) / file)
    return shuffled(Table(X, scores, EPSILONS[name]), seed)


def passes_and_failures(n_arms, n_cases):
    """A made-up table of any size, in which arms differ less than cases do."""
    rng = np.random.default_rng(0)
    ability, difficulty = rng.normal(0, 0.7, n_arms), rng.normal(0, 1.5, n_cases)
    scores = np.array([rng.logistic(difficulty) < a for a in ability])
    return Table(np.eye(n_arms), scores, 0.01)


def planted(table, seed):
    """Lift one arm, at random, to 3ε above the best. The range no longer holds."""
    scores, means = table.scores.copy(), table.scores.mean(axis=1)
    arm = np.random.default_rng([seed, 3]).integers(len(means))
    scores[arm] += means.max() + 3 * table.epsilon - means[arm]
    return Table(table.X, scores, table.epsilon, None)


def shuffled(table, seed):
    """Return the table with its arms and its cases in a random order."""
    rng = np.random.default_rng([seed, 1])
    arms, cases = map(rng.permutation, table.scores.shape)
    scores = table.scores[np.ix_(arms, cases)]
    return Table(table.X[arms], scores, table.epsilon, table.reward_range)


@cache
def _read(name, path):
    frame = pd.read_csv(path)
    if name in LARGE:
        return np.eye(len(frame)), frame.to_numpy(float)
    if name in AGENTS:
        cases, frame = ["question"], frame.drop(columns=["cost_usd", "seconds"])
    else:
        cases, frame["score"] = REACTIONS[name][1], frame.pop("yield") / 100
    factors = [c for c in frame.columns if c not in (*cases, "score")]
    wide = frame.pivot(index=factors, columns=cases, values="score")
    scores = wide.clip(0, 1).to_numpy()
    # The few reactions that were never run take their arm's mean.
    scores = np.where(np.isnan(scores), np.nanmean(scores, axis=1)[:, None], scores)
    X = OneHotEncoder(sparse_output=False).fit_transform(wide.index.to_frame())
    return X, scores


def _few_hits(rng, share=1.0):
    """Three of 96 conditions work, on this share of the substrates."""
    scores = rng.exponential(0.005, (96, 12))
    works = rng.random((3, 12)) < share
    scores[:3] += works * rng.normal([[0.8], [0.6], [0.4]], 0.05, (3, 12))
    return Table(rng.normal(size=(96, 4)), scores.clip(0, 1), 0.05)


def _needle(rng):
    """One of 60 arms passes twice as often as the others. Features say nothing."""
    scores = rng.random((60, 150)) < np.r_[0.6, np.full(59, 0.3)][:, None]
    return Table(rng.normal(size=(60, 5)), scores.astype(float), 0.1)


def _rare(rng):
    """Successes in 1% of the cells, and in 4% for one arm."""
    scores = rng.random((12, 1000)) < np.r_[0.04, np.full(11, 0.01)][:, None]
    return Table(np.eye(12), scores.astype(float), 0.01)


def _close_race(rng):
    """Pass or fail, with many arms a little more than epsilon behind the best."""
    ability = np.r_[0.35, np.zeros(19)][:, None]
    scores = rng.logistic(size=(20, 400)) < ability + rng.normal(0, 1.5, 400)
    return Table(np.eye(20), scores.astype(float), 0.03)


def _skewed(rng):
    """Log-normal amounts with no stated range."""
    logs = rng.normal(0, 0.3, (20, 1)) + rng.normal(0, 0.7, 200)
    return Table(np.eye(20), np.exp(logs + rng.normal(size=(20, 200))), 0.3, None)


def _penalty(rng):
    """Losses near 0.2, negated, beside two settings that score a penalty."""
    losses = rng.normal(0.2, 0.02, (30, 1)) + rng.normal(0, 0.03, 40)
    losses = np.abs(losses + rng.normal(0, 0.02, (30, 40)))
    losses[:2] = 9999
    return Table(np.eye(30), -losses, 0.005, (-np.inf, 0))


def _skewed_losses(rng):
    """Log-normal losses, negated. An arm looks best until it meets its worst cases."""
    table = _skewed(rng)
    return Table(table.X, -table.scores, 0.2, (-np.inf, 0))


def _specialist(rng):
    """The best arm is ordinary, but for a fifth of the cases, which all others fail."""
    scores = rng.normal(0.5, 0.03, (30, 1)) + rng.normal(0, 0.1, 100)
    scores += rng.normal(0, 0.05, (30, 100))
    scores[:, :20] = 0
    scores[0, :20] = 1
    return Table(np.eye(30), scores.clip(0, 1), 0.03)


def _spike(rng):
    """A smooth response to a dose, and one dose far above it."""
    dose = np.linspace(0, 1, 80)[:, None]
    scores = 0.5 * np.sin(3 * dose) + rng.normal(0, 0.1, 12)
    scores[rng.integers(80)] = 0.9
    return Table(dose, scores + rng.normal(0, 0.05, (80, 12)), 0.05, None)


def _screen(rng):
    """Yields of four ligands in each of four solvents, which are the last features."""
    X = np.c_[np.tile(np.eye(4), (4, 1)), np.repeat(np.eye(4), 4, axis=0)]
    scores = (X @ rng.normal(0.25, 0.1, 8))[:, None] + rng.normal(0, 0.1, 40)
    return Table(X, rng.normal(scores, 0.05).clip(0, 1), 0.05)


MADE_UP = {
    "screen": _screen,
    "few_hits": _few_hits,
    "patchy_hits": partial(_few_hits, share=0.4),
    "needle": _needle,
    "rare": _rare,
    "close_race": _close_race,
    "skewed": _skewed,
    "skewed_losses": _skewed_losses,
    "penalty": _penalty,
    "specialist": _specialist,
    "spike": _spike,
}
