import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skpure import Campaign

RNG = np.random.default_rng(0)
EASE = RNG.normal(0, 2, 400)
SKILLS = {"prod": 1.0, "new": 1.6, "old": -0.5}
WIDE = pd.DataFrame(
    {name: 1.0 * (EASE + s + RNG.normal(size=400) > 0) for name, s in SKILLS.items()}
).rename_axis("question")
LONG = WIDE.reset_index().melt("question", var_name="model", value_name="score")
AS_LONG = "compare long.csv --arm model --reward-column score"


def facts(lab, command):
    return json.loads(lab.attempt(f"{command} --json").stdout)


def words(result):
    return " ".join(result.output.split())


def write_samples(model, scores, filters=("none",), task="arc"):
    """As lm-evaluation-harness does, with --log_samples."""
    Path(model).mkdir(exist_ok=True)
    records = [
        {"doc_id": i, "doc": {"id": f"q{i}", "question": "Why?"}, "resps": [["A"]]}
        | {"filter": name, "metrics": ["acc"], "doc_hash": f"{task}{i}"}
        | {"acc": score if name == filters[0] else 0}
        for name in filters
        for i, score in scores.items()
    ]
    path = Path(model, f"samples_{task}_2025-01-01T10-{len(model)}.jsonl")
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def expected(lab):
    LONG.to_csv("long.csv", index=False)
    return facts(lab, AS_LONG)


def test_the_ranking_and_the_answer(lab, expected):
    means = {arm["name"]: arm["mean"] for arm in expected["arms"]}
    assert list(means) == ["new", "prod", "old"]
    assert means == pytest.approx(WIDE.mean().to_dict())
    said = words(lab(AS_LONG))
    assert said.startswith(
        f"Best: new, with a mean score of {means['new']:.3f}. On new"
    )
    assert said.endswith("Read 3 arms on 400 cases, paired by question.")


def test_every_form_of_log_gives_the_same_answer(lab, expected):
    WIDE.to_csv("wide.csv")
    WIDE.to_csv("bare.csv", index=False)
    WIDE.rename_axis("#").assign(note="fine").to_csv("counted.csv")
    pd.concat([LONG, LONG[::3]]).to_json("twice.jsonl", orient="records", lines=True)
    files = " ".join(str(write_samples(m, WIDE[m][::-1])) for m in WIDE)
    tasks = [
        str(write_samples(m, dict(enumerate(WIDE[m][i::2])), task=f"mmlu_{i}"))
        for m in WIDE
        for i in (0, 1)
    ]
    for command in [
        "wide.csv --wide",
        "bare.csv --wide",
        "counted.csv --wide",
        "twice.jsonl --arm model --case question --reward-column score",
        f"{files} --reward-column acc",
        f"{' '.join(tasks)} --reward-column acc",
    ]:
        arms = facts(lab, f"compare {command}")["arms"]
        assert arms == [pytest.approx(arm) for arm in expected["arms"]], command


def test_an_arm_gains_nothing_by_missing_the_hard_cases(lab):
    WIDE.assign(prod=WIDE["prod"].where(EASE > -1)).to_csv("wide.csv", na_rep="NA")
    assert WIDE["prod"][EASE > -1].mean() > WIDE["new"].mean()
    said = words(lab("compare wide.csv --wide"))
    assert said.startswith("Best: new")
    assert f"Missing results ({np.sum(EASE <= -1)} of 1,200)" in said


def test_a_candidate_without_results_does_not_slip_through_the_gate(lab):
    WIDE.assign(old=None, notes=None).to_csv("wide.csv")
    gate = "compare wide.csv --wide --no-worse-than 0.02"
    assert "old has no reward at all" in lab.refuses(gate)
    WIDE[["prod", "new"]].assign(notes=None).to_csv("wide.csv")
    lab(gate)


@pytest.mark.parametrize("how", ["blank", "absent", "unpaired"])
def test_scores_that_a_candidate_lacks_keep_it_from_passing(lab, how):
    logs = LONG[LONG["model"] != "old"].copy()
    logs.loc[(logs["model"] == "new") & (logs["score"] == 0), "score"] = None
    logs = logs.dropna() if how == "absent" else logs
    logs.loc[logs["model"] == "prod", "score"] = 1.0
    logs.iloc[:, int(how == "unpaired") :].to_csv("long.csv", index=False)
    gate = f"{AS_LONG} --no-worse-than 0.05"
    assert lab.attempt(gate).exit_code == 4
    lab(f"{gate} --ignore-missing")


def test_a_gate_passes_nothing_unproved_or_excluded(lab):
    Path("two.csv").write_text("name\na\nb\n")
    lab("init c.db two.csv --no-worse-than 4 --noise 1 --method certified")
    Campaign.open("c.db").observe([0, 1] * 30, 50 + RNG.normal(size=60))
    assert facts(lab, "status c.db")["guarantee"]["met"]
    assert lab.attempt("status c.db --check").exit_code == 4
    lab("exclude c.db name=b")
    result = lab.attempt("status c.db --check")
    assert (result.exit_code, result.output[:9]) == (4, "No answer")


def test_weights_and_a_lower_score(lab):
    weights = np.arange(400) % 7
    WIDE.assign(w=weights).to_csv("wide.csv")
    best, *_ = facts(lab, "compare wide.csv --wide --case-weight w --minimize")["arms"]
    assert best["name"] == "old"
    assert best["mean"] == pytest.approx(np.average(WIDE["old"], weights=weights))


