"""Distances, each with the centre rule that minimises it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from kmns import _kernels
from kmns._arrays import row_blocks
from kmns._checks import SHORTEST_ROW, check_choice, check_range, no_direction
from kmns._errors import InputError, InputTypeError
from kmns._kernels import Measure
from kmns._pool import map_on_threads
from kmns._repeats import distinct_centers, merge_directions
from kmns._rows import Rows
from kmns._types import Floats, Integers, Labels, Matrix

# Fewer rows are labelled in less time than it takes to look for copies among the centres.
_ROWS_TO_SKIP_COPIES = 2048


@runtime_checkable
class Metric(Protocol):
    """A cost of your own, with the centre rule that minimises it.

    Both methods get read-only float64 arrays, and may be called from several threads at once.
    """

    def costs(self, X: Floats, centers: Floats, /) -> ArrayLike:
        """Return the cost of each of a block of rows at each centre, with shape (rows, k)."""

    def center(self, X: Floats, weights: Floats, /) -> ArrayLike:
        """Return the point, with shape (d,), of least weighted cost to one cluster's rows."""


class Geometry:
    """What fits and models need of a metric. By default, it all comes from blocks of `table`."""

    #: What the caller passed as `metric`.
    metric: str | Metric

    def prepare(self, rows: Rows, argument: str = "X") -> Rows:
        """Return rows as the other methods take them."""
        return rows

    def prepare_centers(self, centers: Floats, argument: str) -> Floats:
        """Return given centres as the other methods take them."""
        return centers

    def table(self, rows: Rows, centers: Floats, precision: type = np.float64) -> Matrix:
        """Return the distance from every row to every centre."""
        table: Matrix = np.empty((len(rows.values), len(centers)), precision)
        self._fill(table, rows, centers)
        return table

    def label(self, rows: Rows, centers: Floats) -> Labels:
        """Return each row's nearest centre."""
        return self.rank(rows, centers, 1)[0][:, 0]

    def rank(self, rows: Rows, centers: Floats, count: int) -> tuple[Labels, Floats]:
        """Return each row's nearest centres in order, and the distances to them."""
        shape = len(rows.values), count
        nearest, distances = np.empty(shape, np.int32), np.empty(shape)

        def keep(block: slice, table: Floats) -> None:
            if count == 1:
                order = table.argmin(axis=1, keepdims=True)
            else:
                order = table.argsort(axis=1, kind="stable")[:, :count]
            nearest[block] = order
            distances[block] = np.take_along_axis(table, order, axis=1)

        self._each_block(rows, centers, keep)
        return nearest, distances

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        """Return each row's cost at its own centre."""
        costs = np.empty(len(labels))

        def keep(block: slice, table: Floats) -> None:
            costs[block] = table[np.arange(len(table)), labels[block]]

        self._each_block(rows, centers, keep)
        return costs

    def center(self, rows: Rows, members: Integers) -> Floats:
        """Return the centre of some rows of positive weight."""
        raise NotImplementedError

    def rounding_cost(self, columns: int) -> float:
        """Return the cost that rounding alone can put between points that count as the same."""
        return 0.0

    def merge_twins(self, centers: Floats) -> Floats:
        """Return the centres, with those that count as the same made exact copies."""
        return centers

    def _fill(self, table: Matrix, rows: Rows, centers: Floats) -> None:
        self._each_block(rows, centers, table.__setitem__)

    def _block_table(self, rows: Rows, centers: Floats) -> Floats:
        return np.asarray(self.table(rows, centers), np.float64)

    def _block_width(self, k: int, columns: int) -> int:
        return k + columns

    def _each_block(
        self, rows: Rows, centers: Floats, keep: Callable[[slice, Floats], None]
    ) -> None:
        alone = rows._replace(threads=1)
        blocks = row_blocks(len(rows.values), self._block_width(*centers.shape), 1 << 18)
        map_on_threads(
            lambda block: keep(block, self._block_table(alone.part(block), centers)),
            list(blocks),
            _kernels.threads_for(rows, len(centers)),
        )


class _Compiled(Geometry):
    """A metric whose distances the Fortran kernels take."""

    _measure: Measure

    def label(self, rows: Rows, centers: Floats) -> Labels:
        if len(rows.values) < _ROWS_TO_SKIP_COPIES:
            return _kernels.label(rows, centers, self._measure)
        # A copy wins no row, but would make every row of its original a close call.
        distinct = distinct_centers(centers)
        if len(distinct) == len(centers):
            return _kernels.label(rows, centers, self._measure)
        labels = _kernels.label(rows, centers[distinct], self._measure)
        return np.append(distinct, np.int32(-1))[labels]  # -1 stays -1

    def rank(self, rows: Rows, centers: Floats, count: int) -> tuple[Labels, Floats]:
        if count > _kernels.MOST_RANKED:
            return super().rank(rows, centers, count)
        nearest, costs = _kernels.rank(rows, centers, count, self._measure)
        return nearest, self._distances(costs)

    def _fill(self, table: Matrix, rows: Rows, centers: Floats) -> None:
        _kernels.tabulate(table, rows, centers, self._measure)

    def _distances(self, costs: Floats) -> Floats:
        return costs


