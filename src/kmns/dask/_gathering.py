"""Rows that a pass brings to the client. Each chunk gives the same share of its own."""

import math
from typing import NamedTuple, Self

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, Rows
from kmns._metrics import Geometry
from kmns._types import Floats, Integers, Matrix


class Gathered(NamedTuple):
    """Rows as they are stored, with their weights."""

    values: Matrix
    weights: Floats

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Keep what must travel."""
        return cls(rows.values, rows.weights_of())

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return the parts end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def prepared(self, geometry: Geometry) -> MeasuredRows:
        """Return the rows as a fit in memory takes them."""
        # What came from another process may be unaligned.
        values = np.require(self.values, requirements=["C", "A"])
        weights = np.require(self.weights, requirements=["C", "A"])
        return geometry.prepare(MeasuredRows(Rows(values), weights))


def gathered_share(shape: tuple[int, int], k: int) -> float:
    """Return the share of the rows that the client takes at once."""
    length, columns = shape
    most = _tuning.GATHERED_VALUES // (columns + _tuning.OVERHEAD_COLUMNS)
    return min(1.0, max(most, _tuning.FEWEST_SAMPLED_PER_CENTER * k) / length)


def quota(rows: Rows, share: float) -> int:
    """Return the number of rows that a chunk may give."""
    return math.ceil(share * len(rows.values))


def least(values: Floats, count: int) -> Integers:
    """Return where the least finite values are, in an order that no CPU's sort can change."""
    last = min(count, len(values)) - 1
    cutoff = np.partition(values, last)[last] if len(values) else 0.0
    chosen = values < cutoff
    if np.isfinite(cutoff):
        chosen[np.flatnonzero(values == cutoff)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
