from itertools import product
from pathlib import Path

import pytest

from skpure import Campaign

LEVELS = """\
ligand,ligand.smiles,ligand.price,ligand.angle,ligand.cas,base,solvent
PPh3,c1ccc(P(c2ccccc2)c2ccccc2)cc1,0.2,145,603-35-0,KOH,THF
PCy3,C1CCC(P(C2CCCCC2)C2CCCCC2)CC1,6,170,,CsF,DMF
PtBu3,CC(C)(C)P(C(C)(C)C)C(C)(C)C,31,182,13716-12-6,NEt3,MeCN
"""


def start(lab, text=LEVELS, options="--levels"):
    Path("arms.csv").write_text(text)
    return lab.attempt(f"init c.db arms.csv --epsilon 5 {options}")


def column_pairs(*names):
    table = Campaign.open("c.db").arm_table()
    return set(table[list(names)].itertuples(index=False, name=None))


def test_properties_follow_their_level_and_describe_it(lab):
    assert "with 27 arms" in start(lab).stdout
    prices = {("PPh3", "0.2"), ("PCy3", "6"), ("PtBu3", "31")}
    assert column_pairs("ligand", "ligand.price") == prices
    with Campaign.open("c.db") as campaign:
        features = campaign.identifier.encoder_.get_feature_names_out()
        kinds = [campaign.kinds[f"ligand.{p}"] for p in ("smiles", "price", "cas")]
    assert kinds == ["text", "label", "label"]
    assert "ligand.angle" in features
    assert not any("price" in name for name in features)


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("ligand,smiles,price", "call it ligand.smiles."),
        ("name,SMILES,Price (USD/g)", "call it name.SMILES."),
        ("ligand,ligand_smiles,ligand_price", "call it ligand.smiles."),
        ("ligand,x,y", "call it ligand.x."),
        ("ligand,ligand.smiles,cost per g", "call it ligand.cost per g."),
    ],
)
def test_a_name_a_structure_and_a_price_are_never_crossed(lab, header, advice):
    rows = [",".join(line.split(",")[:3]) for line in LEVELS.splitlines()[1:]]
    assert advice in start(lab, "\n".join([header, *rows])).stderr
    assert not Path("c.db").exists()


def test_a_price_can_be_a_factor(lab):
    text = "banner,price\nred,5\nblue,9\n"
    assert "give --numeric price." in start(lab, text).stderr
    assert "with 4 arms" in start(lab, text, "--levels --numeric price").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base,base.eq\nx,1\ny,2\n,3\n", "row 4: base.eq is '3', beside no base"),
        ("base,base.pka\nx,1\ny,2\nx,3\n", "row 4: 'x' is listed again"),
    ],
)
def test_a_property_that_fits_no_level_is_refused(lab, text, message):
    assert message in start(lab, text).stderr


def test_added_arms_get_their_levels_properties(lab):
    start(lab)
    add = "add c.db - --levels"
    assert "lacks the column ligand.smiles" in lab.refuses(add, input="ligand\nPMe3\n")
    new = "ligand,ligand.smiles,ligand.angle,ligand.price,base\n"
    result = lab(add, input=new + "PMe3,CP(C)C,118,9,DBU\nPCy3,,170.0,7,\n")
    assert "ligand.price of PCy3 stays '6'" in result.stderr
    assert "angle" not in result.stderr
    lab("add c.db -", input="ligand,base,solvent\nPCy3,KOH,water\n")
    assert Campaign.open("c.db").n_arms == 4 * 4 * 3 + 1
    assert column_pairs("ligand", "ligand.price", "ligand.angle") == {
        ("PPh3", "0.2", "145"),
        ("PCy3", "6", "170"),
        ("PtBu3", "31", "182"),
        ("PMe3", "9", "118"),
    }


def test_a_first_word_that_is_taken_for_the_header_is_pointed_out(lab):
    said = " ".join(start(lab, "aspirin\ncaffeine\nmenthol\n", "").stdout.split())
    assert "Row 1, 'aspirin', is taken for the header, so it is no arm." in said
    assert "start again with --header-row 0." in said
    Path("c.db").unlink()
    said = start(lab, "aspirin\ncaffeine\nmenthol\n", "--header-row 0").stdout
    assert "with 3 arms" in said
    assert "header" not in said


HEATS = "solvent,temp\nTHF,60 °C\ntoluene,80 °C\n,100 °C\n"


def allowed():
    with Campaign.open("c.db") as campaign:
        table = campaign.arm_table().drop(index=campaign.excluded)
    return {(solvent, int(temp.split()[0])) for solvent, temp in table.to_numpy()}


@pytest.mark.parametrize(
    ("rule", "is_out"),
    [
        (["solvent=thf", "temp>66"], lambda s, t: s == "THF" and t > 66),
        (["temp>=80,temp<120 °C"], lambda s, t: 80 <= t < 120),
        (["solvent!=THF", "Temp <= 60"], lambda s, t: s != "THF" and t <= 60),
        (["temp>110"], lambda s, t: t > 110),
    ],
)
def test_a_rule_binds_later_arms_until_it_is_undone(lab, rule, is_out):
    start(lab, HEATS)
    lab("exclude c.db", *rule)
    lab("add c.db - --levels", input="temp,solvent\n120 °C,DMF\n20 °C,\n")
    grid = set(product(["THF", "toluene", "DMF"], [20, 60, 80, 100, 120]))
    assert allowed() == {arm for arm in grid if not is_out(*arm)}
    asked = lab.table("ask c.db -n 96")
    assert {(r["solvent"], int(r["temp"].split()[0])) for r in asked} <= allowed()
    lab("exclude c.db --undo", *rule)
    assert allowed() == grid


def test_undoing_one_rule_leaves_the_others(lab):
    start(lab, HEATS)
    assert "nothing to undo" in lab.refuses("exclude c.db --undo")
    lab("exclude c.db solvent=THF")
    lab("exclude c.db temp>90")
    lab("exclude c.db --arm 3")
    assert "rules are: solvent=THF; temp>90; arm 3." in lab.refuses(
        "exclude c.db --undo temp>70"
    )
    assert "keep out 1 of" in lab("exclude c.db --undo solvent=THF").stdout
    assert allowed() == {("THF", 60), ("THF", 80), ("toluene", 80)}
    lab("exclude c.db --undo")
    assert ("toluene", 60) in allowed()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("temp>0", "temp>0 would exclude every arm; at least one must stay."),
        ("solvent>3", "solvent holds no numbers"),
        ("temp>hot", "'hot', which is no number"),
        ("temp>340K", "across units (K, °C)"),
    ],
)
def test_a_rule_that_cannot_be_followed_changes_nothing(lab, rule, message):
    start(lab, HEATS)
    assert message in lab.refuses("exclude c.db", rule)
    assert not Campaign.open("c.db").rules


def test_undoing_an_exclusion_ends_the_certificate_that_rested_on_it(lab):
    start(lab, "dose\n1\n2\n3\n", "--method certified --noise 0.1")
    lab("exclude c.db dose>2")
    with Campaign.open("c.db") as campaign:
        assert campaign.run([0.0, 20.0, 40.0]).identifier.best_arm_ == 1
        assert campaign.identifier.guarantee_.met
        campaign.undo_exclusion()
        assert not campaign.identifier.guarantee_.met
        assert campaign.run([0.0, 20.0, 40.0]).identifier.best_arm_ == 2
