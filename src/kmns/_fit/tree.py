"""A start for very many centres: a few coarse clusters, each then clustered on its own."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows
from kmns._fit.runs import Partition, partition_from
from kmns._fit.seeding import greedy_seeds
from kmns._metrics import Geometry
from kmns._types import Floats, Integers


def tree_partition(
    rows: MeasuredRows, geometry: Geometry, coarse: Floats, k: int, rng: np.random.Generator
) -> Partition:
    """Divide more than k rows of positive weight into k clusters, given seeds for coarse ones."""
    step = max(1, len(rows.values) // (_tuning.COARSE_ROWS_PER_CENTER * len(coarse)))
    few = rows.part(np.arange(0, len(rows.values), step)) if step > 1 else rows
    coarse = partition_from(few, geometry, coarse, _tuning.COARSE_ITERATIONS).centers
    del few
    branches = _core.label(rows, coarse)
    totals = _core.tally(rows, branches, _core.squares(rows, coarse, branches), len(coarse))
    counts = _share_centers(k, totals.inertia, totals.sizes, rows.values.shape[1])
    firsts = np.cumsum(counts) - counts
    members = np.split(np.argsort(branches, kind="stable"), np.cumsum(totals.sizes)[:-1])
    streams = rng.integers(2**63, size=len(coarse)).tolist()
    centers, labels = np.empty((k, rows.values.shape[1])), np.empty_like(branches)

    def divide(branch: int) -> None:
        part = rows.part(members[branch]).on_one_thread()
        first, count = firsts[branch], int(counts[branch])
        seeds = greedy_seeds(part, count, np.random.default_rng(streams[branch]))
        leaves = partition_from(part, geometry, seeds, _tuning.LEAF_ITERATIONS, "hartigan-wong")
        centers[first : first + count] = leaves.centers
        labels[members[branch]] = leaves.labels + first

    largest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    _core.map_on_threads(divide, largest_first, _core.threads_for(rows, len(coarse)))
    if np.bincount(labels, minlength=k).all():
        return Partition(centers, labels)
    # A branch had too few distinct rows. Swaps need its spare centres put to use first.
    return partition_from(rows, geometry, centers, _tuning.LEAF_ITERATIONS)


def _share_centers(k: int, inertias: Floats, sizes: Integers, columns: int) -> Integers:
    """Give each branch from one centre to one a row, by Zador's rule for the least inertia."""
    claims = inertias ** (columns / (columns + 2))
    counts = np.minimum(sizes, 1)
    while spare := k - counts.sum():
        room = sizes - counts
        running = np.cumsum(claims * (room > 0) if claims[room > 0].any() else room)
        ends = np.rint(running / running[-1] * spare).astype(np.int64)
        counts += np.minimum(np.diff(ends, prepend=0), room)
    return counts
