"""What a metric must offer: `Metric` for users, and `Geometry` within kmns."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from kmns import _core, _tuning
from kmns._core import Rows, SparseRows, map_on_threads
from kmns._errors import InputError
from kmns._indexing import row_blocks
from kmns._input.blocks import RowBlocks
from kmns._types import Floats, Integers, Labels, Matrix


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
    #: What a model file calls it, if it can hold it.
    name: str | None = None

    #: Whether a centre is its rows' mean, or the mean's direction, and so follows from their sums.
    #: The compiled Lloyd, Hartigan-Wong, splits and merges, and Dask need this.
    centers_are_means = False
    #: Whether a centre is each column's median, and a row's cost the sum of their differences.
    centers_are_medians = False
    #: Whether moving a centre is known never to raise its cluster's cost.
    centers_are_optimal = False
    #: Whether the inertia is the within-cluster part of a fixed total sum of squares.
    #: The BIC needs this.
    has_sums_of_squares = False
    #: Whether only a row's direction counts, so that rows and centres are unit vectors.
    is_spherical = False
    #: Whether a value out of range shows in a query's answer, which saves a pass to check them.
    reveals_bad_rows = False
    #: If centres are means, the squared distance that a unit of cost stands for.
    square_per_cost: float

    def prepare[AnyRows: Rows](self, rows: AnyRows, argument: str = "X") -> AnyRows:
        """Return rows as the other methods take them."""
        if isinstance(rows, SparseRows) and not self.centers_are_means:
            raise InputError(
                f"{argument} is sparse, which needs the Euclidean or cosine metric, but metric is "
                f"{self.metric!r:.60}. Use one of those, or reduce it to a few dense columns."
            )
        return rows

    def prepare_centers(self, centers: Floats, argument: str) -> Floats:
        """Return given centres as the other methods take them."""
        return centers

    def check_blocks(self, blocks: RowBlocks) -> None:
        """Refuse a table for any row that a query would, and count such rows in all its blocks."""
        blocks.check_range()

    def scorer(self, centers: Floats) -> Scorer:
        """Return the queries for centres that will not change."""
        return Scorer(self, centers)

    def table(self, rows: Rows, centers: Floats) -> Floats:
        """Return the distance from every row to every centre, with the same bits on every CPU."""
        table = np.empty((len(rows.values), len(centers)))
        self._fill(table, rows, centers)
        return table

    def label(self, rows: Rows, centers: Floats) -> Labels:
        """Return each row's nearest centre."""
        return self.scorer(centers).label(rows)

    def rank(self, rows: Rows, centers: Floats, count: int) -> tuple[Labels, Floats]:
        """Return each row's nearest centres in order, and the distances to them."""
        return self.scorer(centers).rank(rows, count)

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        """Return each row's cost at its own centre."""
        costs = np.empty(len(labels))

        def keep(block: slice, table: Floats) -> None:
            costs[block] = table[np.arange(len(table)), labels[block]]

        self._each_block(rows, centers, keep)
        return costs

    def costs_at(self, distances: Floats) -> Floats:
        """Return the costs of rows at the distances that `rank` or `table` gave."""
        return distances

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
        return self.table(rows, centers)

    def _block_width(self, k: int, columns: int) -> int:
        return k + columns

    def _each_block(
        self, rows: Rows, centers: Floats, keep: Callable[[slice, Floats], None]
    ) -> None:
        alone = rows.on_one_thread()
        blocks = row_blocks(
            len(rows.values), self._block_width(*centers.shape), _tuning.TABLE_BLOCK_VALUES
        )
        map_on_threads(
            lambda block: keep(block, self._block_table(alone.part(block), centers)),
            list(blocks),
            _core.threads_for(rows, len(centers)),
        )


class Scorer:
    """A geometry's queries for one set of centres, which a subclass may prepare for them all."""

    def __init__(self, geometry: Geometry, centers: Floats) -> None:
        self._geometry, self._centers = geometry, centers

    def label(self, rows: Rows) -> Labels:
        """Return each row's nearest centre."""
        return self.rank(rows, 1)[0][:, 0]

    def rank(self, rows: Rows, count: int) -> tuple[Labels, Floats]:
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

        self._geometry._each_block(rows, self._centers, keep)
        return nearest, distances

    def fill(self, table: Matrix, rows: Rows) -> None:
        """Fill a table of either precision in the quickest way, whose last digits vary by CPU."""
        self._geometry._fill(table, rows, self._centers)
