"""A partly measured table as a sample of cases: a model fills in the other cells."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.decision.new_cases import (
    CaseSample,
    Support,
    among,
    by_group,
    effective_groups,
)
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.question import Comparisons, Question
from skpure._inference.target import Target
from skpure._typing import FloatArray, IntArray

# Only the arms nearest to the bar are filled in: so many cells, or else so many arms.
_MAX_CELLS, _LEAST_ARMS = 300_000, 16
_MAX_PIVOTS = 8


class ModelledSample(NamedTuple):
    """The `sample` of the increasing `arms` on which some `comparisons` hang."""

    posterior: TablePosterior
    comparisons: Comparisons
    arms: IntArray
    sample: CaseSample
    evident: FloatArray  # its influence, if no cell were to surprise the model
    clustering: FloatArray  # the variance that is added if a group's cells are alike

    @classmethod
    def of(
        cls,
        posterior: TablePosterior,
        question: Question,
        selected: IntArray,
        target: Target,
        ends: tuple[float, float],
    ) -> Self:
        """Fill in the rows. The `ends` of the range may be infinite."""
        mean = posterior.mean
        comparisons = question.comparisons(selected, posterior.allowed, mean)
        pivots = comparisons.pivots
        pivots = np.sort(
            pivots[np.argsort((mean - posterior.sd)[pivots])][:_MAX_PIVOTS]
        )
        distances = np.abs(mean - comparisons.bar(mean)) - 2 * posterior.sd
        arms = np.flatnonzero(posterior.allowed & posterior.held_out.is_measured)
        most = max(_MAX_CELLS // target.n_cases, _LEAST_ARMS)
        arms = np.union1d(arms[np.argsort(distances[arms])[:most]], pivots)
        if question.baseline is not None:
            arms = np.union1d(arms, question.baseline)

        means, variances = posterior.predict_cells(arms)
        table, shares = posterior.table, target.shares
        noise = table.width**2 * table.predict(arms, table.group).noise
        own = np.minimum(variances, noise)
        # A case's unknown ease moves all arms alike, and so cancels in their leads.
        signs = np.random.default_rng(0).choice([-1, 1], target.n_cases)
        evident = by_group(shares * (means - mean[arms, None]), target)
        sample = CaseSample(
            target,
            mean[arms],
            evident + by_group(shares * signs * np.sqrt(variances - own), target),
            effective_groups(shares[None], target).repeat(len(arms)),
            np.r_[table.rewards, np.extract(np.isfinite(ends), ends)],
            own @ shares**2,
        )
        if_alike = (by_group(shares * np.sqrt(variances), target) ** 2).sum(axis=1)
        clustering = np.maximum(if_alike - variances @ shares**2, 0)
        return cls(
            posterior,
            comparisons._replace(pivots=pivots),
            arms,
            sample,
            evident,
            clustering,
        )

    def support(self, epsilon: float, delta: float) -> Support:
        """What the cases, and the cells so far, support on new ones."""
        posterior, arms, clustering = self.posterior, self.arms, self.clustering
        comparisons = among(self.comparisons, arms)
        variances = [
            posterior.difference_sd(arms[pivot])[arms] ** 2 + clustering[pivot]
            for pivot in comparisons.pivots
        ]
        unsure = np.sqrt((variances or posterior.sd[arms] ** 2) + clustering)
        support = self.sample.support(comparisons, epsilon, delta, unsure)
        # Unmeasured cells may scatter less than the model fears.
        at_best = replace(self.sample, influence=self.evident, scatter=0.0)
        least = at_best.support(comparisons, epsilon, delta).least_margin
        return support._replace(least_margin=min(least, support.least_margin))

    def half_widths(self, delta: float, versus: int | None = None) -> FloatArray:
        """What new cases add, in squares, to each arm's interval or to its lead's.

        An arm that was not filled in takes the widest.
        """
        place = None if versus is None else int(np.searchsorted(self.arms, versus))
        means, lower, upper = self.sample.intervals(delta, place)
        listed = np.maximum(upper - means, means - lower)
        listed = np.hypot(listed, 2 * np.sqrt(self.clustering))
        widths = np.full(len(self.posterior.mean), listed.max())
        widths[self.arms] = listed
        return widths

    def draw(self, n_draws: int, rng: np.random.Generator) -> FloatArray:
        """The means of the `arms` on new cases, one draw a row."""
        influence = self.sample.influence
        draws = self.posterior.sample(n_draws, self.arms, rng)
        draws += rng.standard_normal((n_draws, influence.shape[1])) @ influence.T
        lone = np.sqrt(self.sample.scatter + self.clustering)
        return draws + lone * rng.standard_normal(draws.shape)
