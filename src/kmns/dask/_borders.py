"""Takes many of Lloyd's steps for each pass.

Late steps move only rows near a border. So a pass brings those to the client, with the sums of
each cluster's other rows: its core. The client clusters the border rows and the cores, each core
as one heavy row. That never raises the inertia, and the next pass shows what it has overlooked.
"""

import functools
import math
from typing import NamedTuple, Self

import numpy as np

from kmns import _core
from kmns._core import ClusterSums, Rows, Tally
from kmns._fit.runs import partition_from
from kmns._fit.tails import quick_tail
from kmns._input.arguments import NO_LIMIT
from kmns._metrics import Geometry
from kmns._types import Floats, Integers
from kmns.dask._chunks import Chunks
from kmns.dask._gathering import Gathered, least, quota
from kmns.dask._lloyd import ChunkedRun, Partition, Pass, Sums, merge_tallies


class BorderRun(ChunkedRun):
    """A run whose every pass but the first starts where the last one's border rows settle."""

    def __init__(self, chunks: Chunks, geometry: Geometry, centers: Floats, share: float) -> None:
        super().__init__(chunks, geometry, centers)
        self._share = share
        self._last: _BorderPass | None = None

    def inertia(self) -> float:
        """See `Run.inertia`."""
        if tally := self._tally_at_rest():
            return math.fsum(tally.inertia.tolist())
        return super().inertia()

    def _tally(self) -> Tally:
        return self._tally_at_rest() or super()._tally()

    def _has_cycled(self) -> bool:
        return self._tally_at_rest() is not None or super()._has_cycled()

    def _tally_at_rest(self) -> Tally | None:
        """Return the last pass's own tally, if its centres proved to be their rows' means."""
        if self._last and np.array_equal(self._last.centers, self._centers):
            return self._last.split.tally
        return None

    def _pass(self, earlier: Partition | None = None) -> Pass:
        centers = self._centers
        if self._last and not self._last.empty.size:
            centers = self._last.split.settled(self._geometry, centers)
        return _BorderPass(self._chunks, self._geometry, centers, earlier, self._share)

    def _accept(self, assignment: Pass) -> None:
        assert isinstance(assignment, _BorderPass)
        super()._accept(assignment)
        self._last = assignment


class _BorderPass(Pass):
    def __init__(
        self,
        chunks: Chunks,
        geometry: Geometry,
        centers: Floats,
        earlier: Partition | None,
        share: float,
    ) -> None:
        self._share = share
        super().__init__(chunks, geometry, centers, earlier)

    def redone(self, centers: Floats) -> Self:
        return type(self)(self._chunks, self.geometry, centers, None, self._share)

    def _read(self, earlier: Partition | None) -> Sums:
        job = functools.partial(_split_chunk, self.geometry, self.centers, earlier, self._share)
        self.split = self._chunks.reduce(job, _merge_splits)
        return self.split.sums


class _Split(NamedTuple):
    """Rows divided into cores and border rows."""

    sums: Sums
    #: At the centres that gave the labels.
    tally: Tally
    cores: ClusterSums
    core_weights: Floats
    border: Gathered

    def settled(self, geometry: Geometry, centers: Floats) -> Floats:
        """Return the centres at which neither a border row nor a whole core would move."""
        k, count = len(centers), len(self.border.weights)
        kept, cores = self._cores_as_rows(geometry, centers)
        rows = Gathered.joined([self.border, cores]).prepared(geometry)
        found = partition_from(rows, geometry, centers, NO_LIMIT, "auto", quick_tail(rows, k))
        if np.array_equal(found.labels[count:], kept):
            # Summed as a pass sums them, so that the next can confirm them to the last bit.
            sums = self.cores + ClusterSums.of(rows.part(slice(count)), found.labels[:count], k)
            return geometry.merge_twins(sums.means(found.centers, geometry.is_spherical))
        return geometry.merge_twins(found.centers)

    def _cores_as_rows(self, geometry: Geometry, centers: Floats) -> tuple[Integers, Gathered]:
        """Return the clusters that have a core, and rows that pull a centre as those cores do."""
        means, weights = self.cores.means(centers, geometry.is_spherical), self.core_weights
        if geometry.is_spherical:
            weights = np.einsum("jc,jc->j", means, self.cores.by_column())
        kept = np.flatnonzero(weights > 0)
        return kept, Gathered(means[kept], weights[kept])


def _split_chunk(
    geometry: Geometry, centers: Floats, earlier: Partition | None, share: float, rows: Rows, _: int
) -> _Split:
    rows, k = geometry.prepare(rows), len(centers)
    nearest, squares = _core.rank(rows, centers, min(k, 2))
    labels, weights = nearest[:, 0].copy(), rows.weights_of().copy()
    margins = np.sqrt(squares[:, -1]) - np.sqrt(squares[:, 0])
    margins[weights == 0] = np.inf
    near = least(margins, quota(rows, share))
    weights[near] = 0
    border, cores = rows.part(near), ClusterSums.of(rows.weighted(weights), labels, k)
    return _Split(
        Sums.of(cores + ClusterSums.of(border, labels[near], k), rows, labels, earlier),
        _core.tally(rows, labels, squares[:, 0] / geometry.square_per_cost, k),
        cores,
        np.bincount(labels, weights, k).astype(float, copy=False),
        Gathered.of(border),
    )


def _merge_splits(parts: list[_Split]) -> _Split:
    sums, tallies, cores, weights, borders = map(list, zip(*parts, strict=True))
    return _Split(
        Sums.merged(sums),
        merge_tallies(tallies),
        sum(cores[1:], cores[0]),
        sum(weights[1:], weights[0]),
        Gathered.joined(borders),
    )
