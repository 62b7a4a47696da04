"""The cases that even the leader fails, on which the model expects nothing of any arm.

The stop looks for an exception that is like the leader. One that owes its lead to these
cases is not, and only its own cells on them can show it.
"""

from typing import NamedTuple

import numpy as np

from skpure._inference.model.table.cells import FittedTable
from skpure._typing import BoolArray, FloatArray

_FAILED = 0.05  # as a share of the range
# If all cases are failed, each arm meets so many. Otherwise, in proportion.
_N_CHECKS = 3


class BlindSpot(NamedTuple):
    """The `cases`, each arm's possible `gain` on them, and whether it is `due` one.

    An arm's `sight` is the part of its cells that counts as evidence. It is under 1 if
    the leader too scores less than half its mean on those cases.
    """

    cases: BoolArray
    gain: FloatArray
    due: BoolArray
    sight: FloatArray


def blind_spot(table: FittedTable, weights: FloatArray, leader: int) -> BlindSpot:
    """Take an arm to excel there until it is checked, and then to go on as it did."""
    expected = table.predict(np.array([leader])).shares[0, table.group]
    failed, by_arm = (expected < _FAILED) & (weights > 0), table.layout.by_arm
    is_met, measured = failed[table.cases], np.unique(table.cases)
    # The measured cases stand for all, in saying how many are failed.
    share = (weights * failed)[measured].sum() / (weights[measured].sum() or 1)
    n_met = by_arm(is_met)
    lacking = np.maximum(np.ceil(_N_CHECKS * share - 1e-9) - n_met, 0)
    surprises = by_arm(is_met * (table.shares - table.expected))
    rates = np.maximum(surprises + lacking, 0) / np.maximum(n_met + lacking, 1)
    is_open = n_met < np.count_nonzero(failed)
    unseen = np.maximum(share - by_arm(is_met * weights[table.cases]), 0) * is_open
    due = (rates > 1 / (2 * _N_CHECKS)) & is_open
    on_met = by_arm(expected[table.cases]) / np.maximum(table.layout.counts, 1)
    sight = np.minimum((on_met + 1e-9) / (weights @ expected / 2 + 1e-9), 1)
    return BlindSpot(failed, table.width * unseen * rates * due, due, sight)
