"""Time and peak memory of each command on a table of four-site protein variants."""

import argparse
import csv
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(folder, command):
    """Run one command in a process of its own, and print what it took."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "skpure", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"skpure {command} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{command.partition(' c.db')[0]:12}{time.perf_counter() - start:6.1f} s"
        f"{usage.ru_utime + usage.ru_stime:7.2f} CPU s{megabytes:6.0f} MB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="256 arms, not 160,000")
    letters = "ACDE" if parser.parse_args().quick else "ACDEFGHIKLMNPQRSTVWY"
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        variants = map("".join, itertools.product(letters, repeat=4))
        Path(folder, "arms.csv").write_text("\n".join(["variant", *variants]))
        measure(folder, "--help")
        measure(folder, "init --help")
        measure(folder, "init c.db arms.csv --epsilon 0.5 --noise 0.5 --seed 0")
        measure(folder, "ask c.db -n 384 -o plate.csv")
        plate = Path(folder, "plate.csv")
        rows = [
            f"{pull},{variant},{rng.gauss(variant.count('A'), 0.5)}"
            for pull, variant, _ in csv.reader(plate.read_text().splitlines()[1:])
        ]
        plate.write_text("\n".join(["pull,variant,reward", *rows]))
        for command in ("tell c.db plate.csv", "status c.db", "report c.db"):
            measure(folder, command)
        for name in ("c.db", "report.html"):
            print(f"{name}: {Path(folder, name).stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
