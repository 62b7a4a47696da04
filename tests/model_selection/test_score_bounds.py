import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegressionCV, PoissonRegressor, Ridge
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skpure.model_selection._score_bounds import bound_of_score_methods, bound_of_scorer

UNKNOWN = {
    "mutual_info_score",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
}


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_every_named_scorer(name):
    expected = np.inf if name in UNKNOWN else float(not name.startswith("neg_"))
    assert bound_of_scorer(metrics.get_scorer(name)) == expected


@pytest.mark.parametrize(
    "scorer",
    [
        metrics.make_scorer(metrics.accuracy_score, normalize=False),
        metrics.make_scorer(metrics.r2_score, greater_is_better=False),
        metrics.make_scorer(metrics.mean_squared_error),
        metrics.make_scorer(lambda y, predicted: -1, greater_is_better=False),
        lambda estimator, X, y: 2,
    ],
)
def test_scorers_that_can_pass_the_usual_bound(scorer):
    assert bound_of_scorer(scorer) == np.inf


def test_score_methods():
    plain = [SVC(), Ridge(), PoissonRegressor(), make_pipeline(KNeighborsClassifier())]
    assert bound_of_score_methods(plain) == 1
    for other in (KMeans(), KernelDensity(), LogisticRegressionCV()):
        assert bound_of_score_methods([*plain, other]) == np.inf
