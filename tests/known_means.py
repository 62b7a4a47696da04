"""A stand-in for the model, for testing the planners of proofs by themselves."""

import numpy as np

from skpure._inference.planning.forecast import Forecast
from skpure._inference.tally import Sample


def sure_of(means, counts, sd=1e-3):
    """A forecast that is nearly sure of `means`, after `counts` flips of coins."""
    means = np.asarray(means, dtype=float)
    counts = np.broadcast_to(counts, len(means))
    arms = np.repeat(np.arange(len(means)), counts)
    heads = np.concatenate(
        [np.arange(n) < p * n for p, n in zip(means, counts, strict=True)]
    )
    return Forecast(
        means=means,
        sds=np.full(len(means), sd),
        tally=Sample(arms, 1.0 * heads, arms).tally(),
        difference_sds=lambda arm: np.full(len(means), sd),
        p_best=1.0 * (np.arange(len(means)) == means.argmax()),
        best_mean=means.max(),
        counts=counts,
    )
