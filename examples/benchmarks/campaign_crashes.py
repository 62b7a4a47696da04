"""Kill a campaign's process at random moments, and check that nothing is lost.

A child process works through plates, or calls ``run``, and reports each reward that it
knows to be saved. After every SIGKILL the file is checked against those reports. A
campaign of plates must also end exactly as one that was never killed.

The commands ``add``, ``void`` and ``set`` are killed too. The file must then be as it
was before the command, or as it is after it, and the command must work when it is given
again. POSIX only.
"""

import itertools
import multiprocessing
import shutil
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import results
from click.testing import CliRunner

import skpure
from skpure import Campaign
from skpure.cli import main as command_line
from skpure.oracles import Oracle

X = np.random.default_rng(0).normal(size=(12, 3))
MEANS = X @ [0.5, 0.2, -0.1]
METHODS = {
    "BayesianIdentifier": {"epsilon": 0.05},
    "CertifiedIdentifier": {"epsilon": 0.5},
    "AdaptiveElimination": {"epsilon": 0.5, "C": 1},
}
FAULTS = (
    *("lost", "counted_twice", "damaged", "unfinished", "ended_otherwise"),
    *("half_done", "retry_differs"),
)


def work_through_plates(path, report):
    """Reprint a lost plate or ask for one, and tell it. A reward depends on its id."""
    with Campaign.open(path) as campaign:
        while len(plate := campaign.pending_table()) or len(
            plate := campaign.ask_table(12)
        ):
            numbers = [int(pull.split("-")[1]) for pull in plate["pull"]]
            noise = [np.random.default_rng(number).normal() for number in numbers]
            plate["reward"] = MEANS[plate["arm"]] + noise
            campaign.tell_table(plate)
            report(list(zip(plate["arm"], plate["reward"], strict=True)))


def run_an_oracle(path, report):
    """Each reward must be on disk by the time that the next pull begins."""
    last = []

    def measure(arm, rng):
        report(last)
        last[:] = [(arm, MEANS[arm] + rng.normal())]
        return last[0][1]

    oracle = Oracle(measure, len(X), vectorized=False, pass_rng=True, random_state=0)
    Campaign.open(path).run(oracle)
    report(last)


def kill_after(seconds, work, path, once_there=None):
    """Return what the child reported, and whether it was still at work when killed.

    The seconds count from when the file `once_there` appears, if one is given.
    """
    context = multiprocessing.get_context("fork")  # the imports are paid for once
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(path, sender.send))
    child.start()
    sender.close()
    while once_there and child.is_alive() and not once_there.exists():
        time.sleep(0.0002)
    time.sleep(seconds)
    child.kill()
    child.join()
    if child.exitcode > 0:
        raise RuntimeError(f"The child could not go on with {path}.")
    reported = []
    with receiver, suppress(EOFError):
        while True:
            reported += receiver.recv()
    return reported, child.exitcode < 0


def check(path, acknowledged):
    """Count the faults in a file. Rewards are continuous, so no two are equal."""
    told = Campaign.open(path).pull_table().query("status == 'told'")
    stored = Counter(zip(told["arm"], told["reward"], strict=True))
    with closing(sqlite3.connect(path)) as connection:
        (integrity,) = connection.execute("PRAGMA integrity_check").fetchone()
    return Counter(
        lost=sum(reward not in stored for reward in acknowledged),
        counted_twice=stored.total() - len(stored),
        damaged=int(integrity != "ok"),
    )


def ending(path):
    """All that a campaign did and concluded, without its random code."""
    campaign = Campaign.open(path)
    found = campaign.identifier
    pulls = campaign.pull_table().drop(columns="pull")
    return pulls.to_csv(), found.summary().to_csv(), found.guarantee_, found.done_


def crash_campaign(folder, method, work, n_kills, seed):
    """Kill one campaign up to `n_kills` times, let it finish, and count what befell."""
    options = METHODS[method] | {"noise": 1, "max_pulls": 200, "random_state": seed}
    identifier, rng = getattr(skpure, method)(**options), np.random.default_rng(seed)
    calm, path = folder / "calm.db", folder / "killed.db"
    for file in (calm, path):
        Campaign.create(file, identifier, X)
    start = time.perf_counter()
    work(calm, lambda rewards: None)
    lifetime = (time.perf_counter() - start) / 3
    counts, acknowledged = Counter(campaigns=1), []
    while counts["kills"] < n_kills:
        reported, was_killed = kill_after(rng.uniform(0, lifetime), work, path)
        acknowledged += reported
        if not was_killed:
            break
        counts.update(kills=1, in_a_write=int(Path(f"{path}-journal").exists()))
        counts.update(check(path, acknowledged))
    work(path, acknowledged.extend)
    counts.update(check(path, acknowledged))
    counts.update(
        acknowledged=len(acknowledged),
        unfinished=int(not Campaign.open(path).identifier.done_),
        ended_otherwise=int(
            work is work_through_plates and ending(path) != ending(calm)
        ),
    )
    return counts


