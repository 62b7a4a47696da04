"""Judge cells that are already measured, with no model and no run."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from skpure._inference.decision.new_cases import CaseSample, by_group, effective_groups
from skpure._inference.target import Target
from skpure._typing import FloatArray, IntArray


class UnlinkedArmsError(ValueError):
    """No chain of shared cases leads from the arm `first` to the arm `second`."""

    def __init__(self, first: int, second: int) -> None:
        super().__init__(first, second)
        self.first, self.second = first, second

    def __str__(self) -> str:
        return f"Arms {self.first} and {self.second} share no case to be compared on."


def sample_of_cells(
    arms: IntArray, cases: IntArray, rewards: FloatArray, target: Target
) -> CaseSample:
    """Estimate the means of the arms from 0 to the largest of `arms`.

    A cell counts as the average of its repeats. Effects of arms and of cases are fitted
    together, so that an arm gains nothing by missing hard cases. A full row keeps its
    own mean.
    """
    shape = int(arms.max()) + 1, target.n_cases
    ids = np.ravel_multi_index((arms, cases), shape)
    counts, sums = (
        np.bincount(ids, terms, shape[0] * shape[1]).reshape(shape)
        for terms in (None, rewards)
    )
    is_seen, table = counts > 0, sums / np.maximum(counts, 1)
    n_seen = is_seen.sum(axis=0)
    shares = target.shares * (n_seen > 0)
    shares /= max(shares.sum(), 1e-300)
    weights, averaging = is_seen * shares, is_seen / np.maximum(n_seen, 1)
    overlap = weights @ averaging.T
    n_parts, part_of = connected_components(overlap > 0, directed=False)
    if n_parts > 1:
        raise UnlinkedArmsError(0, int(np.argmax(part_of != part_of[0])))

    def within_cases(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean on each case, and the weighted distances from it."""
        centres = (averaging * values).sum(axis=0)
        return centres, weights * (values - centres)

    # Adding a constant matrix fixes the effects' sum, which the cases absorb, at 0.
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - overlap + 1 / shape[0])
    effects = inverse @ within_cases(table)[1].sum(axis=1)
    ease, residuals = within_cases(table - effects[:, None])
    level, on_effects = shares @ ease, inverse @ residuals
    on_level = shares * (ease - level) - (averaging @ shares) @ on_effects
    is_shared = n_seen >= min(2, shape[0])
    return CaseSample(
        target,
        effects + level,
        by_group(on_effects + on_level, target),
        effective_groups(weights * is_shared, target),
        rewards,
    )
