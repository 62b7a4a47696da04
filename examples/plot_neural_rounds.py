"""
Find a peak with a neural network
=================================

:class:`~skpure.NeuralElimination` looks for the temperature with the highest yield.
It is told nothing about the shape of the curve, which has two peaks. This example
needs torch and skorch.
"""

# %%
# One experiment has noise of 15 points of yield, and any temperature within 3 points
# of the best will do. Neither the temperatures nor the yields need rescaling.

import matplotlib.pyplot as plt
import numpy as np

from skpure import NeuralElimination
from skpure.oracles import GaussianOracle

kelvin = np.linspace(280, 400, 81)
yields = 20 + 55 * np.exp(-(((kelvin - 315) / 12) ** 2))
yields += 40 * np.exp(-(((kelvin - 370) / 20) ** 2))
X, oracle = kelvin[:, None], GaussianOracle(yields, noise=15, random_state=0)

# %%
# Driving the run with ``ask`` and ``tell`` lets us look at each round.

identifier = NeuralElimination(epsilon=3, random_state=0).start(X, oracle)
rounds = []
while not identifier.done_:
    arms = identifier.ask()
    identifier.tell(arms, oracle(arms))
    rounds.append((arms, identifier.predict(X), identifier.candidates_))

print(f"{kelvin[identifier.best_arm_]:.1f} K, after {identifier.n_pulls_:,} pulls")
print(identifier.guarantee_)

# %%
# The first round spreads its pulls, and the network finds both peaks. Later rounds
# spend most of theirs on the few temperatures that are still in play.

fig, axes = plt.subplots(
    2, len(rounds), figsize=(10, 4.6), sharex=True, sharey="row", squeeze=False
)
for k, (arms, predicted, in_play) in enumerate(rounds):
    top, bottom = axes[:, k]
    top.plot(kelvin, yields, color="0.8", linewidth=5, label="true mean")
    top.plot(kelvin, predicted, label="predicted")
    top.plot(kelvin[in_play], predicted[in_play], "o", markersize=4, label="in play")
    top.set_title(f"Round {k + 1}: {len(arms):,} pulls")
    bottom.bar(kelvin, np.bincount(arms, minlength=len(X)), width=1.2)
    bottom.set_xlabel("temperature (K)")
axes[0, 0].set_ylabel("yield (%)")
axes[1, 0].set_ylabel("pulls")
axes[0, 0].set_ylim(15, 100)
axes[0, 0].legend(loc="upper right", fontsize="small")
fig.tight_layout()
plt.show()