def test_rows_are_not_paired_by_their_order(lab):
    for name in ("a", "b"):
        pd.DataFrame({"reward": np.sort(EASE)}).to_csv(f"{name}.csv", index=False)
    assert "each taken for a separate case" in words(lab("compare a.csv b.csv"))
    assert facts(lab, "compare a.csv b.csv")["epsilon_new_cases"] > 0.2


def test_filters_are_not_averaged_nor_tasks_mixed(lab):
    a, b = (write_samples(m, WIDE[m], ["strict", "loose"]) for m in ("prod", "new"))
    command = f"compare {a} {b} --reward-column acc"
    assert "as in --only filter=strict." in lab.refuses(command)
    best, _ = facts(lab, f"{command} --only filter=strict")["arms"]
    assert best["mean"] == pytest.approx(WIDE["new"].mean())
    other = write_samples("old", WIDE["old"], ["strict"], task="gsm8k")
    assert "doc_hash differs" in lab.refuses(f"{command} {other} --only filter=strict")


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ('{"case": 3, "reward": 1}\n{"case": 4, "reward": 0}', "", "share no case"),
        ('{"case": 1, "reward": 1}\n{"case": 2, "rew', "", "b.jsonl: Line 2 is not"),
        ('{"case": 1, "reward": "timeout"}', "", "row 1: reward is 'timeout'"),
        ('{"case": 1, "reward": null}', "", "b has no reward at all"),
        ('{"case": 1, "acc": 1}', "", "no column 'reward'; it has case, acc"),
        ('{"case": 1, "reward": 7}', "--reward-range 0 1", "row 1: 7 is outside"),
        ('{"case": 1, "reward": 1}', "--baseline c", "the arms are a, b"),
        ('{"case": 1, "reward": 1}', "--no-worse-than 0", "must be above 0"),
    ],
)
def test_bad_logs_are_refused_with_the_cause(lab, second, options, message):
    Path("a.jsonl").write_text('{"case": 1, "reward": 1}\n{"case": 2, "reward": 0}\n')
    Path("b.jsonl").write_text(second)
    assert message in lab.refuses(f"compare a.jsonl b.jsonl {options}")


@pytest.mark.parametrize(
    ("columns", "n", "status", "answer"),
    [
        (["prod", "new"], 400, 0, "Yes: new is no worse than prod, to within 0.02."),
        (["prod", "new", "old"], 400, 3, "No: old is worse than prod"),
        (["prod", "new"], 10, 4, "Too close to tell whether new is no worse than prod"),
    ],
)
def test_the_gate_answers_with_a_status(lab, columns, n, status, answer):
    WIDE[columns][:n].to_csv("wide.csv")
    result = lab.attempt("compare wide.csv --wide --no-worse-than 0.02")
    assert (result.exit_code, words(result)[: len(answer)]) == (status, answer)


@pytest.mark.parametrize(
    ("mean", "options", "status", "answer"),
    [
        (50, "", 0, "Yes: b is no worse than a, to within 4."),
        (45.9, "", 3, "No: b is worse than a"),
        (54.1, "--minimize", 3, "No: b is worse than a"),
        (54.1, "--baseline name=b", 3, "No: a is worse than b"),
    ],
)
def test_a_campaign_is_a_gate_too(lab, mean, options, status, answer):
    Path("two.csv").write_text("name\na\nb\n")
    lab(f"init c.db two.csv --no-worse-than 4 --noise 1 --seed 0 {options}")
    assert lab.attempt("status c.db --check").exit_code == 4
    with Campaign.open("c.db") as campaign:
        assert (campaign.identifier.threshold, campaign.identifier.epsilon) == (-2, 2)
        rng = np.random.default_rng(0)
        while len(arms := campaign.ask()):
            campaign.tell(arms, rng.normal(np.array([50, mean])[arms]))
    result = lab.attempt("status c.db --check")
    assert (result.exit_code, words(result)[: len(answer)]) == (status, answer)
    assert "passes is no worse than the baseline by more than 4" in words(result)
    assert "asks --no-worse-than 4" in lab.refuses("set c.db --epsilon 1")


def test_only_a_gate_is_checked(lab):
    init = "init c.db arms.csv --epsilon 1"
    assert "leave out --epsilon" in lab.refuses(f"{init} --no-worse-than 1")
    lab(init)
    assert "--no-worse-than" in lab.refuses("status c.db --check")
    assert "needs a --baseline" in lab.refuses("set c.db --no-worse-than 1")
    lab("set c.db --no-worse-than 1 --baseline arm=2")
    assert facts(lab, "status c.db")["verdict"] == "too close to tell"


def test_init_says_how_the_cases_count(lab):
    Path("cases.csv").write_text("q,passage,w\nq1,p,1\nq2,p,3\nq3,r,0\nq4,s,2\n")
    init = "init c.db arms.csv --epsilon 0.1"
    assert "--new-cases needs --cases" in lab.refuses(f"{init} --new-cases")
    init += " --cases cases.csv --case-weight"
    assert "row 2: passage is 'p', not a number" in lab.refuses(f"{init} passage")
    lab(f"{init} w --case-group passage --new-cases --relative --noise 0")
    identifier = Campaign.open("c.db").identifier
    assert list(identifier.case_weights) == [1, 3, 0, 2]
    assert list(identifier.case_groups) == list("pprs")
    assert (identifier.new_cases, identifier.relative) == (True, True)
