"""
Accuracy against prediction time
================================

The most accurate classifier is seldom the one to ship. Which are worth the time that
they take? Both numbers are noisy: a pull tries one classifier on 400 digits, drawn at
random, and times it.
"""

import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from skpure import BayesianIdentifier, Outcome
from skpure.oracles import Oracle
from skpure.plot import FrontDisplay

# Centred digits are so easy that a linear model nearly wins, so nudge them sideways.
images, digits = load_digits(return_X_y=True)
nudges = np.random.default_rng(0).integers(-1, 2, len(images))
images = np.array([np.roll(*pair) for pair in zip(images / 16, nudges, strict=True)])
train, test, train_digits, test_digits = train_test_split(
    images, digits, train_size=900, random_state=0
)
models = {"logistic regression": LogisticRegression(C=3, max_iter=300)}
for gamma in (0.02, 0.3, 1):
    models[f"SVC, gamma={gamma}"] = SVC(gamma=gamma)
for k in (5, 20, 40):
    models[f"{k} nearest neighbours"] = KNeighborsClassifier(k)
for n in (4, 8, 15, 30, 80):
    models[f"{n} trees"] = ExtraTreesClassifier(n, random_state=0)
names = list(models)
fitted = [model.fit(train, train_digits) for model in models.values()]

# %%
# A pull gives the reward, and each other outcome by its name.


def try_out(arm, rng):
    rows = rng.integers(len(test), size=400)
    start = time.process_time()  # other programs' time does not count
    predicted = fitted[arm].predict(test[rows])
    elapsed = time.process_time() - start
    return {
        "reward": 100 * np.mean(predicted == test_digits[rows]),
        "ms": 1e3 * elapsed,
    }


oracle = Oracle(try_out, len(names), vectorized=False, pass_rng=True, random_state=0)

# %%
# Two points of accuracy do not matter here, nor does a fifth of the time.
# ``trade_off`` asks for all the classifiers that no other beats on both.

outcomes = {"ms": Outcome(0.2, relative=True, greater_is_better=False)}
front = BayesianIdentifier(
    epsilon=2, outcomes=outcomes, trade_off=["ms"], max_pulls=400, random_state=0
).fit(names, oracle)
print(front.summary(with_arms=True).query("selected")[["candidate", "mean", "ms"]])
print(f"After {front.n_pulls_} pulls:", front.guarantee_)

_, ax = plt.subplots(figsize=(7.6, 4), layout="constrained")
ax.set_xscale("log")
FrontDisplay.from_estimator(front, ax=ax)
ax.set(xlabel="Milliseconds to read 400 digits", ylabel="Accuracy in %")
plt.show()

# %%
# For a single answer, ``prefer="ms"`` would ask for the quickest classifier that is
# within ε of the most accurate, and ``Outcome(..., at_most=5)`` for the most accurate
# that takes under 5 ms.
