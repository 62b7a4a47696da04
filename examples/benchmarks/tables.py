"""Complete tables of arms by cases. Each seed shuffles the arms and the cases anew."""

from dataclasses import dataclass
from functools import cache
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
NAMES = [*REACTIONS, *LARGE]
EPSILONS = dict.fromkeys(REACTIONS, 0.05) | {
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
    """Read one of NAMES from the folder `data`. Its scores lie in [0, 1]."""
    if name not in NAMES:
        raise SystemExit(f"There is no table called {name}.")
    file = LARGE[name] if name in LARGE else REACTIONS[name][0]
    if data is None:
        raise SystemExit(f"{name} needs --data DIR, a folder with {file}.")
    X, scores = _read(name, Path(data) / file)
    return shuffled(Table(X, scores, EPSILONS[name]), seed)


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
    substrates = REACTIONS[name][1]
    conditions = [c for c in frame.columns if c not in (*substrates, "yield")]
    wide = frame.pivot(index=conditions, columns=substrates, values="yield")
    scores = wide.clip(0, 100).to_numpy() / 100
    # The few reactions that were never run take their arm's mean.
    scores = np.where(np.isnan(scores), np.nanmean(scores, axis=1)[:, None], scores)
    X = OneHotEncoder(sparse_output=False).fit_transform(wide.index.to_frame())
    return X, scores
