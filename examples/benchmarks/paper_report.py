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
# Their Table 1, of success rates in percent, and their Table 2.
PAPER_SUCCESS = {"mnist": [98, 100, 100, 100, 100], "yahoo": [100, 98, 88, 90, 100]}
PAPER_DIMENSIONS = {
    "mnist": {1: "190.2, 82%", 2: "192.1, 98%"},
    "yahoo": {1: "72.7, 86%", 2: "167.6, 100%"},
}
STANDS_FOR = {"clicks": "yahoo"}
COUNTS = {"assisted": "Assisted pulls", "own": "Pulls to own stop"}
AXES = {"linear": "Arms, K", "nonlinear": "Dimension, D"}
PAPER_MARK = {"marker": "D", "markerfacecolor": "none", "linestyle": "none"}


def successes(result, count):
    """Return one row of pulls and rounds for each run that succeeded."""
    ends = [run[count] for run in result["runs"]]
    ends = [end for end in ends if end and end.get("right", True)]
    return pd.DataFrame(ends, columns=["pulls", "rounds"], dtype=float)


def short(pulls):
    """A count in few characters, such as 2.5k."""
    if pulls >= 1e6:
        return f"{pulls / 1e6:.1f}M"
    return f"{pulls / 1e3:.3g}k" if pulls >= 1000 else f"{pulls:.0f}"


def clusters(results):
    """Mean pulls at the two ends of each plot."""
    n_failed = 0
    for family, paper in PAPER_CLUSTERS.items():
        sizes = _sizes(results, family)
        for i, method in enumerate(METHODS):
            row = {"Clusters": family, "Method": method}
            row["Paper"] = "→".join(short(pulls[i]) for pulls in paper.values())
            for count, title in COUNTS.items():
                parts = [results[f"{family}-{size}", method] for size in sizes]
                ends = [successes(part, count)["pulls"] for part in parts]
                n_failed += sum(len(part["runs"]) for part in parts) - sum(
                    map(len, ends)
                )
                row[title] = "→".join(short(ends[end].mean()) for end in (0, -1))
            yield row
    yield f"Failed runs: {n_failed}."


def real_data(results):
    """Pulls as median/mean/90th percentile."""
    n_wrong = 0
    for name in _real_problems(results):
        theirs = STANDS_FOR.get(name, name)
        for i, method in enumerate(METHODS):
            result, row = results[name, method], {"Problem": name, "Method": method}
            if theirs in PAPER_REAL:
                row["Paper"] = (
                    f"{short(PAPER_REAL[theirs][i])}, {PAPER_SUCCESS[theirs][i]}%"
                )
            assisted, own = (successes(result, count) for count in COUNTS)
            n_wrong += len(result["runs"]) - len(own)
            yield row | {
                "Assisted pulls": _spread(assisted["pulls"]),
                "Success": f"{len(assisted) / len(result['runs']):.0%}",
                "Rounds": f"{assisted['rounds'].median():g}",
                "Pulls to own stop": _spread(own["pulls"]),
                "Own rounds": f"{own['rounds'].median():g}",
            }
    yield f"Own stops that failed: {n_wrong}."


def dimensions(results):
    """Neural's mean dimension in each round, and the share of runs done by then."""
    for name in _real_problems(results):
        runs = results[name, "Neural"]["runs"]
        done_in = successes(results[name, "Neural"], "assisted")["rounds"]
        paper = PAPER_DIMENSIONS.get(STANDS_FOR.get(name, name), {})
        for k in range(1, int(max([*done_in, *paper], default=0)) + 1):
            used = [r["dimensions"][k - 1] for r in runs if len(r["dimensions"]) >= k]
            ours = ""
            if (done_in >= k).any():
                ours = f"{np.mean(used):.1f}, {(done_in <= k).sum() / len(runs):.0%}"
            yield {
                "Problem": name,
                "Round": k,
                "skpure": ours,
                "Paper": paper.get(k, ""),
            }


def tuning(results):
    """The settings that GridSearchCV chose."""
    rows = {}
    for (name, method), result in results.items():
        family = name.split("-")[0]
        rows.setdefault(family, {"Problem": family}).update(
            (f"{method} {key.split('__')[-1]}", f"{value:g}")
            for key, value in result["params"].items()
        )
    return rows.values()


TABLES = {f"paper_{f.__name__}": f for f in (clusters, real_data, dimensions, tuning)}


def _spread(pulls):
    return "/".join(map(short, (pulls.median(), pulls.mean(), pulls.quantile(0.9))))


def _sizes(results, family):
    names = {name for name, _ in results if name.startswith(f"{family}-")}
    return sorted(int(name.split("-")[1]) for name in names)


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
    sizes = _sizes(results, family)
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
        if paper := PAPER_REAL.get(STANDS_FOR.get(name, name)):
            ax.plot(places + 0.38, paper, color="k", **PAPER_MARK)
