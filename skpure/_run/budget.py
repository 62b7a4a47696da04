"""What a run may spend."""

from typing import NamedTuple

import numpy as np

from skpure._typing import BoolArray, FloatArray, IntArray


class Budget(NamedTuple):
    """An `amount`, and the price of one pull of each arm."""

    amount: float
    prices: FloatArray

    def cost(self, arms: IntArray) -> float:
        """What these pulls cost together."""
        return float(self.prices[arms].sum())

    def pulls_left(self, spent: IntArray, allowed: BoolArray) -> int:
        """The most pulls of allowed arms that can follow those of `spent`."""
        left = max(self.amount - self.cost(spent), 0)
        return int(np.floor(left / self.prices[allowed].min()))
