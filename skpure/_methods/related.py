"""Let the results of a similar problem suggest arms. No estimate ever sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPosterior, ArmPrior
from skpure._inference.model.kernel_basis import RATES
from skpure._inference.search.batch import BatchRequest
from skpure._inference.tally import Sample
from skpure._methods.memo import Memo
from skpure._run.facts import Facts
from skpure._run.records import Deferred
from skpure._typing import FloatArray, IntArray, Matrix

# Fewer arms of the run's own cannot show how far the related results carry over.
_FEW_ARMS = 8
# The most of a later round that is suggested. The rest covers for results that mislead.
_SUGGESTED_SHARE = 0.5
_LIKENESS = RATES.index(2.0)  # the kernel by which an opening keeps its arms apart

# Gives first pulls of new arms for a batch, from each arm's count of rewards.
Suggest = Callable[[BatchRequest, IntArray], IntArray]


@dataclass(eq=False)
class Guide:
    """A second model of the arms, which is asked only where to look.

    A run opens on arms that did well in the related results, and differ from each
    other. Later, what those results predict is one more feature to the guide, and so is
    trusted as far as it predicts the run's own rewards.
    """

    _similar: Memo[tuple[ArmPrior, ArmPosterior]] = field(default_factory=Memo)
    _extended: Memo[ArmPrior] = field(default_factory=Memo)

    def suggester(
        self, Z: Deferred[Matrix], facts: Facts, rng: np.random.Generator
    ) -> Suggest | None:
        """How to suggest arms now, if the run has related results."""
        if not (related := facts.notes.related):
            return None

        def fit() -> tuple[ArmPrior, ArmPosterior]:
            prior, sample = ArmPrior(Z.value), _pooled(related)
            return prior, prior.condition(sample, NoiseBounds(), facts.allowed)

        key = len(related), facts.notes.excluded
        prior, similar = self._similar.get(key, fit)
        if len(np.unique((own := facts.sample()).arms)) < _FEW_ARMS:
            return partial(_opening, prior, similar, rng)
        if facts.setting.n_cases:
            own = own._replace(blocks=own.cases)
        extended = self._extended.get(
            key, lambda: ArmPrior(_with_feature(prior.Z, similar.mean))
        )
        guide = extended.condition(own, NoiseBounds(), facts.allowed)
        return partial(_challengers, guide)


def _opening(
    prior: ArmPrior,
    similar: ArmPosterior,
    rng: np.random.Generator,
    batch: BatchRequest,
    counts: IntArray,
) -> IntArray:
    """Take new arms in turn, by their related merit less their likeness to those taken.

    The related best alone are much alike. If they do not carry over, they fail together
    and teach little of the others.
    """
    pulls, arms = np.zeros_like(counts), similar.shortlist
    products, norms = prior.geometry.products(prior.Z[arms], prior.Z[arms])
    likeness = prior.geometry.kernel(_LIKENESS, products, norms, norms)
    is_taken = (counts + batch.pending > 0)[arms]
    merit = rng.normal(similar.mean, similar.sd) / similar.scale
    scores = (merit - np.log(batch.prices) / 2)[arms] - likeness @ is_taken
    is_open = ~is_taken & (batch.capacity[arms] > 0)
    for _ in range(min(batch.size, is_open.sum())):
        best = np.where(is_open, scores, -np.inf).argmax()
        pulls[arms[best]], is_open[best] = 1, False
        scores -= likeness[best]
    return pulls


def _challengers(
    guide: ArmPosterior, batch: BatchRequest, counts: IntArray
) -> IntArray:
    """The new arms that the guide expects to beat every measured one, best first.

    A mere chance to do so is not worth a pull that the search would have planned.
    """
    to_beat = guide.mean.max(where=guide.allowed & (counts > 0), initial=-np.inf)
    is_open = (counts + batch.pending == 0) & (batch.capacity > 0)
    arms = np.flatnonzero(is_open & (guide.mean > to_beat))
    pulls, most = np.zeros_like(counts), int(_SUGGESTED_SHARE * batch.size)
    pulls[arms[np.argsort(-guide.mean[arms], kind="stable")[:most]]] = 1
    return pulls


def _pooled(related: tuple[Sample, ...]) -> Sample:
    """One sample, in which no two sources share a block."""
    sources = np.repeat(np.arange(len(related)), [len(each.arms) for each in related])
    arms, rewards, blocks = map(np.concatenate, list(zip(*related, strict=True))[:3])
    blocks = np.unique(np.c_[sources, blocks], axis=0, return_inverse=True)[1].ravel()
    return Sample(arms, rewards, blocks if blocks.any() else blocks - 1)


def _with_feature(Z: Matrix, values: FloatArray) -> Matrix:
    """Add a column that varies as much as all the others together."""
    centre = np.asarray(Z.mean(axis=0)).ravel()
    variance = row_norms(Z.astype(float), squared=True).mean() - centre @ centre
    scale = (variance if variance > 0 else 1) ** 0.5 / (values.std() or 1)
    column = scale * (values - values.mean())[:, None]
    if sparse.issparse(Z):
        return sparse.hstack([Z, column], format="csr")
    return np.hstack([Z, column])