def give(*words):
    result = CliRunner().invoke(command_line, list(map(str, words)))
    if result.exit_code:
        raise RuntimeError(result.output)


def contents(path):
    """Every row of a file, but for the times in its log."""
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        tables = {name: "*" for (name,) in connection.execute(query)}
        tables["events"] = "revision, action, detail"
        return [
            connection.execute("PRAGMA integrity_check").fetchall(),
            *(
                Counter(connection.execute(f"SELECT {columns} FROM {name}"))
                for name, columns in tables.items()
            ),
        ]


def changes(folder, method):
    """Make a campaign with two plates told. Returns it, and the commands to try."""
    path, levels, more = (folder / name for name in ("start.db", "a.csv", "b.csv"))
    levels.write_text("ligand,base\nA,x\nB,y\nC,z\nD,\n")
    more.write_text("ligand\n" + "".join(f"L{number}\n" for number in range(20)))
    options = f"--levels --epsilon 0.1 --noise 1 --seed 0 --method {method}"
    give("init", path, levels, *options.split())
    campaign, rng = Campaign.open(path), np.random.default_rng(0)
    for _ in range(2):
        plate = campaign.ask_table(48)
        campaign.tell_table(plate.assign(reward=rng.normal(size=len(plate))))
    return path, [
        ("add", more, "--levels"),
        ("void", *campaign.pull_table()["pull"][:5]),
        ("set", "--epsilon", 0.05, "--n-best", 2, "--budget", 500),
    ]


def crash_command(start, command, n_kills, rng):
    """Kill one command `n_kills` times, each on a copy of the campaign `start`."""
    path, (name, *arguments) = start.with_name("killed.db"), command
    journal, counts = Path(f"{path}-journal"), Counter(half_done=0, retry_differs=0)

    def work(path, report):
        give(name, path, *arguments)

    work(shutil.copy(start, path), None)
    before, after = contents(start), contents(path)
    clock = time.perf_counter()
    work(shutil.copy(start, path), None)
    lifetime = 2 * (time.perf_counter() - clock)  # a child is slower
    for attempt in itertools.count():
        if counts["kills"] >= n_kills:
            return counts
        journal.unlink(missing_ok=True)
        # The write is brief, so every other kill is aimed at it.
        wait = rng.uniform(0, lifetime if attempt % 2 else 0.005)
        aim = None if attempt % 2 else journal
        if kill_after(wait, work, shutil.copy(start, path), aim)[1]:
            counts.update(kills=1, in_a_write=int(journal.exists()))
            Campaign.open(path)
            found = contents(path)
            counts.update(happened=int(found == after))
            counts.update(half_done=int(found not in (before, after)))
            work(path, None)
            counts.update(retry_differs=int(contents(path) != after))


def crash_commands(n_kills):
    """A row of counts for each method and command, which share the kills."""
    rows, rng, methods = {}, np.random.default_rng(0), ("bayesian", "certified")
    for method in methods:
        with tempfile.TemporaryDirectory() as folder:
            start, commands = changes(Path(folder), method)
            each = max(1, n_kills // (len(methods) * len(commands)))
            for command in commands:
                rows[method, command[0]] = crash_command(start, command, each, rng)
    return pd.DataFrame(rows).T


def describe(work, counts):
    return {
        "Work": work,
        "Kills": int(counts["kills"]),
        "Inside a write": int(counts["in_a_write"]),
        "Faults": int(sum(counts.get(fault, 0) for fault in FAULTS)),
    }


def main():
    parser = results.parser(__doc__, "only 5 kills")
    parser.add_argument("--kills", type=int, default=200)
    args = parser.parse_args()
    n_kills = 5 if args.quick else args.kills
    cases = itertools.product(METHODS, [work_through_plates, run_an_oracle])
    counts = Counter()
    for seed, (method, work) in enumerate(itertools.cycle(cases)):
        if counts["kills"] >= n_kills:
            break
        with tempfile.TemporaryDirectory() as folder:
            left = n_kills - counts["kills"]
            counts.update(crash_campaign(Path(folder), method, work, left, seed))
    commands = crash_commands(n_kills)
    print(pd.Series(counts).to_string(), commands.to_string(), sep="\n\n")
    rows = [
        describe("Plates and oracles", counts),
        describe("add, void and set", commands.sum()),
        f"Acknowledged rewards: {counts['acknowledged']:,}.",
    ]
    results.publish("campaign_crashes", rows, args.save, 1)


if __name__ == "__main__":
    main()
