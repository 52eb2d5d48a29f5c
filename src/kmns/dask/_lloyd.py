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


class ChunkedRun(LloydRun["Pass"]):
    """A `Run` over chunks. It counts the rows that move only while `inertia` is being asked for."""

    def __init__(self, chunks: Chunks, geometry: Geometry, centers: Floats) -> None:
        super().__init__(geometry, geometry.merge_twins(centers))
        self._chunks = chunks
        self._partition = Partition(geometry, self._centers, self._centers)
        self._next: Pass | None = None

    def inertia(self) -> float:
        """See `Run.inertia`. The pass that measures it also serves the next iteration."""
        self._next = self._pass(self._partition)
        return math.fsum(self._next.sums.earlier.inertia.tolist())

    def result(self, reason: StopReason) -> Result:
        """Return the clustering as it stands."""
        partition = self._partition
        model = Model._from_fit(partition.centers, self._geometry, None)
        labels = self._chunks.lazy_labels(partition.label_chunk)
        return Result(model, labels, *self._tally(), self.iteration, reason)

    def _tally(self) -> Tally:
        if self._next:
            return self._next.sums.earlier
        return self._chunks.reduce(self._partition.tally_chunk, merge_tallies)

    def _pass(self, earlier: Partition | None = None) -> Pass:
        return Pass(self._chunks, self._geometry, self._centers, earlier)

    def _assign(self) -> Pass:
        found, self._next = self._next, None
        return found or self._pass()

    def _accept(self, assignment: Pass) -> None:
        self.moved = assignment.sums.moved
        self._partition = Partition(self._geometry, assignment.centers, self._centers)

    def _update(self, assignment: Pass) -> bool:
        means = assignment.sums.totals.means(assignment.centers, self._geometry.is_spherical)
        self._centers = self._geometry.merge_twins(means)
        self._accept(assignment)
        return False  # A pass does not measure costs, so the run ends when its centres repeat


class Partition(NamedTuple):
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


class Sums(NamedTuple):
    """What a pass brings back."""

    totals: ClusterSums
    #: Rows that left their cluster in the earlier partition; without one, all rows.
    moved: int
    #: Of the earlier partition; without one, for no clusters.
    earlier: Tally

    @classmethod
    def of(cls, totals: ClusterSums, rows: Rows, labels: Labels, earlier: Partition | None) -> Self:
        """Return a chunk's totals, with how its labels compare with the earlier ones."""
        if earlier is None:
            return cls(totals, len(labels), Tally(np.empty(0, np.int64), np.empty(0), np.empty(0)))
        before = earlier.label(rows)
        return cls(totals, int(np.count_nonzero(labels != before)), earlier.tally(rows, before))

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        """Return the sums of several chunks together."""
        totals, moved, tallies = zip(*parts, strict=True)
        return cls(functools.reduce(operator.add, totals), sum(moved), merge_tallies(list(tallies)))


class Pass:
    """One pass, as the `Assignment` that the repair of empty clusters works on."""

    def __init__(
        self, chunks: Chunks, geometry: Geometry, centers: Floats, earlier: Partition | None = None
    ) -> None:
        self._chunks = chunks
        self.geometry = geometry
        self.centers = centers
        self.sums = self._read(earlier)
        self.empty = self.sums.totals.empty_clusters()

    def redone(self, centers: Floats) -> Self:
        return type(self)(self._chunks, self.geometry, centers)

    def shortlist(self, centers: Floats, length: int) -> Shortlist:
        job = functools.partial(_shortlist_chunk, self.geometry, centers, length)
        merge = functools.partial(merge_shortlists, length)
        listed: Shortlist = self._chunks.reduce(job, merge)
        return listed

    def _read(self, earlier: Partition | None) -> Sums:
        job = functools.partial(_sum_chunk, self.geometry, self.centers, earlier)
        return self._chunks.reduce(job, Sums.merged)


def _sum_chunk(
    geometry: Geometry, centers: Floats, earlier: Partition | None, rows: Rows, _: int
) -> Sums:
    rows = geometry.prepare(rows)
    labels = geometry.label(rows, centers)
    return Sums.of(ClusterSums.of(rows, labels, len(centers)), rows, labels, earlier)


def merge_tallies(tallies: list[Tally]) -> Tally:
    """Return the tally of several chunks together."""
    return Tally(*(np.sum(parts, axis=0) for parts in zip(*tallies, strict=True)))


def _shortlist_chunk(
    geometry: Geometry, centers: Floats, length: int, rows: Rows, _: int
) -> Shortlist:
    rows = geometry.prepare(rows)
    costs = geometry.costs(rows, centers, geometry.label(rows, centers))
    return list_costliest(rows, costs, length)
