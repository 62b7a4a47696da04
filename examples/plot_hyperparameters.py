"""
Choosing hyper-parameters in few fits
=====================================

Which of 240 settings of a decision tree is best? A pull fits one setting on a fresh
random split and scores it. Repeated cross-validation spends the same effort on every
setting; an identifier spends it where the answer is in doubt, and says when to stop.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skpure import BayesianIdentifier
from skpure.oracles import Oracle

wines, cultivars = load_wine(return_X_y=True)
settings = ParameterGrid(
    {
        "max_depth": [1, 2, 3, 5, 8],
        "min_samples_leaf": [1, 2, 4, 8, 16, 32],
        "max_features": [1, 3, 6, 13],
        "splitter": ["best", "random"],
    }
)


def accuracy(arm, rng):
    test, train = np.split(rng.permutation(len(wines)), [len(wines) // 5])
    tree = DecisionTreeClassifier(**settings[arm], random_state=rng.integers(2**31))
    with config_context(skip_parameter_validation=True):
        tree.fit(wines[train], cultivars[train])
    return np.mean(tree.predict(wines[test]) == cultivars[test])


oracle = Oracle(
    accuracy, len(settings), vectorized=False, pass_rng=True, random_state=0
)

# %%
# The features tell the identifier which settings are alike.

table = pd.DataFrame(list(settings))
features = np.log(table.drop(columns="splitter")).assign(
    best=table["splitter"] == "best"
)
search = BayesianIdentifier(epsilon=0.02, reward_range=(0, 1), random_state=0)
make_pipeline(StandardScaler(), search).fit(features, oracle)
print(settings[search.best_arm_], f"after {search.n_pulls_:,} fits")
print(search.guarantee_)

# %%
# The usual way scores every setting on 25 splits, and takes the best mean. Fresh
# splits then judge both choices.

n_splits = 25
scores = oracle(np.repeat(np.arange(len(settings)), n_splits)).reshape(-1, n_splits)
means = scores.mean(axis=1)
for name, arm, n_fits in [
    ("BayesianIdentifier", search.best_arm_, search.n_pulls_),
    ("Cross-validation", means.argmax(), scores.size),
]:
    fresh = oracle(np.full(400, arm))
    error = fresh.std() / np.sqrt(len(fresh))
    print(f"{name}: {n_fits:,} fits, accuracy {fresh.mean():.3f} ± {error:.3f}")

# %%
# Most settings are ruled out with one fit, or none.

_, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.scatter(means, search.pulls_, s=14, label="BayesianIdentifier")
ax.axhline(n_splits, color="tab:orange", label="Repeated cross-validation")
ax.set(xlabel=f"Accuracy of a setting (mean of {n_splits} splits)", ylabel="Fits")
ax.legend()
plt.show()
