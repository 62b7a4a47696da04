"""A stand-in for the model, for testing the planners of proofs by themselves."""

import numpy as np
from scipy import sparse

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.case_design import TableAdvice
from skpure._inference.proof.rows import Rows
from skpure._inference.tally import Sample
from skpure._inference.target import Target


def sure_of(means, counts, sd=1e-3):
    """A forecast that is nearly sure of `means`, after `counts` flips of coins."""
    means = np.asarray(means, dtype=float)
    counts = np.broadcast_to(counts, len(means))
    arms = np.repeat(np.arange(len(means)), counts)
    heads = np.concatenate(
        [np.arange(n) < p * n for p, n in zip(means, counts, strict=True)]
    )
    return Advice(
        means=means,
        sds=np.full(len(means), sd),
        tally=Sample(arms, 1.0 * heads, arms).tally(),
        difference_sds=lambda arm: np.full(len(means), sd),
        p_best=1.0 * (np.arange(len(means)) == means.argmax()),
        counts=counts,
    )


def sure_of_cells(means, variances, ends=(0.0, 1.0)):
    """The forecast of a table of which nothing is seen, from each cell's moments."""
    n_arms, row_means = len(means), means.mean(axis=1)

    def predict(arms, cases):
        cells = np.ix_(arms, range(means.shape[1]) if cases is None else cases)
        return means[cells], variances[cells]

    return TableAdvice(
        Rows.blank(len(means), Target(means.shape[1]), *ends),
        sparse.csr_array(means.shape, dtype=bool),
        row_means,
        np.zeros(n_arms),
        1.0 * (np.arange(n_arms) == row_means.argmax()),
        row_means.max(),
        predict,
    )
