"""Print a benchmark's table, and with --save write it where the manual includes it."""

import argparse
import csv
import io
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "doc" / "results"
PATHS = ("--data", "--cache", "--out", "--plot", "--release", "--yahoo")


def parser(description, quick, data=False):
    """The options that all benchmarks share. `quick` says what a trial run does."""
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--quick", action="store_true", help=quick)
    modes.add_argument("--save", action="store_true", help="replace the manual's table")
    return parser


def publish(name, lines, save, runs=None):
    """Print `lines` as they come. With `save`, they replace doc/results/NAME.rst.

    A dict is a row of the table, and a string is a sentence under it. Leave out `runs`
    if the rows say how many they had.
    """
    source = caption(sys.argv, runs, _commit()) if save else None
    kept = []
    for line in lines:
        is_row = isinstance(line, dict)
        text = "; ".join(f"{k}: {v}" for k, v in line.items()) if is_row else line
        print(text, flush=True)
        kept.append(line)
    if save:
        (FOLDER / f"{name}.rst").write_text(render(kept, source), encoding="utf-8")


def caption(argv, runs, commit):
    """Say how a table was made, without the paths of this machine."""
    words = [Path(argv[0]).name]
    for option in argv[1:]:
        name, equals, _ = option.partition("=")
        if words[-1] in PATHS:
            words.append("PATH")
        elif option != "--save":
            words += [name, "PATH"] if equals and name in PATHS else [option]
    count = "" if runs is None else f", {runs:,} run{'s' * (runs != 1)}"
    return f"``{' '.join(words)}``{count}, at {commit}"


def render(lines, source):
    rows = [line for line in lines if isinstance(line, dict)]
    notes = " ".join(line for line in lines if isinstance(line, str))
    if not rows:
        return textwrap.fill(f"{notes} ({source})", 100) + "\n"
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(body := io.StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    table = textwrap.indent(f":header-rows: 1\n\n{body.getvalue()}", "   ")
    text = f".. csv-table:: {source}\n{table}\n{textwrap.fill(notes, 100)}"
    return text.rstrip() + "\n"


def tally(events):
    """How many of the runs saw an event, as in "3 of 40"."""
    return f"{sum(map(bool, events))} of {len(events)}"


def _commit():
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    changed = git("status", "--porcelain", "--", "skpure", "examples")
    return git("rev-parse", "--short", "HEAD") + (" with changes" if changed else "")
