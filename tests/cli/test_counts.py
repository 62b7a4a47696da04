from pathlib import Path

import pandas as pd
import pytest

HEADER = "day,page,visitors,sales\n"


@pytest.fixture
def give(lab):
    Path("pages.csv").write_text("page\nplain\nvideo\n")
    lab("init c.db pages.csv --epsilon 0.01 --reward-range 0 1")

    def give(rows, options="", run=lab):
        Path("in.csv").write_text(HEADER + rows)
        return run(
            f"observe c.db in.csv --reward-column sales --count visitors {options}"
        )

    return give


def totals(lab):
    pulls = pd.DataFrame(lab.table("pulls c.db")).astype({"reward": float})
    return pulls.groupby("page")["reward"].agg(["sum", "size"]).to_numpy().tolist()


def test_each_trial_is_a_measurement_and_counts_once(lab, give):
    monday = 'Mon,plain,"1,200",30\nMon,video,49,1\nSun,video,0,0\n'
    assert "Added 1,249 measurements" in give(monday, "--id day --id page").stdout
    assert "Nothing changed" in give(monday).stdout
    assert "Added 1,300 m" in give(monday + "Tue,plain,1300,40\n").stdout
    assert "other totals" in give("Mon,video,98,2\n", run=lab.refuses)
    assert totals(lab) == [[70, 2500], [1, 49]]


def test_totals_that_may_have_grown_are_not_added_in_silence(lab, give):
    give(",plain,100,5\n,video,100,9\n")
    assert "--again" in give(",plain,220,11\n,video,210,15\n", run=lab.refuses)
    give(",plain,90,6\n,video,95,7\n")
    assert totals(lab) == [[11, 190], [16, 195]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("10,11", "more than visitors"),
        ("10,0.25", "no count"),
        ("-3,0", "no count"),
        ("10,", "only one is given"),
        ("9000000,1", "over the limit"),
    ],
)
def test_what_is_no_count_is_refused(lab, give, cells, message):
    assert message in give(f"Mon,plain,{cells}\n", run=lab.refuses)
