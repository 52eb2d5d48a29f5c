"""Judges every contender's answer by the same float64 arithmetic."""

from functools import cached_property

import numpy as np

from .task import Array, Outcome

# Loose on purpose: it catches a false stop, not the last few rows of a float32 peer.
CONVERGED_GAIN = 1e-4


def blocks(n: int, width: int) -> list[slice]:
    step = max(1, 2**20 // width)
    return [slice(first, first + step) for first in range(0, n, step)]


def unit_rows(X: Array) -> Array:
    return np.asarray(X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300))


def nearest_center(X: Array, centers: Array) -> Array:
    half_norms = (centers**2).sum(axis=1) / 2
    parts = blocks(len(X), len(centers))
    return np.concatenate([(half_norms - X[rows] @ centers.T).argmin(axis=1) for rows in parts])


def cluster_means(X: Array, labels: Array, weights: Array) -> Array:
    from scipy.sparse import csr_array

    membership = csr_array((weights, (labels, np.arange(len(X)))))
    return np.asarray(membership @ X / np.bincount(labels, weights)[:, None])


def centroid_index(found: Array, true: Array) -> int:
    """Centres that no centre of the other set is nearest to, in the worse direction."""
    return max(len(b) - len(set(nearest_center(a, b))) for a, b in [(found, true), (true, found)])


class Judge:
    def __init__(self, X: Array, weights: Array | None, metric: str, truth: Array | None) -> None:
        self.given, self.metric, self.truth = X, metric, truth
        self.weights = np.ones(len(X)) if weights is None else weights
        self.origin = 0.0 if metric == "cosine" else X.mean(axis=0, dtype=float)

    @cached_property
    def X(self) -> Array:
        """A float64 copy, made only if there are labels or centres to judge."""
        centred = np.subtract(self.given, self.origin, dtype=float, order="C")
        return unit_rows(centred) if self.metric == "cosine" else centred

    def centers(self, labels: Array) -> Array:
        if self.metric == "manhattan":
            return np.array([np.median(self.X[labels == j], 0) for j in range(labels.max() + 1)])
        means = cluster_means(self.X, labels, self.weights)
        return unit_rows(means) if self.metric == "cosine" else means

    def inertia(self, labels: Array, centers: Array) -> float:
        cost = np.abs if self.metric == "manhattan" else np.square
        total = sum(
            self.weights[rows] @ cost(self.X[rows] - centers[labels[rows]]).sum(axis=1)
            for rows in blocks(*self.X.shape)
        )
        return float(total / 2 if self.metric == "cosine" else total)

    def score(self, outcome: Outcome, k: int, check_convergence: bool) -> dict[str, float]:
        figures = dict(outcome.figures)
        if outcome.n_iter is not None:
            figures["iterations"] = outcome.n_iter
        if np.size(np.asarray(outcome.labels)) == len(self.given):
            labels = np.unique(np.ravel(np.asarray(outcome.labels)), return_inverse=True)[1]
            centers = self.centers(labels)
        elif outcome.centers is not None:
            centers = outcome.centers - self.origin
            labels = nearest_center(self.X, centers)
        else:
            return figures
        figures["inertia"] = self.inertia(labels, centers)
        if check_convergence:
            gain = figures["inertia"] - self.inertia(nearest_center(self.X, centers), centers)
            settled = outcome.converged and gain <= CONVERGED_GAIN * figures["inertia"]
            # Rounding at a large offset can pile the rows into a few clusters, which looks settled.
            figures["converged"] = settled and len(centers) >= 0.9 * k
        if self.truth is not None:
            figures["solved"] = centroid_index(centers, self.truth - self.origin) == 0
        return figures
