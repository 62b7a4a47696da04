"""Draw front.png, displays.png and table.png again. Times differ from run to run."""

import contextlib
import re
import runpy
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parents[1] / "examples" / "plot_accuracy_against_time.py"

plt.switch_backend("agg")
runpy.run_path(str(EXAMPLE))["ax"].figure.savefig(HERE / "front.png", dpi=130)

# The page's own code saves the other two.
page = (HERE.parent / "plots.rst").read_text(encoding="utf-8")
blocks = re.findall(r"code-block:: python\n((?: +.*\n|\n)+)", page)
with contextlib.chdir(HERE):
    exec(textwrap.dedent("".join(blocks)), {})
