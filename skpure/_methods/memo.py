"""Remember the last result of something slow."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """One value and its key. It can be worked out again, so a pickle leaves it out."""

    def __init__(self) -> None:
        self._last: tuple[object, T] | None = None

    def get(self, key: object, work_out: Callable[[], T]) -> T:
        """The value for `key`."""
        if self._last is None or self._last[0] != key:
            self._last = key, work_out()
        return self._last[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()
