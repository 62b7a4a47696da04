import numpy as np
import pytest
from scipy import stats

from skpure._inference.decision.finished_cells import UnlinkedArmsError, sample_of_cells
from skpure._inference.question import Above, Best
from skpure.identifiers._target import check_target


def sample_of(table, **stated):
    arms, cases = np.nonzero(~np.isnan(table))
    target = check_target(table.shape[1], **stated)
    return sample_of_cells(arms, cases, table[arms, cases], target)


def support(sample, question, epsilon=0.01):
    selected = question.select(sample.means)
    comparisons = question.comparisons(
        selected, np.ones(len(sample.means), bool), sample.means
    )
    return selected, sample.support(comparisons, epsilon, 0.05)


def test_a_full_table_gives_nearly_the_paired_t_interval():
    rng = np.random.default_rng(0)
    table = rng.normal(0, 5, 2000) + rng.normal(size=(3, 2000))
    sample = sample_of(table)
    assert sample.means == pytest.approx(table.mean(axis=1))
    low, high = stats.ttest_rel(table[2], table[0]).confidence_interval()
    _, lower, upper = sample.intervals(0.05, versus=0)
    assert lower[2] <= low < high <= upper[2]
    assert upper[2] - lower[2] == pytest.approx(high - low, rel=0.02)


def test_an_arm_gains_nothing_by_missing_the_hard_cases():
    table = np.arange(10.0) + np.array([[1.0], [0.0]])
    table[1, :5] = np.nan
    assert sample_of(table).means == pytest.approx([5.5, 4.5])


def test_copies_in_groups_count_once_and_weights_count_as_copies():
    table = np.random.default_rng(0).random((3, 30))
    plain = sample_of(table).intervals(0.05, versus=0)
    copied = sample_of(table.repeat(4, axis=1), groups=np.arange(120) // 4)
    assert np.array(copied.intervals(0.05, versus=0)) == pytest.approx(np.array(plain))
    weights = np.arange(30) % 3
    expected = np.average(table, axis=1, weights=weights)
    assert sample_of(table, weights=weights).means == pytest.approx(expected)


def test_arms_that_share_no_case_are_refused():
    table = np.array([[1, 2, np.nan, np.nan], [np.nan, np.nan, 3, 4]])
    with pytest.raises(UnlinkedArmsError, match="0 and 1 share no case"):
        sample_of(table)


def test_arms_that_never_differed_still_have_a_margin():
    table = np.tile(np.arange(100) % 2, (2, 1)).astype(float)
    assert support(sample_of(table), Best())[1].margin == pytest.approx(0.03, rel=0.1)


def test_a_tie_needs_four_times_the_cases_for_half_the_margin():
    row = np.random.default_rng(0).random(500)
    sample = sample_of(np.array([row, row[::-1]]))
    margin = support(sample, Best())[1].margin
    assert support(sample, Best(), margin / 2)[1].n_cases_needed in (2000, 2001)


@pytest.mark.slow
@pytest.mark.parametrize("lead", [0.1, 0.2, 0.3])
def test_the_margin_allows_for_the_luck_of_many_equal_arms(lead):
    rng, means, n_wrong = np.random.default_rng(0), np.r_[lead, np.zeros(11)], 0
    for _ in range(300):
        table = means[:, None] + rng.normal(size=(12, 150))
        table[rng.random(table.shape) < 0.1] = np.nan
        selected, found = support(sample_of(table), Best())
        n_wrong += lead - means[selected[0]] > found.margin
    assert n_wrong <= 22


@pytest.mark.slow
@pytest.mark.parametrize("loss", [0.01, 0.02, 0.05])
def test_an_arm_that_rarely_fails_seldom_passes_for_no_worse(loss):
    rng, n_passed = np.random.default_rng(0), 0
    for _ in range(400):
        old = 1.0 * (np.arange(200) > 0)
        sample = sample_of(np.array([old, old * (rng.random(200) > loss)]))
        selected, found = support(sample, Above(-loss / 2, 0))
        n_passed += len(selected) and found.margin <= loss / 2
    assert n_passed <= 28
