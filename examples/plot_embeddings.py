"""
How many dimensions does a reward need?
=======================================

An embedding orders the arms' features so that the last ones can be dropped at a
known price. This example shows that price for 200 doses and a smooth response.
"""

# %%
# The response is a sum of three bumps of the kernel itself, so its norm ``C`` is
# known exactly.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from skpure import MercerEmbedding

gamma = 30
doses = np.linspace(0, 1, 200)[:, None]
centres, heights = np.array([[0.2], [0.45], [0.75]]), np.array([0.6, -0.3, 1.0])
response = rbf_kernel(doses, centres, gamma=gamma) @ heights
C = np.sqrt(heights @ rbf_kernel(centres, gamma=gamma) @ heights)

# %%
# With ``d`` components, some linear function of the features is within
# ``C * residual_`` of the response at every dose. Here it is the one whose
# coefficients are the embedded bumps.

dimensions = np.arange(1, 19)
models, bounds = {}, []
for d in dimensions:
    embedding = MercerEmbedding(gamma=gamma, n_components=d)
    Z = embedding.fit_transform(doses)
    models[d] = Z @ (heights @ embedding.transform(centres))
    bounds.append(C * embedding.residual_)
errors = [np.abs(models[d] - response).max() for d in dimensions]

# %%
# The features go from coarse to fine, and about ten of them describe all 200 doses.
# An identifier that works in those dimensions pays for ten unknowns, not for 200.

fig, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
left.plot(doses, Z[:, :4], label=["1", "2", "3", "4"])
left.set(title="The first four features", xlabel="dose", ylim=(-1, 0.8))
left.legend(ncols=4, loc="lower center", columnspacing=1)

middle.plot(doses, response, color="0.8", linewidth=6, label="response")
for d in 2, 4, 7:
    middle.plot(doses, models[d], label=f"d = {d}")
middle.set(title="Linear models in d features", xlabel="dose", ylabel="mean reward")
middle.legend()

right.semilogy(dimensions, bounds, "o-", label="bound: C × residual_")
right.semilogy(dimensions, errors, "s-", label="largest true error")
right.set(title="The price of truncating", xlabel="d", xticks=dimensions[1::2])
right.legend()
plt.show()
