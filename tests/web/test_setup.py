import io
import os

import pytest

from skpure import Campaign, Outcome

pytestmark = pytest.mark.slow


@pytest.fixture
def form(open_tab):
    return open_tab("/").follow("Try an example").press("Continue", name="c")


def test_every_choice_reaches_the_campaign(form):
    assert "45 candidates" in form.text
    assert not os.listdir()
    rule = {
        "rule1:base": "DBU",
        "sign:rule1:temperature": ">",
        "rule1:temperature": "80",
    }
    form.press("Add another rule", rule)
    form.press(
        "Start the campaign",
        {
            "rule2:ligand": "BINAP",
            "baseline:ligand": "XPhos",
            "baseline:base": "CsF",
            "baseline:temperature": "40",
            "outcome:1": "impurity",
            "margin:1": "0,1",
            "at_most:1": "0.5",
        },
        question="cheapest",
        prefer="price",
        cost="price",
        max_cost="900",
        minimize="yes",
    )
    campaign = Campaign.open("c.db")
    found, arms = campaign.identifier, campaign.arm_table()
    assert [r.conditions for r in campaign.rules] == [
        ["base=DBU", "temperature>80"],
        ["ligand=BINAP"],
    ]
    assert list(arms.loc[found.baseline])[:3] == ["XPhos", "CsF", "40"]
    prices = arms["ligand.price"].astype(float).tolist()
    assert list(found.prefer) == list(found.cost) == prices
    assert found.outcomes == {
        "impurity": Outcome(0.1, at_most=0.5, greater_is_better=False)
    }
    assert (found.epsilon, found.max_cost, found.greater_is_better) == (3, 900, False)
    assert "Nothing changed" in form.follow("Goal").press("Save the goal").text


def test_uploaded_files_are_kept_between_the_steps(open_tab):
    tab = open_tab("/new").press(
        "Continue",
        name="c",
        levels="",
        table=(io.BytesIO("Stoff;Menge\nÖl;1,5\nEis;2".encode("cp1252")), "a.csv"),
        cases=(io.BytesIO(b"substrate\nindole\naniline\npyrrole"), "b.csv"),
    )
    assert list(tab.press("Start the campaign", method="certified").errors) == [
        "epsilon"
    ]
    tab.press("Start the campaign", epsilon="2", low="0", high="100")
    campaign = Campaign.open("c.db")
    assert campaign.arm_table().to_numpy().tolist() == [["Öl", "1.5"], ["Eis", "2"]]
    assert type(campaign.identifier).__name__ == "CertifiedIdentifier"
    assert campaign.n_cases == 3
    assert "indole" in tab.follow("Plates").press("Plan the plate", size="24").text


def test_each_mistake_stands_beside_its_field_and_keeps_what_was_typed(form):
    for field, changes in [
        ("epsilon", {"epsilon": "3%"}),
        ("epsilon", {"epsilon": "0"}),
        ("max_pulls", {"max_pulls": "1,000"}),
        ("high", {"high": "-1"}),
        ("threshold", {"question": "above", "threshold": "120"}),
        ("n_best", {"question": "several", "n_best": "45"}),
        ("baseline", {"baseline:temperature": "40"}),
        ("rule1", {"rule1:temperature": "55"}),
        ("max_cost", {"max_cost": "100"}),
        ("max_cost", {"cost": "price", "max_cost": "1"}),
        ("prefer", {"question": "cheapest", "prefer": "#1"}),
        ("margin%3A1", {"outcome:1": "impurity"}),
        (
            "at_least",
            {"outcome:1": "x", "margin:1": "1", "at_most:1": "1", "at_least:1": "2"},
        ),
        ("encoding", {"encoding": "klingon"}),
        ("cases", {"cases": "substrate"}),
        ("table", {"table": "ligand"}),
        ("table", {"table": "ligand,price\na,$5\nb,$7"}),
    ]:
        tab = type(form)(form.client).send(*form.form("Start the campaign", changes))
        assert list(tab.errors) == [field], tab.errors
        kept = tab.form("Continue" if "Continue" in tab.text else "Read")[1]
        assert all(kept[name] == [value] for name, value in changes.items())
        assert kept["reward_name"] == ["yield"]
        assert not os.listdir()


def test_lists_that_changed_after_the_check_are_shown_first(form):
    form.press("Start the campaign", table="ligand,base\na,x\nb,y")
    assert "4 candidates" in form.text
    assert not os.listdir()
