"""The fixed workloads, and the starting centres that all contenders share."""

import gzip
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from .task import Array, Skip

CACHE = Path(__file__).with_name(".cache")
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


@dataclass(frozen=True)
class Case:
    name: str
    k: int
    load: Callable[[], Array]
    in_mean: bool = True
    weighted: bool = False
    frame: bool = False
    true_centers: Array | None = None


def cached(name: str, make: Callable[[], Array]) -> Array:
    path = CACHE / f"{name}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        draft = path.with_suffix(".draft.npy")
        np.save(draft, make())
        draft.replace(path)
    return np.asarray(np.load(path))


def shared_start(X: Array, k: int, weights: Array | None) -> Array:
    """Rows picked by scikit-learn's k-means++, so that kmns has no say in the start."""

    def pick() -> Array:
        from sklearn.cluster import kmeans_plusplus

        # Its dot-product distances would drown in a large offset.
        centred = (X - X.mean(axis=0, dtype=float)).astype(np.float32)
        return np.asarray(kmeans_plusplus(centred, k, sample_weight=weights, random_state=0)[1])

    digest = hashlib.sha256(np.ascontiguousarray(X).data).hexdigest()[:16]
    return X[cached(f"start-{digest}-{k}-{weights is not None}", pick)].astype(float)


def grid() -> Array:
    rng = np.random.default_rng(0)
    return rng.normal(rng.integers(10, size=(100_000, 2)), 0.22)


def china() -> Array:
    from sklearn.datasets import load_sample_image

    return np.asarray(load_sample_image("china.jpg").reshape(-1, 3) / 255)


def noise(n: int, d: int) -> Array:
    return np.random.default_rng(0).standard_normal((n, d))


def blobs(n: int, d: int, k: int, spread: float = 2) -> Array:
    rng = np.random.default_rng(0)
    return rng.normal(spread * rng.standard_normal((k, d))[rng.integers(k, size=n)])


def with_fill_values(count: int) -> Array:
    X = noise(20_000, 64).astype(np.float32)
    X[:count] = 9.97e36  # netCDF's
    return X


def mapped_blobs(n: int, d: int, k: int) -> Array:
    """Float32 rows, never all in memory, in a nameless file that goes when the array does."""
    rng = np.random.default_rng(0)
    centers = 2 * rng.standard_normal((k, d), np.float32)
    with TemporaryFile() as file:
        for first in range(0, n, 100_000):
            means = centers[rng.integers(k, size=min(100_000, n - first))]
            (means + rng.standard_normal(means.shape, np.float32)).tofile(file)
        return np.memmap(file, np.float32, "r", shape=(n, d))


def fashion() -> Array:
    if not FASHION.exists():
        raise Skip("Debian's dataset-fashion-mnist is not installed")
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784) / np.float32(255)


def fashion_components() -> Array:
    from sklearn.decomposition import PCA

    return np.ascontiguousarray(PCA(50, random_state=0).fit_transform(fashion()), np.float32)


def bundled(name: str) -> Array:
    from sklearn import datasets

    return np.ascontiguousarray(getattr(datasets, f"load_{name}")().data)


WORKLOADS = (
    Case("grid", 100, grid),
    Case("china", 64, partial(cached, "china", china)),
    Case("noise", 64, partial(noise, 50_000, 32)),
    Case("fashion-pca", 256, partial(cached, "fashion-pca", fashion_components)),
    Case("fashion-k10", 10, fashion),
    Case("fashion-k100", 100, fashion),
    Case("iris", 3, partial(bundled, "iris"), in_mean=False),
    Case("digits", 10, partial(bundled, "digits"), in_mean=False),
)
DENSE = (Case("dense", 2048, lambda: noise(40_000, 256).astype(np.float32)),)
FILL_VALUES = tuple(Case(f"{n}-filled", 300, partial(with_fill_values, n)) for n in (0, 1, 1000))
TINY = (Case("100-rows", 3, partial(blobs, 100, 2, 3)),)
MILLION = (Case("million", 256, partial(blobs, 1_000_000, 16, 256)),)
TEN_MILLION = (Case("ten-million", 64, partial(blobs, 10_000_000, 16, 64)),)
FOUR_GIGABYTES = (Case("4-GB", 64, partial(mapped_blobs, 8_000_000, 128, 64)),)
GROWING = tuple(
    Case(f"{millions}-million", 64, partial(mapped_blobs, millions * 1_000_000, 16, 64))
    for millions in (1, 2, 5, 10)
)
# Separate blobs, since more iterations take longer but no more memory.
MEMORY = (Case("million-k4096", 4096, partial(blobs, 1_000_000, 8, 4096, spread=20)),)
