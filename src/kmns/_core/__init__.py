"""Allocates the kernels' arrays and calls them. Nothing else calls the Fortran.

Kernels return every 30 ms or so, and the loops here call them again. That is what lets Python
answer Ctrl-C.
"""

from kmns._core.breaks import Division, Line, distinct_values, measure_cells
from kmns._core.build import build_info
from kmns._core.csr import Csr
from kmns._core.measured_rows import MeasuredRows, extremes
from kmns._core.queries import MOST_RANKED, Codebook, Measure, label, rank, squares
from kmns._core.rows import ONES, Rows
from kmns._core.runs import Ifault, Workspace
from kmns._core.seeding import TRIALS, add_seeds, draw_by_cost
from kmns._core.sparse_partition import UNASSIGNED, SparsePartition
from kmns._core.sparse_rows import MeasuredSparseRows, SparseRows, measure
from kmns._core.sparse_seeding import SeedCosts
from kmns._core.sums import ClusterSums, Tally, tally
from kmns._core.swaps import SwapCount, SwapEffort, try_swaps
from kmns._core.threads import map_on_threads, thread_count, threads_for
from kmns._core.widening import can_widen, widen

__all__ = [
    "MOST_RANKED",
    "ONES",
    "TRIALS",
    "UNASSIGNED",
    "ClusterSums",
    "Codebook",
    "Csr",
    "Division",
    "Ifault",
    "Line",
    "Measure",
    "MeasuredRows",
    "MeasuredSparseRows",
    "Rows",
    "SeedCosts",
    "SparsePartition",
    "SparseRows",
    "SwapCount",
    "SwapEffort",
    "Tally",
    "Workspace",
    "add_seeds",
    "build_info",
    "can_widen",
    "distinct_values",
    "draw_by_cost",
    "extremes",
    "label",
    "map_on_threads",
    "measure",
    "measure_cells",
    "rank",
    "squares",
    "tally",
    "thread_count",
    "threads_for",
    "try_swaps",
    "widen",
]
