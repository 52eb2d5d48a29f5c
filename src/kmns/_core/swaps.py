"""The search by swaps, whose whole state lies in one buffer."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._core.queries import rank, squares
from kmns._core.rows import Rows
from kmns._core.sums import tally
from kmns._core.threads import threads_for
from kmns._core.variants import FORTRAN
from kmns._types import Floats, Labels


def try_swaps(
    rows: Rows, centers: Floats, labels: Labels, patience: int, visits: int, seed: int
) -> Iterator[int]:
    """Improve `labels` in place, and yield the number of tries so far every 30 ms or so.

    The centres are the means, no cluster is empty, and no row has weight 0. The search ends after
    `patience` failed tries in a row or, once it finds only small gains, so many `visits` to rows.
    """
    k, fortran = len(centers), FORTRAN[rows.values.dtype]
    totals = tally(rows, labels, squares(rows, centers, labels), k)
    nearest = rank(Rows(centers, threads=rows.threads), centers, 2)[0]
    neighbors = np.where(nearest[:, 0] == np.arange(k), nearest[:, 1], nearest[:, 0])
    buffer = np.empty(fortran.swap_bytes(*rows.values.shape, k), np.int8)
    fortran.start_swaps(buffer, labels, centers.T, totals.weights, totals.inertia, neighbors, seed)
    threads = threads_for(rows, _tuning.SWAP_WORK_CENTERS)
    data, complete = (rows.values.T, rows.scales, rows.weights), False
    while not complete:
        complete, tried = fortran.try_swaps(*data, buffer, patience, visits, threads, labels)
        yield tried
