"""Keep the results of a similar problem apart from the campaign's own."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.tally import Sample
from skpure._messages import Message
from skpure._run.run import Run
from skpure._validation import check_arms, check_rewards


def add_related(
    run: Run, arms: ArrayLike, rewards: ArrayLike, blocks: Any, *others: Any
) -> bool:
    """Keep the results of a similar problem, and say whether they are new."""
    if run.method.waits_for_rounds:
        raise ValueError(
            Message(
                "This method takes no `related` results; only "
                "`method='BayesianIdentifier'` does."
            )
        )
    if any(other is not None for other in others):
        raise ValueError("Related results take no cases or outcomes. Give blocks.")
    indices = check_arms(arms, run.setting.n_arms)
    values = run.setting.sign * check_rewards(rewards, indices)
    labels = run.check_blocks(blocks, len(values)) or [None] * len(values)
    order = np.lexsort((values, indices))
    codes = pd.factorize(pd.Series(labels, dtype=object))[0]
    new = Sample(indices[order], values[order], codes[order])
    is_known = any(np.array_equal(new[:2], old[:2]) for old in run.notes.related)
    if is_new := bool(values.size) and not is_known:
        run.note(related=(*run.notes.related, new))
    return is_new
