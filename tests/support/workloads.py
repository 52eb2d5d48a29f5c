"""Seeded inputs, shaped to reach each path through the kernels, and their fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

import kmns

ALGORITHMS = ["auto", "lloyd", "hartigan-wong"]
METRICS = ["euclidean", "manhattan", "cosine"]


def column(*values):
    return np.array(values, dtype=float)[:, None]


def noise(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def groups(centers, rows_each, spread, seed=0):
    """Gaussian rows around each centre in turn, and the number of each row's centre."""
    truth = np.repeat(np.arange(len(centers)), rows_each)
    means = np.asarray(centers, dtype=float)[truth]
    return means + spread * noise(*means.shape, seed), truth


def blobs(n, d, count, seed=0):
    """Shuffled groups that overlap, so that rows keep moving for several iterations."""
    rng = np.random.default_rng([seed, n, d])
    centers = rng.standard_normal((count, d)) * count ** (1 / d) * 3 / d**0.5
    return centers[rng.integers(count, size=n)] + rng.standard_normal((n, d))


def integers(n, d, levels, seed=0):
    return np.random.default_rng(seed).integers(levels, size=(n, d)).astype(float)


def distinct_rows(X, k, seed=0):
    distinct = np.unique(X, axis=0)
    return distinct[np.random.default_rng(seed).permutation(len(distinct))[:k]]


def far_apart(X, distance):
    return X + distance * (-1.0) ** np.arange(len(X))[:, None]


