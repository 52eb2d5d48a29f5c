"""Lloyd's algorithm (1982), with one pass over the chunks for each iteration.

Workers keep nothing between passes: labels are found again from the centres that gave them. So a
lost worker costs only the tasks that it was running, and memory does not grow with the rows.
"""

from __future__ import annotations

import functools
import hashlib
import math
from typing import NamedTuple, Self

import numpy as np

from kmns import _kernels
from kmns._costliest import Shortlist, list_costliest, merge_shortlists
from kmns._metrics import Cosine, Geometry
from kmns._model import Model
from kmns._repair import refill
from kmns._rows import Rows
from kmns._types import Floats, Integers, Labels, StopReason
from kmns.dask._chunks import Chunks
from kmns.dask._result import Result


class ChunkedRun:
    """A `Run` over chunks. It counts the rows that move only while `inertia` is being asked for."""

    stage = "lloyd"

    def __init__(self, chunks: Chunks, geometry: Geometry, centers: Floats) -> None:
        self.iteration = 0
        self.moved = 0
        self._chunks = chunks
        self._geometry = geometry
        centers = geometry.merge_twins(centers)
        self._partition = _Partition(geometry, centers, centers)
        self._next: _Assignment | None = None
        self._centers_seen: set[bytes] = set()

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        found = self._next or _Assignment(self._chunks, self._geometry, self._partition.centers)
        assignment, self._next = refill(found), None
        self.iteration += 1
        self.moved = assignment.sums.moved
        if assignment.empty.size:
            self._partition = _Partition(self._geometry, assignment.centers, assignment.centers)
            return "converged"

        spherical = isinstance(self._geometry, Cosine)
        centers = _kernels.means(assignment.sums.totals.copy(), assignment.centers, spherical)
        centers = self._geometry.merge_twins(centers)
        self._partition = _Partition(self._geometry, assignment.centers, centers)
        # Centres repeat when no row moved, or when rounding sends tied rows round in a circle.
        state = hashlib.sha256(centers.tobytes()).digest()
        if state in self._centers_seen:
            return "converged"
        self._centers_seen.add(state)
        return None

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


class _Tally(NamedTuple):
    """Each cluster's rows, their weight and their weighted cost."""

    sizes: Integers
    weights: Floats
    inertia: Floats


class _Partition(NamedTuple):
    """The state after an iteration: the centres that gave the labels, and those that follow."""

    geometry: Geometry
    assigned_by: Floats
    centers: Floats

    def label_chunk(self, rows: Rows, _: int) -> Labels:
        return self.label(self.geometry.prepare(rows))

    def tally_chunk(self, rows: Rows, _: int) -> _Tally:
        rows = self.geometry.prepare(rows)
        return self.tally(rows, self.label(rows))

    def label(self, rows: Rows) -> Labels:
        labels = self.geometry.label(rows, self.assigned_by)
        if (weightless := np.flatnonzero(rows.weights == 0)).size:
            labels[weightless] = self.geometry.label(rows.part(weightless), self.centers)
        return labels

    def tally(self, rows: Rows, labels: Labels) -> _Tally:
        costs = self.geometry.costs(rows, self.centers, labels)
        return _Tally(*_kernels.tally(rows, labels, costs, len(self.centers)))


class _Sums(NamedTuple):
    """What a pass brings back."""

    #: As `_kernels.cluster_sums` gives them.
    totals: Floats
    #: Rows that left their cluster in the earlier partition; without one, all rows.
    moved: int
    #: Of the earlier partition; without one, for no clusters.
    earlier: _Tally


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
        self.empty = np.flatnonzero(self.sums.totals[:, 0, -1] == 0)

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
    totals = _kernels.cluster_sums(rows, labels, len(centers))
    if earlier is None:
        return _Sums(totals, len(labels), _Tally(np.empty(0, np.int64), np.empty(0), np.empty(0)))
    before = earlier.label(rows)
    return _Sums(totals, int(np.count_nonzero(labels != before)), earlier.tally(rows, before))


def _merge_sums(parts: list[_Sums]) -> _Sums:
    totals, moved, tallies = zip(*parts, strict=True)
    return _Sums(functools.reduce(_add_totals, totals), sum(moved), _merge_tallies(list(tallies)))


def _merge_tallies(tallies: list[_Tally]) -> _Tally:
    return _Tally(*(np.sum(parts, axis=0) for parts in zip(*tallies, strict=True)))


def _add_totals(left: Floats, right: Floats) -> Floats:
    """Add the high parts by Knuth's two-sum, which leaves the rounding error to the low parts."""
    high = left[:, 0] + right[:, 0]
    absorbed = high - left[:, 0]
    error = (left[:, 0] - (high - absorbed)) + (right[:, 0] - absorbed)
    return np.stack([high, left[:, 1] + right[:, 1] + error], axis=1)


def _shortlist_chunk(
    geometry: Geometry, centers: Floats, length: int, rows: Rows, _: int
) -> Shortlist:
    rows = geometry.prepare(rows)
    costs = geometry.costs(rows, centers, geometry.label(rows, centers))
    return list_costliest(rows, costs, length)
