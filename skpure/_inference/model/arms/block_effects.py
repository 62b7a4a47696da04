"""Take out of the rewards what pulls shared: a substrate, a plate, a fold, a seed.

A reward is its arm's mean, plus a random effect of its block, plus noise. Part of
that noise may belong to the *cell*, the pair of arm and block, and then comes back
whenever the pair does. An arm's mean is its average over the blocks, each weighted
by how often it occurs. That is estimated from how often it was seen.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.noise import Noise, NoiseBounds, Repeats, learn_noise
from skpure._inference.model.matrices import inverse
from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

# Beyond the largest this many, a block's effect counts as noise.
MAX_BLOCKS = 1500
# How many directions of the effects' errors stay shared. More are slower to fit.
_SHARED_RANK = 32
# How many repeats a first guess at a variance is worth. It only steadies the start.
_PRIOR_REPEATS = 2.0
_LEAST_SHARE = 1e-6  # of a variance, which keeps the effects' precision invertible


def shared_blocks(blocks: IntArray) -> IntArray:
    """Number from 0 the blocks that hold several pulls; the other pulls get -1.

    So do those of a block that holds them all, which sets no pull apart.
    """
    sizes = np.bincount(blocks + 1, minlength=1)
    sizes[0] = 0
    kept = np.argsort(-sizes, kind="stable")[:MAX_BLOCKS]
    kept = np.sort(kept[(sizes[kept] > 1) & (sizes[kept] < len(blocks))])
    numbers = np.full(len(sizes), -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[blocks + 1]


def tied_groups(sample: Sample) -> IntArray:
    """Number each pull's group of blocks, which arms in common tie together.

    Between two groups, the rewards cannot tell a shift from the arms' merit.
    """
    blocks = np.unique(shared_blocks(sample.blocks), return_inverse=True)[1]
    if not blocks.any():
        return blocks
    holds = sparse.csr_array((np.ones(len(blocks)), (blocks, sample.arms)))
    groups: IntArray = connected_components(holds @ holds.T)[1]
    return groups[blocks]


def measure_in_blocks(
    sample: Sample, tally: Tally, n_arms: int, bounds: NoiseBounds
) -> tuple[Measurements, Noise, FloatArray]:
    """Return the arms' means, the noise's law and the rewards, net of block effects.

    `sample.blocks` is the output of `shared_blocks`, with at least one block.
    Comparing an arm with itself across blocks pins the effects down in part. What
    stays unknown of them is returned as errors that the arms share, for a model of
    the arms to resolve.
    """
    n_blocks = int(sample.blocks.max()) + 1
    keys, cell = np.unique(
        sample.arms * (n_blocks + 1) + sample.blocks + 1, return_inverse=True
    )
    cells = Sample(cell, sample.rewards, sample.blocks).tally()
    arms, arm = np.unique(keys // (n_blocks + 1), return_inverse=True)
    block = keys % (n_blocks + 1) - 1
    labelled = block >= 0
    in_block = _indicator(block, n_blocks)
    of_arm = _indicator(arm, len(arms)).T.tocsr()
    block_variance, within = _split_variance(sample)

    repeats = np.bincount(arm) - 1.0
    noise = within
    for _ in range(3):
        # The share of the noise that a repeat of the same cell repeats.
        fresh = (cells.scatter[labelled].sum() + _PRIOR_REPEATS * noise) / (
            (cells.counts[labelled] - 1).sum() + _PRIOR_REPEATS
        )
        persistence = max(0.0, 1 - fresh / noise)
        weights = cells.counts / np.where(
            labelled, 1 + (cells.counts - 1) * persistence, 1 + block_variance / noise
        )
        totals = of_arm @ weights
        averaging = of_arm.multiply(weights / totals[arm]).tocsr()
        exposure = averaging @ in_block
        information = (
            np.diag(weights @ in_block)
            - (exposure.T @ exposure.multiply(totals[:, None])).toarray()
        )
        precision = information / noise + np.eye(n_blocks) / block_variance
        covariance = inverse(precision)
        contrasts = cells.means - (averaging @ cells.means)[arm]
        effects = covariance @ ((weights * contrasts) @ in_block) / noise
        adjusted = cells.means - in_block @ effects
        scatter = of_arm @ (weights * (adjusted - (averaging @ adjusted)[arm]) ** 2)
        fitted = n_blocks - covariance.trace() / block_variance
        free = repeats * max(0.0, 1 - fitted / max(repeats.sum(), 1))
        noise = _noise_shown(scatter.sum(), free.sum(), within)
    # Rewards that the blocks explain are not exact, even with noise=0.
    stated = bounds._replace(noise=bounds.noise or None)
    law = learn_noise(sample, tally, Repeats(scatter, free, within), n_arms, stated)
    variances = law.variances[arms]

    # A cell that was seen stands for its own block; the others are predicted.
    frequency = (cells.counts @ in_block) / len(sample.arms)
    cell_frequency = in_block @ frequency
    known = cell_frequency * persistence * weights
    unknown = np.maximum(1 - of_arm @ known, 0)
    averaging = of_arm.multiply(known + unknown[arm] * weights / totals[arm]).tocsr()
    unseen = np.maximum(frequency @ frequency - of_arm @ (cell_frequency * known), 0)
    errors = variances * (persistence * unseen + unknown**2 / totals)
    # The frequencies are a sample too. Their error moves all arms, and each by itself.
    level = frequency @ effects
    unresolved = covariance.diagonal() - covariance @ frequency
    spread = frequency @ ((effects - level) ** 2 + unresolved)
    level_variance = max(spread, 0) * _level_share(sample.blocks, frequency)
    errors += variances * persistence / len(sample.arms)

    exposure = averaging @ in_block
    factor, rest = _low_rank(covariance)
    measurements = Measurements(
        arms,
        averaging @ adjusted + level,
        errors + exposure.power(2) @ rest,
        np.c_[
            exposure @ factor - frequency @ factor,
            np.full(len(arms), level_variance**0.5),
        ],
    )
    return measurements, law, sample.rewards - np.r_[effects - level, 0][sample.blocks]


def _noise_shown(scatter: float, n_repeats: float, within: float) -> float:
    """Move from the variance `within` a block to that of the repeats.

    The first includes the arms' differences, and may be many times too large. So it
    counts as one repeat, on the scale of logarithms.
    """
    # Rewards on a coarse scale can agree by chance, but not often.
    share = scatter / within / max(n_repeats, _LEAST_SHARE)
    share = max(share, 0.1**n_repeats, _LEAST_SHARE)
    return float(within * share ** (n_repeats / (n_repeats + 1)))


def _level_share(blocks: IntArray, frequency: FloatArray) -> float:
    """The error variance of the average effect, as a multiple of the effects' spread.

    Blocks that mingle, such as substrates, are drawn anew by each pull. One that came
    before or after another, such as a plate, is a single draw however large it is.
    """
    order, n = np.flatnonzero(blocks >= 0), len(frequency)
    first = order[np.unique(blocks[order], return_index=True)[1]]
    last = order[::-1][np.unique(blocks[order[::-1]], return_index=True)[1]]
    is_one_draw = (first > last.min()) | (last < first.max())
    # A few blocks understate their own spread, and leave it uncertain.
    caution = n * (n + 1) / max(n - 1, 1) ** 2
    return 1 / len(blocks) + caution * float(frequency**2 @ is_one_draw)


def _split_variance(sample: Sample) -> tuple[float, float]:
    """Return the variance of the block effects, and that of rewards within a block."""
    labelled = sample.blocks >= 0
    blocks = Sample(
        sample.blocks[labelled], sample.rewards[labelled], sample.blocks[labelled]
    ).tally()
    centre = float(sample.rewards.mean())
    within = max(blocks.pooled_noise**2, 1e-9 * float(sample.rewards.var()), 1e-100)
    between = np.sum((blocks.means - centre) ** 2 - within / blocks.counts) / max(
        len(blocks.arms) - 1, 1
    )
    # A few blocks may agree by chance, and too large a variance is the safe error.
    return max(float(between), within / len(blocks.arms) ** 0.5), within


def _indicator(groups: IntArray, n_groups: int) -> sparse.csr_array:
    """One row an entry, with a 1 in its group's column; group -1 has none."""
    rows = np.flatnonzero(groups >= 0)
    return sparse.csr_array(
        (np.ones(len(rows)), (rows, groups[rows])), shape=(len(groups), n_groups)
    )


def _low_rank(covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Split a covariance into a pivoted Cholesky factor and the diagonal left over."""
    rest = covariance.diagonal().copy()
    factor = np.zeros((len(rest), min(len(rest), _SHARED_RANK)))
    for column in factor.T:
        pivot = rest.argmax()
        if rest[pivot] > 0:
            unexplained = covariance[pivot] - factor @ factor[pivot]
            column[:] = unexplained / np.sqrt(rest[pivot])
            rest = np.maximum(rest - column**2, 0)
    return factor, rest
