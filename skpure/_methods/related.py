"""Let the results of a similar problem suggest arms. No estimate ever sees them."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPosterior, ArmPrior
from skpure._inference.model.posterior import Posterior
from skpure._inference.search.batch import BatchRequest
from skpure._inference.tally import Sample
from skpure._methods.memo import Memo
from skpure._run.facts import Facts
from skpure._run.records import Deferred
from skpure._typing import FloatArray, IntArray, Matrix

# Fewer arms of the run's own cannot show how far the related results carry over.
_FEW_ARMS = 8
# The most of a round that is suggested. The rest covers for results that mislead.
_SUGGESTED_SHARE = 0.5


@dataclass(eq=False)
class Guide:
    """A second model of the arms, which is asked only where to look.

    What the related results predict is one more feature to it, and so is trusted as
    far as it predicts the run's own rewards.
    """

    _models: Memo[tuple[ArmPosterior, ArmPrior]] = field(default_factory=Memo)

    def posterior(self, Z: Deferred[Matrix], facts: Facts) -> Posterior | None:
        """What the guide believes, if the run has related results."""
        if not (related := facts.notes.related):
            return None

        def fit() -> tuple[ArmPosterior, ArmPrior]:
            prior = ArmPrior(Z.value)
            similar = prior.condition(_pooled(related), NoiseBounds(), facts.allowed)
            return similar, ArmPrior(_with_feature(prior.Z, similar.mean))

        similar, prior = self._models.get((len(related), facts.notes.excluded), fit)
        if len(np.unique((own := facts.sample()).arms)) < _FEW_ARMS:
            return similar
        if facts.setting.n_cases:
            own = own._replace(blocks=own.cases)
        return prior.condition(own, NoiseBounds(), facts.allowed)


def suggestions(
    guide: Posterior, batch: BatchRequest, counts: IntArray, rng: np.random.Generator
) -> IntArray:
    """A first pull of each new arm that comes out best in a draw from the guide.

    A draw that a measured arm wins suggests nothing, so suggestions die out.
    """
    pulls, is_new = np.zeros_like(counts), counts + batch.pending == 0
    is_open = is_new & (batch.capacity > 0)
    arms = guide.shortlist[(is_open | (counts > 0))[guide.shortlist]]
    if not is_open[arms].any() or not (n_draws := int(_SUGGESTED_SHARE * batch.size)):
        return pulls
    for means in guide.sample(n_draws, arms, rng):
        winner = arms[np.where(pulls[arms], -np.inf, means).argmax()]
        pulls[winner] = is_open[winner]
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
