"""Distances from rows to centres, and each row's nearest centres."""

from __future__ import annotations

import enum

import numpy as np

from kmns._core.rows import NO_LABELS, Rows
from kmns._core.threads import threads_for
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._types import Floats, Labels, Matrix

#: Most centres that `rank` finds for a row.
MOST_RANKED: int = ANY_FORTRAN.constants()[0]

_MEASURES: list[int] = ANY_FORTRAN.constants()[2].tolist()
_NO_SQUARES: Floats = np.empty((0, 1))


class Measure(enum.IntEnum):
    """What `tabulate` computes, and what `label` and `rank` go by."""

    EUCLIDEAN = _MEASURES[0]
    MANHATTAN = _MEASURES[1]
    HALF_SQUARE = _MEASURES[2]


def squares(rows: Rows, centers: Floats, labels: Labels = NO_LABELS) -> Floats:
    """Return each row's squared distance to its own centre or, without labels, to the first."""
    found = np.empty(len(rows.values))
    kernel = FORTRAN[rows.values.dtype].cost_rows
    rows.pass_to(kernel, centers.T, labels, found, threads_for(rows, 1))
    return found


def label(rows: Rows, centers: Floats, measure: Measure = Measure.EUCLIDEAN) -> Labels:
    """Return each row's nearest centre, or -1 if no distance is finite."""
    labels = np.empty(len(rows.values), np.int32)
    _find_nearest(rows, centers, measure, labels[:, np.newaxis], _NO_SQUARES)
    return labels


def rank(
    rows: Rows, centers: Floats, count: int, measure: Measure = Measure.EUCLIDEAN
) -> tuple[Labels, Floats]:
    """Return each row's nearest centres in order, and its squared or Manhattan distances."""
    shape = len(rows.values), count
    nearest, found = np.empty(shape, np.int32), np.empty(shape)
    _find_nearest(rows, centers, measure, nearest, found)
    return nearest, found


def _find_nearest(
    rows: Rows, centers: Floats, measure: Measure, nearest: Labels, found: Floats
) -> None:
    fortran, threads = FORTRAN[rows.values.dtype], threads_for(rows, len(centers))
    manhattan = measure is Measure.MANHATTAN
    task = nearest.shape[1], found.size > 0, manhattan, threads
    buffer = np.empty(fortran.query_bytes(*rows.values.shape, len(centers), *task), np.int8)
    answers = nearest.T, found.T
    rows.pass_to(fortran.rank_centers, centers.T, manhattan, *answers, buffer, threads)


def tabulate(table: Matrix, rows: Rows, centers: Floats, measure: Measure) -> None:
    """Fill a table of either precision with a measure from every row to every centre."""
    k, columns = centers.shape
    fortran, threads = FORTRAN[rows.values.dtype], threads_for(rows, k)
    buffer = np.empty(fortran.table_bytes(columns, k, threads), np.int8)
    narrow, wide = (table if table.dtype == kind else np.empty((0, k), kind) for kind in "fd")
    rows.pass_to(fortran.tabulate, centers.T, measure, wide.T, narrow.T, buffer, threads)
