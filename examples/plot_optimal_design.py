"""
Where to measure
================

The best arms to pull are not always the ones being compared. Here the yield of a
reaction is taken to be quadratic in temperature and pressure, and
:func:`~skpure.design.optimal_design` shares out 200 pulls as the field of candidates
narrows. To tell close neighbours apart it measures far from them, where a slope shows
most.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from skpure.design import optimal_design, round_design

levels = np.linspace(-1, 1, 15)
settings = np.array([(x, y) for x in levels for y in levels])
Z = PolynomialFeatures(degree=2).fit_transform(settings)
distance = np.linalg.norm(settings - [3 / 7, 2 / 7], axis=1)


def variance_of_even_pulls(targets):
    """The largest variance of a difference, if only the targets are pulled."""
    rows = Z[targets]
    products = rows @ np.linalg.pinv(rows.T @ rows / len(rows)) @ rows.T
    own = products.diagonal()
    return (own[:, None] + own - 2 * products).max()


fig, axes = plt.subplots(1, 3, figsize=(10, 4.6), sharey=True, layout="constrained")
for ax, radius in zip(axes, [3, 0.6, 0.21], strict=True):
    targets = distance < radius
    design = optimal_design(Z, targets)
    counts = round_design(design.weights, 200)

    ax.scatter(*settings[~targets].T, s=6, color="0.8")
    candidates = ax.scatter(*settings[targets].T, s=12, color="tab:blue")
    pulls = ax.scatter(*settings.T, s=10 * counts, color="tab:orange", alpha=0.6)
    ax.set(xlabel="temperature", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_title(
        f"{targets.sum()} candidates: variance {design.value:.1f}\n"
        f"({variance_of_even_pulls(targets):.1f} by pulling them evenly)",
        fontsize=11,
    )
axes[0].set_ylabel("pressure")
fig.legend(
    [candidates, pulls],
    ["candidates", "pulls, by area"],
    loc="outside lower center",
    ncols=2,
    markerscale=0.8,
)
plt.show()
