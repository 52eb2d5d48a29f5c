"""How many rows some weights stand for, whether they are counts or shares."""

import numpy as np

from kmns import _core
from kmns._core import Rows
from kmns._types import Floats, Labels


def weight_of_others(weights: Floats, labels: Labels, cluster_weights: Floats) -> Floats:
    """Return, for each row, the weight of the other rows in its cluster."""
    others = cluster_weights.take(labels)
    others -= weights
    # The subtraction cancels for a row that outweighs all the rest, so those are summed instead.
    if (dominant := np.flatnonzero(others < weights)).size:
        rest = weights.copy()
        rest[dominant] = 0
        others[dominant] = np.bincount(labels, rest)[labels[dominant]]
    return others


def degrees_of_freedom(rows: Rows, labels: Labels, cluster_weights: Floats) -> Floats:
    """Return W - min(1, Σw²/W) for each cluster of weighted rows, or 0 if only one has weight."""

    def weighted_sums(values: Floats) -> Floats:
        return _core.tally(rows, labels, values, len(cluster_weights)).inertia

    # W - Σw²/W is Σw(W - w)/W, whose terms are all positive.
    shares = weight_of_others(rows.weights, labels, cluster_weights)
    shares /= np.where(cluster_weights > 0, cluster_weights, 1).take(labels)
    freedom = weighted_sums(shares)
    are_counts = weighted_sums(np.subtract(rows.weights, 1, out=shares)) >= 0
    return np.where(are_counts & (freedom > 0), cluster_weights - 1, freedom)


def rows_per_weight(weights: Floats) -> float:
    """Return the factor that makes positive weights average 1, or 1 if they average more."""
    return max(1.0, int(np.count_nonzero(weights)) / float(weights.sum()))
