"""Lloyd's steps for k-medians, with work only where rows may move."""

import numpy as np

from kmns._core import Rows
from kmns._fit.margins import Margins
from kmns._fit.medians import Median
from kmns._fit.plain_run import PlainRun
from kmns._indexing import positions_by_label
from kmns._metrics import Geometry
from kmns._statistics.inertia import weighted_sum
from kmns._types import Floats, Integers, Labels


class MedianRun(PlainRun):
    """Skips the rows that have a margin, and updates medians from the rows that move."""

    def __init__(self, rows: Rows, geometry: Geometry, centers: Floats) -> None:
        super().__init__(rows, geometry, centers)
        self._bounds = Margins(rows, centers)
        self._medians: dict[int, Median] = {}
        self._assigned_by = centers
        self._known_inertia = np.inf

    def _label(self, centers: Floats) -> Labels:
        return self._bounds.label(centers)

    def _has_gained(self, labels: Labels, movers: Integers) -> bool:
        rows, earlier_centers = self._rows, self._assigned_by
        self._assigned_by = self._centers.copy()
        if self.iteration == 1:
            return True
        # A mover gains its margin at least, and no step raises the inertia.
        least_gain = (self._bounds.margins[movers] * rows.weights_of(movers)).sum()
        if least_gain > self._bounds.rounding * self._known_inertia:
            return True
        before = self._geometry.costs(rows, earlier_centers, self._labels)
        self._known_inertia = weighted_sum(rows, before)
        return weighted_sum(rows, before - self._geometry.costs(rows, self._centers, labels)) > 0

    def _move_centers(self, movers: Integers, origins: Labels) -> None:
        k = len(self._centers)
        left = positions_by_label(np.where(origins < 0, k, origins), k)
        joined = positions_by_label(self._labels[movers], k)
        stale = []
        for cluster in range(k):
            if not (left[cluster].size or joined[cluster].size):
                continue
            median = self._medians.get(cluster)
            if median and median.follow(movers[left[cluster]], movers[joined[cluster]]):
                self._centers[cluster] = median.center
            else:
                stale.append(cluster)
        if stale:
            self._center_afresh(stale)

    def _center_of(self, cluster: int, members: Integers) -> Floats:
        self._medians[cluster] = Median(self._rows, members)
        return self._medians[cluster].center
