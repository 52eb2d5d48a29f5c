"""Drives the search by swaps, which serves the default start, `refine` and `xmeans`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmns import _core, _tuning
from kmns._core import ClusterSums, Rows
from kmns._fit.runs import Partition
from kmns._types import Floats


class Effort(NamedTuple):
    """When a search ends."""

    #: After so many failed tries in a row,
    patience: int
    #: or after so much work, counted as columns of rows, unless it is still finding large gains.
    work: float


class SwapSearch:
    """Improves a partition of rows that all have weight."""

    def __init__(self, rows: Rows, start: Partition) -> None:
        self._rows, self._centers = rows, start.centers
        self.labels = start.labels.copy()

    def run(self, effort: Effort, rng: np.random.Generator) -> Iterator[int]:
        """Search, and yield the number of tries so far from time to time."""
        rows, k = self._rows, len(self._centers)
        sums = ClusterSums.of(rows, self.labels, k)
        if 1 < k < len(rows.values) and not sums.empty_clusters().size:
            visits = effort.work / (rows.values.shape[1] + _tuning.SWAP_OVERHEAD_COLUMNS)
            limits = effort.patience, int(min(visits, 2**62)), int(rng.integers(2**62))
            means = sums.means(self._centers, spherical=False)
            yield from _core.try_swaps(rows, means, self.labels, *limits)

    def centers(self) -> Floats:
        """Return the best centres so far."""
        sums = ClusterSums.of(self._rows, self.labels, len(self._centers))
        return sums.means(self._centers, spherical=self._rows.scales.size > 0)


def swapped(rows: Rows, start: Partition, effort: Effort, rng: np.random.Generator) -> Floats:
    """Return the centres at the end of a search."""
    search = SwapSearch(rows, start)
    for _ in search.run(effort, rng):
        pass
    return search.centers()
