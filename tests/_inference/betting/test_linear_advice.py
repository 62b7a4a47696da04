import numpy as np
import pytest

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.linear_advice import linear_advice
from skpure._inference.proof.contrasts import LinearClass
from skpure._inference.tally import Tally


@pytest.mark.parametrize("generosity", [1, 1000])
def test_the_linear_forecast_is_calibrated_however_loose_the_bound(generosity):
    rng = np.random.default_rng(0)
    features, arms = rng.standard_normal((200, 60)), np.arange(0, 200, 5)
    means = 7 + features @ rng.standard_normal(60) / np.sqrt(60)
    seen = means[arms] + rng.standard_normal(40) / 2
    tally = Tally(arms, np.full(40, 4), seen, np.zeros(40))
    blank = Advice(*[None] * 6)._replace(tally=tally)
    advice = linear_advice(blank, LinearClass(generosity * features, 0, 1))
    errors = advice.means - means
    scores = [
        np.delete(errors - errors[a], a) / np.delete(advice.difference_sds(a), a)
        for a in range(20)
    ]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.4
    assert errors.std() < 0.8 * means.std()
