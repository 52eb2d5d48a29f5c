"""Drives the search by swaps, which serves the default start, `refine` and `xmeans`."""

from collections.abc import Iterator

import numpy as np

from kmns import _core
from kmns._core import ClusterSums, Rows, SwapCount, SwapEffort
from kmns._fit.runs import Partition
from kmns._types import Floats


class SwapSearch:
    """Improves a partition of rows that all have weight."""

    def __init__(self, rows: Rows, start: Partition) -> None:
        self._rows, self._centers = rows, start.centers
        self._labels = start.labels.copy()

    def run(self, effort: SwapEffort, rng: np.random.Generator) -> Iterator[SwapCount]:
        """Search, and say from time to time how far it has got."""
        rows, labels, k = self._rows, self._labels, len(self._centers)
        if 1 < k < len(labels) and np.bincount(labels, minlength=k).all():
            means = self._means(spherical=False) if rows.scales.size else self._centers
            yield from _core.try_swaps(rows, means, labels, effort, int(rng.integers(2**62)))

    def finish(self, effort: SwapEffort, rng: np.random.Generator) -> SwapCount:
        """Search to the end, and say what it did."""
        return max(self.run(effort, rng), default=SwapCount())

    def centers(self) -> Floats:
        """Return the best centres so far."""
        return self._means(spherical=self._rows.scales.size > 0)

    def _means(self, spherical: bool) -> Floats:
        sums = ClusterSums.of(self._rows, self._labels, len(self._centers))
        return sums.means(self._centers, spherical)
