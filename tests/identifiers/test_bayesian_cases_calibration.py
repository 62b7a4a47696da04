import cases
import pandas as pd
import pytest
import tables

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
