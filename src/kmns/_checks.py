"""Checks of arguments and values. Each returns what it checked in the form that kmns uses.

Checks of data are built from steps that find a fault and steps that word it, so that data held in
chunks can be searched where it lies and still get the same errors.
"""

import math
import operator
import sys
from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kmns._arrays import as_matrix, describe_cell, row_blocks
from kmns._errors import ClusterCountError, InputError, InputTypeError
from kmns._kernels import extremes
from kmns._types import Floats, Matrix, Names, Seed, Table

NO_LIMIT = 2**62
#: Below this, the squares of typical differences would start to lose digits to underflow.
SMALLEST_SPREAD = 1e-140
#: The squared length of a shorter row would underflow.
SHORTEST_ROW = 1e-150
_WEIGHT_RANGE = (1e-100, 1e100)

Choice = TypeVar("Choice", bound=str)


def check_integer(value: Any, argument: str, least: int | None = 1) -> int:
    """Return a whole number, no smaller than `least`."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, int | np.integer):
        raise InputTypeError(f"{argument} is {value!r:.60}. Pass a whole number.")
    if least is not None and value < least:
        raise InputError(f"{argument} is {value}. It must be at least {least}.")
    return operator.index(value)


def check_k(k: object, rows: int, argument: str = "k") -> int:
    """Return a number of clusters that so many rows can fill."""
    checked = check_integer(k, argument, least=None)
    if not 1 <= checked <= rows:
        raise ClusterCountError(
            f"{argument} is {checked}, but X has {rows} rows. Choose from 1 to {rows} clusters."
        )
    return checked


def check_max_iter(max_iter: int | None) -> int:
    """Return the iteration limit as a number."""
    return NO_LIMIT if max_iter is None else min(check_integer(max_iter, "max_iter"), NO_LIMIT)


def check_tol(tol: Any) -> float:
    """Return a finite, non-negative fraction."""
    if not isinstance(tol, float | int | np.floating | np.integer):
        raise InputTypeError(f"tol is {tol!r:.60}. Pass a number, such as 1e-4.")
    if not 0 <= tol <= sys.float_info.max:
        raise InputError(f"tol is {tol!s:.60}. It must be finite and at least 0.")
    return float(tol)


def check_choice(value: Any, argument: str, choices: Collection[Choice]) -> Choice:
    """Return one of the given strings."""
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    raise InputError(f"{argument} is {value!r:.60}. Choose from {', '.join(map(repr, choices))}.")


def check_rng(rng: Seed) -> "np.random.Generator":
    """Return a generator."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputTypeError(
            f"rng is {rng!r:.60}. Pass None, a non-negative integer or a numpy.random.Generator."
        ) from error


class Cell(NamedTuple):
    """A value in a table, and its place."""

    row: int
    column: int
    value: float


def check_range(
    matrix: Matrix, argument: str, names: Names, total_weight: float = 1.0, threads: int | None = 1
) -> float:
    """Return the range of a matrix's values, which must be finite and safe to square and sum."""
    largest = largest_allowed(matrix.shape[1], total_weight)
    low, high = extremes(matrix, threads)
    if not (-largest <= low and high <= largest):
        cell = first_beyond(largest, matrix)
        raise out_of_range(argument, names, cell, count_alike(cell.value, matrix), largest)
    return high - low


def largest_allowed(columns: int, total_weight: float) -> float:
    """Return the magnitude up to which float64 holds the weighted sum of squared distances."""
    return 1e153 / math.sqrt(columns * max(total_weight, 1.0))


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
        "Such rows have no direction for the cosine metric; drop them first."
    )


def check_spread(matrix: Matrix, argument: str) -> None:
    """Refuse rows that differ, but all by so little that their squared distances underflow."""
    _, spread = distant_row(matrix)
    if 0 < spread < SMALLEST_SPREAD:
        raise InputError(
            f"The rows of {argument} differ by {spread:.3g} at most, too little for float64 to "
            f"hold their squared distances. Rescale {argument} to above {SMALLEST_SPREAD:.0e}."
        )


def distant_row(matrix: Matrix) -> tuple[int, float]:
    """Return a row at least `SMALLEST_SPREAD` from the first, or else the furthest, and its gap."""
    row, spread = len(matrix) - 1, abs(matrix.item(0) - matrix.item(-1, 0))
    if spread >= SMALLEST_SPREAD:
        return row, spread
    for block in row_blocks(len(matrix), matrix.shape[1], 1 << 14):
        gaps = np.abs(np.subtract(matrix[block], matrix[0], dtype=float))
        if gaps.max() > spread:
            row, spread = block.start + int(gaps.argmax()) // matrix.shape[1], float(gaps.max())
        if spread >= SMALLEST_SPREAD:
            break
    return row, spread


def check_weights(weights: Table, rows: int) -> Floats:
    """Return one finite, non-negative weight for each row, not all zero."""
    column, _ = as_matrix(weights, "weights")
    if column.shape != (rows, 1):
        raise misshapen_weights(np.shape(weights), rows)
    check_range(column, "weights", None)
    checked = np.asarray(column[:, 0], dtype=np.float64)
    if checked.min() < 0:
        raise negative_weight(first_negative(column))
    check_heaviest(checked.max())
    return checked


def misshapen_weights(shape: tuple[int, ...], rows: int) -> InputError:
    """Build the error for weights that do not match the rows."""
    return InputError(f"weights has shape {shape}, but X has {rows} rows. Give one weight a row.")


def first_negative(column: Matrix) -> Cell:
    """Return the first negative value in a single column. There must be one."""
    row = int(np.argmax(column < 0))
    return Cell(row, 0, column.item(row))


def negative_weight(cell: Cell) -> InputError:
    """Build the error for what `first_negative` found."""
    return InputError(f"weights has {cell.value} at row {cell.row}. Weights cannot be negative.")


def check_heaviest(heaviest: float) -> None:
    """Refuse weights that are all zero, or whose products with costs float64 could not hold."""
    if heaviest == 0:
        raise InputError("weights are all zero. Give at least one row a positive weight.")
    if not _WEIGHT_RANGE[0] <= heaviest <= _WEIGHT_RANGE[1]:
        raise InputError(
            f"The largest of weights is {heaviest:.3g}. Rescale them so that it lies between "
            f"{_WEIGHT_RANGE[0]:.0e} and {_WEIGHT_RANGE[1]:.0e}."
        )


def check_centers(centers: Table, argument: str, columns: int, names: Names) -> Floats:
    """Return a float64 copy of centres that suit data with the given columns."""
    matrix, own_names = as_matrix(centers, argument, names)
    if matrix.shape[1] != columns:
        raise InputError(
            f"{argument} has {matrix.shape[1]} columns, but X has {columns}. Give one row for "
            "each centre; a 1-D array means one column."
        )
    check_range(matrix, argument, own_names)
    return matrix.astype(np.float64)
