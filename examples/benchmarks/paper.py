"""Reproduce Figures 1 and 2 and Tables 1 and 2 of Zhu et al. (2021).

    python examples/benchmarks/paper.py --data DIR --out results

Each run is saved under --out as it ends, so the same command resumes. Delete that
folder to measure again after a change to the library.
"""

import json
from pathlib import Path

import numpy as np
import paper_report
import paper_runs
import results
from tqdm import tqdm

FIRST_TUNING_SEED = 1_000_000  # Reported runs count their seeds from 0.


def cached(path, compute, *arguments):
    """Return ``compute(*arguments)``, kept as JSON in `path`."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(compute(*arguments)))
        partial.replace(path)
    return json.loads(path.read_text())


def problem_families(options):
    """Group the problems that share one tuning, which uses the first of them."""
    if options.quick:
        return [
            ["linear-50", "linear-100"],
            ["nonlinear-10", "nonlinear-20"],
            ["digits"],
        ]
    families = [
        ["mnist"],
        [f"linear-{n_arms}" for n_arms in (250, 500, 1000)],
        [f"nonlinear-{dimension}" for dimension in (10, 20, 30)],
    ]
    if options.data:
        families.insert(1, ["clicks"])
    if options.yahoo:
        families.append(["yahoo"])
    return families


def folder_of(name, method, options):
    """Keep apart the results that differ in more than their seed."""
    if name == "yahoo":
        name = f"yahoo-{options.yahoo.name}"
    if method == "Neural":
        method = f"Neural-{options.device.replace(':', '')}"
    return options.out / ("quick" if options.quick else "runs") / name / method


def tune(method, name, options):
    """Return the setting with the best mean score over the tuning seeds."""
    if method not in paper_runs.GRIDS:
        return {}
    folder = folder_of(name, method, options)
    seeds = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + (1 if options.quick else 5))
    searches = [
        cached(folder / f"search-{s}.json", paper_runs.search, method, name, s, options)
        for s in tqdm(seeds, desc=f"Tuning {method} on {name}", leave=False)
    ]
    scores = np.mean([search["scores"] for search in searches], axis=0)
    return searches[0]["params"][scores.argmax()]


def run(method, name, seed, params, options):
    """Return the counts of one run."""
    path = folder_of(name, method, options) / f"{seed}.json"
    return cached(path, paper_runs.run, method, name, seed, params, options)


def measure(options):
    """Return each problem's and method's tuned setting, and its runs."""
    families = problem_families(options)
    measured = {}
    total = sum(map(len, families)) * len(paper_runs.METHODS) * options.runs
    with tqdm(total=total, unit=" runs") as bar:
        for family in families:
            for method in paper_runs.METHODS:
                params = tune(method, family[0], options)
                for name in family:
                    bar.set_description(f"{method} on {name}")
                    runs = []
                    for seed in range(options.runs):
                        runs.append(run(method, name, seed, params, options))
                        bar.update()
                    measured[name, method] = {"params": params, "runs": runs}
    return measured


def main():
    parser = results.parser(__doc__.splitlines()[0], "a small trial; no data")
    parser.add_argument(
        "--data", type=Path, help="a folder with obd.csv.gz, for clicks"
    )
    parser.add_argument("--yahoo", type=Path, help="one day of the Yahoo R6A log")
    parser.add_argument("--out", type=Path, default=Path("paper-results"))
    parser.add_argument("--runs", type=int, help="runs of each method (default: 50)")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    options = parser.parse_args()
    if options.runs is None:
        options.runs = 1 if options.quick else 50
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    for path in options.yahoo, options.data and options.data / "obd.csv.gz":
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    try:
        measured = measure(options)
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command goes on from here.\n")
    for name, table in paper_report.TABLES.items():
        results.publish(name, table(measured), options.save, options.runs)
    for path in paper_report.draw_figures(measured, options.out):
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
