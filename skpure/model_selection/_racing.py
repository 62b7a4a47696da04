"""A grid search that makes only the fits that could change its answer."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.model_selection._validation import (
    _fit_and_score,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.parallel import Parallel, delayed

from skpure._inference.tally import Pulls
from skpure._run.cells import MAX_ARMS_WITH_CASES
from skpure._run.run import Run
from skpure._typing import Matrix, Seed
from skpure._validation import check_count, draw_entropy
from skpure._warn import warn
from skpure.identifiers._base import run_of
from skpure.identifiers._bayesian import BayesianIdentifier
from skpure.identifiers._certified import CertifiedIdentifier
from skpure.model_selection._fits import TIMES, FitReport, Fits
from skpure.model_selection._race import Race, no_guarantee
from skpure.model_selection._results import cv_results
from skpure.model_selection._score_bounds import bound_of_score_methods, bound_of_scorer
from skpure.model_selection._tasks import Tasks

_N_FOLDS, _N_REPEATS = 5, 10
_UNSEEDED = (
    "The estimator has no fixed random_state: if its fits are random, another run of "
    "them may rank the settings differently."
)


class RacingSearchCV(GridSearchCV):
    """Find a setting within ε of ``GridSearchCV``'s, from a fraction of its fits.

    A model of the scores so far chooses which setting to fit on which split. The search
    stops once one setting's mean over all the splits is within `epsilon` of the best
    such mean, with confidence 1 - δ. Read more in :doc:`/racing`.

    Parameters
    ----------
    estimator : estimator
        What to tune.
    param_grid : dict or list of dicts
        The values to try for each parameter, or several such grids. With `n_iter`, a
        value may be a distribution, as for ``RandomizedSearchCV``.
    epsilon : float
        How far below the best mean score is good enough, in the units of the score.
    delta : float, default=0.05
        The chance of error to allow, between 0 and 1.
    n_iter : int or None, default=None
        Race this many settings, drawn at random from `param_grid`. None races all.
    prefer : callable, "fit_time", "score_time" or None, default=None
        A function from a setting's dict to a number of which less is better, such as a
        model's size; or a time, of which a tenth less is better. The winner is then
        within `epsilon` of the best, and no preferred setting is within half of that.
    max_fits : int or None, default=None
        A budget, not counting the refit. When it is spent, the guarantee gives the ε
        reached by then, and the winner is one of the settings that were fitted.
    certify : bool, default=False
        Whether to prove the answer, for more fits, rather than trust the model.
    max_score : float or None, default=None
        A bound on the score of any one fit, which `certify` needs. It is known for
        scikit-learn's usual metrics.
    scoring : str, callable, list, tuple, dict or None, default=None
        As for ``GridSearchCV``. Of several metrics, the race is on the one that
        `refit` names, or else on the first.
    n_jobs : int or None, default=None
        How many fits to run at once.
    refit : bool, str or callable, default=True
        As for ``GridSearchCV``. The guarantee does not cover another setting that a
        callable prefers.
    cv : int, splitter, iterable or None, default=None
        As for ``GridSearchCV``, but None means five shuffled folds, repeated ten
        times, and stratified for a classifier.
    verbose : int, default=0
        1 prints a line for each round, and more a line for each fit.
    pre_dispatch : int or str, default="2*n_jobs"
        How many fits to queue at once.
    error_score : "raise" or float, default=np.nan
        The score of a fit that fails. With NaN, its setting ranks last.
    return_train_score : bool, default=False
        Whether `cv_results_` has scores on the training folds too.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice of fits, the default `cv`, and the draws of `n_iter`.

    Attributes
    ----------
    best_params_ : dict
        The chosen setting.
    best_index_ : int
        Its row in `cv_results_`.
    best_score_ : float
        Its mean score over all the splits: exact, unless `max_fits` ran out.
    best_estimator_ : estimator
        That setting, refitted on all the data. ``predict`` and its kin use it.
    guarantee_ : Guarantee
        What can be claimed about that setting.
    n_fits_ : int
        The number of fits, not counting the refit.
    cv_results_ : dict of ndarrays
        ``GridSearchCV``'s columns, with NaN for splits that were not run, and
        ``n_fits`` for each setting. Where that is below `n_splits_`, a mean score is
        an estimate of the mean over all the splits. It is NaN with no fit, and so is
        a standard deviation with one.
    n_splits_, scorer_, multimetric_, refit_time_, classes_, n_features_in_ : object
        As for ``GridSearchCV``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> grid = {"C": [0.01, 0.1, 1, 10], "gamma": [0.001, 0.01, 0.1]}
    >>> search = RacingSearchCV(SVC(), grid, epsilon=0.01, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).best_params_["C"]
    10
    >>> search.guarantee_.met, search.n_fits_ < 12 * 50 / 2
    (True, True)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GridSearchCV._parameter_constraints,
        "n_iter": [Interval(Integral, 1, None, closed="left"), None],
        "prefer": [callable, StrOptions(set(TIMES)), None],
        "certify": ["boolean"],
        "max_score": [Interval(Real, None, None, closed="neither"), None],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        epsilon: float,
        delta: float = 0.05,
        n_iter: int | None = None,
        prefer: Callable[[dict[str, Any]], float] | str | None = None,
        max_fits: int | None = None,
        certify: bool = False,
        max_score: float | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.epsilon = epsilon
        self.delta = delta
        self.n_iter = n_iter
        self.prefer = prefer
        self.max_fits = max_fits
        self.certify = certify
        self.max_score = max_score
        self.random_state = random_state

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Matrix, y: Any = None, **params: Any) -> Self:
        """Race the settings, and refit the winner.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data, or a precomputed kernel.
        y : array-like or None, default=None
            The targets.
        **params : dict
            ``groups`` for the splitter, and parameters for the estimator's ``fit``,
            or whatever metadata routing asks for.

        Returns
        -------
        self : object
            The search, fitted.
        """
        # GridSearchCV's own hook fits a setting on every split, so it cannot be used.
        settings = self._settings()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        tasks = Tasks(self, X, y, params.get("sample_weight"))
        with tasks.fitting():
            self._race(settings, X, y, routed, tasks)
            if self.refit:
                self._refit(X, y, routed.estimator.fit, tasks)
        return self

    def _settings(self) -> list[dict[str, Any]]:
        if self.n_iter is None:
            grid = ParameterGrid(self.param_grid)
        else:
            grid = ParameterSampler(
                self.param_grid, self.n_iter, random_state=self._seed()
            )
        size = self.n_iter or grid.__len__()  # len() would overflow
        if size > MAX_ARMS_WITH_CASES:
            raise ValueError(
                f"A race takes at most {MAX_ARMS_WITH_CASES:,} settings; got "
                f"{size:,}. Race a coarser grid first, or give a smaller n_iter."
            )
        return list(grid)

    def _race(
        self,
        settings: list[dict[str, Any]],
        X: Matrix,
        y: Any,
        routed: Any,
        tasks: Tasks,
    ) -> None:
        scorer, _ = self._get_scorers()
        splits = list(self._splitter(y).split(X, y, **routed.splitter.split))
        if not (settings and splits):
            raise ValueError(
                f"No fits were performed: param_grid has {len(settings)} settings, and "
                f"cv gave {len(splits)} splits."
            )

        def fit_cells(cells: Pulls) -> list[FitReport]:
            if self.verbose:
                print(
                    f"Fits {len(fits.reports) + 1} to "
                    f"{len(fits.reports) + len(cells.arms)} of at most "
                    f"{fits.is_run.size}, on {len(set(cells.arms))} of "
                    f"{len(settings)} candidates"
                )
            # All are made first, as the workers are sent the tree that holds them.
            numbers = (cells.arms * len(splits) + cells.cases).tolist()
            announcements = list(map(tasks.evaluation, numbers))
            reports = parallel(
                delayed(_fit_and_score)(
                    clone(self.estimator),
                    X,
                    y,
                    scorer=scorer,
                    train=splits[split][0],
                    test=splits[split][1],
                    parameters=settings[setting],
                    fit_params=routed.estimator.fit,
                    score_params=routed.scorer.score,
                    return_train_score=self.return_train_score,
                    return_times=True,
                    split_progress=(split, len(splits)),
                    candidate_progress=(setting, len(settings)),
                    error_score=self.error_score,
                    verbose=self.verbose,
                    **announcement,
                )
                for setting, split, announcement in zip(
                    *cells, announcements, strict=True
                )
            )
            # A callable's metrics are unknown until it is called.
            for report in reports:
                if isinstance(report["test_scores"], dict):
                    self._check_refit_for_multimetric(report["test_scores"])
            return reports

        metric = self.refit if isinstance(self.refit, str) else None
        fits = Fits(settings, len(splits), fit_cells, metric)
        scorers = getattr(scorer, "_scorers", None)
        raced = scorers[metric or next(iter(scorers))] if scorers else scorer
        run = self._start(fits, self._highest_score(raced, settings))
        size = fits.is_run.size
        race = Race(run, fits, self.max_fits, effective_n_jobs(self.n_jobs))
        parallel = Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch)
        with tasks.racing(min(self.max_fits or size, size)), parallel:
            winner, guarantee = race.finish()
        _warn_or_raise_about_fit_failures(list(fits.reports.values()), self.error_score)
        if any(_is_unseeded(self._estimator_with(setting)) for setting in settings):
            guarantee = replace(guarantee, scope=(*guarantee.scope, _UNSEEDED))

        self.guarantee_, self.scorer_ = guarantee, scorers or scorer
        self.n_fits_, self.n_splits_ = len(fits.reports), len(splits)
        self.multimetric_ = bool(fits.names)
        self.cv_results_ = cv_results(fits, winner, self.return_train_score)
        self._choose(winner, self.cv_results_[f"mean_test_{fits.metric}"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(
            self.estimator
        ).target_tags.multi_output
        return tags

    def _splitter(self, y: Any) -> Any:
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        if self.cv is not None:
            return cv
        repeated = (
            RepeatedStratifiedKFold
            if isinstance(cv, StratifiedKFold)
            else RepeatedKFold
        )
        return repeated(
            n_splits=_N_FOLDS, n_repeats=_N_REPEATS, random_state=self._seed()
        )

    def _seed(self) -> int:
        seed = self.random_state
        return int(seed) if isinstance(seed, Integral) else draw_entropy(seed) % 2**32

    def _estimator_with(self, setting: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(setting, safe=False))

    def _highest_score(self, scorer: Any, settings: list[dict[str, Any]]) -> float:
        if self.max_score is not None:
            bound = float(self.max_score)
        elif self.scoring is None:  # a setting may swap a Pipeline's last step
            bound = bound_of_score_methods(map(self._estimator_with, settings))
        else:
            bound = bound_of_scorer(scorer)
        if self.certify and bound == math.inf:
            raise ValueError(
                f"certify=True needs the highest score that {scorer!r} can give. Pass "
                "it as max_score, such as 1 for a share or 0 for a negated loss."
            )
        if self.error_score == "raise" or not math.isfinite(self.error_score):
            return bound
        return max(bound, self.error_score)

    def _start(self, fits: Fits, highest_score: float) -> Run:
        if self.max_fits is not None:
            check_count(self.max_fits, "max_fits")
        identifier = (CertifiedIdentifier if self.certify else BayesianIdentifier)(
            epsilon=self.epsilon,
            delta=self.delta,
            reward_range=None if highest_score == np.inf else (-np.inf, highest_score),
            noise=0,
            n_cases=fits.is_run.shape[1],
            random_state=self.random_state,
            **fits.preference(self.prefer),
        )
        return run_of(identifier.start(fits.features))

    def _choose(self, winner: int, means: Any) -> None:
        """Set the ``best_`` attributes where ``GridSearchCV`` would."""
        has_failed = ~np.isfinite(means) & (self.cv_results_["n_fits"] > 0)
        if has_failed.any():
            warn(f"One or more of the test scores are non-finite: {means}")
        if self.multimetric_ and not self.refit:
            return
        self.best_index_ = winner
        if callable(self.refit):
            self.best_index_ = self._select_best_index(self.refit, "", self.cv_results_)
        else:
            self.best_score_ = means[winner]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if self.best_index_ != winner:
            self.guarantee_ = no_guarantee(
                self.delta,
                f"refit chose setting {self.best_index_}, but {winner} won the race.",
            )

    def _refit(self, X: Matrix, y: Any, params: dict[str, Any], tasks: Tasks) -> None:
        self.best_estimator_ = self._estimator_with(self.best_params_)
        with tasks.refitting(self.best_estimator_):
            start = time.perf_counter()
            self.best_estimator_.fit(*((X,) if y is None else (X, y)), **params)
            self.refit_time_ = time.perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _is_unseeded(estimator: Any) -> bool:
    return any(
        name.rpartition("__")[2] == "random_state" and value is None
        for name, value in estimator.get_params().items()
    )
