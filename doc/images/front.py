"""Draw front.png, from the gallery's example. Times differ from run to run."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent

plt.switch_backend("agg")
example = runpy.run_path(
    str(HERE.parents[1] / "examples/plot_accuracy_against_time.py")
)
example["ax"].figure.savefig(HERE / "front.png", dpi=130)
