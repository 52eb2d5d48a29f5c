"""Draws distinct rows at random, as starting centres."""

from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers

# Directions that agree to this many steps in every column differ only by rounding.
_DIRECTION_STEPS = 2.0**40


def random_seeds(rows: Rows, k: int, rng: np.random.Generator) -> Floats:
    """Draw rows of distinct values in proportion to weight; if there are too few, repeat them."""
    first_with_value: dict[bytes, int] = {}
    for drawn in _growing_draws(rows, k, rng):
        for block in row_blocks(len(drawn), rows.values.shape[1] + _tuning.KEY_WORK_COLUMNS):
            values = _values_as_bytes(rows, drawn[block])
            for value, row in zip(values, drawn[block].tolist(), strict=True):
                if value not in first_with_value:
                    first_with_value[value] = row
                    if len(first_with_value) == k:
                        return rows.points(list(first_with_value.values()))
    return rows.points(np.resize(list(first_with_value.values()), k))


def _growing_draws(rows: Rows, count: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Yield ever more rows, drawn by weight without replacement, until a draw has all of them."""
    if not rows.weights.size:
        for size in _growing_sizes(count, len(rows.values)):
            yield rng.choice(len(rows.values), size, replace=False)
        return
    usable = np.flatnonzero(rows.weights)
    with np.errstate(over="ignore"):
        arrivals = rng.exponential(size=len(usable)) / rows.weights[usable]
    for size in _growing_sizes(count, len(usable)):
        earliest = np.argpartition(arrivals, size - 1)[:size]
        yield usable[earliest[np.argsort(arrivals[earliest])]]


def _growing_sizes(size: int, last: int) -> Iterator[int]:
    while size < last:
        yield size
        size *= _tuning.GROWTH_OF_DRAWS
    yield last


def _values_as_bytes(rows: Rows, chosen: Integers) -> list[bytes]:
    """Return keys that are equal for equal rows or, for cosine, for parallel ones."""
    values = rows.values[chosen]
    if rows.scales.size:
        # Unlike a length, the largest value is exact, so parallel rows give the same quotients.
        largest = np.abs(values).max(axis=1, keepdims=True).astype(np.float64)
        values = np.rint(values / largest * _DIRECTION_STEPS)
    values += 0.0  # Turns -0.0 into 0.0
    keys: list[bytes] = values.view(f"V{values[0].nbytes}").ravel().tolist()
    return keys
