"""Whether plates that read high or low, dry edges and related results mislead.

python examples/benchmarks/shifted_plates.py shifts --data DIR --release OLD_CHECKOUT
"""

import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import results

from skpure import BayesianIdentifier, Campaign

EPSILON, NOISE, SHIFT, DRYING = 5, 3, 6, 10
FACTORS = ["ligand", "base", "solvent"]
MOST_PLATES = 12


@cache
def yields(data):
    """A row for each set of conditions, and a column for each pair of reactants."""
    if data is None:
        rng = np.random.default_rng(0)
        index = pd.MultiIndex.from_product(["abcd", "efg", "hi"], names=FACTORS)
        return pd.DataFrame(rng.uniform(0, 100, (len(index), 2)), index)
    table = pd.read_csv(Path(data) / "suzuki_miyaura.csv")
    return table.pivot_table("yield", FACTORS, ["reactant_1", "reactant_2"])


class Laboratory:
    """One pair of reactants, with the arms in a random order."""

    def __init__(self, seed, data, one_solvent=False):
        self.seed, self.rng = seed, np.random.default_rng(seed)
        table = yields(data)
        if one_solvent:
            solvents = table.index.get_level_values("solvent")
            table = table[solvents == self.rng.choice(solvents.unique())]
        table = table.sample(frac=1, random_state=self.rng)
        self.arms = table.index.to_frame(index=False)
        pairs = np.roll(table.to_numpy().T, -seed, axis=0)
        self.truth, self.other = pairs[0], self.rng.choice(pairs[1:])
        self.closest = pairs[1 + np.corrcoef(pairs)[0, 1:].argmax()]
        self.baseline = int(self.rng.integers(len(table)))

    @contextmanager
    def campaign(self, **params):
        finder = BayesianIdentifier(epsilon=EPSILON, random_state=self.seed, **params)
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore"),
            Campaign.create(Path(folder, "c.db"), finder, self.arms) as campaign,
        ):
            yield campaign

    def run_plate(self, campaign, wells, shift=0, drying=0, same=None):
        plate = campaign.ask_table(wells=wells, same=same and self.arms[same])
        if len(plate):
            arms = plate[FACTORS].merge(self.arms.reset_index(), how="left")["index"]
            columns = plate["well"].str[1:].astype(int)
            is_outer = columns.isin([1, {24: 6, 48: 8, 96: 12}[wells]])
            errors = self.rng.normal(shift * self.rng.normal(), NOISE, len(plate))
            plate["reward"] = self.truth[arms] + errors - drying * is_outer
            campaign.tell_table(plate)

    def is_good(self, arm):
        return self.truth[arm] >= self.truth.max() - EPSILON


def four_plates(seed, data, wells, shift, same):
    lab = Laboratory(seed, data)
    with lab.campaign(max_pulls=4 * wells, baseline=lab.baseline) as campaign:
        for _ in range(4):
            lab.run_plate(campaign, wells, shift, same=same)
        arm = campaign.identifier.best_arm_
        row = campaign.identifier.summary().loc[arm]
    lift = lab.truth[arm] - lab.truth[lab.baseline]
    return (
        row["lower"] <= lab.truth[arm] <= row["upper"],
        row["lift_lower"] <= lift <= row["lift_upper"],
        lab.is_good(arm),
        row["upper"] - row["lower"],
        row["lift_upper"] - row["lift_lower"],
    )


def in_release(folder, *columns):
    """Run `four_plates` with another checkout, whose path a new process inherits."""
    sys.path.insert(0, folder)
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return list(pool.map(four_plates, *columns))
    finally:
        sys.path.remove(folder)


def shifts(args):
    plans = [(SHIFT, None, None), (SHIFT, "solvent", None), (0, None, None)]
    if args.release:
        plans.append((0, None, args.release))
    for shift, same, release in plans:
        seeds = args.seeds[: len(args.seeds) // (3 if shift else 1) or 1]
        jobs = [(seed, args.data, args.wells, shift, same) for seed in seeds]
        if release:
            runs = in_release(release, *zip(*jobs, strict=True))
        else:
            runs = [four_plates(*job) for job in jobs]
        held, lift_held, good, widths, lift_widths = np.transpose(runs)
        yield {
            "Plates": ("shifted" if shift else "not shifted")
            + ", one solvent each" * bool(same)
            + ", 11f7ab5" * bool(release),
            "Yield in range": results.tally(held),
            "Lift in range": results.tally(lift_held),
            "ε-good": results.tally(good),
            "Yield's range": f"{np.median(widths):.0f} (at most {widths.max():.0f})",
            "Lift's range": f"{np.median(lift_widths):.0f} "
            f"(at most {lift_widths.max():.0f})",
        }


def to_the_stop(seed, data):
    lab = Laboratory(seed, data, one_solvent=True)
    with lab.campaign() as campaign:
        for n_plates in range(1, MOST_PLATES + 1):
            lab.run_plate(campaign, 96, drying=DRYING)
            if (finder := campaign.identifier).done_:
                return True, not lab.is_good(finder.best_arm_), n_plates
    return False, False, MOST_PLATES


def edge(args):
    runs = [to_the_stop(seed, args.data) for seed in args.seeds]
    stopped, wrong, n_plates = np.transpose(runs)
    yield {
        f"Stopped within {MOST_PLATES} plates": results.tally(stopped),
        "Stopped and wrong": results.tally(wrong),
        "Plates": f"{np.median(n_plates):g}",
    }


def two_plates(seed, data, source):
    lab = Laboratory(seed, data)
    sources = {
        "another pair": lab.other,
        "shuffled": lab.rng.permutation(lab.other),
        "the closest pair": lab.closest,
    }
    with lab.campaign(max_pulls=48) as campaign:
        if source != "none":
            campaign.observe(lab.arms.index.to_numpy(), sources[source], related=True)
        for _ in range(2):
            lab.run_plate(campaign, 24)
        arm = campaign.identifier.best_arm_
    return lab.is_good(arm), lab.truth.max() - lab.truth[arm]


def related(args, sources=("none", "another pair", "shuffled")):
    for source in sources:
        runs = [two_plates(seed, args.data, source) for seed in args.seeds]
        good, regrets = np.transpose(runs)
        yield {
            "Related results": source,
            "ε-good": results.tally(good),
            "Mean regret": f"{regrets.mean():.1f}",
        }


def closest(args):
    return related(args, ["the closest pair"])


def main():
    parts = {part.__name__: part for part in (shifts, edge, related, closest)}
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=120)
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--wells", type=int, default=24, choices=[24, 48, 96])
    parser.add_argument("--release", metavar="DIR", help="a checkout of 11f7ab5")
    args = parser.parse_args()
    if not (args.quick or args.data):
        parser.error("Give --data DIR, a folder with suzuki_miyaura.csv, or --quick.")
    args.seeds = range(args.first_seed, args.first_seed + (args.quick or args.runs))
    results.publish(f"plates_{args.part}", parts[args.part](args), args.save)


if __name__ == "__main__":
    main()
