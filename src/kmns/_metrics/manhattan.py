"""The metric of k-medians."""

import numpy as np

from kmns._core import Measure, Rows
from kmns._metrics.compiled import Compiled
from kmns._types import Floats, Labels


class Manhattan(Compiled):
    """L1 distance and the median of each column."""

    metric = name = "manhattan"
    centers_are_medians = True
    _measure = Measure.MANHATTAN

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        in_use = np.zeros(len(centers), bool)
        in_use[labels] = True
        return super().costs(rows, centers[in_use], (in_use.cumsum(dtype=np.int32) - 1)[labels])
