"""Each arm of a table by its own cells alone, and as all other arms predict it."""

from typing import TYPE_CHECKING

import numpy as np

from skpure._inference.model.held_out import HeldOut
from skpure._inference.model.table.effects import POOL_WEIGHT
from skpure._inference.model.table.link import expected_share
from skpure._typing import FloatArray

if TYPE_CHECKING:
    from skpure._inference.model.table.posterior import TablePosterior

_MOST_REPEATS = 16  # of a cell, among the rewards that show an arm's shape


def held_out_of(posterior: "TablePosterior") -> HeldOut:
    """Take the arm's prior out of its estimate, and its cells out of its prediction."""
    table, rows, mean = posterior.table, posterior.rows, posterior.mean
    fit, layout, width = table.fit, table.layout, table.width
    is_measured, information = layout.counts > 0, fit.information + 1e-100
    step = layout.by_arm(fit.pull) / information
    own_sd = width * np.sqrt(rows.slope**2 / information + rows.noise + rows.tilt)

    # The closed form of leaving one out, on the scale of effects.
    freedom = np.maximum(1 - fit.own_error / fit.prior.own, 1e-9)
    effect = np.where(is_measured, fit.effect + step - fit.own / freedom, fit.effect)
    variance = np.where(
        is_measured, fit.prior.own / freedom - 1 / information, table.effect_error
    )
    sd = np.sqrt(np.maximum(variance, fit.prior.own))
    if not layout.columns.kinds.any():  # rounding must not pass for a prediction
        effect = np.full(len(mean), fit.coefficients[0])
    lower, predicted, upper = _typical_means(
        posterior, effect + np.outer([-1, 0, 1], sd)
    )

    # Each cell as its arm, and the other arms on its case, predict it.
    expected, _ = expected_share(
        fit.fitted - fit.case_error * fit.pull / fit.kept, fit.case_error / fit.kept
    )
    # A difference estimator, which is unbiased on a fair sample whatever the curve.
    trust = fit.kept * (1 - table.unknown)
    surprise = layout.by_arm(trust * (table.shares - expected))
    surprise /= layout.by_arm(trust) + 1e-100
    own_mean = mean + width * posterior.unknown_part * surprise

    def rewards(arm: int) -> FloatArray:
        """The cases' effects are taken out as far as they explain this arm's cells."""
        own = layout.arms == arm
        shares, ease = table.shares[own], expected[own] - expected[own].mean()
        explained = max(1 - np.var(shares - ease) / (np.var(shares) + 1e-300), 0)
        if noise := posterior.cells.noise / width**2:
            # An average of repeats stands for single readings, with their scatter.
            errors = table.errors[own]
            repeats = np.rint(noise / errors).clip(1, _MOST_REPEATS).astype(int)
            lost = np.sqrt(np.maximum(noise - errors, 0)).repeat(repeats)
            shares = shares.repeat(repeats) + lost * (-1) ** np.arange(len(lost))
            ease = ease.repeat(repeats)
        return table.low + width * np.clip(shares - explained * ease, 0, 1)

    blind, worth = posterior.blind_spot, _worth(posterior)
    if is_measured[posterior.leader]:
        # One of the best arms would scatter as the leader does, whatever it has shown.
        as_leader = rewards(posterior.leader).std() / np.sqrt(worth + 1e-100)
        own_sd = np.maximum(own_sd, as_leader * (rows.slope > 0))
    return HeldOut(
        np.clip(own_mean, posterior.least, posterior.most),
        np.where(rows.slope > 0, worth * blind.sight, np.inf),
        np.where(is_measured, own_sd, np.inf),
        predicted,
        np.hypot((upper - lower) / 2, np.sqrt(width**2 * rows.noise.max())),
        rewards,
        n_repeats=POOL_WEIGHT,
        hidden_gain=blind.gain,
    )


def _worth(posterior: "TablePosterior") -> FloatArray:
    """How many independent pulls would give each arm's mean as surely as its cells."""
    table, weights, layout = posterior.table, posterior.weights, posterior.table.layout
    n_seen, seen = np.maximum(layout.counts, 1), weights[table.cases]
    rest = np.maximum(1 - layout.by_arm(seen), 0)
    # The unseen cells are taken to be like the seen ones, and each errs by itself too.
    unseen = rest**2 / n_seen + np.maximum(
        weights @ weights - layout.by_arm(seen**2), 0
    )
    misread = layout.by_arm(table.errors * (seen + (rest / n_seen)[layout.arms]) ** 2)
    spread = table.dispersion * layout.by_arm(table.slopes) / n_seen
    noise = posterior.cells.noise / table.width**2
    worth = (spread + noise) / (spread * unseen + misread + 1e-100)
    return worth * (layout.counts > 0)


def _typical_means(posterior: "TablePosterior", effects: FloatArray) -> FloatArray:
    """The means of arms with these effects, which respond to cases as most arms do."""
    table, grid = posterior.table, np.linspace(effects.min(), effects.max() + 1e-9, 33)
    loadings = np.tile(table.layout.columns.loadings.mean(axis=0), (len(grid), 1))
    masses = np.bincount(table.group, posterior.weights, len(table.fit.case))
    shares = table.predict_new(grid, loadings) @ masses
    return table.low + table.width * np.interp(effects, grid, shares)
