"""Checks of weights, in steps that data held in chunks can share."""

import numpy as np

from kmns._errors import InputError
from kmns._input.arrays import as_matrix
from kmns._input.values import SHORTEST_ROW, Cell, check_range
from kmns._types import Floats, Matrix, Table

_WEIGHT_RANGE = (1e-100, 1e100)
_LEAST_PRODUCT = 1e-290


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


def without_underflow(weights: Floats, value_range: float) -> Floats:
    """Return the weights, with 0 for any whose products with the values would lose their digits."""
    least = _LEAST_PRODUCT / min(max(value_range, SHORTEST_ROW), 1.0)
    lost = (weights < least) & (weights > 0)
    return np.where(lost, 0.0, weights) if lost.any() else weights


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
