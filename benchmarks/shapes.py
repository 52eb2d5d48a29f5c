"""Clusters that are not round Gaussians of one size, drawn from a seed, to judge choices of k."""

import numpy as np

from .drawn import draw_centers, log_uniform
from .task import Array

KINDS = ("round", "sheared", "skewed", "heavy-tailed", "flat", "rounded", "tiny", "unequal")


def draw_cloud(rng: np.random.Generator, kind: str, n: int, d: int) -> Array:
    """One cluster about the origin, with a deviation near 1 along its longest axis."""
    if kind == "sheared":
        shear = rng.standard_normal((d, d)) * rng.uniform(1, 10) ** rng.random((d, 1))
        return rng.standard_normal((n, d)) @ shear / np.linalg.norm(shear, 2)
    if kind == "skewed":
        cloud = [rng.lognormal(0, rng.uniform(0.5, 1), (n, d)), rng.exponential(size=(n, d))]
        chosen = cloud[rng.integers(2)]
        return (chosen - chosen.mean()) / chosen.std()
    if kind == "heavy-tailed":  # Student's t, by row or by cell
        freedom = rng.choice([2, 3, 5])
        mixing = rng.chisquare(freedom, (n, rng.choice([1, d]))) / freedom
        return rng.standard_normal((n, d)) / np.sqrt(mixing) / 2
    if kind == "flat":  # A uniform box, or a cloud that is thin in most directions
        if rng.random() < 0.5:
            return rng.uniform(-1.7, 1.7, (n, d)) * rng.uniform(0.2, 1, d)
        rank = log_uniform(rng, 1, max(1, d - 1))
        basis = np.linalg.qr(rng.standard_normal((d, rank)))[0].T
        return rng.standard_normal((n, rank)) @ basis + 0.01 * rng.standard_normal((n, d))
    return rng.standard_normal((n, d))


def draw_sizes(rng: np.random.Generator, kind: str, k: int) -> Array:
    if kind == "tiny":
        return rng.integers(5, 16 if k > 1 else 40, k)
    if kind == "unequal":
        sizes = (15 * 200 ** rng.random(k)).astype(int)
        sizes[0] = 3000
        return sizes
    return (log_uniform(rng, 50, 800 if k > 1 else 8000) * rng.uniform(1, 2, k)).astype(int)


def draw_set(seed: int, index: int, kind: str, single: bool) -> tuple[Array, int]:
    """Rows and their number of clusters, whose centres lie 8 to 16 deviations apart, or more."""
    rng = np.random.default_rng([seed, index, KINDS.index(kind), single])
    d, k = log_uniform(rng, 1, 200), 1 if single else log_uniform(rng, 2, 20)
    sizes = draw_sizes(rng, kind, k)
    spreads = 0.2 ** rng.random(k) if kind == "unequal" else np.ones(k)
    # A few rows show a gap only if it is wide, and so do rows with many columns of noise.
    gap = rng.uniform(8, 16) * (2 if kind == "tiny" else 1) + np.sqrt(d)
    clouds = zip(draw_centers(rng, k, d, gap), sizes, spreads, strict=True)
    X = np.vstack([center + spread * draw_cloud(rng, kind, n, d) for center, n, spread in clouds])
    if kind == "rounded":
        X = (X / rng.uniform(0.3, 2)).round()
    return rng.permutation(X), k
