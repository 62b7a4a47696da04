"""Which arms to measure for the first time, where no one line divides them."""

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.question import WithinLimits
from skpure._inference.search.batch import BatchRequest
from skpure._typing import IntArray

# Without some repeats, what the features do not explain would be taken for noise, and
# no reading would be believed.
_FIRST_REPEATS = 4


def first_looks(
    answer: Selection, batch: BatchRequest, counts: IntArray, rng: np.random.Generator
) -> IntArray:
    """Give unmeasured arms their share of the doubt, by expected improvement.

    Each is chosen for what it adds to the arms before it, measured or chosen, in joint
    draws of the means. So a batch does not spend itself on one promising region.
    """
    pulls, is_new = np.zeros_like(counts), counts + batch.pending == 0
    if not (is_new & (batch.capacity > 0)).any():
        return pulls
    share = answer.doubts(rng).rivals @ is_new
    draws = answer.screened(rng)
    assert isinstance(draws.question, WithinLimits)
    arms, utilities = draws.arms, draws.question.utilities(draws.means, rng)
    best = utilities.max(axis=1, where=~is_new[arms], initial=utilities.min())
    n_repeats = np.maximum(counts + batch.pending - 1, 0).sum()
    n_due = int(np.clip(_FIRST_REPEATS - n_repeats, 0, batch.size // 3))
    known = np.flatnonzero(~is_new[arms] & (batch.capacity[arms] > 0))
    pulls[arms[known[np.argsort(-utilities[:, known].mean(axis=0))[:n_due]]]] = 1
    worth = (is_new & (batch.capacity > 0)) / np.sqrt(batch.prices)
    for _ in range(round(share * (batch.size - pulls.sum()))):
        gains = np.maximum(utilities - best[:, None], 0).mean(axis=0) * worth[arms]
        if not gains[column := gains.argmax()]:
            break
        pulls[arms[column]], best = 1, np.maximum(best, utilities[:, column])
    return pulls
