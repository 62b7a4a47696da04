"""What a laboratory can run at once: some arms, one level of a factor, few repeats."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._run.facts import Facts
from skpure._typing import BoolArray, IntArray
from skpure._validation import check_arms, check_count

_UNLIMITED = np.iinfo(np.int32).max


class BatchLimits(NamedTuple):
    """At most `capacity` pulls of each arm, all with one label of any `groups`."""

    capacity: IntArray
    groups: IntArray | None

    @classmethod
    def of(
        cls,
        facts: Facts,
        among: ArrayLike | None,
        same: ArrayLike | None,
        max_repeats: int | None,
    ) -> Self | None:
        """Check the arguments of an ask. None means that they limit nothing."""
        if among is None and same is None and max_repeats is None:
            return None
        n_arms, is_open = facts.setting.n_arms, facts.allowed
        if among is not None:
            try:
                is_open &= np.isin(np.arange(n_arms), check_arms(among, n_arms))
            except ValueError as error:
                raise ValueError(f"In among: {error}") from None
            if not is_open.any():
                raise ValueError("among holds no arm, or only excluded ones.")
        most = _UNLIMITED if max_repeats is None else max_repeats
        capacity = is_open * min(check_count(most, "max_repeats"), _UNLIMITED)
        return cls(capacity, None if same is None else _label_codes(same, n_arms))

    def of_unseen_cells(self, facts: Facts) -> Self:
        """With exact cells, an arm has capacity only for those not yet taken."""
        if not facts.setting.target or facts.target.repeats_cells:
            return self
        return self._replace(capacity=np.minimum(self.capacity, facts.unasked_cells()))

    def after(self, arms: IntArray) -> Self:
        """What is left for other pulls, once those of `arms` are in the batch."""
        capacity = self.capacity - np.bincount(arms, minlength=len(self.capacity))
        if self.groups is not None and arms.size:
            capacity *= self.groups == self.groups[arms[0]]
        return self._replace(capacity=capacity)

    def fitting(self, arms: IntArray) -> BoolArray:
        """Which of some pulls to make: the earliest, in the group that has most."""
        fits = pd.Series(arms).groupby(arms).cumcount().to_numpy() < self.capacity[arms]
        if self.groups is not None and fits.any():
            fits &= self.groups[arms] == np.bincount(self.groups[arms[fits]]).argmax()
        return fits


def _label_codes(same: ArrayLike, n_arms: int) -> IntArray:
    """Number the labels. Each row of a table is one label."""
    if not np.ndim(same) or len(labels := pd.DataFrame(same)) != n_arms:
        raise ValueError(
            f"same needs a label for each of the {n_arms:,} arms, such as a column of "
            f"their table; got {len(labels) if np.ndim(same) else repr(same)}."
        )
    columns = [column for _, column in labels.items()]
    return labels.groupby(columns, dropna=False, sort=False).ngroup().to_numpy()
