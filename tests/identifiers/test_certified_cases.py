"""CertifiedIdentifier on tables of arms by cases, whose answers are known in full."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skpure import Campaign, CertifiedIdentifier
from skpure.oracles import MatrixOracle

EPSILON, INF = 0.05, np.inf
QUESTIONS = {
    "best": {},
    "best three": {"n_best": 3},
    "threshold": {"threshold": 0.5},
    "baseline": {"threshold": 0.1, "baseline": 2},
}


def graded(n_arms=8, n_cases=120, seed=0):
    """Scores in [0, 1] of arms of rising ability, on cases of unequal difficulty."""
    rng = np.random.default_rng(seed)
    logits = np.linspace(-2, 2, n_arms)[:, None] - rng.normal(0, 1.5, n_cases)
    return 1 / (1 + np.exp(-logits - rng.normal(0, 0.7, logits.shape)))


def fitted(scores, ends=(0, 1), **params):
    finder = CertifiedIdentifier(**{"epsilon": EPSILON, "random_state": 0} | params)
    return finder.fit(np.eye(len(scores)), MatrixOracle(scores, ends))


def assert_certified(finder, scores):
    """Check the answer against the question's definition."""
    assert finder.guarantee_.kind == "certified"
    sign = 1 if finder.greater_is_better else -1
    means, selected = sign * scores.mean(axis=1), finder.selected_
    if finder.threshold is None:
        line = np.sort(means)[-finder.n_best]
        assert len(selected) == finder.n_best
    elif finder.baseline is None:
        line = sign * finder.threshold
    else:
        line = means[finder.baseline] + finder.threshold
    assert (means[selected] >= line - finder.epsilon).all()
    if finder.threshold is not None:
        assert (np.delete(means, selected) <= line + finder.epsilon).all()


@pytest.mark.slow
@pytest.mark.parametrize("greater_is_better", [True, False])
@pytest.mark.parametrize("question", QUESTIONS)
def test_each_question_is_certified_from_a_part(question, greater_is_better):
    scores = graded() if greater_is_better else 1 - graded()
    finder = fitted(scores, greater_is_better=greater_is_better, **QUESTIONS[question])
    assert_certified(finder, scores)
    assert finder.n_pulls_ < 0.4 * scores.size


@pytest.mark.parametrize("question", ["best", "best three"])
def test_a_loss_without_a_ceiling_takes_the_winners_rows_and_part_of_others(question):
    losses = -np.log(graded())
    finder = fitted(losses, (0, INF), greater_is_better=False, **QUESTIONS[question])
    assert_certified(finder, losses)
    assert (finder.summary()["n_pulls"].loc[finder.selected_] == 120).all()
    assert finder.n_pulls_ < 0.65 * losses.size


@pytest.mark.slow
@pytest.mark.parametrize("ends", [(0, INF), (-INF, 1)])
def test_one_end_of_the_range_settles_one_side_of_a_line_early(ends):
    scores = graded()
    finder = fitted(scores, ends, threshold=0.5)
    assert_certified(finder, scores)
    n_pulls = finder.summary()["n_pulls"].loc[[0, 7]].tolist()
    early, full = n_pulls if ends[1] == 1 else n_pulls[::-1]
    assert early < 40
    assert full == 120


@pytest.mark.parametrize("ends", [None, (0, INF)])
def test_without_a_top_it_warns_and_then_measures_every_rival_in_full(ends):
    scores = graded(4, 20)
    with pytest.warns(ConvergenceWarning, match="highest possible reward"):
        finder = fitted(scores, ends)
    assert_certified(finder, scores)
    assert 3 * 20 <= finder.n_pulls_ <= scores.size


@pytest.mark.slow
@pytest.mark.parametrize("ends", [(0, 1), (-INF, 1)])
@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize(
    "scores",
    [graded(5, 1), np.tile(graded(1, 12), (4, 1)), np.zeros((4, 9)), np.ones((4, 9))],
    ids=["one case", "equal rows", "all 0", "all 1"],
)
@pytest.mark.filterwarnings("ignore:Every one of the")
def test_degenerate_tables_just_work(scores, question, ends):
    finder = fitted(scores, ends, **QUESTIONS[question])
    assert_certified(finder, scores)
    assert finder.n_pulls_ <= scores.size


def test_an_epsilon_as_wide_as_the_range_needs_no_cell():
    finder = fitted(graded(), epsilon=1)
    assert (finder.guarantee_.kind, finder.n_pulls_) == ("certified", 0)


def test_a_budget_ends_on_an_estimate_and_a_larger_one_completes_the_proof():
    scores = graded()
    finder = fitted(scores, max_pulls=40, epsilon=0.01)
    assert (finder.guarantee_.kind, finder.n_pulls_) == ("estimated", 40)
    finder.set_params(max_pulls=None).run(MatrixOracle(scores, (0, 1)))
    assert_certified(finder, scores)


def test_a_hopeless_budget_is_named_before_any_cell():
    finder = CertifiedIdentifier(n_cases=9, reward_range=(0, 1), max_pulls=10)
    with pytest.warns(ConvergenceWarning, match="needs 16 cells or more"):
        finder.start(np.eye(8))


def test_c_is_refused():
    with pytest.raises(ValueError, match="C cannot be combined with cases"):
        fitted(graded(), C=1)


@pytest.mark.parametrize("question", ["best", "baseline"])
def test_a_reopened_campaign_asks_for_the_same_full_plates(question, tmp_path):
    scores, X, path = graded(5, 60), np.eye(5), tmp_path / "c.db"
    finder = CertifiedIdentifier(
        epsilon=EPSILON, reward_range=(0, 1), n_cases=60, random_state=0
    ).set_params(**QUESTIONS[question])
    Campaign.create(path, finder, X)
    finder.start(X)
    while not finder.done_:
        cells = finder.ask_cells(24)
        assert len(cells.arms) == 24
        assert_array_equal(Campaign.open(path).ask_cells(24), cells)
        for told in (finder, Campaign.open(path)):
            told.tell(cells.arms, scores[cells], cases=cells.cases)
    assert_certified(Campaign.open(path).identifier, scores)
