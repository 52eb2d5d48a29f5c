"""Takes many of Lloyd's steps for each pass.

Late steps move only rows near a border. So a pass brings those to the client, with the sums of
each cluster's other rows: its core. The client clusters the border rows and the cores, each core
as one heavy row. That never raises the inertia, and the next pass shows what it has overlooked.
"""

import functools
import math
from typing import NamedTuple, Self

import numpy as np

from kmns import _core, _tuning
from kmns._core import ClusterSums, Rows, Tally
from kmns._fit.runs import partition_from
from kmns._fit.tails import quick_tail
from kmns._input.arguments import NO_LIMIT
from kmns._metrics import Geometry
from kmns._types import Floats
from kmns.dask._chunks import Chunks
from kmns.dask._gathering import Gathered, least, quota
from kmns.dask._lloyd import ChunkedRun, Partition, Pass, Sums, merge_tallies


class BorderRun(ChunkedRun):
    """A run whose every pass but the first starts where the last one's border rows settle."""

    def __init__(self, chunks: Chunks, geometry: Geometry, centers: Floats, share: float) -> None:
        super().__init__(chunks, geometry, centers)
        self._share = share
        self._last: _BorderPass | None = None
        self._settled = centers
        #: Passes since the settled centres last turned back, or momentum overshot.
        self._streak = 0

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
        def read(centers: Floats) -> _BorderPass:
            return _BorderPass(self._chunks, self._geometry, centers, earlier, self._share)

        if not self._last or self._last.empty.size:
            return read(self._centers)
        before, self._settled = self._settled, self._last.settled(self._centers)
        self._streak += 1
        if (ahead := self._ahead(before, self._last.centers)) is not None:
            found = read(ahead)
            if found.inertia_at(ahead) < self._last.inertia_at(self._centers):
                return found
            self._streak = 0
        return read(self._settled)

    def _ahead(self, before: Floats, start: Floats) -> Floats | None:
        """Go on beyond the settled centres (Nesterov, 1983), while they keep moving one way."""
        step = self._settled - before
        if np.einsum("jc,jc->", step, self._settled - start) <= 0:
            self._streak = 0
        if self._streak <= _tuning.PASSES_BEFORE_MOMENTUM:
            return None
        ahead = self._settled + step * (self._streak / (self._streak + _tuning.MOMENTUM_LAG))
        return self._geometry.prepare_centers(ahead, "centers")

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

    def settled(self, means: Floats) -> Floats:
        """Return the centres at which neither a border row nor a whole core would move."""
        geometry, split, k = self.geometry, self.split, len(means)
        cores = self._as_rows(split.cores, split.core_weights)
        kept, count = np.flatnonzero(cores.weights > 0), len(split.border.weights)
        cores = Gathered(cores.values[kept], cores.weights[kept])
        rows = Gathered.joined([split.border, cores]).prepared(geometry)
        centers, labels = partition_from(rows, geometry, means, NO_LIMIT, tail=quick_tail(rows, k))
        if np.array_equal(labels[count:], kept):
            # Summed as a pass sums them, so that the next can confirm them to the last bit.
            sums = split.cores + ClusterSums.of(rows.part(slice(count)), labels[:count], k)
            centers = sums.means(centers, geometry.is_spherical)
        return geometry.merge_twins(centers)

    def inertia_at(self, centers: Floats) -> float:
        """Return the inertia of this pass's labels with any centres."""
        means, weights = self._as_rows(self.sums.totals, self.split.tally.weights)
        squares = np.square(centers - means) - np.square(self.centers - means)
        rise = np.einsum("j,jc->", weights, squares) / self.geometry.square_per_cost
        return math.fsum([*self.split.tally.inertia.tolist(), rise])

    def _as_rows(self, sums: ClusterSums, weights: Floats) -> Gathered:
        """Return a row for each cluster that pulls its centre as the summed rows do."""
        means = sums.means(self.centers, self.geometry.is_spherical)
        if self.geometry.is_spherical:
            weights = np.einsum("jc,jc->j", means, sums.by_column())
        return Gathered(means, weights)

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
