import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skpure
from skpure import ActionElimination, BayesianIdentifier, SVDEmbedding
from skpure.oracles import GaussianOracle
from skpure.plot import (
    AllocationDisplay,
    LeadersDisplay,
    ProgressDisplay,
    SpectrumDisplay,
)

IDENTIFIERS = [
    name for name in skpure.__all__ if hasattr(getattr(skpure, name), "start")
]
RUN_DISPLAYS = [ProgressDisplay, LeadersDisplay, AllocationDisplay]
X = np.random.default_rng(0).standard_normal((12, 3))
MEANS = X @ [2.0, 1.0, 0.0]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def oracle():
    return GaussianOracle(MEANS, noise=0.3, random_state=0)


def tell_one(run):
    arms = run.ask(1)
    run.tell(arms, MEANS[arms])


@pytest.mark.slow
@pytest.mark.parametrize("name", IDENTIFIERS)
def test_displays_draw_the_run_before_during_and_after(name):
    if name == "NeuralElimination":
        pytest.importorskip("skorch")
    run = getattr(skpure, name)(
        epsilon=0.5, noise=0.5, greater_is_better=False, max_pulls=3000, random_state=0
    ).start(X)
    _, axes = plt.subplots(3, 3)
    for row, step in zip(
        axes,
        [lambda: None, lambda: tell_one(run), lambda: run.run(oracle())],
        strict=True,
    ):
        step()
        progress, leaders, allocation = (
            display.from_estimator(run, ax=ax)
            for display, ax in zip(RUN_DISPLAYS, row, strict=True)
        )
    assert [text.get_text() for text in axes[0, 2].texts] == ["No pulls yet"]
    progress.figure_.draw_without_rendering()

    assert progress.line_.get_xydata()[[0, -1]].tolist() == [
        [0, 12],
        [run.n_pulls_, len(run.candidates_)],
    ]
    best = run.best_arm_
    assert leaders.ax_.get_yticklabels()[0].get_text() == f"arm {best}"
    assert leaders.points_.get_offsets()[0, 0] == run.estimated_means_[best]
    points = np.vstack([each.get_offsets() for each in allocation.points_.values()])
    assert points[:, 1].sum() == run.n_pulls_


def test_intervals_and_names_of_a_pipeline():
    pipeline = make_pipeline(
        StandardScaler(), BayesianIdentifier(epsilon=1, random_state=0)
    )
    summary = pipeline.fit(X, oracle())[-1].summary().head(3)
    # A Series is read by position, whatever its index.
    names = pd.Series([f"$\\bad{arm}$" for arm in range(12)], index=range(12, 0, -1))
    display = LeadersDisplay.from_estimator(pipeline, n_arms=3, names=names)
    display.figure_.draw_without_rendering()
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert labels == [f"$\\bad{arm}$" for arm in summary.index]
    ends = np.array(display.intervals_.get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, summary[["lower", "upper"]])
    with pytest.raises(ValueError, match="2 names for 12 arms"):
        LeadersDisplay.from_estimator(pipeline, names=["a", "b"])


def test_an_unbounded_interval_runs_to_the_edges():
    summary = pd.DataFrame(
        {"mean": [1, 0], "lower": [0, -np.inf], "upper": [2, np.inf], "in_play": True}
    )
    display = LeadersDisplay(summary).plot()
    ends = display.intervals_.get_segments()[1][:, 0]
    assert tuple(ends) == display.ax_.get_xlim()


def test_a_large_pool_draws_only_pulled_arms_and_as_pixels():
    pulls = (np.arange(200_000) < 5000).astype(int)
    summary = pd.DataFrame({"mean": 0.5, "n_pulls": pulls, "in_play": True})
    points = AllocationDisplay(summary).plot().points_["In play"]
    assert len(points.get_offsets()) == 4999
    assert points.get_rasterized()


@pytest.mark.parametrize(
    "estimator",
    [
        SVDEmbedding(),
        make_pipeline(SVDEmbedding(), ActionElimination(epsilon=5)),
        BayesianIdentifier(embedding=SVDEmbedding(), max_pulls=10),
    ],
)
def test_the_spectrum_is_found_wherever_the_embedding_is(estimator):
    with pytest.raises(ValueError, match="no fitted embedding"):
        SpectrumDisplay.from_estimator(estimator)
    line = SpectrumDisplay.from_estimator(estimator.fit(X, oracle())).line_
    np.testing.assert_allclose(line.get_ydata(), np.linalg.svd(X, compute_uv=False))


@pytest.mark.parametrize("display", RUN_DISPLAYS)
def test_what_is_no_run_is_refused(display):
    with pytest.raises(NotFittedError):
        display.from_estimator(ActionElimination())
    with pytest.raises(TypeError, match="must be an identifier"):
        display.from_estimator(make_pipeline(StandardScaler()))


def test_the_allocation_legend_covers_no_arm():
    summary = pd.DataFrame({"mean": [3.0, 2, 1], "n_pulls": 1, "in_play": True})
    display = AllocationDisplay(summary).plot()
    display.figure_.draw_without_rendering()
    assert display.ax_.get_legend().get_window_extent().y0 >= display.ax_.bbox.y1 - 1


def test_one_name_for_all_arms_is_refused():
    with pytest.raises(ValueError, match="one for every row"):
        LeadersDisplay.from_estimator(ActionElimination().start(X), names="ligand")


def test_the_advice_for_a_campaigns_spectrum_works(tmp_path):
    finder = BayesianIdentifier(embedding=SVDEmbedding())
    campaign = skpure.Campaign.create(tmp_path / "with.db", finder, X)
    with pytest.raises(ValueError, match="the campaign itself"):
        SpectrumDisplay.from_estimator(campaign.identifier)
    assert SpectrumDisplay.from_estimator(campaign).line_ is not None
    bare = skpure.Campaign.create(tmp_path / "without.db", BayesianIdentifier(), X)
    (text,) = SpectrumDisplay.from_estimator(bare).ax_.texts
    assert text.get_text() == "No embedding"


def test_displays_follow_a_threshold_over_a_baseline_when_minimising():
    costs = np.arange(20.0)
    run = skpure.CertifiedIdentifier(
        threshold=10.5, baseline=14, greater_is_better=False, noise=0, epsilon=0.1
    ).fit([f"route {i}" for i in range(20)], costs)
    leaders = LeadersDisplay.from_estimator(run, n_arms=6)
    labels = [label.get_text() for label in leaders.ax_.get_yticklabels()]
    assert labels == [*(f"route {i}" for i in range(6)), "route 14 (baseline)"]
    is_orange = (leaders.points_.get_facecolors() == to_rgba("C1")).all(axis=1)
    assert is_orange.tolist() == [True] * 4 + [False] * 3
    allocation = AllocationDisplay.from_estimator(run)
    for display in leaders, allocation:
        assert display.threshold_.get_xdata()[0] == pytest.approx(3.5, abs=1e-3)
    assert len(allocation.points_["Selected"].get_offsets()) == 4
    assert allocation.points_["Baseline"].get_offsets()[0, 0] == pytest.approx(14)


def test_an_excluded_arm_is_no_leader(tmp_path):
    finder = BayesianIdentifier(random_state=0)
    campaign = skpure.Campaign.create(tmp_path / "c.db", finder, list("abc"))
    campaign.observe([0, 1, 2] * 2, [1, 2, 9, 1.1, 2.1, 9.1])
    campaign.exclude([2])
    assert LeadersDisplay.from_estimator(campaign).names == ["b", "a"]
