"""Guarantee 1: the Fortran, the Python port and the original make the same transfers."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, bits
from support.original import needs_original, run_original
from support.workloads import (
    WORKLOADS,
    distinct_rows,
    every_workload,
    fitted,
    load,
    noise,
    tie_heavy_inputs,
)

import kmns


def outcome(as136, X, start, **options):
    """(ifault, labels, n_iter)"""
    try:
        ifault, result = 0, as136(X, start, **options)
    except kmns.ConvergenceError as error:
        ifault, result = error.ifault, error.result
    except (kmns.EmptyClusterError, kmns.ClusterCountError) as error:
        return error.ifault, None, None
    return ifault, result.labels.tolist(), result.n_iter


@cache
def real_data(name):
    datasets = pytest.importorskip("sklearn.datasets")
    if name == "photograph":
        pytest.importorskip("PIL")
        return datasets.load_sample_image("china.jpg")[::4, ::3].reshape(-1, 3)
    return getattr(datasets, f"load_{name}")().data


def disagreements_with_original(inputs, cpu_seconds):
    """The inputs on which `as136` differs, and how many the original could not finish."""
    ours = [outcome(kmns.as136, X, start) for X, start in inputs]
    # The original reports no iteration count, but needs n_iter if one fewer is too few.
    calls = [
        (X, start, max_iter)
        for (X, start), (_, _, n_iter) in zip(inputs, ours, strict=True)
        for max_iter in (n_iter or 1, (n_iter or 1) - 1)
    ]
    theirs = run_original(calls, cpu_seconds)
    different, unfinished = [], []
    for case, (ifault, labels, _), (full, full_ifault), (_, short_ifault) in zip(
        inputs, ours, theirs[::2], theirs[1::2], strict=True
    ):
        if full_ifault in (2, None):
            unfinished.append(case)
        elif ifault != full_ifault or (not ifault and (labels, 2) != (full.tolist(), short_ifault)):
            different.append(case)
    # Only a cycle excuses the original: if more iterations let it finish, we stopped early.
    again = run_original([(X, start, 1000) for X, start in unfinished], cpu_seconds)
    different += [case for case, (_, ifault) in zip(unfinished, again, strict=True) if ifault == 0]
    return different, len(unfinished)


@pytest.mark.parametrize("seed", range(4))
def test_port_agrees_on_ties(seed):
    for X, start in tie_heavy_inputs(750, seed):
        assert outcome(kmns.as136, X, start) == outcome(kmns.reference.as136, X, start), (X, start)


@pytest.mark.parametrize("max_iter", [1, 2])
def test_port_agrees_on_the_work_so_far(max_iter):
    for X, start in tie_heavy_inputs(300, seed=10 + max_iter):
        ours = outcome(kmns.as136, X, start, max_iter=max_iter)
        assert ours == outcome(kmns.reference.as136, X, start, max_iter=max_iter), (X, start)


def assert_port_agrees(X, k):
    start = distinct_rows(X, k)
    ours, port = kmns.as136(X, start), kmns.reference.as136(X, start)
    assert_array_equal(ours.labels, port.labels)
    assert ours.n_iter == port.n_iter
    assert_allclose(ours.inertia, port.inertia, rtol=1e-9)
    assert_consistent(X, port)


@every_workload
def test_port_agrees_on_each_shape(name):
    X, start = load(name)
    affordable_rows = max(2 * len(start), min(600, 100_000 // start.size))
    assert_port_agrees(X[:affordable_rows], len(start))


@pytest.mark.parametrize(
    ("name", "k", "step"),
    [("wine", 5, 1), ("breast_cancer", 4, 1), ("digits", 10, 5), ("photograph", 20, 20)],
)
def test_port_agrees_on_real_data(name, k, step):
    assert_port_agrees(real_data(name)[::step], k)


@needs_original
def test_original_agrees_on_ties():
    different, unfinished = disagreements_with_original(list(tie_heavy_inputs(4000, 20)), 0.05)
    assert different == []
    assert unfinished < 200


@needs_original
def test_original_agrees_on_each_shape():
    assert disagreements_with_original([load(name) for name in WORKLOADS], 60) == ([], 0)


@needs_original
def test_original_agrees_on_real_data():
    cases = [("wine", 5), ("breast_cancer", 40), ("digits", 10), ("digits", 70), ("photograph", 32)]
    inputs = [(real_data(name), distinct_rows(real_data(name), k)) for name, k in cases]
    assert disagreements_with_original(inputs, 60) == ([], 0)


@every_workload
def test_hartigan_wong_option_is_as136(name):
    assert bits(fitted(name, "hartigan-wong")) == bits(fitted(name, "as136"))


def test_hartigan_wong_option_is_as136_on_ties():
    for X, start in tie_heavy_inputs(1000, seed=30):
        ifault, labels, n_iter = outcome(kmns.as136, X, start)
        if ifault == 0:
            result = kmns.kmeans(X, init=start, algorithm="hartigan-wong")
            assert (result.labels.tolist(), result.n_iter) == (labels, n_iter), (X, start)


def test_float32_ties_fall_as_in_the_port():
    for X, start in tie_heavy_inputs(500, seed=40):
        X, start = X.astype(np.float32), start.astype(np.float32)
        assert outcome(kmns.as136, X, start) == outcome(kmns.reference.as136, X, start), (X, start)


@pytest.mark.parametrize("seed", range(3))
def test_port_agrees_where_running_means_wander_without_repeating(seed):
    X = 1e9 + noise(300, 2, seed) * 6 * np.spacing(1e9)
    start = distinct_rows(X, 4)
    assert outcome(kmns.as136, X, start) == outcome(kmns.reference.as136, X, start)
