"""The default start: one pass draws a weighted sample, and the client clusters that.

Each chunk is sampled by its own rough centres. Samples that keep the inertia of their chunks
together keep that of the whole (Har-Peled and Mazumdar, 2004), so no earlier pass is needed.
"""

import functools

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, Rows
from kmns._fit.auto_start import auto_start
from kmns._fit.runs import fit_from
from kmns._fit.samples import Sample
from kmns._fit.seeding import greedy_seeds
from kmns._fit.stopping import Rules
from kmns._fit.tails import quick_tail
from kmns._metrics import Geometry
from kmns._types import Floats
from kmns.dask._chunks import Chunks
from kmns.dask._gathering import Gathered, quota


def sampled_start(
    chunks: Chunks, geometry: Geometry, k: int, share: float, rng: np.random.Generator
) -> Floats:
    """Return the centres of the default fit in memory, on a share of the rows."""
    job = functools.partial(_sample_chunk, geometry, k, share, int(rng.integers(2**63)))
    rows = chunks.reduce(job, Gathered.joined).prepared(geometry)
    if len(rows.values) <= k:
        return greedy_seeds(rows, k, rng)
    start = auto_start(rows, geometry, k, rng)
    return fit_from(rows, geometry, start, "auto", Rules(), quick_tail(rows, k)).centers


def _sample_chunk(
    geometry: Geometry, k: int, share: float, stream: int, chunk: Rows, number: int
) -> Gathered:
    size, usable = quota(chunk, share), chunk.weights_of().nonzero()[0]
    if len(usable) <= size:
        return Gathered.of(chunk.part(usable))
    rows = geometry.prepare(MeasuredRows(chunk, chunk.weights))
    rng = np.random.default_rng([stream, number])
    count = min(k, 1 + size // _tuning.DRAWS_PER_ROUGH_CENTER)
    return Gathered.of(Sample(rows, greedy_seeds(rows, count, rng, quick=True), size, rng).rows)
