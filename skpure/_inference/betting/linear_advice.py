"""A sharper forecast than the general model's, for means stated to be linear."""

import numpy as np
from scipy.special import softmax

from skpure._inference.betting.advice import Advice
from skpure._inference.proof.contrasts import Contrasts, LinearClass
from skpure._typing import FloatArray

# The prior variances of θ's coordinates that are averaged over, as multiples of the
# one that the bound suggests: a wide span suits a loose bound, and learns later.
_N_PRIORS, _LEAST_PRIOR, _MOST_PRIOR = 30, 0.01, 3


def linear_advice(advice: Advice, model: LinearClass) -> Advice:
    """Replace the means and their differences' sds by those of a ridge regression.

    The norm bound may be generous, so the prior variance of θ's coordinates is
    learnt, by averaging over smaller ones.
    """
    tally, dimension = advice.tally, max(model.features.shape[1], 1)
    # Misspecification is an arm's own effect, which repeats do not average away.
    own_variance = model.slack**2 / 3
    counts = 1 / (1 / tally.counts + own_variance / model.noise**2)
    pooled = Contrasts(model, 0, tally.arms, counts)
    centre = np.average(tally.means, weights=counts)
    scores = (tally.means - centre) @ pooled.loadings / model.noise**2
    precisions = pooled.values / model.noise**2

    least = min(_LEAST_PRIOR / dimension, 1 / precisions.max(initial=1))
    priors = np.geomspace(least, _MOST_PRIOR / dimension, _N_PRIORS)[:, None]
    shrunk = priors / (1 + priors * precisions)
    likelihoods = (scores**2 * shrunk - np.log1p(priors * precisions)).sum(axis=1) / 2
    # Without evidence to the contrary, a bound is taken to be near the truth.
    prior = float(softmax(likelihoods + np.log(priors[:, 0]) / 2) @ priors[:, 0])
    variances = prior / (1 + prior * precisions)

    along = model.features @ pooled.axes
    across = model.features - along @ pooled.axes.T
    means = along @ (variances * scores)
    roots = along * np.sqrt(variances)
    if len(variances) < dimension:
        roots = np.c_[roots, across * np.sqrt(prior)]
    means += centre - np.average(means[tally.arms], weights=counts)
    unexplained = np.ones(len(means))
    unexplained[tally.arms] = counts / tally.counts
    means[tally.arms] += (1 - counts / tally.counts) * (tally.means - means[tally.arms])
    own = own_variance * unexplained

    def difference_sds(arm: int) -> FloatArray:
        return np.sqrt(((roots - roots[arm]) ** 2).sum(axis=1) + own + own[arm])

    return advice._replace(means=means, difference_sds=difference_sds)
