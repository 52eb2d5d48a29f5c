"""Where fits start, and the best of several."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kmns._checks import check_centers, check_choice, check_integer, check_k
from kmns._errors import InputError
from kmns._metrics import Geometry
from kmns._pool import map_on_threads
from kmns._result import Result
from kmns._rows import Rows
from kmns._seeding import greedy_seeds, random_seeds
from kmns._types import Floats, Names, Table
from kmns._variants import thread_count

Seeder: TypeAlias = Callable[[Rows, "np.random.Generator"], Floats]

_SEEDERS = {"k-means++": greedy_seeds, "random": random_seeds}
# Between these numbers of values, whole starts share threads better than their passes do.
_SIDE_BY_SIDE = range(1 << 11, 1 << 16)


def check_init(
    rows: Rows, geometry: Geometry, init: str | Table, k: int | None, n_init: int
) -> Seeder:
    """Return a function that gives starting centres."""
    if isinstance(init, str):
        seeder = _SEEDERS[check_choice(init, "init", _SEEDERS)]
        if k is None:
            raise InputError("k is missing. Pass it, or let kmns.xmeans choose one.")
        count = check_k(k, len(rows.values))
        return lambda rows, rng: seeder(rows, count, rng)

    if n_init > 1:
        raise InputError(f"n_init is {n_init}, but init fixes the start. Leave n_init out.")
    centers = check_given_centers(geometry, init, k, rows.values.shape, rows.names)
    return lambda rows, rng: centers


def check_given_centers(
    geometry: Geometry, init: Table, k: int | None, shape: tuple[int, ...], names: Names
) -> Floats:
    """Return the centres in `init`, which must suit `k` and data of the given shape."""
    centers = geometry.prepare_centers(check_centers(init, "init", shape[1], names), "init")
    if k is not None and check_integer(k, "k", least=None) != len(centers):
        raise InputError(f"k is {k}, but init has {len(centers)} centres. Leave k out.")
    check_k(len(centers), shape[0], "The number of centres in init")
    return centers


def best_start(
    rows: Rows,
    fit: Callable[[Rows, Floats], Result],
    seed: Seeder,
    n_init: int,
    rng: np.random.Generator,
    in_turn: bool,
) -> Result:
    """Fit from `n_init` seedings, on threads unless `in_turn`, and return the best."""
    # The first start draws as a lone one would, so more starts never give a worse result.
    first = seed(rows, rng)
    if n_init == 1:
        return fit(rows, first)
    streams = rng.integers(2**63, size=n_init).tolist()
    side_by_side = not in_turn and rows.values.size in _SIDE_BY_SIDE
    threads = min(n_init, thread_count(rows.threads)) if side_by_side else 1
    share = rows._replace(threads=1) if threads > 1 else rows

    def start(number: int) -> Result:
        return fit(share, seed(share, np.random.default_rng(streams[number])) if number else first)

    best = None
    group = 1 if threads == 1 else 8 * threads
    for done in range(0, n_init, group):
        for result in map_on_threads(start, range(done, min(done + group, n_init)), threads):
            if best is None or result.inertia < best.inertia:
                best = result
            if result.stop_reason == "callback":
                return dataclasses.replace(best, stop_reason="callback")
        del result  # A loser's arrays need not outlive it
    assert best is not None
    return best
