"""Mean silhouette width (Rousseeuw 1987), for several clusterings of the same rows."""

from collections.abc import Sequence

import numpy as np

from kmns import _tuning
from kmns._core import ClusterSums, Rows
from kmns._indexing import row_blocks
from kmns._metrics import Geometry
from kmns._statistics.weights import weight_of_others
from kmns._types import Floats, Labels


def silhouettes(rows: Rows, geometry: Geometry, labelings: Sequence[Labels]) -> Floats:
    """Score each labelling, or give NaN if it has one cluster. Each distance is taken once."""
    count = len(rows.values)
    weights = rows.weights_of()
    clusterings = [
        np.unique(labels, return_inverse=True)[1].astype(np.int32) for labels in labelings
    ]
    totals = np.zeros(len(labelings))
    width = count + rows.values.shape[1] // _tuning.SILHOUETTE_COLUMNS_A_DISTANCE
    for block in row_blocks(count, width, _tuning.SILHOUETTE_BLOCK_VALUES):
        distances = geometry.table(rows, rows.points(np.arange(block.start, block.stop)))
        by_row = Rows(distances, weights=rows.weights, threads=rows.threads)
        for number, clusters in enumerate(clusterings):
            widths = _widths(by_row, weights, clusters, block)
            totals[number] += np.multiply(weights[block], widths).sum()
    totals /= weights.sum()
    return totals


def _widths(distances: Rows, weights: Floats, clusters: Labels, block: slice) -> Floats:
    """Return a block's silhouettes from every row's distances to it."""
    cluster_weights = np.asarray(np.bincount(clusters, weights), np.float64)
    own, each = clusters[block], np.arange(block.stop - block.start)
    if len(cluster_weights) == 1:
        return np.full(len(own), np.nan)
    sums = ClusterSums.of(distances, clusters, len(cluster_weights)).by_column()

    # A row of weight w stands for w rows, of which all but one are its neighbours.
    others = weight_of_others(weights, clusters, cluster_weights)[block]
    company = others + np.maximum(weights[block] - 1, 0)
    within = np.divide(sums[own, each], company, out=np.zeros(len(own)), where=company > 0)
    sums[own, each] = np.inf
    between = (sums / cluster_weights[:, np.newaxis]).min(axis=0)
    larger = np.maximum(within, between)
    widths = np.zeros(len(own))
    np.divide(between - within, larger, out=widths, where=(company > 0) & (larger > 0))
    return widths
