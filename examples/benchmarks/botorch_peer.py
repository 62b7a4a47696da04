"""BoTorch's default Gaussian process, on arms with two outcomes."""

import warnings

import numpy as np
import pandas as pd
import torch
from botorch.acquisition import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective.logei import (
    qLogNoisyExpectedHypervolumeImprovement,
)
from botorch.acquisition.objective import GenericMCObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf_discrete
from decision_problems import undominated
from gpytorch.mlls import ExactMarginalLogLikelihood
from sklearn.preprocessing import minmax_scale


def search(problem, question, seed, n_batches, size):
    """Begin with a random batch, and answer from the readings."""
    torch.manual_seed(seed)
    rng = np.random.default_rng([seed, 2])
    pool = torch.tensor(minmax_scale(problem.X))  # its priors assume the unit cube
    arms = rng.choice(len(pool), size, replace=False)
    readings = problem.read(arms, rng)
    for _ in range(n_batches - 1):
        with warnings.catch_warnings(action="ignore"):
            value = _acquisition(problem, question, pool[arms], readings)
            rows, _ = optimize_acqf_discrete(value, size, pool)
        new = torch.cdist(rows, pool).argmin(dim=1).numpy()
        arms, readings = np.r_[arms, new], np.r_[readings, problem.read(new, rng)]
    means = pd.DataFrame(readings).groupby(arms).mean()
    if question == "front":
        return means.index[undominated(means.to_numpy())].to_numpy()
    return means[means[1] >= problem.limit].nlargest(1, 0).index.to_numpy()


def _acquisition(problem, question, X, readings):
    model = SingleTaskGP(X, torch.tensor(readings))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    if question == "front":
        corner = np.median(problem.values, axis=0).tolist()
        return qLogNoisyExpectedHypervolumeImprovement(
            model, corner, X, prune_baseline=True
        )
    return qLogNoisyExpectedImprovement(
        model,
        X,
        objective=GenericMCObjective(lambda Y, X=None: Y[..., 0]),
        constraints=[lambda Y: problem.limit - Y[..., 1]],
    )