def with_outliers(X):
    X[:: len(X) // 3] *= 1e7
    return X


def with_fill_values(X, *values):
    """Each value takes the place of a whole row, and of one cell in another."""
    for number, value in enumerate(values):
        X[7 + 20 * number] = X[17 + 20 * number, 0] = value
    return X


def weights_of(kind, n):
    rng = np.random.default_rng(n)
    if kind == "counts":
        return rng.integers(1, 5, size=n).astype(float)
    if kind == "fractions":
        return rng.uniform(0.01, 1, size=n)
    if kind == "skewed":
        return 10 ** rng.uniform(-6, 6, size=n)
    if kind == "zeros":
        return rng.uniform(0.5, 2, size=n) * (rng.random(n) < 0.7)
    assert kind is None
    return None


@dataclass(frozen=True)
class Workload:
    make: Callable[[], np.ndarray]
    k: int
    dtype: type = np.float32
    has_ties: bool = False


WORKLOADS = {
    "one-column": Workload(lambda: blobs(501, 1, 4), 5),
    "two-centres": Workload(lambda: noise(700, 5), 2, np.float64),
    "plane": Workload(lambda: blobs(2003, 2, 9), 7),
    "d8-k16": Workload(lambda: blobs(1024, 8, 12), 16),
    "d9-k17": Workload(lambda: blobs(1025, 9, 12), 17),
    "d3-k300": Workload(lambda: blobs(3000, 3, 200), 300),
    "d12-k130": Workload(lambda: blobs(1500, 12, 80), 130),
    "d20-k40": Workload(lambda: noise(1200, 20), 40, np.float64),
    "d17-k6": Workload(lambda: noise(1500, 17), 6),
    "d67-k10": Workload(lambda: blobs(600, 67, 14), 10),
    "d40-k33": Workload(lambda: blobs(800, 40, 20), 33, np.float64),
    "d300-k5": Workload(lambda: noise(150, 300), 5),
    "d3-k400": Workload(lambda: blobs(2400, 3, 250), 400),
    "d14-k300": Workload(lambda: blobs(1400, 14, 90), 300, np.float64),
    "d60-k50": Workload(lambda: noise(900, 60), 50),
    "d520-k20": Workload(lambda: noise(300, 5) @ noise(5, 520, seed=1), 20),
    "d520-k190": Workload(lambda: noise(420, 3) @ noise(3, 520, seed=1), 190),
    "tiny-clusters": Workload(lambda: noise(90, 4), 60, np.float64),
    "sorted": Workload(lambda: np.sort(noise(1500, 2), axis=0), 20, np.float64),
    "heavy-tails": Workload(lambda: noise(1500, 6) / noise(1500, 1, seed=1), 25),
    "outliers": Workload(lambda: with_outliers(blobs(1500, 10, 8)), 20, np.float64),
    "uneven-columns": Workload(lambda: noise(900, 9) * np.logspace(-8, 8, 9), 18, np.float64),
    "offset": Workload(lambda: blobs(1200, 4, 9) + 1.7e9, 12, np.float64),
    "offset-wide": Workload(lambda: blobs(900, 24, 9) + 1e5, 20, has_ties=True),
    "far-pairs": Workload(lambda: far_apart(blobs(1200, 3, 9), 1e9), 20, np.float64),
    "far-pairs-wide": Workload(lambda: far_apart(blobs(900, 16, 6), 1e4), 12),
    "far-pairs-long": Workload(lambda: far_apart(blobs(400, 97, 6), 1e7), 14, np.float64),
    "binary-long": Workload(lambda: integers(400, 130, 2), 35, has_ties=True),
    "lattice": Workload(lambda: integers(1500, 3, 6), 24, has_ties=True),
    "tenths": Workload(lambda: integers(1000, 2, 12) / 10, 9, np.float64, has_ties=True),
    "binary": Workload(lambda: integers(700, 24, 2), 19, has_ties=True),
    "threaded-narrow": Workload(lambda: blobs(30_000, 3, 24), 24),
    "threaded-panels": Workload(lambda: blobs(20_000, 10, 20), 20),
    "threaded-groups": Workload(lambda: blobs(6000, 52, 40), 50),
    "threaded-wide": Workload(lambda: blobs(20_000, 12, 6), 6),
}
THREADED = [name for name in WORKLOADS if name.startswith("threaded")]
# One for each kind of kernel and bound, for properties too slow to try on all.
TYPICAL = ["plane", "d9-k17", "d3-k400", "d67-k10", "d60-k50", "far-pairs", "threaded-narrow"]


def _kmeans_from(algorithm):
    return lambda X, start, **options: kmns.kmeans(X, init=start, algorithm=algorithm, **options)


# The ways to fit from given centres, each called as fit(X, start).
FITS = {"as136": kmns.as136} | {algorithm: _kmeans_from(algorithm) for algorithm in ALGORITHMS}

every_fit = pytest.mark.parametrize("fit", FITS)
every_as136 = pytest.mark.parametrize(
    "as136", [kmns.as136, kmns.reference.as136], ids=["fortran", "port"]
)
every_hartigan_wong = pytest.mark.parametrize(
    "hartigan_wong",
    [kmns.as136, kmns.reference.as136, FITS["hartigan-wong"]],
    ids=["fortran", "port", "kmeans"],
)
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
every_metric = pytest.mark.parametrize("metric", METRICS)
every_workload = pytest.mark.parametrize("name", WORKLOADS)
typical_workloads = pytest.mark.parametrize("name", TYPICAL)


@cache
def load(name):
    """The rows and the starting centres; read-only, since tests share them."""
    workload = WORKLOADS[name]
    X = workload.make().astype(workload.dtype)
    start = distinct_rows(X, workload.k)
    X.flags.writeable = start.flags.writeable = False
    return X, start


@cache
def fitted(name, fit):
    return FITS[fit](*load(name))


def tie_heavy_inputs(count, seed) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Small rows and centres on a coarse grid, where ties are exact or decided by rounding."""
    rng = np.random.default_rng(seed)
    while count:
        large = rng.random() < 0.05
        n = rng.integers(25, 70) if large else rng.integers(4, 25)
        d = rng.choice([1, 1, 2, 2, 3, 4, 9, 20] if large else [1, 1, 2, 2, 3, 9])
        k = rng.integers(2, min(n, 24 if large else 7))
        levels, divisor = rng.choice([2, 3, 5, 11]), rng.choice([1, 3, 10, 10])
        offset = rng.choice([0, 0, 0, 1e3, 1e9])
        X = rng.integers(levels, size=(n, d)) / divisor + offset
        if rng.random() < 0.8:
            start = distinct_rows(X, k, rng)
        else:  # also between rows, and sometimes attracting none
            start = rng.integers(2 * levels - 1, size=(k, d)) / (2 * divisor) + offset
        if len(start) > 1:
            count -= 1
            yield X, start
