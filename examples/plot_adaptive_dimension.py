"""
A dimension that grows with the precision
=========================================

A smooth dose-response curve needs few kernel components for a rough answer, and more
for a fine one. :class:`~skpure.AdaptiveElimination` takes as many as each round needs.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skpure import AdaptiveElimination, MercerEmbedding
from skpure.oracles import GaussianOracle

dose = np.linspace(0, 1, 200)
response = np.exp(-20 * (dose - 0.7) ** 2) + 0.8 * np.exp(-20 * (dose - 0.2) ** 2)

# The curve is two bumps of this very kernel, so its norm is at most 1 + 0.8.
found = AdaptiveElimination(
    C=1.8, epsilon=0.02, embedding=MercerEmbedding(gamma=20), audit=False
)
found.fit(dose[:, None], GaussianOracle(response, noise=0.3, random_state=0))
print(pd.DataFrame(found.history_).to_string(index=False))
print(found.guarantee_)

# %%
# Each round drops the doses that are surely beaten. The design needs only a few
# doses to compare all the rest.

_, (top, bottom) = plt.subplots(2, sharex=True, figsize=(7, 5), layout="constrained")
for k in np.unique(found.eliminated_at_):
    left = found.eliminated_at_ == k
    label = f"Dropped in round {k}" if k else "Still in play"
    top.scatter(dose[left], response[left], s=10, label=label)
top.set(ylabel="Mean response")
top.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
bottom.vlines(dose, 0, found.pulls_)
bottom.set(xlabel="Dose", ylabel="Pulls")
plt.show()
