"""Take out of a table's scores what cells shared by chance, such as their day.

A score is taken as the sum of random effects of its arm, its case and its block. The
blocks' effects are removed only once they have shown themselves, so labels that make
no difference leave every score as it was measured.
"""

import numpy as np
from scipy import sparse

from skpure._inference.model.arms.block_effects import shared_blocks, tied_groups
from skpure._inference.model.matrices import indicator, inverse
from skpure._inference.model.table.effects import blend
from skpure._inference.tally import Sample
from skpure._typing import FloatArray

_N_SWEEPS = 6
# The first guess of each variance, as a share of the scores', is worth one effect.
_GUESS = 0.25
# The Bayes factor that shows block effects. With less, chance moves exact scores.
_SHOWN = 20.0


def without_blocks(sample: Sample, n_arms: int) -> tuple[FloatArray, FloatArray | None]:
    """Return the scores as they would have been in an average block.

    If they change, also return a root of the covariance that this adds to the means.
    """
    blocks = shared_blocks(sample.blocks) + 1
    if len(np.unique(blocks)) < 2 or not (scale := sample.rewards.std()):
        return sample.rewards, None
    y = (sample.rewards - sample.rewards.mean()) / scale
    by_arm, by_case, by_block = (
        indicator(np.unique(labels, return_inverse=True)[1], len(np.unique(labels)))
        for labels in (sample.arms, sample.cases, blocks)
    )
    if by_arm.shape[0] > by_case.shape[0]:  # they play the same part
        by_arm, by_case = by_case, by_arm
    terms = sparse.vstack([by_arm, by_block], format="csr")
    kinds = np.repeat([0, 1], [by_arm.shape[0], by_block.shape[0]])
    gram, overlap = (terms @ terms.T).toarray(), terms @ by_case.T
    variances, of_cases, noise = np.full(2, _GUESS), _GUESS, _GUESS
    for _ in range(_N_SWEEPS):
        # The more numerous are integrated out first.
        shrinkage = 1 / (by_case.sum(axis=1) + noise / of_cases)
        precision = gram - ((overlap * shrinkage) @ overlap.T).toarray()
        prior = variances[kinds]
        covariance = inverse(precision / noise + np.diag(1 / prior))
        target = terms @ y - overlap @ (shrinkage * (by_case @ y))
        effects = covariance @ target / noise
        cases = shrinkage * (by_case @ (y - effects @ terms))
        residuals = y - effects @ terms - cases @ by_case
        freedom = np.bincount(kinds, 1 - covariance.diagonal() / prior)
        case_freedom = shrinkage @ by_case.sum(axis=1)
        left = max(len(y) - freedom.sum() - case_freedom, 0)
        variances = blend(_GUESS, 1, np.bincount(kinds, effects**2), freedom)
        of_cases = blend(_GUESS, 1, cases @ cases, case_freedom)
        noise = blend(_GUESS, 1, residuals @ residuals, left)

    # Savage and Dickey's ratio: the prior density of no effect over the posterior's.
    is_block = kinds == 1
    shifts, errors = effects[is_block], covariance[np.ix_(is_block, is_block)]
    evidence = shifts @ np.linalg.solve(errors, shifts)
    evidence += np.linalg.slogdet(errors / prior[-1])[1]
    if evidence / 2 < np.log(_SHOWN):
        return sample.rewards, None
    n_blocks, frequency = len(shifts), by_block.mean(axis=1)
    exposure = (indicator(sample.arms, n_arms) @ by_block.T).toarray()
    counts = exposure.sum(axis=1, keepdims=True)
    exposure = (exposure - counts * frequency) / np.maximum(counts, 1)
    # These few blocks need not be average ones, and they understate their own spread.
    level = prior[-1] * (frequency @ frequency) * (n_blocks + 1) / (n_blocks - 1)
    root = np.c_[exposure @ np.linalg.cholesky(errors), np.full(n_arms, level**0.5)]
    shifts = scale * (shifts @ by_block)
    # What sets untied groups apart may be their arms' merit, and stays in the scores.
    groups = tied_groups(sample)
    shifts -= (np.bincount(groups, shifts) / np.bincount(groups))[groups]
    return sample.rewards - shifts, scale * root
