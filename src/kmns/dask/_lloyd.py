"""Lloyd's steps, with one pass over the chunks for each iteration.

Workers keep nothing between passes: labels are found again from the centres that gave them. So a
lost worker costs only the tasks that it was running, and memory does not grow with the rows.
"""

import functools
import math
import operator
from typing import NamedTuple, Self

import numpy as np

from kmns import _core
from kmns._core import ClusterSums, Rows, Tally
from kmns._fit.costliest import Shortlist, list_costliest, merge_shortlists
from kmns._fit.lloyd import LloydRun
from kmns._metrics import Geometry
from kmns._model import Model
from kmns._types import Floats, Labels, StopReason
from kmns.dask._chunks import Chunks
from kmns.dask._result import Result


class ChunkedRun(LloydRun["_Assignment"]):
    """A `Run` over chunks. It counts the rows that move only while `inertia` is being asked for."""

    def __init__(self, chunks: Chunks, geometry: Geometry, centers: Floats) -> None:
        super().__init__(geometry, geometry.merge_twins(centers))
        self._chunks = chunks
        self._partition = _Partition(geometry, self._centers, self._centers)
        self._next: _Assignment | None = None

    def inertia(self) -> float:
        """See `Run.inertia`. The pass that measures it also serves the next iteration."""
        partition = self._partition
        self._next = _Assignment(self._chunks, self._geometry, partition.centers, partition)
        return math.fsum(self._next.sums.earlier.inertia.tolist())

    def result(self, reason: StopReason) -> Result:
        """Return the clustering as it stands."""
        partition = self._partition
        tally = (
            self._next.sums.earlier
            if self._next
            else self._chunks.reduce(partition.tally_chunk, _merge_tallies)
        )
        model = Model._from_fit(partition.centers, self._geometry, None)
        labels = self._chunks.lazy_labels(partition.label_chunk)
        return Result(model, labels, *tally, self.iteration, reason)

    def _assign(self) -> _Assignment:
        found, self._next = self._next, None
        return found or _Assignment(self._chunks, self._geometry, self._centers)

    def _accept(self, assignment: _Assignment) -> None:
        self.moved = assignment.sums.moved
        self._partition = _Partition(self._geometry, assignment.centers, self._centers)

    def _update(self, assignment: _Assignment) -> bool:
        means = assignment.sums.totals.means(assignment.centers, self._geometry.is_spherical)
        self._centers = self._geometry.merge_twins(means)
        self._accept(assignment)
        return False  # A pass does not measure costs, so the run ends when its centres repeat


class _Partition(NamedTuple):
    """The state after an iteration: the centres that gave the labels, and those that follow."""

    geometry: Geometry
    assigned_by: Floats
    centers: Floats

    def label_chunk(self, rows: Rows, _: int) -> Labels:
        return self.label(self.geometry.prepare(rows))

    def tally_chunk(self, rows: Rows, _: int) -> Tally:
        rows = self.geometry.prepare(rows)
        return self.tally(rows, self.label(rows))

    def label(self, rows: Rows) -> Labels:
        labels = self.geometry.label(rows, self.assigned_by)
        if (weightless := np.flatnonzero(rows.weights == 0)).size:
            labels[weightless] = self.geometry.label(rows.part(weightless), self.centers)
        return labels

    def tally(self, rows: Rows, labels: Labels) -> Tally:
        costs = self.geometry.costs(rows, self.centers, labels)
        return _core.tally(rows, labels, costs, len(self.centers))


class _Sums(NamedTuple):
    """What a pass brings back."""

    totals: ClusterSums
    #: Rows that left their cluster in the earlier partition; without one, all rows.
    moved: int
    #: Of the earlier partition; without one, for no clusters.
    earlier: Tally


class _Assignment:
    """One pass, as the `Assignment` that the repair of empty clusters works on."""

    def __init__(
        self, chunks: Chunks, geometry: Geometry, centers: Floats, earlier: _Partition | None = None
    ) -> None:
        self._chunks = chunks
        self.geometry = geometry
        self.centers = centers
        job = functools.partial(_sum_chunk, geometry, centers, earlier)
        self.sums = chunks.reduce(job, _merge_sums)
        self.empty = self.sums.totals.empty_clusters()

    def redone(self, centers: Floats) -> Self:
        return type(self)(self._chunks, self.geometry, centers)

    def shortlist(self, centers: Floats, length: int) -> Shortlist:
        job = functools.partial(_shortlist_chunk, self.geometry, centers, length)
        merge = functools.partial(merge_shortlists, length)
        listed: Shortlist = self._chunks.reduce(job, merge)
        return listed


def _sum_chunk(
    geometry: Geometry, centers: Floats, earlier: _Partition | None, rows: Rows, _: int
) -> _Sums:
    rows = geometry.prepare(rows)
    labels = geometry.label(rows, centers)
    totals = ClusterSums.of(rows, labels, len(centers))
    if earlier is None:
        return _Sums(totals, len(labels), Tally(np.empty(0, np.int64), np.empty(0), np.empty(0)))
    before = earlier.label(rows)
    return _Sums(totals, int(np.count_nonzero(labels != before)), earlier.tally(rows, before))


def _merge_sums(parts: list[_Sums]) -> _Sums:
    totals, moved, tallies = zip(*parts, strict=True)
    return _Sums(functools.reduce(operator.add, totals), sum(moved), _merge_tallies(list(tallies)))


def _merge_tallies(tallies: list[Tally]) -> Tally:
    return Tally(*(np.sum(parts, axis=0) for parts in zip(*tallies, strict=True)))


def _shortlist_chunk(
    geometry: Geometry, centers: Floats, length: int, rows: Rows, _: int
) -> Shortlist:
    rows = geometry.prepare(rows)
    costs = geometry.costs(rows, centers, geometry.label(rows, centers))
    return list_costliest(rows, costs, length)
