"""
The best classifier from a part of the test set
===============================================

Which of 24 classifiers is the most accurate on 1,200 digits? Scoring them all takes
28,800 predictions. Here each digit is a *case*, and an identifier chooses which
classifier to try on which digit. That pays when a prediction is costly, as it is for a
hosted language model.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skpure import BayesianIdentifier, CertifiedIdentifier
from skpure.oracles import Oracle
from skpure.plot import TableDisplay

images, digits = load_digits(return_X_y=True)
train, test, train_digits, test_digits = train_test_split(
    images / 16, digits, train_size=200, test_size=1200, random_state=0
)
models = {}
for gamma in (0.01, 0.02, 0.2, 1, 1.5, 2):
    models[f"SVC, gamma={gamma}"] = SVC(gamma=gamma)
for k in (1, 5, 10, 20, 40, 80):
    models[f"{k} nearest"] = KNeighborsClassifier(k)
for alpha in (0.01, 1, 10, 100, 300, 1000):
    models[f"ridge, alpha={alpha}"] = RidgeClassifier(alpha)
for depth in (2, 3, 4, 5, 6, 8):
    models[f"tree, depth {depth}"] = DecisionTreeClassifier(
        max_depth=depth, random_state=0
    )
names = list(models)
fitted = [model.fit(train, train_digits) for model in models.values()]

# %%
# The oracle is given a batch of pairs, and says which predictions are right.


def is_right(arms, cases):
    scores = np.empty(len(arms))
    for arm in np.unique(arms):
        own = cases[arms == arm]
        scores[arms == arm] = fitted[arm].predict(test[own]) == test_digits[own]
    return scores


oracle = Oracle(is_right, n_arms=len(names), n_cases=len(test))

# %%
# Both methods look for a classifier within one point of the best accuracy. The first
# trusts its model of the table. The second proves its answer, from more predictions.

params = {"epsilon": 0.01, "reward_range": (0, 1), "random_state": 0}
estimated = BayesianIdentifier(**params).fit(names, oracle)
certified = CertifiedIdentifier(**params).fit(names, oracle)
for finder in estimated, certified:
    print(f"{finder.best_row_}, after {finder.n_pulls_:,} predictions")
    print(finder.guarantee_, end="\n\n")

# %%
# These predictions are cheap, so the whole table can check the answers.

accuracy = np.array([model.score(test, test_digits) for model in fitted])
for arm in np.argsort(-accuracy)[:3]:
    print(f"{names[arm]}: {accuracy[arm]:.3f}")

# %%
# The proof tried the leaders on many digits, and the others on few.

_, ax = plt.subplots(figsize=(9, 6), layout="constrained")
TableDisplay.from_estimator(certified, n_arms=len(names), ax=ax)
plt.show()
