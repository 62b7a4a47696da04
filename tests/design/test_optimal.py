"""optimal_design against cvxpy, closed forms and a plain pseudo-inverse."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning

from skpure.design import _search, _solver, optimal_design


def sphere(n_arms, dimension, seed=0):
    Z = np.random.default_rng(seed).standard_normal((n_arms, dimension))
    return Z / np.linalg.norm(Z, axis=1, keepdims=True)


def with_constant(Z):
    return np.column_stack([np.ones(len(Z)), Z])


def one_hot_grid(*levels):
    cells = np.array(list(itertools.product(*map(range, levels))))
    return np.hstack([np.eye(n)[cells[:, j]] for j, n in enumerate(levels)])


def largest_variance(Z, targets, weights):
    """What least squares on the support achieves. It must reach every difference."""
    used = weights > 0
    pulled = Z[used] * np.sqrt(weights[used])[:, None]
    differences = targets - targets[0]
    estimators = differences @ np.linalg.pinv(pulled, 1e-13)
    assert_allclose(estimators @ pulled, differences, atol=1e-8 * np.abs(Z).max())
    return pdist(estimators, "sqeuclidean").max()


def assert_sound(design, Z, targets, tol=0.01):
    rank = np.linalg.matrix_rank(Z)
    assert design.weights.min() >= 0
    assert design.weights.sum() == pytest.approx(1)
    assert np.count_nonzero(design.weights) <= rank * (rank + 1) // 2 + 1
    achieved = largest_variance(Z, targets, design.weights)
    assert design.lower_bound <= achieved * (1 + 1e-6) + 1e-20
    assert achieved <= design.value * (1 + 1e-6) + 1e-20
    assert design.value <= (1 + tol) * design.lower_bound


def convex_optimum(Z, targets):
    """A variance is the least Σ c²/λ over the ways of writing the difference as cZ."""
    cp = pytest.importorskip("cvxpy")
    weights, worst = cp.Variable(len(Z), nonneg=True), cp.Variable()
    constraints = [cp.sum(weights) == 1]
    for a, b in itertools.combinations(targets, 2):
        c, terms = cp.Variable(len(Z)), cp.Variable(len(Z))
        constraints += [
            c @ Z == a - b,
            cp.SOC(terms + weights, cp.vstack([2 * c, terms - weights])),
            cp.sum(terms) <= worst,
        ]
    return cp.Problem(cp.Minimize(worst), constraints).solve(solver="CLARABEL")


SMALL = {
    "all pairs": (sphere(8, 3), slice(None)),
    "some pairs": (with_constant(sphere(20, 4)), slice(5)),
    "singular optimum": (with_constant(sphere(15, 6)), slice(2)),
    "dependent columns": (one_hot_grid(2, 3, 2), slice(1, 8)),
    "close doses": (np.vander(np.linspace(-1, 1, 21), 4), slice(8, 12)),
    "independent rows": (sphere(6, 6), slice(4)),
    "heavy tails": (np.random.default_rng(3).standard_cauchy((12, 3)), slice(6)),
}


@pytest.mark.parametrize("name", SMALL)
def test_bounds_enclose_the_optimum_of_a_convex_solver(name):
    Z, chosen = SMALL[name]
    optimum = convex_optimum(Z, Z[chosen])
    for tol in (0.3, 0.01, 1e-5):
        design = optimal_design(Z, np.arange(len(Z))[chosen], tol=tol)
        assert_sound(design, Z, Z[chosen], tol)
        assert design.lower_bound <= optimum * (1 + 1e-6)
        assert optimum <= design.value * (1 + 1e-6)


def test_targets_need_not_be_arms():
    Z, targets = sphere(12, 3), 3 * sphere(4, 3, seed=1)
    design = optimal_design(Z, targets, tol=1e-4)
    assert_sound(design, Z, targets, 1e-4)
    assert design.value == pytest.approx(convex_optimum(Z, targets), rel=2e-4)


@pytest.mark.parametrize(
    ("Z", "optimum"),
    [
        (np.eye(7), 14),
        (sphere(200, 200), 400),
        (np.vstack([np.eye(5), -np.eye(5)]), 20),
        (np.array([[1.0], [2.0], [-4.0]]), 36 / 16),
        (np.array([[0.0], [3.0]]), 1),
        (one_hot_grid(4, 3, 5), 2 * (4 + 3 + 5)),
    ],
)
def test_closed_forms(Z, optimum):
    design = optimal_design(Z)
    assert_sound(design, Z, Z)
    assert design.lower_bound <= optimum * (1 + 1e-9) <= design.value * (1 + 2e-9)


def test_a_nearly_orthogonal_arm_tells_two_close_ones_apart():
    Z = np.array([[1, 0], [0, 1], [np.cos(0.01), np.sin(0.01)]])
    assert optimal_design(Z, [0, 2]).weights[1] > 0.98


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(2, 40), st.integers(1, 12), st.data())
def test_any_problem_gets_a_sound_design(seed, n_arms, dimension, data):
    rng = np.random.default_rng(seed)
    shape = n_arms, dimension
    centres = rng.standard_normal((3, dimension))[rng.integers(3, size=n_arms)]
    Z = [
        rng.standard_normal(shape),
        rng.standard_cauchy(shape),
        rng.integers(-1, 2, shape).astype(float),
        rng.standard_normal((n_arms, 2)) @ rng.standard_normal((2, dimension)),
        centres + 1e-5 * rng.standard_normal(shape) * (rng.random(shape) < 0.3),
    ][seed % 5]
    if data.draw(st.booleans()):
        Z = with_constant(Z)
    targets = rng.choice(n_arms, data.draw(st.integers(2, n_arms)))
    assert_sound(optimal_design(Z, targets), Z, Z[targets])


@pytest.mark.parametrize("units", [[1, 1e10, 1e-10, 1], [1e-150, 1e150, 1, 1e5]])
def test_units_and_repeated_columns_change_nothing(units):
    Z = with_constant(sphere(30, 3))
    plain = optimal_design(Z)
    padded = np.column_stack([Z * units, Z[:, 1] + Z[:, 2], np.zeros(30)])
    design = optimal_design(padded)
    assert_sound(design, Z, Z)
    assert_allclose(design.weights, plain.weights, atol=1e-6)


def test_a_large_offset_is_not_taken_for_a_constant():
    doses = sphere(20, 2)
    design = optimal_design(with_constant(doses + 1e8))
    achieved = largest_variance(
        with_constant(doses), with_constant(doses), design.weights
    )
    assert design.value == pytest.approx(achieved, rel=1e-5)


@pytest.mark.parametrize("targets", [None, np.arange(0, 120, 7)])
def test_rounding_noise_does_not_decide_between_tied_designs(targets):
    Z = one_hot_grid(2, 2, 2, 3, 5)
    plain = optimal_design(Z, targets).weights
    for seed in range(3):
        rotation = np.linalg.qr(sphere(14, 14, seed))[0]
        weights = optimal_design(Z @ rotation, targets).weights
        assert_array_equal(weights > 0, plain > 0)
        assert_allclose(weights, plain, atol=1e-5)


def test_arms_that_do_not_help_get_no_weight():
    Z = with_constant(sphere(60, 30))
    assert_array_equal(np.flatnonzero(optimal_design(Z, [4, 9]).weights), [4, 9])


def test_a_direction_that_barely_matters_is_still_spanned():
    Z = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.3, 0.3, 0]])
    targets = np.array([[1, 0, 0], [0, 1, 1e-7]])
    design = optimal_design(Z, targets)
    assert design.weights[2] > 0
    assert_sound(design, Z, targets)


@pytest.mark.parametrize(
    ("Z", "targets", "arm"),
    [
        ([[1.0, 2.0]], None, 0),
        (np.eye(3), [2], 2),
        ([[1, 0], [0, 1], [-0.0, 1], [0, 1]], [2, 3, 2], 2),
        (np.zeros((3, 2)), None, 0),
        (np.eye(3), [[0, 1, 0], [0, 1, 0]], 1),
    ],
)
def test_nothing_to_compare_costs_nothing(Z, targets, arm):
    design = optimal_design(Z, targets)
    assert (design.value, design.lower_bound) == (0, 0)
    assert_array_equal(design.weights, np.eye(len(Z))[arm])


def test_equal_rows_are_one_point():
    design = optimal_design(np.repeat(np.eye(3), 2, axis=0), [1, 2, 3])
    assert_array_equal(design.weights, [0, 0.5, 0.5, 0, 0, 0])
    assert design.value == 4


def test_every_form_of_input_gives_the_same_design():
    Z, indices = sphere(20, 3), np.array([2, 5, 11, 17])
    Z.flags.writeable = False
    expected = optimal_design(Z, indices).weights
    for arms, targets in [
        (Z, np.isin(np.arange(20), indices)),
        (Z, Z[indices]),
        (Z.tolist(), [17, 2, 2, 5, 11]),
        (pd.DataFrame(Z), pd.DataFrame(Z[indices])),
        (sparse.csr_array(Z), sparse.csr_array(Z[indices])),
    ]:
        assert_allclose(optimal_design(arms, targets).weights, expected, atol=1e-9)


def test_a_design_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        optimal_design(np.eye(2)).value = 0


@pytest.mark.parametrize(
    ("Z", "targets"),
    [
        (sphere(500, 20), np.arange(500)),
        (with_constant(sphere(120, 100)), np.arange(60)),
        (with_constant(sphere(3000, 5)), np.arange(3000)),
        (with_constant(sphere(20_000, 6)), np.arange(10)),
        (np.vander(np.linspace(0, 1, 20_000), 5), np.arange(5000, 6000)),
    ],
)
def test_working_sets_reach_the_tolerance(Z, targets):
    assert_sound(optimal_design(Z, targets), Z, Z[targets])


def test_the_value_holds_when_the_proof_runs_out_of_budget(monkeypatch):
    monkeypatch.setattr(_solver, "PROOF_BUDGET", 1)
    Z = sphere(600, 8)
    with pytest.warns(ConvergenceWarning, match="Both bounds hold"):
        design = optimal_design(Z)
    assert_sound(design, Z, Z, tol=1)


def test_giving_up_warns_and_keeps_both_bounds(monkeypatch):
    Z = sphere(100, 10)
    solved = optimal_design(Z, tol=1e-4)
    monkeypatch.setattr(_search, "MAX_SWEEPS", 1)
    with pytest.warns(ConvergenceWarning, match="tol=0.01"):
        design = optimal_design(Z)
    assert_sound(design, Z, Z, tol=np.inf)
    assert design.lower_bound <= solved.value
    assert _solver.solve_design(Z, np.arange(100)).value == design.value


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Z": [[1, np.nan]]}, "Z contains NaN"),
        ({"Z": [1, 2]}, "Expected 2D array"),
        ({"Z": np.empty((0, 2))}, "0 sample"),
        ({"Z": sparse.eye_array(6000)}, "6,000 by 6,000, past the limit"),
        ({"targets": []}, "selects no row"),
        ({"targets": [False] * 3}, "selects no row"),
        ({"targets": [True, False]}, "but Z has 3 rows"),
        ({"targets": [0, 3]}, "no arm 3"),
        ({"targets": [0, -1]}, "no arm -1"),
        ({"targets": [0.0, 1.0]}, "integer row indices"),
        ({"targets": [[0, 1]]}, "2 columns, but Z has 3"),
        ({"targets": [[0, 1, np.inf]]}, "targets contains infinity"),
        ({"Z": [[1, 1], [2, 2]], "targets": [[0, 0], [1, 1.001]]}, "outside the span"),
        ({"Z": [[0, 0]], "targets": np.eye(2)}, "outside the span"),
        ({"tol": 0}, "tol == 0"),
        ({"tol": 1e-9}, "must be >= 1e-06"),
        ({"tol": np.nan}, "tol == nan"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        optimal_design(**{"Z": np.eye(3), **arguments})
