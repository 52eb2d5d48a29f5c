"""Hamerly's bounds (2010) for the Manhattan distance, which obeys the triangle inequality."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import Measure, Rows
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers, Labels

_EPSILON = float(np.finfo(float).eps)


class Margins:
    """Each row's nearest centre, and its margin: how much further at least the next nearest is."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        length, columns = rows.values.shape
        self._rows = rows
        self._centers = centers.copy()
        self._labels = np.zeros(length, np.int32)
        #: Relative error of a distance, or of a sum of them, with room to spare.
        self.rounding = 4 * (columns + 64) * _EPSILON
        self.margins = np.zeros(length)

    def label(self, centers: Floats) -> Labels:
        """Return each row's nearest centre, measuring only the rows whose margin is used up."""
        steps = np.abs(centers - self._centers).sum(axis=1) * (1 + self.rounding)
        self._centers = centers.copy()
        # A margin shrinks at most by its own centre's step and the longest step of another.
        longest, *next_longest = np.sort(steps)[::-1][:2]
        losses = steps + np.where(steps == longest, sum(next_longest), longest)
        width = centers.shape[1] + _tuning.MARGIN_WORK_COLUMNS
        for block in row_blocks(len(self.margins), width, _tuning.MARGIN_BLOCK_VALUES):
            margins = self.margins[block]
            margins -= losses.take(self._labels[block])
            margins *= 1 - 2 * _EPSILON
            doubtful = np.flatnonzero(margins <= 0)
            if len(doubtful) > _tuning.MOST_GATHERED_SHARE * len(margins):
                self._measure(block)
            elif doubtful.size:
                self._measure(block.start + doubtful)
        return self._labels.copy()

    def _measure(self, chosen: slice | Integers) -> None:
        part, count = self._rows.part(chosen), min(2, len(self._centers))
        nearest, distances = _core.rank(part, self._centers, count, Measure.MANHATTAN)
        self._labels[chosen] = nearest[:, 0]
        self.margins[chosen] = distances[:, -1] * (1 - 2 * self.rounding) - distances[:, 0]
