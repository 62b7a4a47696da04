"""A sharper forecast than the general model's, for means stated to be linear."""

import numpy as np
from scipy.special import softmax

from skpure._inference.contrasts import Contrasts, LinearClass
from skpure._inference.forecast import Forecast
from skpure._typing import FloatArray

_N_PRIORS = 30


def linear_forecast(forecast: Forecast, model: LinearClass) -> Forecast:
    """Replace the means and their differences' sds by those of a ridge regression.

    The norm bound may be generous, so the prior variance of θ's coordinates is
    learnt, by averaging over smaller ones.
    """
    tally, dimension = forecast.tally, max(model.features.shape[1], 1)
    pooled = Contrasts(model, 0, tally.arms, 1.0 * tally.counts)
    centre = np.average(tally.means, weights=tally.counts)
    scores = (tally.means - centre) @ pooled.loadings / model.noise**2
    precisions = pooled.values / model.noise**2

    least = min(0.01 / dimension, 1 / precisions.max(initial=1))
    priors = np.geomspace(least, 3 / dimension, _N_PRIORS)[:, None]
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

    def difference_sds(arm: int) -> FloatArray:
        return np.linalg.norm(roots - roots[arm], axis=1)

    offset = centre - np.average(means[tally.arms], weights=tally.counts)
    return forecast._replace(means=means + offset, difference_sds=difference_sds)
