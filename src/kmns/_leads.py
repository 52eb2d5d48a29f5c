"""Hamerly's bounds (2010) for the Manhattan distance, which obeys the triangle inequality."""

import numpy as np

from kmns import _kernels
from kmns._arrays import row_blocks
from kmns._kernels import Measure
from kmns._rows import Rows
from kmns._types import Floats, Integers, Labels

_EPSILON = float(np.finfo(float).eps)


class Leads:
    """Each row's nearest centre, and how much further at least its next nearest is."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        length, columns = rows.values.shape
        self._rows = rows
        self._centers = centers.copy()
        self._labels = np.zeros(length, np.int32)
        #: Relative error of a distance, or of a sum of them, with room to spare.
        self.rounding = 4 * (columns + 64) * _EPSILON
        self.leads = np.zeros(length)

    def label(self, centers: Floats) -> Labels:
        """Return each row's nearest centre, measuring only the rows whose lead is used up."""
        steps = np.abs(centers - self._centers).sum(axis=1) * (1 + self.rounding)
        self._centers = centers.copy()
        # A lead shrinks at most by its own centre's step and the longest step of another.
        longest, *next_longest = np.sort(steps)[::-1][:2]
        losses = steps + np.where(steps == longest, sum(next_longest), longest)
        for block in row_blocks(len(self.leads), centers.shape[1] + 8, 1 << 21):
            leads = self.leads[block]
            leads -= losses.take(self._labels[block])
            leads *= 1 - 2 * _EPSILON
            doubtful = np.flatnonzero(leads <= 0)
            if 2 * len(doubtful) > len(leads):  # Gathering them would cost more than it saves
                self._measure(block)
            elif doubtful.size:
                self._measure(block.start + doubtful)
        return self._labels.copy()

    def _measure(self, chosen: slice | Integers) -> None:
        part, count = self._rows.part(chosen), min(2, len(self._centers))
        nearest, distances = _kernels.rank(part, self._centers, count, Measure.MANHATTAN)
        self._labels[chosen] = nearest[:, 0]
        self.leads[chosen] = distances[:, -1] * (1 - 2 * self.rounding) - distances[:, 0]
