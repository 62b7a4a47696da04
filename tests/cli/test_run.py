import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from skpure._workflow.program.calling import Program
from skpure.cli import main

pytestmark = pytest.mark.slow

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
        ("--on-failure 0", "sys.exit(127)", "could not run a command"),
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


def test_a_reward_stands_in_only_after_the_retries(lab, run):
    code = (
        "import os\n"
        "if not os.path.exists('tried'): open('tried', 'w'); sys.exit(1)\n"
        "assert sys.argv[1] != '5'; print(sys.argv[1])"
    )
    result = lab(*run("--on-failure -1 --retries 1", code, "{arm}"))
    assert "3 failures tried again, or in the end counted as -1" in result.stderr
    assert list(lab.rewards().values()) == [0, 1, 2, 3, 4, -1]


def test_true_and_false_are_rewards(lab, run):
    code = "print('True False true FALSE TRUE false'.split()[int(sys.argv[1])])"
    lab(*run("", code, "{arm}"))
    assert list(lab.rewards().values()) == [1, 0, 1, 0, 1, 0]


def test_ctrl_c_on_windows_is_no_failed_pull(lab, run, monkeypatch):
    monkeypatch.setattr("skpure._workflow.program.calling.wait", lambda *_: 0xC000013A)
    assert "was interrupted" in lab.refuses(*run("--on-failure 0", "print(1)"))
    assert lab.rewards() == {}


@pytest.mark.parametrize(
    "field", ["{Load ing}", "{ ligand }", "{ligand-}", "{loading:.2f}", "{lig-nd}"]
)
def test_a_near_miss_is_refused_unless_it_is_doubled(lab, run, field):
    assert "There is no column" in lab.refuses(*run("", "print(1)", field))
    code = "print(int(sys.argv[1] == sys.argv[2].join('{}')))".replace(
        "{}", "\\173\\175"
    )
    lab(*run("", code, f"{{{field}}}", field[1:-1]))
    assert set(lab.rewards().values()) == {1}


def test_what_windows_would_garble_is_refused(lab, run, monkeypatch):
    assert "in quotes" in lab.refuses(*run("", "", "-encodedCommand", "bABpAGcA"))
    assert "cmd.exe" in lab.refuses("run c.db -- measure.BAT {ligand}")
    assert "Cannot start" in lab.refuses("run c.db -- measure.bat {id} {arm}")
    seen = {}
    monkeypatch.setattr(
        "click.Group.main", lambda self, **options: seen.update(options)
    )
    main()
    assert seen == {"windows_expand_args": False}


def test_a_quoted_prompt_reaches_the_program_whole(lab):
    prompts = ["  Say yes.", "Say it:\r\n\r\n", "1,2"]
    Path("p.csv").write_bytes("".join(f'"{p}"\n' for p in ["p", *prompts]).encode())
    lab("init c.db p.csv --epsilon 0.1 --noise 0 --method action")
    code = f"import sys; print({prompts!r}.index(sys.argv[1]))"
    lab("run c.db --", *PYTHON, code, "{p}")
    assert sorted(lab.rewards().values()) == [0, 1, 2]


def test_an_error_of_skpures_own_is_no_failed_pull(lab, run, monkeypatch):
    def exhausted(output):
        raise MemoryError

    monkeypatch.setattr("skpure._workflow.program.calling.last_line", exhausted)
    assert "MemoryError" in lab.refuses(*run("--on-failure 0", "print(1)"))
    assert lab.rewards() == {}


def test_only_the_end_of_a_long_log_is_kept():
    code = "for _ in range(300): print('x' * 100_000)\nprint(77)"
    program = Program([*PYTHON, code], [pd.DataFrame(index=[0])], None)
    tracemalloc.start()
    reward = program(0, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reward == {"reward": 77}
    assert peak < 2e6


posix = pytest.mark.skipif(os.name != "posix", reason="needs sh and signals")
# An orphan, a child that leaves the group, and one that ignores SIGTERM.
TREE = f"""
(sleep 60 & echo $! >> pids)
{sys.executable} -S -c 'import os, time; os.setsid(); time.sleep(60)' & echo $! >> pids
(trap '' TERM; exec sleep 60) & echo $! >> pids
trap 'echo 5; exit 0' TERM; echo $$ >> pids; wait
"""


def survivors():
    pids = [int(pid) for pid in Path("pids").read_text().split()]
    for _ in range(200):
        states = [p.info for p in psutil.process_iter(["pid", "status"])]
        alive = [s for s in states if s["pid"] in pids and s["status"] != "zombie"]
        if not alive:
            break
        time.sleep(0.01)
    return alive


@posix
@pytest.mark.parametrize(
    "script", ["(sleep 2; echo 1) & echo 55", "echo 1; (sleep 0.02; echo 55) &"]
)
def test_the_exit_ends_a_pull_but_a_filter_may_finish(script, monkeypatch):
    monkeypatch.setattr("skpure._workflow.program.process._FILTER_SECONDS", 0.6)
    program = Program(["sh", "-c", script], [pd.DataFrame(index=[0])], 1)
    assert program(0, np.random.default_rng(0)) == {"reward": 55}


@posix
def test_a_timeout_ends_the_whole_tree(lab, run):
    assert "ran for over" in lab.refuses("run c.db --timeout 0.5 -- sh -c", TREE)
    assert not survivors()


@posix
@pytest.mark.parametrize(("name", "jobs"), [("SIGTERM", 1), ("SIGHUP", 2)])
def test_a_signal_ends_the_whole_tree_and_stores_nothing(lab, run, name, jobs):
    Path("pids").touch()
    words = f"-m skpure run c.db --on-failure 0 -j {jobs} -- sh -c".split()
    with subprocess.Popen([sys.executable, *words, TREE]) as process:
        while len(Path("pids").read_text().split()) < 4 * jobs:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.Signals[name])
        assert process.wait(30) == 128 + signal.Signals[name]
    assert not survivors()
    assert lab.rewards() == {}


def test_the_fastest_of_several_commands_needs_no_wrapper(lab):
    code = "import sys, time; open('log', 'a').write(sys.argv[1] + ' '); "
    code += "time.sleep(float(sys.argv[1])); print('no number')"
    commands = [f'"{sys.executable}" -I -S -c "{code}" {t}' for t in ("0.4", "0")]
    lab.save("commands.csv", [{"command": command} for command in commands])
    init = "commands.csv --header-row 1 --epsilon 0.1 --noise 0 --method action"
    lab(f"init slowest.db {init}")
    assert "started with --minimize" in lab.refuses(
        "run slowest.db --time -- {command}"
    )
    lab(f"init c.db {init} --minimize")
    lab("run c.db --time --warmup 2 -- {command}")
    slow, _ = (float(row["reward"]) for row in lab.table("pulls c.db"))
    assert slow >= 0.4
    assert sorted(Path("log").read_text().split()) == ["0"] * 3 + ["0.4"] * 3


def test_a_long_text_goes_to_standard_input(lab):
    texts = ["é\n" * 200_000 + ".", "short text"]
    lab.save("cases.csv", [{"id": i, "Text": text} for i, text in enumerate(texts)])
    lab("init c.db arms.csv --cases cases.csv --epsilon 0.1 --noise 0")
    program = *PYTHON, "import sys; print(len(sys.stdin.read()))"
    assert "no column 'txt'" in lab.refuses("run c.db --stdin txt --", *program)
    lab("run c.db --stdin text --", *program)
    assert set(lab.rewards().values()) == set(map(len, texts))
