"""One start, from given centres to a result."""

from typing import NamedTuple

import numpy as np

from kmns._core import MeasuredRows, SparsePartition, SparseRows
from kmns._fit.compiled_run import Algorithm, CompiledRun
from kmns._fit.median_run import MedianRun
from kmns._fit.plain_run import PlainRun
from kmns._fit.sparse_run import SparseRun
from kmns._fit.stopping import Rules, drive
from kmns._fit.tails import PLAIN, Tail
from kmns._metrics import Geometry
from kmns._result import Result, summarize
from kmns._types import Floats, Labels

#: Where a run starts: centres or, for sparse rows, clusters that have already been grown.
type Origin = Floats | SparsePartition


class Partition(NamedTuple):
    """Labels, and the centres that follow from them."""

    centers: Floats
    labels: Labels


def partition_from(
    rows: MeasuredRows,
    geometry: Geometry,
    centers: Floats,
    iterations: int,
    algorithm: Algorithm = "lloyd",
    tail: Tail = PLAIN,
) -> Partition:
    """Make so many iterations at most, as one step of a start. Centres must be means."""
    run = CompiledRun(rows, geometry, centers, algorithm, tail)
    drive(run, Rules(iterations))
    return Partition(*run.partition())


def fit_from(
    rows: MeasuredRows,
    geometry: Geometry,
    centers: Origin,
    algorithm: Algorithm,
    rules: Rules,
    tail: Tail = PLAIN,
) -> Result:
    """Cluster prepared rows from the given centres."""
    run: CompiledRun | PlainRun | SparseRun
    if isinstance(rows, SparseRows):
        run = SparseRun(rows, geometry, centers, algorithm)
    elif isinstance(centers, SparsePartition):
        raise AssertionError("only sparse rows start from a partition")
    elif geometry.centers_are_means:
        # A tolerance is judged by the plain steps, each of which lowers the inertia.
        run = CompiledRun(rows, geometry, centers, algorithm, PLAIN if rules.tol else tail)
    elif geometry.centers_are_medians:
        run = MedianRun(rows, geometry, centers)
    else:
        run = PlainRun(rows, geometry, centers)
    reason = drive(run, rules)
    (centers, labels), iterations = run.partition(), run.iteration
    del run  # Frees the work arrays before the result's are allocated
    if rows.weights.size and not rows.weights.all():
        np.copyto(labels, geometry.label(rows, centers), where=rows.weights == 0)
    return summarize(rows, geometry, centers, labels, iterations, reason)
