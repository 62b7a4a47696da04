import json
import sys
from pathlib import Path

import pytest

PYTHON = [sys.executable, "-I", "-S", "-X", "utf8", "-c"]


@pytest.fixture
def run(lab):
    lab("init c.db arms.csv --epsilon 0.1 --noise 0 --method action --seed 0")

    def command(options, code, *arguments):
        return (f"run c.db {options} --", *PYTHON, f"import sys\n{code}", *arguments)

    return command


@pytest.mark.parametrize("jobs", [1, 3])
def test_run_finds_the_best_arm(lab, run, jobs):
    code = "print('starting'); print(float(sys.argv[1]) - int(sys.argv[2]) / 5)"
    said = lab(*run(f"--jobs {jobs}", code, "{loading}", "{arm}")).stdout
    assert said.startswith("Best arm: 00122 / Josiphos é / None / 2.5\nCertified")


def test_values_reach_the_program_as_they_are(lab):
    names = ["a b", "$(touch x); `touch y` > z", "{n}", "00120", "'\"*"]
    lab.save("odd.csv", [{"my name": name, "n": i} for i, name in enumerate(names)])
    lab("init c.db odd.csv --epsilon 0.1 --noise 0 --method action")
    code = "import sys; print(*sys.argv[1:], sep='|', file=open('log', 'a')); print(1)"
    lab("run c.db --", *PYTHON, code, "--name={My Name}", "{{n}}", '{"k": {"n": {n}}}')
    assert set(Path("log").read_text().splitlines()) == {
        f'--name={name}|{{n}}|{{"k": {{"n": {i}}}}}' for i, name in enumerate(names)
    }
    assert not any(Path(name).exists() for name in "xyz")


def test_an_unknown_column_is_refused_before_any_pull(lab, run):
    assert "no column 'ligant'" in lab.refuses(*run("", "print(1)", "{ligant}"))
    assert lab.table("pulls c.db") == []


@pytest.mark.parametrize("program", ["./missing", "./arms.csv"])
def test_a_program_that_cannot_start_is_no_failed_pull(lab, run, program):
    error = lab.refuses("run c.db --on-failure 0 --", program)
    assert f"Cannot start {program}" in error
    assert lab.rewards() == {}


@pytest.mark.parametrize(
    ("options", "failure", "message"),
    [
        ("", "sys.exit('clogged')", "status 1 and said 'clogged'"),
        ("", "print('nan'); sys.exit()", "printed 'nan' last"),
        ("", "print('1,234'); sys.exit()", "printed '1,234' last"),
        ("--on-failure 0", "sys.exit(130)", "was interrupted"),
    ],
)
def test_a_failure_stops_the_run_and_loses_nothing(lab, run, options, failure, message):
    code = f"if sys.argv[1] == '3': {failure}\nprint(sys.argv[1])"
    assert message in lab.refuses(*run(options, code, "{arm}"))
    assert list(lab.rewards().values()) == [0, 1, 2]
    lab(*run("", "print(sys.argv[1])", "{arm}"))
    assert json.loads(lab("status c.db --json").stdout)["best_arm"] == 5


def test_a_program_that_hangs_is_killed(lab, run):
    error = lab.refuses(*run("--timeout 0.05", "import time; time.sleep(600)"))
    assert "ran for over 0.05 s" in error


def test_failures_can_count_as_a_reward(lab, run):
    code = "assert sys.argv[1] != '5'; print(sys.argv[1])"
    result = lab(*run("--on-failure -1", code, "{arm}"))
    assert "counted as -1" in result.stderr
    assert result.stdout.startswith("Best arm: 00124")


def test_failures_can_be_tried_again(lab, run):
    code = (
        "import os\n"
        "if not os.path.exists('tried'): open('tried', 'w'); sys.exit(1)\n"
        "print(-int(sys.argv[1]))"
    )
    result = lab(*run("--on-failure retry", code, "{arm}"))
    assert "1 failure tried again" in result.stderr
    assert result.stdout.startswith("Best arm: 00120")
