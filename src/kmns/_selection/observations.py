"""The rows that count as independent draws, when a dip in density is to be told from chance.

A row that is repeated 100 times, or has weight 100, is seldom 100 draws. If it counted so, every
gap between two rows would be a valley.
"""

from typing import NamedTuple, Self

import numpy as np

from kmns import _core, _tuning
from kmns._core import ONES, Rows
from kmns._indexing import positions_by_label, row_blocks
from kmns._selection.resolution import Resolution
from kmns._types import Floats, Integers, Labels


class Observations(NamedTuple):
    """Row numbers, some perhaps repeated, that stand for the data as an unweighted sample."""

    numbers: Integers
    #: If weights differ, a random measure that is at least 1 for the rows to keep.
    priorities: Floats = ONES

    @classmethod
    def of(cls, rows: Rows, resolution: Resolution) -> Self:
        """Count each distinct row once, unless repeats are what chance would give."""
        rng = np.random.default_rng(0)
        numbers, copies, weights = _distinct(rows, rng)
        if weights is None:
            return cls(numbers)
        if _is_histogram(rows, resolution, numbers, rng):
            unit = max(
                weights.min(), weights.sum() / max(len(rows.values), _tuning.HISTOGRAM_DRAWS)
            )
            return cls(numbers.repeat(np.rint(weights / unit).astype(np.int64)))
        priorities = weights / np.quantile(weights, _tuning.FULL_WEIGHT_QUANTILE)
        priorities /= 1 - rng.random(len(weights))
        is_mass = copies >= max(_tuning.POINT_MASS_SHARE * copies.sum(), _tuning.POINT_MASS_COPIES)
        priorities[is_mass] = np.inf
        repeats = np.where(is_mass, copies, 1)
        return cls(numbers.repeat(repeats), priorities.repeat(repeats))

    def by_cluster(self, labels: Labels, k: int) -> list[Integers]:
        """Return the row numbers in each cluster, given every row's label."""
        places = positions_by_label(labels[self.numbers], k)
        if self.priorities.size:
            places = [part[_likeliest(self.priorities[part])] for part in places]
        return [self.numbers[part] for part in places]


def _likeliest(priorities: Floats) -> Integers:
    count = max(_tuning.FEWEST_OBSERVATIONS_KEPT, int(np.count_nonzero(priorities >= 1)))
    return np.sort(np.argsort(-priorities, kind="stable")[:count])


def _distinct(rows: Rows, rng: np.random.Generator) -> tuple[Integers, Integers, Floats | None]:
    """Return the first of each set of equal rows, its copies and, unless all are 1, its weight."""
    numbers = np.flatnonzero(rows.weights) if rows.weights.size else np.arange(len(rows.values))
    keys = _hashes(rows, numbers, rng)
    if not rows.weights.size and np.diff(np.sort(keys)).all():
        return numbers, numbers[:0], None
    order = keys.argsort(kind="stable")
    starts = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0])
    del keys
    numbers, copies = numbers[order], np.diff(starts, append=len(order))
    weights = np.add.reduceat(rows.weights[numbers], starts) if rows.weights.size else 1.0 * copies
    return numbers[starts], copies, weights


def _hashes(rows: Rows, numbers: Integers, rng: np.random.Generator) -> Integers:
    """Return a number for each row that only equal rows share, whatever their magnitudes."""
    columns: int = rows.values.shape[1]
    multipliers = rng.integers(1 << 63, size=columns) | 1
    hashes = np.empty(len(numbers), np.int64)
    for block in row_blocks(len(numbers), columns):
        bits = (rows.points(numbers[block]) + 0.0).view(np.int64)  # Makes -0.0 equal to 0.0
        # Round numbers differ only in their high bits, which a product would push out.
        hashes[block] = (bits ^ (bits >> 32)) @ multipliers
    return hashes


def _is_histogram(
    rows: Rows, resolution: Resolution, numbers: Integers, rng: np.random.Generator
) -> bool:
    """Say whether the distinct rows fill a lattice, as rounded values in a few columns do."""
    steps, varying = resolution.steps + resolution.binary_gaps, resolution.ranges > 0
    if not resolution.steps.any() or not steps[varying].all() or varying.sum() > len(numbers):
        return False
    sample = rng.choice(numbers, min(len(numbers), _tuning.RESOLUTION_ROWS), replace=False)
    cells = np.ascontiguousarray(rows.values[np.ix_(sample, varying)] / steps[varying], np.float64)
    squares = _core.rank(Rows(cells, threads=1), cells, 2)[1][:, 1]
    return bool(np.median(squares) <= _tuning.STEP_TOLERANCE * _tuning.ADJACENT_STEPS**2)
