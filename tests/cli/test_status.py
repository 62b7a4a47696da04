from pathlib import Path

import pytest

from skpure import Campaign


@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
def test_a_stored_violation_is_worded_for_whoever_reads_it(lab):
    lab("init c.db arms.csv --epsilon 5 --reward-range 0 100")
    with Campaign.open("c.db") as campaign:
        campaign.tell_table(campaign.ask_table(1).assign(reward=500.0))
    assert "outside --reward-range 0 100." in " ".join(
        lab("status c.db").output.split()
    )
    with Campaign.open("c.db") as campaign:
        assert "outside reward_range=(0, 100)." in campaign.identifier.guarantee_.reason


def test_a_users_word_is_never_taken_for_a_parameter(lab):
    Path("max_pulls n_best").write_text("")
    assert "max_pulls n_best" in lab.refuses("status", "max_pulls n_best")
