"""
A grid search in a fraction of the fits
=======================================

Which of 100 settings of a support vector machine is best? ``GridSearchCV`` fits every
setting on every split. :class:`~skpure.model_selection.RacingSearchCV` makes only the
fits that could change the answer, and says how sure it is.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skpure.model_selection import RacingSearchCV

X, y = load_breast_cancer(return_X_y=True)
Cs, gammas = np.logspace(-2, 3, 10), np.logspace(-5, 0, 10)
search = RacingSearchCV(
    make_pipeline(StandardScaler(), SVC(random_state=0)),
    {"svc__C": Cs, "svc__gamma": gammas},
    epsilon=0.005,  # half a point of accuracy is close enough
    random_state=0,
).fit(X, y)

n_cells = len(Cs) * len(gammas) * search.n_splits_
C, gamma = search.best_params_["svc__C"], search.best_params_["svc__gamma"]
print(f"C = {C:.3g} and gamma = {gamma:.3g} have accuracy {search.best_score_:.3f}.")
print(f"That took {search.n_fits_} of the full search's {n_cells:,} fits.")
print(search.guarantee_)

# %%
# Every setting is fitted once, and that is enough to rule out the poor ones. The other
# fits go to the ridge of good settings, and the winner is run on all 50 splits.

figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
panels = [
    ("mean_test_score", "Estimated accuracy", {"vmin": 0.9}, "min"),
    ("n_fits", "Fits, of 50", {"norm": LogNorm(), "cmap": "Blues"}, "neither"),
]
for ax, (column, title, style, extend) in zip(axes, panels, strict=True):
    values = search.cv_results_[column].reshape(len(Cs), len(gammas))
    cells = ax.pcolormesh(np.log10(gammas), np.log10(Cs), values, **style)
    figure.colorbar(cells, extend=extend, format="%g")
    ax.plot(np.log10(gamma), np.log10(C), "r*", markersize=12, label="Winner")
    ax.set(title=title, xlabel="log₁₀ gamma")
axes[0].set_ylabel("log₁₀ C")
axes[1].legend(loc="lower left")
plt.show()
