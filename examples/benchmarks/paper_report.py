"""Tables and figures of the reproduction, with the paper's own values beside ours."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from paper_runs import METHODS

# Zhu et al. (2021), in the order of METHODS. The pulls were read by eye from their
# Figures 1 and 2; for the clusters, at the two ends of the axis.
PAPER_CLUSTERS = {
    "linear": {
        250: [280, 2800, 2800, 10_000, 58_000],
        1000: [330, 3200, 3200, 12_500, 250_000],
    },
    "nonlinear": {
        10: [280, 2500, 2500, 3700, 46_000],
        30: [280, 2500, 2500, 12_000, 46_000],
    },
}
PAPER_REAL = {
    "mnist": [30_000, 250_000, 255_000, 307_000, 410_000],
    "yahoo": [13_000, 73_000, 270_000, 136_000, 115_000],
}
COUNTS = {"assisted": "Assisted pulls", "own": "Pulls to own stop"}
AXES = {"linear": "Arms, K", "nonlinear": "Dimension, D"}
PAPER_MARK = {"marker": "D", "markerfacecolor": "none", "linestyle": "none"}


def successes(result, count):
    """Return one row of pulls and rounds for each run that succeeded."""
    ends = [run[count] for run in result["runs"]]
    ends = [end for end in ends if end and end.get("right", True)]
    return pd.DataFrame(ends, columns=["pulls", "rounds"], dtype=float)


def print_tables(results):
    for count, title in COUNTS.items():
        rows = {}
        for key, result in results.items():
            ends = successes(result, count)
            rows[key] = {
                "median": ends["pulls"].median(),
                "mean": ends["pulls"].mean(),
                "90th": ends["pulls"].quantile(0.9),
                "most": ends["pulls"].max(),
                "rounds": ends["rounds"].median(),
                "success %": 100 * len(ends) / len(result["runs"]),
            }
        table = pd.DataFrame(rows).T.sort_index(level=0, sort_remaining=False)
        print(f"\n{title}, over successful runs")
        print(table.to_string(float_format="{:,.0f}".format))

    print("\nTable 2: Neural's mean dimension in round k, and runs done by then")
    for name in _real_problems(results):
        runs = results[name, "Neural"]["runs"]
        done_in = successes(results[name, "Neural"], "assisted")["rounds"]
        for k in range(1, int(max(done_in, default=0)) + 1):
            used = [r["dimensions"][k - 1] for r in runs if len(r["dimensions"]) >= k]
            share = (done_in <= k).sum() / len(runs)
            print(f"{name}, round {k}: {np.mean(used):.1f}, {share:.0%}")

    print("\nSettings chosen by GridSearchCV")
    chosen = {(n.split("-")[0], m): r["params"] for (n, m), r in results.items()}
    for (family, method), params in chosen.items():
        if params:
            values = (f"{key.split('__')[-1]}={v:g}" for key, v in params.items())
            print(f"{family}, {method}: {', '.join(values)}")


def draw_figures(results, folder):
    """Save both figures, each with a row for each way of counting."""
    figures = [
        ("paper_clusters.png", list(AXES), _draw_clusters),
        ("paper_real.png", _real_problems(results), _draw_boxes),
    ]
    for file_name, columns, draw in figures:
        figure, axes = plt.subplots(
            2,
            len(columns),
            figsize=(max(4.3 * len(columns), 7), 6.4),
            sharex="col",
            sharey="row",
            squeeze=False,
            layout="constrained",
        )
        for row, (count, label) in zip(axes, COUNTS.items(), strict=True):
            for ax, name in zip(row, columns, strict=True):
                draw(ax, results, name, count)
                ax.grid(axis="y", alpha=0.3)
            row[0].set(ylabel=label, yscale="log")
        handles = [
            Line2D([], [], color=f"C{i}", label=m) for i, m in enumerate(METHODS)
        ]
        if draw is _draw_boxes:
            handles = [Line2D([], [], color="k", marker="*", ls="none", label="Mean")]
        handles.append(Line2D([], [], color="k", label="Paper, by eye", **PAPER_MARK))
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
        figure.savefig(folder / file_name, dpi=90)
        plt.close(figure)
        yield folder / file_name


def _real_problems(results):
    return [name for name, method in results if method == "Neural" and "-" not in name]


def _draw_clusters(ax, results, family, count):
    names = {name for name, _ in results if name.startswith(f"{family}-")}
    sizes = sorted(int(name.split("-")[1]) for name in names)
    for i, method in enumerate(METHODS):
        pulls = [successes(results[f"{family}-{n}", method], count) for n in sizes]
        # Kernel and Linear can coincide, so one is dashed.
        style = "o--" if method == "Linear" else "o-"
        ax.plot(sizes, [p["pulls"].mean() for p in pulls], style, color=f"C{i}", ms=4)
        for size, values in PAPER_CLUSTERS[family].items():
            if count == "assisted" and size in sizes:
                ax.plot(size, values[i], color=f"C{i}", ms=11 - i, **PAPER_MARK)
    if count == "assisted":
        ax.set_title(f"{family.capitalize()} clusters")
    else:
        ax.set(xlabel=AXES[family], xticks=sizes)


def _draw_boxes(ax, results, name, count):
    places = np.arange(len(METHODS))
    ax.boxplot(
        [successes(results[name, method], count)["pulls"] for method in METHODS],
        positions=places,
        manage_ticks=False,
        showmeans=True,
        meanprops={"marker": "*", "markerfacecolor": "k", "markeredgecolor": "k"},
        flierprops={"markersize": 3},
    )
    ax.set_xticks(places, METHODS)
    if count == "assisted":
        ax.set_title("clicks (marks: the paper's Yahoo)" if name == "clicks" else name)
        if paper := PAPER_REAL.get("yahoo" if name == "clicks" else name):
            ax.plot(places + 0.38, paper, color="k", **PAPER_MARK)
