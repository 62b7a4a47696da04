"""Which arms must stay on which side of what, for an answer to be right."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.model.posterior import LUCKY_LOOKS
from skpure._typing import FloatArray, IntArray

# The leader of a crowd of equals is there by luck, and sets too high a bar. So the true
# best is missed up to this many more times than one exception would be.
_CROWNED_BY_LUCK = 4.0


class RivalGroup(NamedTuple):
    """The `arms` whose means times `sign` must not pass the `bar` by `share` margins.

    If it `is_rigid`, no margin wider than ε excuses one that does.
    """

    sign: int
    arms: IntArray
    bar: float
    share: float = 1.0
    is_rigid: bool = False


def sides_of(answer: Selection) -> Iterator[RivalGroup]:
    """Group the rivals of an answer by their bars. A side may be empty."""
    mean, comparisons = answer.posterior.mean, answer.comparisons
    if comparisons.opponents is not None:
        bars, offsets = comparisons.bar(mean), np.asarray(comparisons.offset)
        for bar in np.unique(bars[comparisons.rivals]):
            arms = np.flatnonzero(comparisons.rivals & (bars == bar))
            yield RivalGroup(
                1, arms, float(bar), is_rigid=bool(offsets[arms].min() < 0)
            )
        return
    bar, share, is_tested = float(comparisons.bar(mean)), 1.0, comparisons.rivals.copy()
    if comparisons.is_contest and len(comparisons.pivots) > 1 and is_tested.any():
        # Several winners share the pulls, so none is known well enough to be the bar.
        # They and the rest each get half the margin, on their side of a line between.
        bar, share = (bar + mean[is_tested].max()) / 2, 0.5
        is_tested[comparisons.pivots] = True
    for sign in 1, -1:
        arms = np.flatnonzero(is_tested & (comparisons.sides == sign))
        yield RivalGroup(sign, arms, sign * bar, share)


def n_exceptions(answer: Selection, distances: FloatArray) -> float:
    """How many to allow for, of arms at these `distances` from the bar.

    Where nearly all crowd around it, the model is sure only because it takes them to be
    alike, and any of them may be misplaced. The question limits how many can matter.
    """
    if not answer.has_one_line:
        return 1.0
    allowed = answer.posterior.allowed
    n_arms, n_near = allowed.sum(), np.sum(distances[allowed] < 2 * answer.epsilon)
    most = answer.question.requirements(int(n_arms))[1]
    crowd = float(min(n_near**2 / n_arms, most))
    if not answer.comparisons.is_contest:  # one unlucky start is enough to drop an arm
        return max(crowd, min(LUCKY_LOOKS, most))
    return max(crowd, 1 + _CROWNED_BY_LUCK * float(n_near / n_arms) ** 2)
