"""The pulls that a search has to plan."""

from typing import NamedTuple

import numpy as np

from skpure._typing import FloatArray, IntArray


class BatchRequest(NamedTuple):
    """`size` pulls to plan, with each arm's `pending` ones and `capacity` for more."""

    size: int
    pending: IntArray
    capacity: IntArray
    prices: FloatArray | float = 1.0  # positive, and only their ratios matter

    def after(self, pulls: IntArray) -> "BatchRequest":
        """What remains to be planned, once some `pulls` are."""
        size = self.size - int(pulls.sum())
        return BatchRequest(
            size, self.pending + pulls, self.capacity - pulls, self.prices
        )

    def within(self, capacity: IntArray) -> "BatchRequest":
        """As much of the batch as fits some other `capacity` too."""
        capacity = np.minimum(self.capacity, capacity)
        return self._replace(
            size=min(self.size, int(capacity.sum())), capacity=capacity
        )
