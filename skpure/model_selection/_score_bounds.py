"""The highest score that a scorer can give, where that is known."""

import math
import re
from collections.abc import Iterable
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

_AT_MOST_ONE = re.compile(
    r"(d2_.*|r2|explained_variance|.*accuracy|.*precision|recall|f1|fbeta|jaccard"
    r"|roc_auc|ndcg|cohen_kappa|.*rand|.+_mutual_info|completeness|homogeneity"
    r"|v_measure|fowlkes_mallows)_score|matthews_corrcoef"
)
_NEVER_NEGATIVE = re.compile(r".*_(deviance|error|loss)")
# Where the score methods live that give accuracy, R² or D². Others, such as that of
# LogisticRegressionCV, may give any metric.
_PLAIN_SCORES = (
    "sklearn.base",
    "sklearn.dummy",
    "sklearn.linear_model._glm",
    "sklearn.neighbors",
)


def bound_of_scorer(scorer: Any) -> float:
    """The bound of one of scikit-learn's metrics as a scorer, or else infinity."""
    metric: Any = getattr(scorer, "_score_func", None)
    if not getattr(metric, "__module__", "").startswith("sklearn.metrics."):
        return math.inf
    if scorer._sign < 0:
        return 0.0 if _NEVER_NEGATIVE.fullmatch(metric.__name__) else math.inf
    is_share = scorer._kwargs.get("normalize", True)
    return 1.0 if is_share and _AT_MOST_ONE.fullmatch(metric.__name__) else math.inf


def bound_of_score_methods(estimators: Iterable[Any]) -> float:
    """The bound of these estimators' own ``score``, or else infinity."""
    return 1.0 if all(map(_has_plain_score, estimators)) else math.inf


def _has_plain_score(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _has_plain_score(estimator[-1])
    module = getattr(getattr(estimator, "score", None), "__module__", "")
    return module.startswith(_PLAIN_SCORES) and (
        is_classifier(estimator) or is_regressor(estimator)
    )
