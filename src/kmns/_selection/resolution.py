"""What a sample shows of how finely the data was measured, and of how many dimensions it has."""

from typing import NamedTuple, Self

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._indexing import row_blocks
from kmns._types import Floats


class Resolution(NamedTuple):
    """Facts about the columns of one data set."""

    #: The numerical rank of the centred rows: constant and repeated columns add no dimension.
    dimensions: int
    #: Each column's range in the sample.
    ranges: Floats
    #: What each column was rounded to, or 0. It is the least gap between values, if that recurs.
    steps: Floats
    #: The gap in each column that has just two values, or 0. It may be a step or part two clusters.
    binary_gaps: Floats

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Measure a sample of the rows."""
        usable = np.flatnonzero(rows.weights) if rows.weights.size else None
        count = len(rows.values) if usable is None else len(usable)
        # Always the same shuffle: these facts belong to the data, not to a run's seed.
        chosen = np.random.default_rng(0).choice(
            count, min(count, _tuning.RESOLUTION_ROWS), replace=False
        )
        chosen = chosen if usable is None else usable[chosen]

        columns = rows.occupied_columns(chosen)
        blocks = row_blocks(len(columns), len(chosen))
        facts = np.hstack([_gaps(rows.cells(chosen, columns[block])) for block in blocks])
        varying = np.flatnonzero(facts[0])
        if 1 < len(varying) < _tuning.RESOLUTION_ROWS:
            return cls(_rank(rows.cells(chosen, columns[varying])), *facts)
        return cls(max(1, min(len(varying), count - 1)), *facts)  # More than a sample can show


def _gaps(sample: Floats) -> Floats:
    """Return each column's range, step and binary gap."""
    ordered = np.sort(sample.T)
    gaps = np.diff(ordered)
    # A value near 0 may have the rounding of the column's usual ones, but not that of a fill value.
    quartiles = np.abs(ordered[:, [len(sample) // 4, 3 * len(sample) // 4]])
    magnitudes = np.maximum(np.abs(ordered[:, 1:]), quartiles.max(axis=1, keepdims=True))
    gaps[gaps <= _tuning.ROUNDING_ULPS * np.finfo(float).eps * magnitudes] = np.inf
    least = gaps.min(axis=1, initial=np.inf)
    levels = np.isfinite(gaps).sum(axis=1) + 1
    recurs = (levels > 2) & (
        (gaps <= _tuning.STEP_TOLERANCE * least[:, np.newaxis]).sum(axis=1) > 1
    )
    ranges = ordered[:, -1] - ordered[:, 0]
    return np.array([ranges, np.where(recurs, least, 0), np.where(levels == 2, least, 0)])


def _rank(sample: Floats) -> int:
    """Count the directions between rows. Unlike their lengths, no distant group can swamp them."""
    steps = np.diff(sample, axis=0)
    widest = np.abs(steps).max(axis=1, keepdims=True)
    np.divide(steps, widest, out=steps, where=widest > 0)
    strengths = np.linalg.eigvalsh(steps.T @ steps)
    return int(np.count_nonzero(strengths > _tuning.NEGLIGIBLE_DIRECTION**2 * strengths[-1]))
