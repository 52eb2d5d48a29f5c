"""Where fits start, and the best of several."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SparseRows, map_on_threads, thread_count
from kmns._errors import InputError
from kmns._fit.auto_start import auto_start
from kmns._fit.random_seeding import random_seeds
from kmns._fit.runs import Origin
from kmns._fit.seeding import greedy_seeds
from kmns._fit.sparse_start import grown_start, sparse_seeds
from kmns._input.arguments import check_choice, check_integer, check_k
from kmns._input.rows import check_centers
from kmns._metrics import Geometry
from kmns._result import Result
from kmns._types import Floats, Names, Table

type Seeder = Callable[[MeasuredRows, np.random.Generator], Origin]

_INITS = "auto", "k-means++", "random"


class Start(NamedTuple):
    """What `init` asks for."""

    k: int
    #: Gives starting centres.
    seed: Seeder
    #: The caller's own centres, if there are any.
    given: Floats | None = None
    #: Whether kmns was left to choose it.
    is_auto: bool = False


def check_init(
    rows: MeasuredRows, geometry: Geometry, init: str | Table, k: int | None, n_init: int
) -> Start:
    """Check the arguments that say where to start."""
    if isinstance(init, str):
        check_choice(init, "init", _INITS)
        if k is None:
            raise InputError("k is missing. Pass it, or let kmns.xmeans choose one.")
        count = check_k(k, len(rows.values))
        seed = functools.partial(_named_start, init, geometry, count)
        return Start(count, seed, is_auto=init == "auto")

    if n_init > 1:
        raise InputError(f"n_init is {n_init}, but init fixes the start. Leave n_init out.")
    centers = check_given_centers(geometry, init, k, rows.values.shape, rows.names)
    return Start(len(centers), lambda rows, rng: centers, given=centers)


def _named_start(
    init: str, geometry: Geometry, k: int, rows: MeasuredRows, rng: np.random.Generator
) -> Origin:
    if init == "random":
        return random_seeds(rows, k, rng)
    if isinstance(rows, SparseRows):
        return (grown_start if init == "auto" else sparse_seeds)(rows, geometry, k, rng)
    return auto_start(rows, geometry, k, rng) if init == "auto" else greedy_seeds(rows, k, rng)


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
    rows: MeasuredRows,
    fit: Callable[[MeasuredRows, Origin], Result],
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
    side_by_side = not in_turn and rows.values.size in _tuning.SIDE_BY_SIDE_VALUES
    threads = min(n_init, thread_count(rows.threads)) if side_by_side else 1
    share = rows.on_one_thread() if threads > 1 else rows

    def start(number: int) -> Result:
        return fit(share, seed(share, np.random.default_rng(streams[number])) if number else first)

    size = 1 if threads == 1 else _tuning.STARTS_A_THREAD * threads
    batches = (range(done, min(done + size, n_init)) for done in range(0, n_init, size))
    return best_of(
        itertools.chain.from_iterable(map_on_threads(start, batch, threads) for batch in batches)
    )


def best_of(fits: Iterable[Result]) -> Result:
    """Return the earliest fit of least inertia. None is taken after one that a callback stops."""
    best = None
    for fit in fits:
        if best is None or fit.inertia < best.inertia:
            best = fit
        if fit.stop_reason == "callback":
            return dataclasses.replace(best, stop_reason="callback")
        del fit  # A loser's arrays need not last through the next fit
    assert best is not None
    return best
