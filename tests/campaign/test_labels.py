"""An index whose labels differ from the positions is never read as positions."""

import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign

ARMS = pd.DataFrame({"dose": [30, 10, 20]}).sort_values("dose")
CASES = pd.DataFrame({"question": list("cab")}).sort_values("question")
LABELS = ARMS.index[:1]


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.observe(LABELS, [7.0], cases=[0]),
        lambda c: c.observe([0], [7.0], cases=CASES.index[:1]),
        lambda c: c.tell(LABELS, [7.0], cases=[0]),
        lambda c: c.exclude(LABELS),
        lambda c: c.ask_cells(among=LABELS),
        lambda c: c.ask_table(among=LABELS),
        lambda c: c.arm_table(LABELS),
        lambda c: c.case_table(CASES.index),
        lambda c: BayesianIdentifier().start(ARMS).ask(among=LABELS),
        lambda c: BayesianIdentifier().start(ARMS).tell(LABELS, [7.0]),
    ],
)
def test_labels_are_refused(path, call):
    campaign = Campaign.create(path, BayesianIdentifier(), ARMS, cases=CASES)
    with pytest.raises(ValueError, match="get_indexer"):
        call(campaign)


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.observe(pd.Series([0, 1]), pd.Series([5.0, 6], [1, 0])),
        lambda c: c.observe([1, 0], pd.Series([5.0, 6]).rename_axis("arm")),
        lambda c: c.correct(pd.Series(["a", "b"]), pd.Series([5.0, 6], [1, 0])),
        lambda c: c.ask(same=ARMS["dose"].sort_index()),
        lambda c: c.add_arms(ARMS + 1, table=ARMS.sort_index() + 1),
        lambda c: BayesianIdentifier().fit(ARMS, ARMS["dose"].sort_index()),
    ],
)
def test_columns_in_different_orders_are_refused(path, call):
    with pytest.raises(ValueError, match="in different orders"):
        call(Campaign.create(path, BayesianIdentifier(), ARMS))


def test_an_index_that_holds_positions_is_taken(tmp_path):
    campaign = Campaign.create(tmp_path / "sorted.db", BayesianIdentifier(), ARMS)
    campaign.exclude(campaign.arm_table().query("dose == 30").index)
    assert campaign.excluded.tolist() == [2]
    for same in (ARMS["dose"], campaign.arm_table()["dose"]):
        assert len(set(campaign.ask(4, same=same))) == 1
    plain = ARMS.sort_index()
    campaign = Campaign.create(tmp_path / "plain.db", BayesianIdentifier(), plain)
    campaign.exclude(plain.query("dose == 20").index)
    assert campaign.excluded.tolist() == [2]
