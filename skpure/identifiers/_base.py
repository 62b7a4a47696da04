"""The estimator that every identifier is: fit, start, run, and the results."""

import math
from abc import abstractmethod
from contextlib import closing
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from tqdm.auto import tqdm

from skpure._guarantee import Guarantee
from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_count, check_features, count_rows
from skpure.identifiers._assumptions import (
    noise_assumptions,
    noise_doubts,
    resolve_setting,
)
from skpure.identifiers._records import Claim
from skpure.identifiers._rounds import Rounds
from skpure.identifiers._run import Run, S
from skpure.identifiers._scoring import Provenance
from skpure.oracles._base import Arrival, BaseOracle
from skpure.oracles._coerce import as_oracle
from skpure.oracles._simulated import TableOracle

_HISTORY_COLUMNS = ("round", "n_pulls", "n_candidates", "best_arm")


class BaseIdentifier(Rounds[S], BaseEstimator):
    """An estimator whose ``fit(X, oracle)`` finds a good row of `X`."""

    _state_class: type[S]
    _can_certify: ClassVar[bool] = True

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
    def _prepare(self, X: Matrix) -> dict[str, Any]:
        """Check the method's parameters, and freeze what it needs of them and `X`."""

    @abstractmethod
    def _claim(self) -> Claim | None:
        """What can be said of the recommendation now."""

    @abstractmethod
    def _predict(self, X: Matrix) -> FloatArray:
        """Estimates for checked rows, signed so that larger is better."""

    def _intervals(self) -> dict[str, FloatArray]:
        """``lower``, ``upper`` and ``p_good``, where the method has them."""
        return {}

    def _least_rewards(self) -> int | None:
        """How many rewards a claim needs, or None if it waits for a round."""
        return None

    def fit(self, X: Matrix, y: Any) -> Self:
        """Run to the end: exactly ``start(X, y).run(y)``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_arms, n_features)
            One row for each arm.
        y : oracle, callable or array-like of shape (n_arms,)
            The source of rewards: one of :mod:`skpure.oracles`, a function from an
            array of row indices to their rewards, or a table to look them up in.

        Returns
        -------
        self : object
            The identifier, with its run done.
        """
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
        X : {array-like, sparse matrix} of shape (n_arms, n_features)
            One row for each arm.
        y : oracle or None, default=None
            Only the noise and range that it declares are read.

        Returns
        -------
        self : object
            The identifier, ready for :meth:`ask` or :meth:`run`.
        """
        earlier = dict(vars(self))
        try:
            self._start(X, y)
        except BaseException:
            self.__dict__ = earlier  # a refused start must not cost the earlier run
            raise
        return self

    def _start(self, X: Matrix, y: Any) -> None:
        X = self._check_X(X, reset=True)
        n_arms = count_rows(X)
        oracle = None if y is None else as_oracle(y, n_arms)
        if self.max_pulls is not None:
            check_count(self.max_pulls, "max_pulls")
        setting = resolve_setting(self.get_params(deep=False), n_arms, oracle)
        run = self._started = Run[S](setting)
        run.notes.from_table = isinstance(oracle, TableOracle)
        self._provenance = Provenance.of(X, oracle)
        run.features = self._prepare(X)
        run.state = self._initial_state()
        self._commit(run.state, run.notes)
        if self._violation:
            self._warn_withdrawn()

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
        source = self._attach(oracle)
        with self._progress_bar(self.verbose) as bar:
            while (ids := self._next_pulls()).size:
                self._pull(source, ids, bar)
                self._advance()
                bar.set_postfix(
                    best_arm=self.best_arm_, in_play=self._run.state.in_play.sum()
                )
        return self

    def _attach(self, oracle: Any) -> BaseOracle:
        """Check an oracle against this run, and move it past noise already used."""
        run = self._run
        source = as_oracle(oracle, run.setting.n_arms)
        substitute = getattr(source, "_substitute", None)
        bounds = run.setting.reward_range
        low, high = bounds or (-math.inf, math.inf)
        if substitute is not None and not low <= substitute <= high:
            raise ValueError(
                f"on_failure={substitute:g} is outside reward_range={bounds}."
            )
        run.notes.from_table |= isinstance(source, TableOracle)
        source._n_drawn = max(source._n_drawn, run.notes.n_drawn, self.n_pulls_)
        return source

    def _progress_bar(self, verbose: int) -> tqdm:
        return tqdm(
            desc=type(self).__name__,
            total=self.max_pulls,
            initial=self.n_pulls_,
            unit=" pulls",
            disable=not verbose,
        )

    def _next_pulls(self) -> IntArray:
        pending = self._run.ledger.pending()
        return pending if pending.size else self._ask_ids()

    def _pull(self, source: BaseOracle, ids: IntArray, bar: tqdm) -> None:
        run = self._run
        arrivals = source._stream(run.ledger.arm[ids])
        run.notes.n_drawn = source._n_drawn
        try:
            with closing(arrivals):
                for arrival in arrivals:
                    self._receive(ids, arrival)
                    bar.update(len(arrival.rewards))
        except BaseException:
            run.notes.retried = True  # what is still pending will be pulled again
            raise

    def _receive(self, ids: IntArray, arrival: Arrival) -> None:
        run = self._run
        run.notes.retried |= arrival.retried
        run.notes.substituted |= arrival.substituted
        run.ledger.record(ids[arrival.positions], arrival.rewards)

    @property
    def best_arm_(self) -> int:
        """The row index of the recommended arm."""
        return int(self._run.state.best_arm)

    @property
    def guarantee_(self) -> Guarantee:
        """What the run can claim about :attr:`best_arm_` now."""
        run, setting = self._run, self._run.setting
        if run.n_allowed == 1:
            if self._can_certify:
                return Guarantee("certified", setting.epsilon, setting.delta, True)
            reason = "There is only one arm."
            return Guarantee(
                "estimated", setting.epsilon, setting.delta, True, (), reason
            )
        claim = None if self._violation else self._claim()
        if claim is None:
            reason = self._violation or self._why_no_claim()
            return Guarantee("none", math.inf, setting.delta, False, (), reason)
        doubts = claim.doubts + (noise_doubts(run) if self._can_certify else ())
        epsilon = min(float(claim.epsilon), setting.width or math.inf)
        return Guarantee(
            "certified" if self._can_certify and not doubts else "estimated",
            max(epsilon, setting.epsilon),
            setting.delta,
            epsilon <= setting.epsilon,
            noise_assumptions(run) + claim.assumptions,
            " ".join(doubts),
        )

    def _why_no_claim(self) -> str:
        run = self._run
        rewards = run.sample().rewards
        if not (rewards.size or self._waits_for_rounds):
            return "There are no rewards yet."
        least = self._least_rewards() if rewards.size else None
        in_round = self._waits_for_rounds and run.round_is_open
        if in_round or least is None or rewards.size >= least:
            return "No round that supports a claim is complete yet."
        reason = (
            f"There are too few rewards to claim anything: {rewards.size:,}, where "
            f"the model needs {least:,}"
        )
        unbounded = run.setting.noise is None and not run.notes.from_table
        if unbounded and np.ptp(rewards) == 0:
            reason += " (or fewer, once they differ or if you give reward_range)"
        return f"{reason}."

    @property
    def n_pulls_(self) -> int:
        """The number of pulls whose rewards are in."""
        return int(np.count_nonzero(self._run.is_pull))

    @property
    def pulls_(self) -> IntArray:
        """The number of pulls of each arm."""
        run = self._run
        return np.bincount(run.ledger.arm[run.is_pull], minlength=run.setting.n_arms)

    @property
    def estimated_means_(self) -> FloatArray:
        """An estimate of each arm's mean reward; NaN before any reward."""
        return self._run.setting.sign * self._run.state.means

    @property
    def candidates_(self) -> IntArray:
        """The row indices of the arms still in play."""
        return np.flatnonzero(self._run.state.in_play)

    @property
    def history_(self) -> dict[str, list[Any]]:
        """One entry a round, ready for a DataFrame."""
        rounds = self._run.notes.history
        names = rounds[0] if rounds else _HISTORY_COLUMNS
        return {name: [entry[name] for entry in rounds] for name in names}

    def summary(self) -> pd.DataFrame:
        """Tabulate the arms: the recommendation first, and then by estimate.

        Returns
        -------
        table : DataFrame indexed by arm
            ``mean``, ``n_pulls`` and ``in_play``, and where the method has them,
            ``lower``, ``upper`` and ``p_good``.
        """
        state, intervals = self._run.state, self._intervals()
        if self._run.setting.sign < 0 and "lower" in intervals:
            intervals |= {"lower": -intervals["upper"], "upper": -intervals["lower"]}
        table = pd.DataFrame(
            {
                "mean": self.estimated_means_,
                "n_pulls": self.pulls_,
                "in_play": state.in_play,
                **intervals,
            }
        )
        order = np.lexsort((-state.means, table.index != state.best_arm))
        return table.iloc[order].rename_axis("arm")

    def predict(self, X: Matrix) -> FloatArray:
        """Estimate mean rewards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Arms, which need not be those of the run.

        Returns
        -------
        means : ndarray of shape (n_rows,)
            Estimates, with no guarantee attached.
        """
        return self._run.setting.sign * self._predict(self._check_X(X, reset=False))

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
            1 if the recommendation is ε-good and the guarantee is not ``"none"``,
            else 0; minus ``log10(1 + n_pulls_) / 1000``.
        """
        good = self._regret(X, y) <= self._run.setting.epsilon * (1 + 1e-12)
        success = good and self.guarantee_.kind != "none"
        return float(success) - math.log10(1 + self.n_pulls_) / 1000

    def _regret(self, X: Matrix, y: Any) -> float:
        run = self._run
        X = self._check_X(X, reset=False)
        means = self._provenance.true_means(X, y, run.setting.n_arms)
        means = run.setting.sign * means
        return float(means[run.allowed].max() - means[self.best_arm_])

    def _check_X(self, X: Matrix, *, reset: bool) -> Matrix:
        return check_features(self, X, reset=reset, dtype=np.float64)

    def _export(self) -> dict[str, Any]:
        """All that an unfitted clone needs to go on, as arrays and JSON values."""
        names = getattr(self, "feature_names_in_", None)
        return self._run.export() | {
            "inputs": {
                "n_features": getattr(self, "n_features_in_", None),
                "feature_names": None if names is None else names.tolist(),
            }
        }

    def _restore(self, exported: dict[str, Any]) -> Self:
        """Take up an exported run, without computing anything."""
        self._started = Run.restore(exported, self._state_class)
        self._provenance = Provenance()
        inputs = exported["inputs"]
        if inputs["n_features"] is not None:
            self.n_features_in_ = inputs["n_features"]
        if inputs["feature_names"] is not None:
            self.feature_names_in_ = np.array(inputs["feature_names"], dtype=object)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
