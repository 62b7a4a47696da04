"""How far each reward is from what is expected of its arm."""

import numpy as np
import pandas as pd

from skpure._methods.certified import bayesian_part
from skpure._run.run import Run
from skpure._typing import FloatArray
from skpure.campaign import Campaign, Plate
from skpure.identifiers._base import run_of

_MOST_LEVERAGE = 0.99  # beyond this, nothing but a well itself speaks of it


def pull_residuals(campaign: Campaign) -> pd.DataFrame:
    """By pull id, each reward that counts, against what is expected of it.

    The ``residual`` is the reward less its arm's mean and its case's ease. The
    ``leverage`` is the reward's own share in that mean.
    """
    run = run_of(campaign.identifier)
    pulls = campaign.pull_table().query("status == 'told'").set_index("pull")
    arms = pulls["arm"].to_numpy()
    residuals = pulls["reward"] - run.setting.sign * run.state.means[arms]
    residuals = residuals.where(np.isfinite(residuals))
    if not run.setting.n_cases:
        return pulls.assign(residual=residuals, leverage=_leverages(run)[arms])
    by_case = residuals.groupby(pulls["case"])
    return pulls.assign(
        residual=residuals - by_case.transform("mean"),
        leverage=1 / by_case.transform("size"),
    )


def _leverages(run: Run) -> FloatArray:
    worth = run.facts.reward_counts().astype(float)
    if run.facts.n_rewards and (method := bayesian_part(run.method)):
        posterior = method.posterior(run.facts)  # other arms are worth some rewards
        variances = posterior.held_out.predicted_sd**2
        worth += posterior.noise_variance / (variances + 1e-100)
    return 1 / np.maximum(worth, 1)


def well_readings(plate: Plate) -> FloatArray:
    """The readings, in the plate's shape."""
    return np.reshape([well.reading for well in plate.wells], plate.shape)


def well_residuals(plate: Plate, pulls: pd.DataFrame) -> FloatArray:
    """Each well against what the other wells say of its arm and its plate."""
    own = pulls.reindex([well.pull for well in plate.wells])
    residuals = own["residual"].where(own["leverage"] < _MOST_LEVERAGE)
    centre = residuals.median() if residuals.count() else 0.0
    held_out = (residuals - centre) / (1 - own["leverage"])
    return held_out.to_numpy(float).reshape(plate.shape)
