"""The estimator that every identifier is: it builds a method, and drives its run."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import validate_data

from skpure._inference.tally import Pulls
from skpure._methods.elimination.linear import CANNOT_PREDICT
from skpure._run import amendments
from skpure._run.batches import BatchLimits
from skpure._run.method import Method
from skpure._run.outcomes import check_outcomes
from skpure._run.pulling import Runner
from skpure._run.records import Notes, Setting
from skpure._run.run import Run
from skpure._run.slips import point_out_outliers
from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_aligned, check_features, count_rows
from skpure.identifiers._arms import (
    Arms,
    GivenArms,
    as_rows,
    by_position,
    check_labels,
    default_encoder,
    take_inputs,
)
from skpure.identifiers._attributes import RunAttributesMixin
from skpure.identifiers._decision import PER_ARM, check_max_cost, warn_of_dear_arms
from skpure.identifiers._embedding import check_output, fit_embedding
from skpure.identifiers._parameters import resolve_setting, stated_cases
from skpure.identifiers._pipelines import split_pipeline
from skpure.identifiers._scoring import Provenance, advising_on_folds
from skpure.oracles._coerce import as_oracle
from skpure.oracles._simulated import TableOracle


class BaseIdentifier(RunAttributesMixin, BaseEstimator):
    """An estimator whose ``fit(X, oracle)`` finds a good row of `X`."""

    _started: Run
    # A campaign's identifier shows a run that only the campaign may change.
    _is_read_only = False
    _knows_its_inputs = True

    def __init__(
        self,
        *,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.noise = noise
        self.reward_range = reward_range
        self.greater_is_better = greater_is_better
        self.max_pulls = max_pulls
        self.random_state = random_state
        self.verbose = verbose

    @abstractmethod
    def _build(self, X: Matrix, setting: Setting) -> Method:
        """Check the method's own parameters, and make it for these arms."""

    def fit(self, X: Matrix, y: Any) -> Self:
        """Run to the end: exactly ``start(X, y).run(y)``.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame, dicts, ParameterGrid or names
            One row or entry for each arm. If it is not all numbers, and there is no
            `embedding`, :class:`~skpure.preprocessing.ArmEncoder` encodes it.
        y : oracle, callable or array-like of shape (n_arms,)
            The source of rewards: one of :mod:`skpure.oracles`, a function from an
            array of row indices to their rewards, or a table to look them up in.

        Returns
        -------
        self : object
            The identifier, with its run done.
        """
        self._check_writable("fit")
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Pass an oracle, or use start, ask and tell."
            )
        return self.start(X, y).run(y)

    def start(self, X: Matrix, y: Any = None) -> Self:
        """Begin a new run without pulling.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame, dicts, ParameterGrid or names
            The arms, as for :meth:`fit`.
        y : oracle or None, default=None
            Only the noise and range that it declares are read.

        Returns
        -------
        self : object
            The identifier, ready for :meth:`ask` or :meth:`run`.
        """
        self._check_writable("start")
        earlier = dict(vars(self))
        try:
            check_aligned(X=X, y=y)
            X = as_rows(X)
            by_position(X, {name: getattr(self, name, None) for name in PER_ARM})
            self._arms = GivenArms(X, default_encoder(X, self._inner_embedding))
            X = self._check_X(X, reset=True)
            oracle = (
                None if y is None else as_oracle(y, count_rows(X), stated_cases(self))
            )
            setting = resolve_setting(self, count_rows(X), oracle)
            notes = Notes(from_table=isinstance(oracle, TableOracle))
            self._provenance = Provenance.of(X, oracle)
            method = self._build(X, setting)
            self._started = Run.start(setting, method, self.max_pulls, notes)
            warn_of_dear_arms(setting)
        except BaseException:
            self.__dict__ = earlier  # a refused start must not cost the earlier run
            raise
        return self

    def run(self, oracle: Any) -> Self:
        """Pull what is pending, then ask, pull and tell until the run is done.

        If the oracle raises, or you interrupt it, every valid reward is kept, and
        calling this again goes on from there.

        Parameters
        ----------
        oracle : oracle, callable or array-like of shape (n_arms,)
            The source of rewards, as for :meth:`fit`.

        Returns
        -------
        self : object
            The identifier, with its run done.
        """
        self._check_writable("run")
        runner = Runner(self._run, oracle)
        runner.pull_to_the_end(type(self).__name__, verbose=bool(self.verbose))
        return self

    def ask(
        self,
        n: int | None = None,
        *,
        among: ArrayLike | None = None,
        same: ArrayLike | None = None,
        max_repeats: int | None = None,
    ) -> IntArray:
        """Say which arms to pull next.

        Parameters
        ----------
        n : int or None, default=None
            The most pulls to hand out. None means the rest of the round.
        among : array-like of int or None, default=None
            Only these rows may be pulled, such as those that are in stock.
        same : array-like of shape (n_arms,) or None, default=None
            A label for each arm, such as its temperature. All pulls share one.
        max_repeats : int or None, default=None
            The most pulls of any one arm.

        Returns
        -------
        arms : ndarray of int
            Row indices, repeats included. Empty while a round waits for its
            rewards, when none of the round's pulls fits, and when the run is done.
        """
        self._check_writable("ask")
        refuse_cases(self._run)
        return self.ask_cells(n, among=among, same=same, max_repeats=max_repeats).arms

    def ask_cells(
        self,
        n: int | None = None,
        *,
        among: ArrayLike | None = None,
        same: ArrayLike | None = None,
        max_repeats: int | None = None,
    ) -> Pulls:
        """Say which arms to pull next, and on which cases.

        Parameters
        ----------
        n, among, same, max_repeats : optional
            As for :meth:`ask`.

        Returns
        -------
        cells : named tuple of two ndarrays of int
            ``arms`` and ``cases``, of equal length, as for :meth:`ask`. In a run
            without cases, each case is -1.
        """
        self._check_writable("ask_cells")
        run = self._run
        check_labels(self._arms, run.setting.n_arms, among, same=same)
        batch = BatchLimits.of(run.facts, among, same, max_repeats)
        return run.ledger.pulls(run.ask(n, batch=batch))

    def tell(
        self,
        arms: ArrayLike,
        rewards: ArrayLike | None,
        blocks: Iterable[Any] | None = None,
        cases: ArrayLike | None = None,
        *,
        outcomes: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Report rewards for any part of what was asked, in any order.

        Everything is checked first, so a refused call changes nothing.

        Parameters
        ----------
        arms : array-like of int
            Row indices of pending pulls.
        rewards : array-like of float
            One finite reward for each entry of `arms`.
        blocks : array-like or None, default=None
            For ``BayesianIdentifier`` only: a label for what each pull shared with
            others, such as a substrate, a plate or a seed. One label applies to all.
        cases : array-like of int or None, default=None
            In a run with cases, the case of each pull.
        outcomes : dict of str to array-like, or None, default=None
            The readings of each outcome, with NaN where one is missing. To give those
            later, pass None as `rewards`: each goes to the oldest pull that lacks it.
        """
        self._check_writable("tell")
        run = self._run
        by_pull = {"rewards": rewards, "blocks": blocks, "cases": cases}
        check_labels(self._arms, run.setting.n_arms, arms, **by_pull)
        if rewards is None and outcomes is not None:
            amendments.tell_outcomes(run, arms, cases, outcomes)
            return
        ids, values = run.match(arms, rewards, cases)
        run.record(ids, values, blocks, check_outcomes(outcomes, len(ids), run.setting))
        run.conclude()
        point_out_outliers(run.facts, ids, rewards)

    def pending(self) -> IntArray:
        """Return the arms that were asked for and not yet told, repeats included."""
        return self.pending_cells().arms

    def pending_cells(self) -> Pulls:
        """Return the pending pulls as :meth:`ask_cells` does."""
        ledger = self._run.ledger
        return ledger.pulls(ledger.pending())

    def predict(self, X: Matrix) -> FloatArray:
        """Estimate mean rewards.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame, dicts, ParameterGrid or names
            Arms in the form of those of the run, but not always the same ones.

        Returns
        -------
        means : ndarray of shape (n_rows,)
            Estimates, with no guarantee attached.
        """
        run = self._run
        if not self._knows_its_inputs:
            raise ValueError(CANNOT_PREDICT)
        rows = self._check_X(X, reset=False)
        if self._inner_embedding is not None:
            rows = check_output(self.embedding_.transform(rows))
        return run.setting.sign * run.method.predict(run.state, run.facts, rows)

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Judge the run that was made, among the arms that it saw. Spends no pull.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Arms, such as a test fold. They do not enter the score.
        y : oracle with true means, or array-like
            The oracle that was fitted on, or any view of it.
        sample_weight : None
            Ignored.

        Returns
        -------
        score : float
            1 if :attr:`selected_` is right to within ε and the guarantee is not
            ``"none"``, else 0; minus ``log10(1 + n_pulls_) / 1000``.
        """
        good = self._regret(X, y) <= self._run.setting.epsilon * (1 + 1e-12)
        success = good and self.guarantee_.kind != "none"
        return float(success) - math.log10(1 + self.n_pulls_) / 1000

    def _regret(self, X: Matrix, y: Any) -> float:
        run = self._run
        with advising_on_folds():
            X = self._check_X(X, reset=False)
        if run.setting.question.decisive:
            raise ValueError(
                "This answer hangs on outcomes, whose true means no oracle holds, so "
                "it cannot be scored. Give the search a scoring function of your own."
            )
        return self._provenance.regret(X, y, run)

    @property
    def _run(self) -> Run:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit or start."
            )
        if not self._is_read_only:
            self._started.budget = self.max_pulls  # set_params may have changed it
            setting, max_cost = self._started.setting, getattr(self, "max_cost", None)
            if max_cost != setting.max_cost and setting.cost is not None:
                max_cost = check_max_cost(max_cost, setting.cost)
                self._started.setting = replace(setting, max_cost=max_cost)
        return self._started

    def _check_writable(self, action: str) -> None:
        if self._is_read_only:
            raise ValueError(
                f"A campaign's identifier is for reading: {action} on it would not be "
                "saved. Use the campaign's own ask, tell and run."
            )

    @property
    def _inner_embedding(self) -> Any:
        return getattr(self, "embedding", None)

    def _check_X(self, X: Matrix, *, reset: bool) -> Matrix:
        X = as_rows(X)
        if (encoder := self._arms.encoder) is not None:
            if reset:
                take_inputs(self, encoder.fit(X))
            return check_output(encoder.transform(X))
        if (embedding := self._inner_embedding) is None:
            return check_features(self, X, reset=reset, dtype=np.float64)
        if reset and not hasattr(embedding, "fit_transform"):
            raise TypeError(
                "embedding must be a transformer, such as MercerEmbedding(); got "
                f"{embedding!r}."
            )
        # The embedding knows what it accepts, which may be text or categories.
        if not reset and getattr(X, "ndim", 2) == 1:
            return X  # text, or a mistake that the embedding words better
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _embed(self, X: Matrix, C: float, setting: Setting) -> tuple[Matrix, float]:
        """The arms' features, and the largest norm that was truncated from a row."""
        if self._inner_embedding is None:
            return X, 0.0
        self.embedding_, Z, lost = fit_embedding(self._inner_embedding, X, C, setting)
        return Z, lost

    def __sklearn_is_fitted__(self) -> bool:
        return "_started" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.string = tags.input_tags.dict = self._inner_embedding is None
        tags.target_tags.required = True
        if hasattr(self._inner_embedding, "__sklearn_tags__"):
            inner = get_tags(self._inner_embedding).input_tags
            tags.input_tags.pairwise = inner.pairwise
            tags.input_tags.sparse = inner.sparse
        return tags


