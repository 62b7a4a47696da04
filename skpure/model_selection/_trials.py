"""A splitter and scorers for tuning identifiers with scikit-learn's searches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skpure._typing import IntArray, Matrix, Seed
from skpure._validation import check_count, count_rows, draw_entropy
from skpure.identifiers._base import identifier_of
from skpure.identifiers._pipelines import split_pipeline
from skpure.identifiers._scoring import advising_on_folds
from skpure.oracles._base import BaseOracle
from skpure.oracles._coerce import as_oracle


class RepeatedTrials(BaseCrossValidator):
    """A splitter whose every trial is a whole run on all the arms.

    Each trial shuffles the arms, which also gives it noise of its own.

    Parameters
    ----------
    n_trials : int, default=10
        The number of runs for each setting.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the shuffles.

    Examples
    --------
    >>> for train, test in RepeatedTrials(2, random_state=0).split(np.eye(3)):
    ...     print(sorted(train.tolist()), sorted(test.tolist()))
    [0, 1, 2] [0, 1, 2]
    [0, 1, 2] [0, 1, 2]
    """

    def __init__(self, n_trials: int = 10, random_state: Seed = None) -> None:
        self.n_trials = check_count(n_trials, "n_trials")
        self.random_state = random_state

    def split(
        self, X: Matrix, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield each trial's order of the rows of `X`, to fit on and to score on."""
        rng = np.random.default_rng(draw_entropy(self.random_state))
        for _ in range(self.n_trials):
            order = rng.permutation(count_rows(X))
            yield order, order

    def get_n_splits(self, X: Matrix = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of trials."""
        return self.n_trials


def regret_scorer(estimator: Any, X: Matrix, y: Any) -> float:
    """Score a run by minus the true gap between its arm and the best.

    Parameters
    ----------
    estimator : identifier, or Pipeline that ends in one
        The fitted run.
    X : array-like
        The arms.
    y : oracle with true means, or array-like
        The oracle that was fitted on, or a view of it.

    Returns
    -------
    score : float
        0 for the best arm, and less for any other.

    Examples
    --------
    >>> from skpure import ActionElimination
    >>> found = ActionElimination(noise=0).fit(np.eye(3), [1, 5, 2])
    >>> regret_scorer(found, np.eye(3), [1, 5, 7])
    -2.0
    """
    identifier = identifier_of(estimator)
    with advising_on_folds():
        for transformer in split_pipeline(estimator)[0]:
            X = transformer.transform(X)
    return 0.0 - identifier._regret(X, y)


def pulls_scorer(estimator: Any, X: Matrix = None, y: Any = None) -> float:
    """Score a run by minus the number of its pulls.

    Parameters
    ----------
    estimator : identifier, or Pipeline that ends in one
        The fitted run.
    X, y : object
        Ignored.

    Returns
    -------
    score : float
        Minus ``n_pulls_``.

    Examples
    --------
    >>> from skpure import ActionElimination
    >>> pulls_scorer(ActionElimination(noise=0).fit(np.eye(3), [1, 5, 2]))
    -3.0
    """
    return -float(identifier_of(estimator).n_pulls_)


def fresh_pulls_scorer(n_pulls: int) -> Callable[[Any, Matrix, Any], float]:
    """Make a scorer that measures the recommended arm anew, needing no true means.

    Parameters
    ----------
    n_pulls : int
        The pulls to spend on each score.

    Returns
    -------
    scorer : callable
        Gives the mean of those pulls, negated if ``greater_is_better=False``.

    Examples
    --------
    >>> from skpure import ActionElimination
    >>> from skpure.oracles import Oracle
    >>> oracle = Oracle(lambda arms: 10.0 * arms, n_arms=3)
    >>> found = ActionElimination(noise=0).fit(np.eye(3), oracle)
    >>> fresh_pulls_scorer(5)(found, np.eye(3), oracle)
    20.0
    """
    return _FreshPulls(check_count(n_pulls, "n_pulls"))


@dataclass(frozen=True)
class _FreshPulls:
    n_pulls: int

    def __call__(self, estimator: Any, X: Matrix, y: Any) -> float:
        identifier = identifier_of(estimator)
        setting = identifier._run.setting
        if not callable(y):
            raise ValueError(
                "fresh_pulls_scorer needs an oracle; a table cannot be pulled."
            )
        oracle = y if isinstance(y, BaseOracle) else as_oracle(y, setting.n_arms)
        ids = identifier._provenance.original_ids(oracle, setting.n_arms)
        # A view of a view has noise of its own, unlike any that the run saw.
        winner = oracle._view(ids[[identifier.best_arm_]], salt=oracle._n_drawn + 1)
        oracle._n_drawn += self.n_pulls
        pulled = winner(np.zeros(self.n_pulls, dtype=int))
        rewards = pulled["reward"] if isinstance(pulled, dict) else pulled
        return float(setting.sign * rewards.mean())
