"""Follow the manual's campaign: save each captioned file, and give each command."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from skpure import Campaign

PAGE = Path(__file__).parents[2] / "doc" / "plates.rst"
FILE = re.compile(r"^   :caption: (.+)\n\n((?:   .*\n|\n)+)", re.MULTILINE)
COMMAND = re.compile(r"^   \$ (.+)\n((?:   [^$].*\n)*)", re.MULTILINE)
# What these print does not rest on the model's estimates.
EXACT = ("init", "add", "set")


def give(lab, command):
    program, *words = shlex.split(command)
    if program == "python":
        subprocess.run([sys.executable, *words], check=True)
        return ""
    if words[0] == "void":
        first = Campaign.open("screen.db").pull_table()["pull"][0]
        words[-1] = words[-1].replace("pzmczqq", first.partition("-")[0])
    output = lab(*words).output
    assert "Warning" not in output
    return output


@pytest.mark.slow
def test_the_walkthrough_ends_on_the_best_conditions(lab):
    page = PAGE.read_text(encoding="utf-8")
    for name, text in FILE.findall(page):
        Path(name).write_text(textwrap.dedent(text).strip() + "\n")
    *steps, (status, _), (report, _) = COMMAND.findall(page)
    for command, shown in steps:
        output = give(lab, command)
        if command.split()[1] in EXACT:
            assert output.startswith(textwrap.dedent(shown).removesuffix(" ...\n"))
    for number in range(4, 13):
        if "campaign is done" in output:
            break
        for command, _ in steps[-3:]:
            output = give(lab, command.replace("3.csv", f"{number}.csv"))
    assert "campaign is done" in give(lab, status)
    give(lab, report)
    found = Campaign.open("screen.db")
    best = found.arm_table([found.identifier.best_arm_]).iloc[0].tolist()
    assert best == ["BrettPhos", "CsF", "70"]
    assert "BrettPhos" in Path("report.html").read_text(encoding="utf-8")