class Eliminating(BaseIdentifier):
    """An identifier that drops arms for good."""

    @property
    def eliminated_at_(self) -> IntArray:
        """The round, from 1, in which each arm was dropped; 0 if it was not."""
        return self._run.state.eliminated_at.copy()


def identifier_of(estimator: Any) -> BaseIdentifier:
    """The identifier itself, or the one at the end of a Pipeline."""
    last = split_pipeline(estimator)[1]
    if not isinstance(last, BaseIdentifier):
        raise TypeError(
            "estimator must be an identifier or a Pipeline that ends in one; got "
            f"{type(last).__name__}. Of a Campaign, pass its identifier; of a search, "
            "its best_estimator_."
        )
    return last


def refuse_cases(run: Run) -> None:
    """Stop a plain ``ask``, whose arms could not be measured without their cases."""
    if run.setting.n_cases:
        raise ValueError(
            f"This run has {run.setting.n_cases:,} cases: use ask_cells, which says "
            "on which case to pull each arm."
        )


def run_of(identifier: BaseIdentifier) -> Run:
    """The run that an identifier has started."""
    return identifier._run


def arms_of(identifier: BaseIdentifier) -> Arms:
    """The arms of the run that an identifier has started, in the user's terms."""
    return identifier._fitted_arms


def show_run(
    identifier: BaseIdentifier, run: Run, arms: Arms, *, from_pipeline: bool
) -> None:
    """Make an unfitted identifier a read-only view of a run that is kept elsewhere."""
    identifier._started, identifier._provenance = run, Provenance()
    identifier._arms, identifier._is_read_only = arms, True
    has_steps = from_pipeline or identifier._inner_embedding is not None
    identifier._knows_its_inputs = not has_steps
