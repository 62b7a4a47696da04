import itertools

import numpy as np
import pytest

from skpure._inference.question import question_of
from skpure._inference.tally import Sample
from skpure._inference.target import Target
from skpure._run.cells import refute
from skpure._run.records import Setting


@pytest.mark.parametrize(
    "question", [(1, None, None), (2, None, None), (1, 0.5, None), (1, 0.1, 0)]
)
def test_cells_refute_an_answer_just_if_no_table_bears_it_out(question):
    question, rng = question_of(*question), np.random.default_rng(0)
    setting = Setting(3, 0.13, 0.05, 1, 0, None, False, 0.0, 1.0, Target(4), question)
    allowed, verdicts = np.ones(3, bool), []
    for _ in range(60):
        arms, cases = np.nonzero(np.arange(4) < rng.integers(2, 5, (3, 1)))
        rewards = 1.0 * (rng.random(len(arms)) < rng.random(3)[arms])
        least, n_unseen = np.bincount(arms, rewards) / 4, 4 - np.bincount(arms)
        means = least + np.array(
            list(itertools.product(*(np.linspace(0, n / 4, 11) for n in n_unseen)))
        )
        selected = np.array([2, 1][: question.n_leaders])
        cells = Sample(arms, rewards, np.full(len(arms), -1), cases)
        verdicts.append(refute(cells, selected, setting, allowed))
        assert verdicts[-1] == (question.loss(selected, means).min() > 0.13)
    assert 0 < sum(verdicts) < len(verdicts)
