"""The search by swaps, whose whole state lies in one buffer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core.queries import rank, squares
from kmns._core.rows import Rows
from kmns._core.sums import tally
from kmns._core.threads import threads_for
from kmns._core.variants import FORTRAN
from kmns._types import Floats, Labels


class SwapEffort(NamedTuple):
    """How long a search goes on."""

    #: Failed tries in a row that end it.
    patience: int
    #: Work that ends it, counted in values of rows, unless it is still mending.
    work: float
    #: Clusters that each try settles, from 5 to 16.
    neighbors: int


class SwapCount(NamedTuple):
    """What a search has done so far."""

    tries: int = 0
    #: Swaps that gained as much as finding a missed cluster usually does.
    mends: int = 0
    #: Swaps that gained, where the split was expected to outweigh the merge.
    foreseen: int = 0


def try_swaps(
    rows: Rows, centers: Floats, labels: Labels, effort: SwapEffort, seed: int
) -> Iterator[SwapCount]:
    """Improve `labels` in place, and yield every 30 ms or so.

    The centres must be the means, no cluster may be empty, and no row may have weight 0.
    """
    k, fortran = len(centers), FORTRAN[rows.values.dtype]
    totals = tally(rows, labels, squares(rows, centers, labels), k)
    nearest = rank(Rows(centers, threads=rows.threads), centers, 2)[0]
    neighbors = np.where(nearest[:, 0] == np.arange(k), nearest[:, 1], nearest[:, 0])
    buffer = np.empty(fortran.swap_bytes(*rows.values.shape, k), np.int8)
    fortran.start_swaps(buffer, labels, centers.T, totals.weights, totals.inertia, neighbors, seed)
    visits = effort.work / (rows.values.shape[1] + _tuning.OVERHEAD_COLUMNS)
    limits = effort.patience, int(min(visits, 2**62)), effort.neighbors
    threads = threads_for(rows, effort.neighbors)
    data, complete = (rows.values.T, rows.scales, rows.weights), False
    while not complete:
        complete, *count = fortran.try_swaps(*data, buffer, *limits, threads, labels)
        yield SwapCount(*count)
