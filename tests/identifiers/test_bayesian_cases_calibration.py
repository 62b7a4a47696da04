import cases
import numpy as np
import pandas as pd
import pytest
import tables

from skpure import BayesianIdentifier
from skpure.identifiers._base import run_of

MOST_CELLS = {"patchy_hits": 520, "spike": 200, "specialist": 600}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.OutlierWarning")
def test_the_stop_is_seldom_wrong_on_hostile_tables():
    """A rate of 17% would fail this in nine sets of seeds out of ten."""
    runs = pd.DataFrame(
        {"name": name} | cases.stop(name, tables.load(name, seed), seed)
        for name in MOST_CELLS
        for seed in range(13)
    )
    assert runs["wrong"].sum() <= 3
    assert runs["best five"].mean() >= 0.88
    for name, cells in runs.groupby("name")["cells"]:
        assert cells.median() <= MOST_CELLS[name]


def test_one_rival_on_a_table_takes_a_tenth_of_delta_at_most():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 200))
    finder = BayesianIdentifier(n_cases=200, noise=0, epsilon=1e-3, random_state=0)
    arms, cases = finder.start(np.eye(2)).ask_cells(80)
    finder.tell(arms, scores[arms, cases], cases=cases)
    run = run_of(finder)
    draws = run.method.posterior(run.facts).sample(50_000, np.arange(2), rng)
    regrets = draws.max(axis=1) - draws[:, finder.best_arm_]
    claimed = run.method.verdict(run.facts).first.regret
    assert np.mean(regrets > claimed) < 0.01