class Euclidean(_Compiled):
    """Squared distance and the mean, which the Fortran kernels take themselves."""

    metric = "euclidean"
    _measure = Measure.EUCLIDEAN

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        return _kernels.squares(rows, centers, labels)

    def _distances(self, costs: Floats) -> Floats:
        return np.sqrt(costs, out=costs)


class Cosine(Euclidean):
    """1 - cosine, as half the squared distance of unit vectors."""

    metric = "cosine"
    _measure = Measure.HALF_SQUARE

    def prepare(self, rows: Rows, argument: str = "X") -> Rows:
        lengths = _kernels.squares(rows, np.zeros((1, rows.values.shape[1])))
        np.sqrt(lengths, out=lengths)
        if not np.isfinite(lengths.max()):
            check_range(rows.values, argument, rows.names)
        if lengths.min() < SHORTEST_ROW:
            short = lengths < SHORTEST_ROW
            raise no_direction(argument, int(short.argmax()), int(short.sum()))
        return rows._replace(scales=np.reciprocal(lengths, out=lengths), reach=2.0)

    def prepare_centers(self, centers: Floats, argument: str) -> Floats:
        scales = self.prepare(Rows(centers), argument).scales
        # Centres from a fit must keep their bits.
        scales[np.abs(scales - 1) < _unit_rounding(centers.shape[1])] = 1
        return centers * scales[:, np.newaxis]

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        return self._distances(super().costs(rows, centers, labels))

    def rounding_cost(self, columns: int) -> float:
        return (2 * _unit_rounding(columns)) ** 2 / 2

    def merge_twins(self, centers: Floats) -> Floats:
        return merge_directions(centers, 2 * _unit_rounding(centers.shape[1]))

    def _distances(self, costs: Floats) -> Floats:
        return np.multiply(costs, 0.5, out=costs)


def _unit_rounding(columns: int) -> float:
    """Return how far a vector that passes for a unit one can be from its true direction."""
    return 4 * (columns + 4) * float(np.finfo(float).eps)


class Manhattan(_Compiled):
    """L1 distance and the median of each column."""

    metric = "manhattan"
    _measure = Measure.MANHATTAN

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        in_use = np.zeros(len(centers), bool)
        in_use[labels] = True
        return super().costs(rows, centers[in_use], (in_use.cumsum(dtype=np.int32) - 1)[labels])


class Custom(Geometry):
    """A user's `Metric`, with its answers checked."""

    metric: Metric

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def center(self, rows: Rows, members: Integers) -> Floats:
        weights = rows.weights[members] if rows.weights.size else np.ones(len(members))
        center = self.metric.center(_read_only(rows.points(members)), _read_only(weights))
        return _checked_answer(center, "center", (rows.values.shape[1],))

    def _block_table(self, rows: Rows, centers: Floats) -> Floats:
        costs = self.metric.costs(_read_only(rows.values), _read_only(centers))
        return _checked_answer(costs, "costs", (len(rows.values), len(centers)))

    def _block_width(self, k: int, columns: int) -> int:
        return k * columns  # The natural way to write costs broadcasts over both


def _read_only(array: Any) -> Floats:
    view = np.asarray(array, dtype=np.float64).view()
    view.flags.writeable = False
    return view


def _checked_answer(answer: ArrayLike, method: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(answer)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"metric.{method} returned {array.dtype} with shape {array.shape}. It must return "
            f"real numbers with shape {shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"metric.{method} returned NaN or infinity. It must stay finite.")
    return array.astype(np.float64, copy=False)


EUCLIDEAN = Euclidean()
_BUILT_IN = {"euclidean": EUCLIDEAN, "manhattan": Manhattan(), "cosine": Cosine()}


def geometry_of(metric: Any) -> Geometry:
    """Check the `metric` argument."""
    if isinstance(metric, str):
        return _BUILT_IN[check_choice(metric, "metric", _BUILT_IN)]
    if isinstance(metric, type) or not isinstance(metric, Metric):
        raise InputTypeError(
            f"metric is {metric!r:.60}. Pass {', '.join(map(repr, _BUILT_IN))}, or an object with "
            "the methods costs(X, centers) and center(X, weights)."
        )
    return Custom(metric)
