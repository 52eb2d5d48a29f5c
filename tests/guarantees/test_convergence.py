"""Guarantees 2, 4 and 5: every run ends, in a result that agrees with itself and is optimal."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import assert_consistent, assert_hartigan_optimal, plain_lloyd
from support.workloads import (
    FITS,
    WORKLOADS,
    column,
    every_algorithm,
    every_fit,
    every_hartigan_wong,
    every_workload,
    fitted,
    load,
    noise,
    tie_heavy_inputs,
    typical_workloads,
    weights_of,
)

import kmns

# Rounding makes a tie look like a gain in both directions, and the original never finishes.
CYCLES = {
    "tenths": (column(0.7, 0.4, 0.9, 0.7, 0.2, 0.5), column(0.7, 0.4, 0.9)),
    "integers": (column(6, 5, 7, 7, 3, 5), column(8, 5, 4)),
    "quick-transfer": (
        np.array([[0, 0.1, 0.1], [0, 0.2, 0], [0.2, 0.1, 0.1], [0, 0, 0.2]]),
        np.array([[0, 0.2, 0], [0, 0, 0.2]]),
    ),
}


def clusterable_ties(count, seed):
    inputs = tie_heavy_inputs(count, seed)
    return ((X, start) for X, start in inputs if len(np.unique(X, axis=0)) >= len(start))


@every_fit
@every_workload
def test_run_converges_and_agrees_with_itself(name, fit):
    result = fitted(name, fit)
    assert (result.converged, result.stop_reason) == (True, "converged")
    assert_consistent(load(name)[0], result)


@pytest.mark.parametrize("fit", ["auto", "as136"])
@every_workload
def test_no_single_move_lowers_inertia(name, fit):
    assert_hartigan_optimal(load(name)[0], fitted(name, fit))


@every_workload
def test_default_is_never_above_lloyd(name):
    assert fitted(name, "auto").inertia <= fitted(name, "lloyd").inertia


@pytest.mark.parametrize("name", [name for name in WORKLOADS if not WORKLOADS[name].has_ties])
def test_lloyd_takes_the_steps_of_plain_lloyd(name):
    labels, n_iter = plain_lloyd(*load(name))
    assert_array_equal(fitted(name, "lloyd").labels, labels)
    assert fitted(name, "lloyd").n_iter == n_iter


@typical_workloads
def test_default_call_is_optimal_from_its_own_seeds(name):
    X, start = load(name)
    result = kmns.kmeans(X, len(start), rng=1)
    assert result.converged
    assert_consistent(X, result)
    assert_hartigan_optimal(X, result)


@pytest.mark.parametrize("weight_kind", [None, "counts", "fractions"])
@every_algorithm
def test_ties_cannot_make_a_run_cycle(algorithm, weight_kind):
    for X, start in clusterable_ties(250, seed=1):
        weights = weights_of(weight_kind, len(X))
        result = FITS[algorithm](X, start, weights=weights)
        assert result.converged, (X, start)
        assert_consistent(X, result, weights)
        if algorithm != "lloyd":
            assert_hartigan_optimal(X, result, weights)


def test_default_is_never_above_lloyd_on_ties():
    for X, start in clusterable_ties(500, seed=2):
        default, lloyd = FITS["auto"](X, start), FITS["lloyd"](X, start)
        assert default.inertia <= lloyd.inertia * (1 + 1e-12), (X, start)


@every_hartigan_wong
@pytest.mark.parametrize("case", CYCLES)
def test_known_cycle_ends_converged(case, hartigan_wong):
    X, start = CYCLES[case]
    result = hartigan_wong(X, start)
    assert result.converged
    assert_consistent(X, result)
    assert_hartigan_optimal(X, result)
    if case == "tenths":
        assert result.inertia == pytest.approx(0.046667, abs=1e-6)


def test_long_quick_transfer_stage_meets_no_step_limit():
    X = noise(20_000, 10)
    result = kmns.as136(X, X[:5])
    assert result.converged
    assert_hartigan_optimal(X, result)


def test_slow_lloyd_run_meets_no_iteration_limit():
    X = np.linspace(0, 1, 5000)[:, None]
    result = kmns.kmeans(X, init=X[:30], algorithm="lloyd")
    assert result.converged
    assert result.n_iter > 1000


def test_outlier_does_not_stop_the_run_early():
    X = np.vstack([np.random.default_rng(0).random((5000, 2)), [1e4, 1e4]])
    result = kmns.kmeans(X, 8, rng=0)
    assert result.converged
    assert_hartigan_optimal(X, result)


@pytest.mark.parametrize(
    ("fit", "inertia"), [("lloyd", 8), ("as136", 4.5), ("hartigan-wong", 4.5), ("auto", 4.5)]
)
def test_hartigan_escapes_where_lloyd_stops(fit, inertia):
    assert FITS[fit]([0, 4, 7], [2, 7]).inertia == inertia


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("weight", [1, 8])
@pytest.mark.parametrize(("size", "d"), [(20, 1), (40_000, 1), (3000, 60)])
def test_default_finds_the_one_row_that_gains(size, d, weight, side):
    """Lloyd keeps a row just past the midpoint of two heaps, since it pulls its centre along."""
    places = np.append(np.repeat([0, 1], size), 0.5 + side * weight / (8 * size))
    X = np.outer(places, np.ones(d))
    weights = None if weight == 1 else np.append(np.ones(2 * size), weight)
    options = {"init": [[0.3] * d, [1] * d], "weights": weights}
    lloyd, default = kmns.kmeans(X, algorithm="lloyd", **options), kmns.kmeans(X, **options)
    assert (lloyd.labels[-1], default.labels[-1]) == (0, side > 0)
    assert default.n_iter == lloyd.n_iter + 1


@every_hartigan_wong
def test_rounding_decides_a_tie_as_in_r(hartigan_wong):
    result = hartigan_wong([0.1, 0.3, 0.8, 0.5, 1], [0.5, 0.9, 1.05])
    assert result.labels.tolist() == [0, 1, 2, 1, 2]
