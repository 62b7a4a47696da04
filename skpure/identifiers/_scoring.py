"""Find the true means of the arms that a run saw, whatever fold it is scored on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np

from skpure._run.run import Run
from skpure._typing import FloatArray, IntArray, Matrix
from skpure.oracles._base import BaseOracle
from skpure.oracles._simulated import MatrixOracle, SimulatedOracle, TableOracle


@dataclass(frozen=True)
class Provenance:
    """Where a run's arms came from. Only scorers read it."""

    ids: IntArray | None = None  # rows of the original oracle
    table: FloatArray | None = None
    fingerprint: str | None = None

    @classmethod
    def of(cls, X: Matrix, oracle: BaseOracle | None) -> Self:
        """Remember an oracle's row ids, or a table, since its folds have no ids."""
        if isinstance(oracle, TableOracle):
            return cls(table=oracle.means, fingerprint=joblib.hash(X))
        return cls(ids=None if oracle is None else oracle._ids)

    def original_ids(self, oracle: BaseOracle, n_arms: int) -> IntArray:
        """The run's arms as rows of the oracle that `oracle` is a view of."""
        ids = oracle._ids if self.ids is None else self.ids
        if len(ids) != n_arms or ids.max() >= oracle._n_original_arms:
            raise ValueError(
                f"An oracle of {len(oracle)} arms cannot score this run on {n_arms}: "
                "pass the oracle that was fitted on, or a view of it."
            )
        return ids

    def regret(self, X: Matrix, y: Any, run: Run) -> float:
        """How wrong a run's answer is, in the terms of its ε."""
        setting, allowed = run.setting, run.facts.allowed
        weights = setting.target.weights if setting.target else None
        means = setting.sign * self._true_means(X, y, setting.n_arms, weights)
        regret = setting.question.regret(run.selected, means, allowed)
        return regret / abs(means[allowed].max()) if setting.relative else regret

    def _true_means(
        self, X: Matrix, y: Any, n_arms: int, weights: FloatArray | None
    ) -> FloatArray:
        if isinstance(y, SimulatedOracle):
            return _weighted_means(y, weights)[self.original_ids(y, n_arms)]
        if callable(y):
            raise ValueError(
                "This oracle has no true means to score against. Pass scoring="
                "skpure.model_selection.fresh_pulls_scorer(n_pulls), which spends "
                'pulls. With error_score="raise", a search stops at the first trial '
                "that cannot be scored."
            )
        if self.table is not None and joblib.hash(X) != self.fingerprint:
            return self.table
        table = MatrixOracle(y) if np.ndim(y) == 2 else TableOracle(y)
        means = _weighted_means(table, weights)
        if len(means) != n_arms:
            raise ValueError(
                f"y has {len(means)} means, but the run has {n_arms} arms."
            )
        return means


def _weighted_means(oracle: SimulatedOracle, weights: FloatArray | None) -> FloatArray:
    if weights is None or not isinstance(oracle, MatrixOracle):
        return oracle._original_means
    return np.asarray(np.average(oracle._scores, axis=1, weights=weights))


@contextmanager
def advising_on_folds() -> Iterator[None]:
    """Add the likely remedy to an error about the arms that a run is scored on."""
    try:
        yield
    except ValueError as error:
        error.add_note(
            "These arms are unlike those that were fitted on. In a search, pass "
            "cv=skpure.model_selection.RepeatedTrials(), which gives every trial all "
            "the arms."
        )
        raise
