"""Clusters of sparse rows, whose sums are held by column in one buffer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core.csr import Csr
from kmns._core.sparse_rows import SparseRows
from kmns._core.threads import threads_for
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers, Labels, Matrix

#: The label of a row that is in no cluster.
UNASSIGNED = -1
_NOTHING_RANKED: Labels = np.empty((0, 1), np.int32)
# Keeps the threads' scratch on separate cache lines.
_PADDING = 16
# A row whose squares underflow is no longer than this.
_LOST_LENGTH = 1e-150


class Aims(NamedTuple):
    """For some rows, the best other cluster, and its cost less what leaving would save."""

    targets: Labels
    margins: Floats


class SparsePartition:
    """Starts with every row unassigned. Rows without weight must stay so."""

    def __init__(self, rows: SparseRows, k: int) -> None:
        counts = rows.values.survey.counts
        size, self._width = ANY_FORTRAN.partition_bytes(counts, k)
        self._buffer = np.zeros(size, np.int8)
        ANY_FORTRAN.start_partition(counts, k, _total_length(rows), self._buffer)
        self._fortran = FORTRAN[rows.dtype]
        self.rows, self.k = rows, k
        self.labels = np.full(len(rows.values), UNASSIGNED, np.int32)

    @classmethod
    def of_centers(cls, centers: Floats) -> SparsePartition:
        """Hold centres, each as a cluster of one row, for queries by other rows."""
        k = len(centers)
        partition = cls(SparseRows(Csr.of(centers)), k)
        partition.move(np.arange(k), np.arange(k, dtype=np.int32))
        return partition

    def move(self, chosen: Integers, targets: Labels) -> None:
        """Put some rows in the given clusters."""
        arguments = self._buffer, self.labels, chosen, targets
        self.rows.pass_to(self._fortran.move_sparse, *arguments, until=len(chosen))

    def transfer(self, chosen: Integers) -> Aims:
        """Give some rows their turns under Hartigan's rule. An unassigned one joins its target."""
        block = min(len(self.labels) // _tuning.FEWEST_SPARSE_BLOCKS + 1, _tuning.SPARSE_BLOCK_ROWS)
        return self._visit(chosen, True, block)

    def nearest(self, chosen: Integers) -> Labels:
        """Return where Lloyd's rule sends some rows, which stay unless they would gain."""
        return self._visit(chosen, False, _tuning.SPARSE_BLOCK_ROWS).targets

    def centers(self) -> Floats:
        """Return the means, or their directions; zero where there is none."""
        centers, cursor = np.zeros((self.k, self.rows.shape[1])), 0
        while cursor < centers.shape[1]:
            spherical = self.rows.scales.size > 0
            cursor = ANY_FORTRAN.read_centers(self._buffer, spherical, centers.T, cursor)
        return centers

    def squares(self, rows: SparseRows, labels: Labels) -> Floats:
        """Return any rows' squared distances to the centres that their labels name."""
        found = np.empty(len(labels))
        kernel = FORTRAN[rows.dtype].cost_sparse
        rows.pass_to(kernel, self._buffer, labels, found, threads_for(rows, 1))
        return found

    def rank(self, rows: SparseRows, nearest: Labels, found: Floats) -> None:
        """Fill in any rows' nearest centres in order, and the squared distances to them."""
        arguments = self._buffer, nearest.T, found.T, self._scratch(rows, np.float64)
        rows.pass_to(FORTRAN[rows.dtype].query_sparse, *arguments)

    def tabulate(self, table: Matrix, rows: SparseRows, finish: Callable[[Floats], Floats]) -> None:
        """Fill a table of either precision with a function of the squared distances."""
        for block in row_blocks(len(table), self.k + rows.row_length, _tuning.SPARSE_TABLE_VALUES):
            squares = np.empty(table[block].shape)
            self.rank(
                rows if len(squares) == len(table) else rows.part(block), _NOTHING_RANKED, squares
            )
            with np.errstate(over="ignore"):  # As in a dense table, float32 may be infinite
                table[block] = finish(squares)

    def _visit(self, chosen: Integers, transfers: bool, block: int) -> Aims:
        aims = Aims(np.empty(len(chosen), np.int32), np.empty(len(chosen)))
        task = self._buffer, self.labels, chosen, transfers, block, *aims
        scratch = self._scratch(self.rows, np.float64), self._scratch(self.rows, np.float32)
        self.rows.pass_to(self._fortran.visit_sparse, *task, *scratch, until=len(chosen))
        return aims

    def _scratch(self, rows: SparseRows, dtype: type) -> Matrix:
        return np.empty((threads_for(rows, self.k), 2 * self._width + _PADDING), dtype).T


def _total_length(rows: SparseRows) -> float:
    """Return a length that no weighted sum of rows exceeds."""
    lengths = 1.0 if rows.scales.size else np.sqrt(rows.values.survey.squares) + _LOST_LENGTH
    return float((lengths * rows.weights_of()).sum())
