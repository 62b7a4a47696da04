"""Tell scikit-learn's callbacks of the same tasks as ``GridSearchCV`` does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Tasks:
    """The tasks of one ``fit``. With a scikit-learn that has no callbacks, nothing."""

    def __init__(self, search: Any, X: Any, y: Any, sample_weight: Any) -> None:
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        self._data = {"estimator": search, "X": X, "y": y, "metadata": metadata}
        self._search = search
        self._root: Any = None
        self._race: Any = None

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """The whole of the fit."""
        if not hasattr(self._search, "_init_callback_context"):
            yield
            return
        n_subtasks = 1 + bool(self._search.refit)
        self._root = self._search._init_callback_context(max_subtasks=n_subtasks)
        with _announced(self._root, self._data):
            yield

    @contextmanager
    def racing(self, most_fits: int) -> Iterator[None]:
        """The race, within the fit."""
        if self._root is not None:
            self._race = self._root.subcontext(
                task_name="search", max_subtasks=most_fits, sequential_subtasks=False
            )
        with _announced(self._race, {"estimator": self._search}):
            yield

    def evaluation(self, number: int) -> dict[str, Any]:
        """What ``_fit_and_score`` needs to announce one fit of the race."""
        if self._race is None:
            return {}
        task = self._race.subcontext("candidate-split-evaluation", task_id=number)
        return {"caller": self._search, "callback_ctx": task}

    @contextmanager
    def refitting(self, estimator: Any) -> Iterator[None]:
        """The refit of the winner, within the fit."""
        if self._root is None:
            yield
            return
        task = self._root.subcontext(task_name="refit-with-best-params")
        with task.propagate_callback_context(estimator), _announced(task, self._data):
            yield


@contextmanager
def _announced(task: Any, data: dict[str, Any]) -> Iterator[None]:
    if task is not None:
        task.call_on_fit_task_begin(**data)
    yield
    if task is not None:
        task.call_on_fit_task_end(**data)
