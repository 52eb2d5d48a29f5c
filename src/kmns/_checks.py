"""Checks of arguments and values. Each returns what it checked in the form that kmns uses."""

import math
import numbers
import operator
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np

from kmns._arrays import as_matrix, describe_cell, row_blocks
from kmns._errors import InputError, InputTypeError
from kmns._types import Floats, Matrix, Names, Seed, Table

NO_LIMIT = 2**62
#: Below this, the squares of typical differences would start to lose digits to underflow.
SMALLEST_SPREAD = 1e-140
_WEIGHT_RANGE = (1e-100, 1e100)

Choice = TypeVar("Choice", bound=str)


def check_integer(value: Any, argument: str, least: int | None = 1) -> int:
    """Return a whole number, no smaller than `least`."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{argument} is {value!r:.60}. Pass a whole number.")
    if least is not None and value < least:
        raise InputError(f"{argument} is {value}. It must be at least {least}.")
    return operator.index(value)


def check_max_iter(max_iter: int | None) -> int:
    """Return the iteration limit as a number."""
    return NO_LIMIT if max_iter is None else min(check_integer(max_iter, "max_iter"), NO_LIMIT)


def check_tol(tol: Any) -> float:
    """Return a finite, non-negative fraction."""
    if not isinstance(tol, numbers.Real):
        raise InputTypeError(f"tol is {tol!r:.60}. Pass a number, such as 1e-4.")
    if not 0 <= float(tol) < math.inf:
        raise InputError(f"tol is {tol}. It must be finite and at least 0.")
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


def check_range(matrix: Matrix, argument: str, names: Names, total_weight: float = 1.0) -> float:
    """Return the range of a matrix's values, which must be finite and safe to square and sum."""
    largest = 1e153 / math.sqrt(matrix.shape[1] * max(total_weight, 1.0))
    low, high = math.inf, -math.inf
    for block in row_blocks(len(matrix), matrix.shape[1], 1 << 17):
        block_low = float(np.minimum.reduce(matrix[block], axis=None))
        block_high = float(np.maximum.reduce(matrix[block], axis=None))
        if not (-largest <= block_low and block_high <= largest):
            raise _out_of_range(matrix, block, largest, argument, names)
        low, high = min(low, block_low), max(high, block_high)
    return high - low


def _out_of_range(
    matrix: Matrix, block: slice, largest: float, argument: str, names: Names
) -> InputError:
    row, column = np.argwhere(~(np.abs(matrix[block]) <= np.float64(largest)))[0].tolist()
    value = matrix[block.start + row, column]
    where = describe_cell(block.start + row, column, names)
    if np.isfinite(value):
        return InputError(
            f"{argument} has {value:.3g} at {where}, too large for float64 to hold its squared "
            f"distances. Rescale {argument} to within {largest:.0e}."
        )
    is_alike = np.isnan if np.isnan(value) else np.isinf
    count = sum(np.count_nonzero(is_alike(matrix[part])) for part in row_blocks(*matrix.shape))
    found = "a NaN or missing value" if np.isnan(value) else f"an infinite value ({value})"
    return InputError(
        f"{argument} has {found} at {where} ({count} in all). Drop or fill those rows first."
    )


def check_spread(matrix: Matrix, argument: str) -> None:
    """Refuse rows that differ, but all by so little that their squared distances underflow."""
    if abs(matrix.item(0) - matrix.item(-1, 0)) >= SMALLEST_SPREAD:
        return
    spread = 0.0
    for block in row_blocks(len(matrix), matrix.shape[1], 1 << 14):
        spread = max(
            spread, float(np.abs(np.subtract(matrix[block], matrix[0], dtype=float)).max())
        )
        if spread >= SMALLEST_SPREAD:
            return
    if spread > 0:
        raise InputError(
            f"The rows of {argument} differ by {spread:.3g} at most, too little for float64 to "
            f"hold their squared distances. Rescale {argument} to above {SMALLEST_SPREAD:.0e}."
        )


def check_weights(weights: Table, rows: int) -> Floats:
    """Return one finite, non-negative weight for each row, not all zero."""
    column, _ = as_matrix(weights, "weights")
    if column.shape != (rows, 1):
        raise InputError(
            f"weights has shape {np.shape(weights)}, but X has {rows} rows. Give one weight a row."
        )
    check_range(column, "weights", None)
    checked = np.asarray(column[:, 0], dtype=np.float64)
    if checked.min() < 0:
        row = int(np.argmax(checked < 0))
        raise InputError(f"weights has {checked[row]} at row {row}. Weights cannot be negative.")
    heaviest = checked.max()
    if heaviest == 0:
        raise InputError("weights are all zero. Give at least one row a positive weight.")
    if not _WEIGHT_RANGE[0] <= heaviest <= _WEIGHT_RANGE[1]:
        raise InputError(
            f"The largest of weights is {heaviest:.3g}. Rescale them so that it lies between "
            f"{_WEIGHT_RANGE[0]:.0e} and {_WEIGHT_RANGE[1]:.0e}."
        )
    return checked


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
