"""Time and peak memory of each command on a table of four-site protein variants."""

import csv
import itertools
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import results


def measure(folder, command):
    """Run one command in a process of its own, and return what it took."""
    process = subprocess.Popen(
        [sys.executable, "-m", "skpure", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"skpure {command} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "Command": command.partition(" c.db")[0],
        "CPU s": f"{usage.ru_utime + usage.ru_stime:.1f}",
        "Peak MB": f"{megabytes:.0f}",
    }


def campaign(letters):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        variants = map("".join, itertools.product(letters, repeat=4))
        Path(folder, "arms.csv").write_text("\n".join(["variant", *variants]))
        print(measure(folder, "--help"), measure(folder, "init --help"), sep="\n")
        yield measure(folder, "init c.db arms.csv --epsilon 0.5 --noise 0.5 --seed 0")
        yield measure(folder, "ask c.db -n 384 -o plate.csv")
        plate = Path(folder, "plate.csv")
        rows = [
            f"{pull},{variant},{rng.gauss(variant.count('A'), 0.5)}"
            for pull, variant, _ in csv.reader(plate.read_text().splitlines()[1:])
        ]
        plate.write_text("\n".join(["pull,variant,reward", *rows]))
        for command in ("tell c.db plate.csv", "status c.db", "report c.db"):
            yield measure(folder, command)
        for name in ("c.db", "report.html"):
            print(f"{name}: {Path(folder, name).stat().st_size / 1e6:.2f} MB")


def main():
    args = results.parser(__doc__, "256 arms, not 160,000").parse_args()
    letters = "ACDE" if args.quick else "ACDEFGHIKLMNPQRSTVWY"
    results.publish("command_line", campaign(letters), args.save, 1)


if __name__ == "__main__":
    main()
