import json
from pathlib import Path


def test_a_file_that_was_observed_can_become_related(lab):
    lab("init c.db arms.csv --epsilon 3 --seed 0")
    rows = lab.table("ask c.db -n 7 --only id=00120")
    own = [68, 79, 71, 75, 73, 70, 77]
    lab.save("p.csv", [r | {"reward": y} for r, y in zip(rows, own, strict=True)])
    lab("tell c.db p.csv")
    before = json.loads(lab("status c.db --json").stdout)["leaders"]
    Path("old.csv").write_text("id,reward\n00120,96\n00121,91\n00120,97\n")
    assert "skpure observe --related" in lab("observe c.db old.csv").stderr

    said = lab("observe c.db old.csv --related").stdout
    assert "Added 3 related results, on 2 arms" in said
    assert "Voided the 3 measurements" in said
    assert json.loads(lab("status c.db --json").stdout)["leaders"] == before
    assert "Nothing changed" in lab("observe c.db old.csv --related").stdout
    assert "guided by 3 related results" in lab("status c.db").stdout


def test_related_results_need_not_be_on_the_campaigns_cases(lab):
    Path("cases.csv").write_text("substrate\naniline\nindole\npyrrole\n")
    lab("init c.db arms.csv --cases cases.csv --epsilon 1 --seed 0")
    lines = [f"0012{i},{s},{i + len(s)}" for i in range(6) for s in ("urea", "amide")]
    Path("old.csv").write_text("\n".join(["id,substrate,reward", *lines]))
    assert "Added 12" in lab("observe c.db old.csv --related --block substrate").stdout
    assert "00125" in {row["id"] for row in lab.table("ask c.db -n 2")}
    assert not lab.rewards()


def test_the_status_explains_shifts_and_a_level_that_goes_with_the_plate(lab):
    lab("init c.db arms.csv --epsilon 0.1 --seed 0")
    for number, (base, shift) in enumerate([("None", 0), ("NA", 0), ("None", 30)]):
        rows = lab.table(f"ask c.db --plate 24 --only base={base}")
        rewards = (shift + int(row["id"]) + i % 5 for i, row in enumerate(rows))
        lab.save(f"{number}.csv", [row | {"reward": next(rewards)} for row in rows])
        lab(f"tell c.db {number}.csv")
    said = " ".join(lab("status c.db").stdout.split())
    assert "means are corrected for that" in said
    assert "Each plate had a single base" in said
