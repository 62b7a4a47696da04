"""How often a run's intervals hold the truth."""

import numpy as np

from skpure._inference.decision.level_effects import level_effects
from skpure._methods.certified import bayesian_part
from skpure.identifiers._base import run_of


def means_covered(finder, means, arms):
    """The share of some arms whose intervals hold their true means."""
    table = finder.summary().loc[arms]
    return np.mean((table["lower"] <= means[arms]) & (means[arms] <= table["upper"]))


def effects_covered(finder, X, means):
    """The share of all factors' levels whose intervals hold their true effects."""
    run, covered = run_of(finder), []
    posterior = bayesian_part(run.method).posterior(run.facts)
    # Each arm has one level of each factor, and the factors' columns come in turn.
    for columns in np.nonzero(X)[1].reshape(len(means), -1).T:
        levels = columns - columns.min()
        truth = np.bincount(levels, means) / np.bincount(levels) - means.mean()
        effects, half_widths = level_effects(posterior, levels)
        covered.extend(np.abs(effects - truth) <= half_widths + 1e-9)
    return np.mean(covered)
