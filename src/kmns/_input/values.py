"""Checks that a table's values are finite, and that float64 holds their squared distances.

They are built from steps that find a fault and steps that word it, so that data held in chunks can
be searched where it lies and still get the same errors.
"""

import math
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import Csr, extremes
from kmns._errors import InputError
from kmns._indexing import row_blocks
from kmns._input.arrays import describe_cell
from kmns._types import Matrix, Names

#: Below this, the squares of typical differences would start to lose digits to underflow.
SMALLEST_SPREAD = 1e-140
#: The squared length of a shorter row would underflow.
SHORTEST_ROW = 1e-150
# The square of twice this is finite, with room for rounding.
_LARGEST_ROOT = 1e153


class Cell(NamedTuple):
    """A value in a table, and its place."""

    row: int
    column: int
    value: float


def check_range(matrix: Matrix | Csr, argument: str, names: Names) -> None:
    """Refuse values that are not finite, or not safe to square and sum."""
    check_limits(extremes(_stored(matrix), 1), matrix, argument, names)


def check_limits(
    limits: tuple[float, float],
    matrix: Matrix | Csr,
    argument: str,
    names: Names,
    total_weight: float = 1.0,
) -> None:
    """Do as `check_range` does, for a matrix whose lowest and highest values are known."""
    largest = largest_allowed(matrix.shape[1], total_weight)
    if not (-largest <= limits[0] and limits[1] <= largest):
        stored = _stored(matrix)
        cell = first_beyond(largest, stored)
        if isinstance(matrix, Csr):
            cell = Cell(
                int(matrix.row_numbers()[cell.row]), matrix.columns.item(cell.row), cell.value
            )
        raise out_of_range(argument, names, cell, count_alike(cell.value, stored), largest)


def _stored(matrix: Matrix | Csr) -> Matrix:
    return matrix.stored[:, np.newaxis] if isinstance(matrix, Csr) else matrix


def largest_allowed(columns: int, total_weight: float) -> float:
    """Return the magnitude up to which float64 holds the weighted sum of squared distances."""
    return _LARGEST_ROOT / math.sqrt(columns * max(total_weight, 1.0))


def first_beyond(largest: float, matrix: Matrix) -> Cell:
    """Return the first value that is NaN or of greater magnitude. There must be one."""
    return next(
        Cell(block.start + int(row), int(column), float(matrix[block][row, column]))
        for block in row_blocks(*matrix.shape)
        for row, column in np.argwhere(~(np.abs(matrix[block]) <= np.float64(largest)))
    )


def count_alike(value: float, matrix: Matrix) -> int:
    """Count the NaNs if `value` is one, and otherwise the infinities."""
    is_alike = np.isnan if math.isnan(value) else np.isinf
    return sum(int(is_alike(matrix[block]).sum()) for block in row_blocks(*matrix.shape))


def out_of_range(argument: str, names: Names, cell: Cell, count: int, largest: float) -> InputError:
    """Build the error for what `first_beyond` and `count_alike` found."""
    value, where = cell.value, describe_cell(cell.row, cell.column, names)
    if math.isfinite(value):
        return InputError(
            f"{argument} has {value:.3g} at {where}, too large for float64 to hold its squared "
            f"distances. Rescale {argument} to within {largest:.0e}."
        )
    found = "a NaN or missing value" if math.isnan(value) else f"an infinite value ({value})"
    return InputError(
        f"{argument} has {found} at {where} ({count} in all). Drop or fill those rows first."
    )


def no_direction(argument: str, row: int, count: int) -> InputError:
    """Build the error for rows shorter than `SHORTEST_ROW`, given the first and their number."""
    return InputError(
        f"{argument} has length zero, or under {SHORTEST_ROW:.0e}, at row {row} ({count} in all). "
        "Such rows, like documents with no known term, have no direction for the cosine metric; "
        "drop them first."
    )


def check_spread(matrix: Matrix | Csr, argument: str) -> None:
    """Refuse rows that differ, but all by so little that their squared distances underflow."""
    spread = _sparse_spread(matrix) if isinstance(matrix, Csr) else distant_row(matrix)[1]
    if 0 < spread < SMALLEST_SPREAD:
        raise InputError(
            f"The rows of {argument} differ by {spread:.3g} at most, too little for float64 to "
            f"hold their squared distances. Rescale {argument} to above {SMALLEST_SPREAD:.0e}."
        )


def _sparse_spread(matrix: Csr) -> float:
    """Return the widest range of a column or, if that is not too small, any lesser one."""
    if (spread := float(np.ptp(matrix[[0, -1]].astype(float), axis=0).max())) >= SMALLEST_SPREAD:
        return spread
    is_full = matrix.survey.counts == len(matrix)
    low, high = np.where(is_full, np.inf, 0), np.where(is_full, -np.inf, 0)
    np.minimum.at(low, matrix.columns, matrix.stored)
    np.maximum.at(high, matrix.columns, matrix.stored)
    return float((high - low).max())


def distant_row(matrix: Matrix) -> tuple[int, float]:
    """Return a row at least `SMALLEST_SPREAD` from the first, or else the furthest, and how far."""
    row, spread = len(matrix) - 1, abs(matrix.item(0) - matrix.item(-1, 0))
    if spread >= SMALLEST_SPREAD:
        return row, spread
    for block in row_blocks(len(matrix), matrix.shape[1], _tuning.SPREAD_BLOCK_VALUES):
        offsets = np.abs(np.subtract(matrix[block], matrix[0], dtype=float))
        if offsets.max() > spread:
            row, spread = (
                block.start + int(offsets.argmax()) // matrix.shape[1],
                float(offsets.max()),
            )
        if spread >= SMALLEST_SPREAD:
            break
    return row, spread
