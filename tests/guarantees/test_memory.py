"""Guarantee 8: work arrays are bounded whatever k is, and input is not copied without need."""

import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from support.isolation import isolated

import kmns

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

# Terms in k alone, thread stacks and code that is paged in on first use.
ALLOWANCE = 6 << 20


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(call, n, d, k, dtype, order):
    """Counts resident pages, so that memory allocated in Fortran counts too."""
    X = np.empty((n, d), dtype, order=order)
    np.random.default_rng(0).random(dtype=dtype, out=X)
    start = X[:k].copy()
    calls = {
        "seeded": lambda: kmns.kmeans(X, k, max_iter=2, rng=0, threads=2),
        "refine": lambda: kmns.kmeans(X, k, refine=True, max_iter=2, rng=0, threads=2),
        "lloyd": lambda: kmns.kmeans(X, init=start, algorithm="lloyd", max_iter=2, threads=2),
        "manhattan": lambda: kmns.kmeans(X, init=start, metric="manhattan", max_iter=2, threads=2),
        "cosine": lambda: kmns.kmeans(X, init=start, metric="cosine", max_iter=2, threads=2),
        "as136": lambda: kmns.as136(X, start, threads=2),
        "default": lambda: kmns.kmeans(X, init=start, threads=2),
        "nearest": lambda: (kmns.Model(start).predict(X), kmns.Model(start).nearest(X, 2)),
    }
    if call in ("as136", "default"):  # tight groups, so that a run to convergence is short
        X *= 1e-3
        for first in range(0, n, k):
            X[first : first + k] += start[: n - first]
    warnings.simplefilter("ignore", kmns.ConvergenceWarning)
    before = resident_bytes("VmRSS")
    calls[call]()
    return resident_bytes("VmHWM") - before


def work_limit(n, d):
    return 4 * n * d + 96 * n + ALLOWANCE


@pytest.mark.parametrize("call", ["seeded", "lloyd", "manhattan", "as136", "default", "nearest"])
def test_memory_does_not_grow_with_rows_times_centres(call):
    n, d, k = 100_000, 4, 1024
    assert isolated(peak_growth, call, n, d, k, np.float32, "C") <= work_limit(n, d)


@pytest.mark.parametrize("call", ["seeded", "refine", "manhattan", "cosine", "as136", "nearest"])
def test_c_ordered_float64_is_not_copied(call):
    n, d = 30_000, 128
    assert isolated(peak_growth, call, n, d, 8, np.float64, "C") <= work_limit(n, d)


@pytest.mark.parametrize("call", ["seeded", "default", "cosine"])
def test_c_ordered_float32_is_not_widened(call):
    n, d = 30_000, 128
    assert isolated(peak_growth, call, n, d, 100, np.float32, "C") <= work_limit(n, d)


def test_other_input_is_copied_once_at_most():
    n, d = 30_000, 128
    assert isolated(peak_growth, "seeded", n, d, 8, np.float64, "F") <= work_limit(n, d) + 8 * n * d


def test_sizes_are_64_bit():
    assert kmns.kmeans([0, 1, 5], 2).sizes.dtype == np.int64
