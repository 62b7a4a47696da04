import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skpure._inference.model.arms import block_effects
from skpure._inference.model.arms.block_effects import measure_in_blocks, shared_blocks
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.tally import Sample


def measure(sample, n_arms):
    return measure_in_blocks(sample, sample.tally(), n_arms, NoiseBounds())[0]


def test_blocks_of_one_pull_and_the_smallest_count_as_unlabelled(monkeypatch):
    blocks = np.array([5, -1, 2, 5, 7, 7, 7, -1])
    assert_array_equal(shared_blocks(blocks), [0, -1, -1, 0, 1, 1, 1, -1])
    assert_array_equal(shared_blocks(np.array([4, 4, 4])), [-1, -1, -1])
    monkeypatch.setattr(block_effects, "MAX_BLOCKS", 1)
    assert_array_equal(shared_blocks(blocks), [-1, -1, -1, -1, 0, 0, 0, -1])


def test_large_block_effects_give_two_way_least_squares():
    rng = np.random.default_rng(0)
    arms, blocks = rng.integers(12, size=60), rng.integers(6, size=60)
    arms, blocks = np.unique([arms, blocks], axis=1)
    rewards = rng.normal(arms, 0.3) + 100 * rng.normal(size=6)[blocks]
    design = np.hstack([np.eye(12)[arms], np.eye(6)[blocks]])
    fit = np.linalg.lstsq(design, rewards, rcond=None)[0]
    found = measure(Sample(arms, rewards, blocks), 12)
    assert_allclose(found.means, fit[:12] + fit[12:][blocks].mean(), atol=0.02)


@pytest.mark.parametrize(
    ("n_blocks", "noise", "interaction", "unlabelled"),
    [(8, 1, 0, 0), (8, 0.1, 1, 0), (8, 0.7, 0.7, 0), (8, 1, 0, 0.5), (100, 1, 0, 0)],
)
def test_stated_errors_are_the_real_ones(n_blocks, noise, interaction, unlabelled):
    scores = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(30, 1)) + rng.normal(0, 2, n_blocks)
        table += interaction * rng.normal(size=table.shape)
        arms, blocks = rng.integers(30, size=400), rng.integers(n_blocks, size=400)
        rewards = rng.normal(table[arms, blocks], noise)
        labels = shared_blocks(np.where(rng.random(400) < unlabelled, -1, blocks))
        found = measure(Sample(arms, rewards, labels), 30)
        errors = found.means - table[:, blocks].mean(axis=1)
        covariance = np.diag(found.variances) + found.shared @ found.shared.T
        scores.append(errors @ np.linalg.solve(covariance, errors) / 30)
    assert 0.65 < np.mean(scores) < 1.25


def test_an_arm_seen_in_every_block_is_as_uncertain_as_their_frequencies():
    scores = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(5, 6)) + rng.normal(0, 2, 6)
        arms, blocks = rng.integers(5, size=600), rng.integers(6, size=600)
        sample = Sample(arms, table[arms, blocks], blocks)
        found = measure(sample, 5)
        variances = found.variances + (found.shared**2).sum(axis=1)
        scores.append((found.means - table.mean(axis=1)) ** 2 / variances)
    assert 0.6 < np.mean(scores) < 1.4


def test_a_plate_without_repeats_is_as_uncertain_as_its_mix_of_blocks():
    rng = np.random.default_rng(0)
    blocks, effects = rng.integers(8, size=200), rng.normal(0, 50, 8)
    sample = Sample(np.arange(200), rng.normal(effects[blocks]), blocks)
    found = measure(sample, 200)
    shared_by_all = np.linalg.norm(found.shared.mean(axis=0))
    assert shared_by_all == pytest.approx(effects[blocks].std() / 200**0.5, rel=0.2)


def test_arms_that_share_no_block_stay_hard_to_compare():
    rng = np.random.default_rng(0)
    arms = np.repeat(np.arange(4), 200)
    blocks = arms // 2
    found = measure(Sample(arms, rng.normal(3.0 * blocks), blocks), 4)
    covariance = np.diag(found.variances) + found.shared @ found.shared.T
    within, across = np.array([[1, -1, 0, 0], [1, 0, -1, 0]])
    assert within @ covariance @ within == pytest.approx(2 / 200, rel=0.3)
    assert across @ covariance @ across > 4


@pytest.mark.slow
@pytest.mark.parametrize("n_plates", [3, 8])
def test_a_mean_is_as_uncertain_as_the_average_shift_of_its_plates(n_plates):
    held, rng = [], np.random.default_rng(0)
    arms, blocks = np.tile(np.arange(8), n_plates), np.arange(8 * n_plates) // 8
    for _ in range(100):
        rewards = rng.normal(5.0 * arms + rng.normal(0, 6, n_plates)[blocks], 3)
        found = measure(Sample(arms, rewards, blocks), 8)
        sd = np.sqrt(found.variances[0] + found.shared[0] @ found.shared[0])
        held.append(abs(found.means[0]) < 1.96 * sd)
    assert 0.88 <= np.mean(held) < 1


def test_a_few_ties_pin_a_shift_down_however_much_the_arms_differ():
    rng = np.random.default_rng(0)
    arms, blocks = np.r_[0:24, 18:42], np.arange(48) // 24
    found = measure(
        Sample(arms, rng.normal(0, 30, 42)[arms] + rng.normal(size=48), blocks), 42
    )
    # With the noise known, six ties leave the shift an error of sqrt(2 / 6).
    assert 0.3 < np.linalg.norm(found.shared[0] - found.shared[41]) < 1.5
