"""Time the pages of "skpure serve" through a campaign of 2,000 arms, plate by plate."""

import html
import itertools
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

import httpx
import psutil
import results

HIDDEN = re.compile(r'<input type="hidden" name="(.*?)" value="(.*?)">')
WELL = re.compile(r'<input name="(well:\w+)"[^>]* aria-label="\w+: (.*?)"')
OWN = "/campaigns/c.db/"


class Visitor:
    """Notes each step's wall time, and the CPU time of the server and its workers."""

    def __init__(self, web, server):
        self.web, self.server, self.times = (
            web,
            psutil.Process(server.pid),
            defaultdict(list),
        )

    @contextmanager
    def timing(self, step):
        wall, cpu = time.perf_counter(), self.cpu()
        yield
        self.times[step].append((time.perf_counter() - wall, self.cpu() - cpu))

    def cpu(self):
        return sum(
            sum(p.cpu_times()[:2]) for p in [self.server, *self.server.children()]
        )

    def go(self, address):
        self.page = self.web.get(address).raise_for_status()

    def send(self, address, fields):
        hidden = {k: html.unescape(v) for k, v in HIDDEN.findall(self.page.text)}
        self.page = self.web.post(address, data=hidden | fields).raise_for_status()
        while "data-progress" in self.page.text:
            self.go(self.page.url)
        if error := re.search(r'role="alert".*?>(.*?)<', self.page.text):
            raise SystemExit(error[1])


def run_campaign(visitor, sizes, n_plates):
    rng = random.Random(0)
    factors = [[name, *(f"{name}{i}" for i in range(n))] for name, n in sizes.items()]
    effects = {level: rng.gauss(0, 6) for levels in factors for level in levels}
    rows = itertools.zip_longest(*factors, fillvalue="")
    setup = {"name": "c", "levels": "yes", "table": "\n".join(map(",".join, rows))}
    visitor.send("/new", setup)
    visitor.send("/new", setup | {"epsilon": "1", "action": "store"})
    for number in range(1, n_plates + 1):
        for tab in ("plates", "rules", "goal"):
            with visitor.timing(f"Page: {tab}"):
                visitor.go(OWN + tab)
        with visitor.timing("A new plate of 96, until it shows"):
            visitor.send(f"{OWN}plates", {"size": "96"})
        with visitor.timing("Page: answer"):
            visitor.go(OWN)
        with visitor.timing("The forecast, which then fills in"):
            visitor.go(f"{OWN}forecast")
        with visitor.timing("Page: report"):
            visitor.go(f"{OWN}report")
        plate = f"{OWN}plates/{number}"
        for step, address in [("a plate", plate), ("its results", f"{plate}/results")]:
            with visitor.timing(f"Page: {step}"):
                visitor.go(address)
        typed = {
            field: f"{rng.gauss(50 + sum(map(effects.get, cells.split(' / '))), 5):.1f}"
            for field, cells in WELL.findall(visitor.page.text)
        }
        with visitor.timing("Checking results"):
            visitor.send(address, typed)
        with visitor.timing("Storing them, until the answer shows"):
            visitor.send(address, typed | {"action": "store"})


def measure(sizes, n_plates):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "skpure", "serve", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next(s.strip() for s in server.stdout if "token=" in s)
                options = {"follow_redirects": True, "trust_env": False, "timeout": 600}
                with httpx.Client(base_url=address.partition("?")[0], **options) as web:
                    (visitor := Visitor(web, server)).go(address)
                    run_campaign(visitor, sizes, n_plates)
            finally:
                server.terminate()
    for step, times in visitor.times.items():
        wall, cpu = (
            f"{median(t):.2f} / {max(t):.2f}" for t in zip(*times, strict=True)
        )
        yield {"Step": step, "CPU s": cpu, "Wall s": wall}
    yield (
        f"The median and the longest over {n_plates} plates, each time after a change, "
        f"on {psutil.cpu_count()} cores under a load of {psutil.getloadavg()[0]:.1f}."
    )


def main():
    args = results.parser(__doc__, "one plate of a small campaign").parse_args()
    sizes = {"ligand": 2 if args.quick else 10, "base": 8, "solvent": 5, "additive": 5}
    results.publish("web_speed", measure(sizes, 1 if args.quick else 5), args.save, 1)


if __name__ == "__main__":
    main()
