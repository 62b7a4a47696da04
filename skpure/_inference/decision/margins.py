"""Find the least margin that can be claimed."""

from collections.abc import Callable


def least_margin(
    is_refused: Callable[[float], bool], start: float, n_halvings: int = 4
) -> float:
    """Return a margin from `start` up that is not refused, and nearly the least.

    Some finite margin must be accepted, and then so must every larger one.
    """
    if not is_refused(low := start):
        return start
    while is_refused(high := 2 * low):
        low = high
    for _ in range(n_halvings):
        middle = (low + high) / 2
        low, high = (middle, high) if is_refused(middle) else (low, middle)
    return high
