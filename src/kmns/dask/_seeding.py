"""k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012).

The paper draws each row on its own, which needs the total cost and so a second pass a round. Here
rows race, as in Efraimidis and Spirakis's weighted sampling (2006): each arrives after a random
time that is shorter the more it costs, and the earliest are drawn.
"""

import functools
from typing import NamedTuple

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows, Rows
from kmns._fit.seeding import greedy_seeds
from kmns._metrics import Geometry
from kmns._types import Floats
from kmns.dask._chunks import Chunks
from kmns.dask._gathering import least


class _Arrivals(NamedTuple):
    times: Floats
    points: Floats


def parallel_seeds(
    chunks: Chunks, geometry: Geometry, k: int, columns: int, rng: np.random.Generator
) -> Floats:
    """Draw candidates in rounds, weight each by the rows nearest to it, and seed among them."""
    candidates = np.empty((0, columns))
    draws = max(_tuning.CANDIDATES_PER_CENTER * k, _tuning.FEWEST_CANDIDATES)
    for stream in rng.integers(2**63, size=_tuning.CANDIDATE_ROUNDS).tolist():
        race = functools.partial(_race_chunk, geometry, candidates, draws, stream)
        drawn = chunks.reduce(race, functools.partial(_merge_arrivals, draws)).points
        if not len(drawn):  # Every row lies on a candidate
            break
        candidates = np.vstack([candidates, drawn])
    weights = chunks.reduce(functools.partial(_weigh_chunk, geometry, candidates), _add_weights)
    return greedy_seeds(MeasuredRows(Rows(candidates), weights), k, rng)


def _race_chunk(
    geometry: Geometry, candidates: Floats, draws: int, stream: int, rows: Rows, number: int
) -> _Arrivals:
    rows = geometry.prepare(rows)
    rates = rows.weights_of()
    if len(candidates):
        rates = rates * geometry.costs(rows, candidates, geometry.label(rows, candidates))
    with np.errstate(divide="ignore", over="ignore"):
        times = np.random.default_rng([stream, number]).exponential(size=len(rates)) / rates
    winners = least(times, draws)
    return _Arrivals(times[winners], rows.points(winners))


def _merge_arrivals(draws: int, parts: list[_Arrivals]) -> _Arrivals:
    times, points = map(np.concatenate, zip(*parts, strict=True))
    winners = least(times, draws)
    return _Arrivals(times[winners], points[winners])


def _weigh_chunk(geometry: Geometry, candidates: Floats, rows: Rows, _: int) -> Floats:
    rows = geometry.prepare(rows)
    labels = geometry.label(rows, candidates)
    return _core.tally(rows, labels, np.zeros(len(labels)), len(candidates)).weights


def _add_weights(parts: list[Floats]) -> Floats:
    return functools.reduce(np.add, parts)
