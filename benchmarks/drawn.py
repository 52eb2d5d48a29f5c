"""Cases that nobody tuned for: shapes drawn from a seed, and sets with known clusters."""

from functools import partial
from pathlib import Path

import numpy as np

from .cases import Case
from .scoring import cluster_means
from .task import Array

KINDS = ("clustered", "uniform", "heavy-tailed", "sorted", "duplicates")
OFFSETS = {"float32": 1e3, "float64": 1e8}  # large, yet the spread still fits in the mantissa


def log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return int(low * ((high + 1) / low) ** rng.random())


def draw_shape(rng: np.random.Generator) -> tuple[int, int, int]:
    n = log_uniform(rng, 100, 10_000_000)  # first, or the bound below would favour few rows
    while True:
        d, k = log_uniform(rng, 1, 1536), log_uniform(rng, 2, 4096)
        # The constants stand for the peers' cost a row and a distance at small k and d.
        if 4 * k <= n and n * (k + 8) * (d + 16) <= 3e9:
            return n, d, k


def draw_rows(rng: np.random.Generator, kind: str, n: int, d: int, k: int) -> Array:
    if kind == "uniform":
        return 10 * rng.random((n, d))
    if kind == "heavy-tailed":
        return rng.standard_t(2, (n, d))
    if kind == "duplicates":
        pool = draw_rows(rng, "clustered", max(4 * k, n // 50), d, k)
        return pool[rng.integers(len(pool), size=n)]
    spread = max(0.5, 2 * k ** (1 / d) / d**0.5)  # keeps neighbours a few deviations apart
    X = rng.normal(rng.normal(0, spread, (k, d))[rng.integers(k, size=n)])
    return X[X[:, 0].argsort()] if kind == "sorted" else X


def draw_data(seed: int, kind: str, shape: tuple[int, int, int], dtype: str, trait: str) -> Array:
    X = draw_rows(np.random.default_rng(seed), kind, *shape)
    if dtype == "uint8":
        X = np.interp(X, np.quantile(X, [0.001, 0.999]), [0, 255])
    elif trait == "offset":
        X += OFFSETS[dtype]
    return X.astype(dtype, order="F" if trait == "fortran" else "C")


def drawn_case(seed: int, index: int) -> Case:
    rng = np.random.default_rng([seed, index])
    _, d, k = shape = draw_shape(rng)
    kind = str(rng.choice(KINDS))
    bytes_suffice = 16**d >= k  # for k distinct rows
    dtype = str(rng.choice(["float32", "float64"] * 2 + ["uint8"] * bytes_suffice))
    traits = ["plain", "plain", "fortran", "frame", "weights"] + ["offset"] * (dtype in OFFSETS)
    trait = str(rng.choice(traits))
    load = partial(draw_data, int(rng.integers(2**32)), kind, shape, dtype, trait)
    name = f"{seed}.{index}-{kind}-{dtype}-{trait}"
    return Case(name, k, load, weighted=trait == "weights", frame=trait == "frame")


def labelled_case(name: str, X: Array, labels: Array) -> Case:
    true_centers = cluster_means(X, np.unique(labels, return_inverse=True)[1], np.ones(len(X)))
    return Case(name, len(true_centers), lambda: X, true_centers=true_centers)


def read_labelled(path: Path) -> Case:
    name = path.name.removesuffix(".data.gz")
    labels = np.loadtxt(path.with_name(f"{name}.labels0.gz"), dtype=int)
    return labelled_case(name, np.loadtxt(path, ndmin=2), labels)


def draw_centers(rng: np.random.Generator, k: int, d: int, gap: float) -> Array:
    centers = np.zeros((1, d))
    while len(centers) < k:
        step = rng.standard_normal(d)
        candidate = rng.choice(centers) + step * gap * rng.uniform(1, 1.5) / np.linalg.norm(step)
        if np.linalg.norm(centers - candidate, axis=1).min() >= gap:
            centers = np.vstack([centers, candidate])
    return centers


def drawn_labelled(seed: int, index: int) -> Case:
    """Unit Gaussians, no two closer than `gap`, whose sizes differ up to `imbalance` times."""
    rng = np.random.default_rng([seed, index])
    d, k = log_uniform(rng, 2, 64), log_uniform(rng, 3, 60)
    gap, imbalance = rng.choice([4, 5, 8]), rng.choice([1, 3, 10])
    centers = draw_centers(rng, k, d, gap)
    sizes = (100 * imbalance ** rng.random(k)).astype(int)
    labels = rng.permutation(np.repeat(np.arange(k), sizes))
    name = f"{seed}.{index}-gap{gap}-imbalance{imbalance}"
    return labelled_case(name, rng.normal(centers[labels]), labels)
