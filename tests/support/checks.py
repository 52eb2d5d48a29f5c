"""What the guarantees mean, written in plain NumPy with no help from kmns."""

import hashlib

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

EPS = np.finfo(float).eps


def unit_rows(X):
    X = np.asarray(X, dtype=float)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def cost_table(X, centers, metric="euclidean"):
    """Each row's cost at each centre."""
    X, centers = np.asarray(X, dtype=float), np.asarray(centers, dtype=float)
    if metric == "cosine":
        return cost_table(unit_rows(X), unit_rows(centers)) / 2
    term = np.abs if metric == "manhattan" else np.square
    table = np.zeros((len(centers), len(X)))
    for values, center_values in zip(np.ascontiguousarray(X.T), centers.T, strict=True):
        table += term(values - center_values[:, None])
    return table.T


def center_of(rows, weights, metric="euclidean"):
    rows, weights = np.asarray(rows, dtype=float)[weights > 0], weights[weights > 0]
    if metric == "manhattan":
        assert_array_equal(weights, weights.round())
        return np.median(np.repeat(rows, weights.astype(int), axis=0), axis=0)
    if metric == "cosine":
        return unit_rows([center_of(unit_rows(rows), weights)])[0]
    # Offsets from the heaviest row keep the digits that a plain sum would lose, and NumPy sums
    # pairwise only along a contiguous axis.
    anchor = rows[weights.argmax()]
    return anchor + np.average(np.ascontiguousarray((rows - anchor).T), axis=1, weights=weights)


def centers_of(X, labels, weights=None, metric="euclidean"):
    weights = np.ones(len(X)) if weights is None else weights
    members = [labels == j for j in range(labels.max() + 1)]
    return np.array([center_of(X[rows], weights[rows], metric) for rows in members])


def plain_lloyd(X, centers, metric="euclidean"):
    """Labels and iteration count; the last iteration, which moves no row, counts."""
    labels, n_iter = None, 1
    while not np.array_equal(labels, nearest := cost_table(X, centers, metric).argmin(axis=1)):
        assert len(set(nearest)) == len(centers), "this oracle cannot repair an empty cluster"
        labels, n_iter = nearest, n_iter + 1
        centers = centers_of(X, labels, metric=metric)
    return labels, n_iter


def rounding_in(costs, X, metric="euclidean"):
    """How far rounding a centre, at the magnitude of a row, can move that row's cost."""
    magnitude = 1.0 if metric == "cosine" else np.abs(np.asarray(X, dtype=float)).sum(axis=1)
    shift = 16 * EPS * magnitude
    moved = shift if metric == "manhattan" else 2 * np.sqrt(costs) * shift + shift**2
    return 1e-11 * costs + moved


def assert_consistent(X, result, weights=None, metric="euclidean"):
    """Everything in the result follows from its labels, and no cluster is empty."""
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    labels, k = result.labels, len(result.centers)
    assert_array_equal(result.sizes, np.bincount(labels, minlength=k))
    assert_allclose(result.cluster_weights, np.bincount(labels, weights, k), rtol=1e-12)
    assert result.cluster_weights.min() > 0

    for j, expected in enumerate(centers_of(X, labels, weights, metric)):
        magnitude = 1.0 if metric == "cosine" else np.abs(X[(labels == j) & (weights > 0)]).max(0)
        assert np.all(np.abs(result.centers[j] - expected) <= 64 * EPS * magnitude), f"centre {j}"

    table = cost_table(X, result.centers, metric)
    rows = np.arange(len(X))
    own = table[rows, labels]
    slack = rounding_in(own, X, metric)
    assert np.all(np.abs(result.costs - own) <= slack)
    assert_allclose(result.cluster_inertia, np.bincount(labels, weights * result.costs, k), 1e-11)
    assert_allclose(result.inertia, result.cluster_inertia.sum(), rtol=1e-12)

    if result.converged:
        assert np.all(own - table.min(axis=1) <= slack), "a row has a nearer centre"
        assert np.all(own - table[rows, result.predict(X)] <= slack)
        assert np.all(table[rows, result.predict(X)] - own <= slack)


def assert_hartigan_optimal(X, result, weights=None, metric="euclidean"):
    """No row lowers inertia by more than rounding if it moves to any other cluster."""
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    if metric == "cosine":
        return _assert_no_move_lengthens_the_sums(X, result.labels, weights)
    labels, rows = result.labels, np.arange(len(X))
    totals = np.bincount(labels, weights)
    table = cost_table(X, centers_of(X, labels, weights))
    own = table[rows, labels]

    rest = totals[labels] - weights
    can_leave = rest > 0
    leaving = totals[labels] / np.where(can_leave, rest, np.inf)
    joining = table * totals / (totals + weights[:, None])
    joining[rows, labels] = np.inf
    # A row that outweighs the rest of its cluster leaves few digits in `rest`.
    slack = leaving * (rounding_in(own, X) + 16 * EPS * leaving * own)
    gains = leaving * own - joining.min(axis=1) - slack
    assert not np.any(gains[can_leave & (weights > 0)] > 0), "a move lowers inertia"


def _assert_no_move_lengthens_the_sums(X, labels, weights):
    """The cosine inertia is the total weight less the lengths of the clusters' sums."""
    terms = unit_rows(X).astype(np.longdouble) * weights[:, None]
    sums = np.array([terms[labels == j].sum(axis=0) for j in range(labels.max() + 1)])
    lengths, totals = np.linalg.norm(sums, axis=1), np.bincount(labels, weights)
    lost = lengths[labels] - np.linalg.norm(sums[labels] - terms, axis=1)
    for j, total in enumerate(sums):
        gains = np.linalg.norm(total + terms, axis=1) - lengths[j] - lost
        slack = 1e-11 * weights + 64 * np.finfo(np.longdouble).eps * (totals[j] + totals[labels])
        assert np.all((gains <= slack)[labels != j]), "a move lowers inertia"


def assert_greedy_seeds(X, weights, draws, seeds):
    """Each seed after the first gains the most of the rows that its draws pick by weighted cost."""
    assert len(seeds) == len(draws)
    costs = cost_table(X, X[seeds[:1]])[:, 0]
    for seed, fractions in zip(seeds[1:], draws[1:], strict=True):
        running = np.cumsum(weights * costs)
        candidates = np.searchsorted(running, fractions * running[-1], side="right").tolist()
        lowered = np.minimum(costs, cost_table(X, X[candidates]).T)
        gains = (costs - lowered) @ weights
        assert gains[candidates.index(seed)] >= gains.max() * (1 - 1e-13)
        costs = lowered[candidates.index(seed)]


def assert_nearest(X, centers, nearest):
    """The centres by row and rank are those of brute force, the lowest-numbered first on a tie."""
    nearest = nearest.reshape(len(X), -1)
    order = cost_table(X, centers).argsort(axis=1, kind="stable")
    assert_array_equal(nearest, order[:, : nearest.shape[1]])


def assert_same_partition(labels, truth):
    pairs = set(zip(labels.tolist(), truth.tolist(), strict=True))
    assert len(pairs) == len(set(labels.tolist())) == len(set(truth.tolist()))


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in arrays)).hexdigest()[:16]


def bits(result):
    """Equal for two results only if they agree in every bit."""
    fields = [
        "labels",
        "centers",
        "costs",
        "cluster_weights",
        "cluster_inertia",
        "inertia",
        "n_iter",
    ]
    return {field: digest(getattr(result, field)) for field in fields}
