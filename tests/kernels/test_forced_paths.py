"""Whichever path the Fortran is forced to take, the answer is the oracle's, in every bit."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import (
    assert_greedy_seeds,
    assert_hartigan_optimal,
    assert_nearest,
    bits,
    cost_table,
    digest,
    plain_lloyd,
)
from support.paths import QUERIES, name_of
from support.workloads import FITS, blobs, distinct_rows, groups, integers, noise, weights_of

import kmns
from kmns import _core
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._input.rows import rows_to_fit

MANY = 10**6
LAYOUTS = [
    {"groups": count, "rows_in_lanes": lanes, "fine_slots": slots, "quantize": kept, "bits": width}
    for width, count, kept in itertools.product([0, 8, 16], [1, 2, MANY], [0, 1])
    for lanes, slots in [(1, 0), (0, 0), (0, 12), (0, MANY)]
    if not slots or count == MANY  # Only a group of one panel has several slots
    if not (lanes and width)  # Only the float32 screen puts rows in the lanes
]
SCHEDULES = [
    {"block": 1, "handover": 0, "steps": MANY, "threads": 1},
    {"block": 7, "handover": 1, "steps": 3, "threads": 3},
    {"block": 7, "handover": 0, "steps": 1, "threads": 1},
    {"block": MANY, "handover": 1, "steps": 1, "threads": 3},
]
PATHS = [layout | schedule for layout in LAYOUTS for schedule in SCHEDULES]

# The rows and k. Columns buy the memory for slots and quantised rows.
PROBLEMS = {
    "plane": (blobs(420, 2, 20), 70),
    "odd-columns": (blobs(300, 21, 9).astype(np.float32), 35),
    "one-panel": (noise(300, 16), 6),
    "long-rows": (noise(130, 3) @ noise(3, 110, seed=1), 40),
    "ties": (integers(200, 14, 2), 33),
    "apart": (groups(100 * noise(20, 14), 8, 1)[0], 20),
}


def start_of(X, k):
    return X[:: len(X) // k][:k]


def fit_on(paths, force, fit, X, start, **options):
    paths = dict(paths)
    threads = paths.pop("threads", 1)
    force(**paths)
    return FITS[fit](X, start, threads=threads, **options)


def assert_same_bits_on(every_path, force, fit, X, start, **options):
    """Return the result, which is also that of the path that kmns would choose."""
    result = fit_on({}, force, fit, X, start, **options)
    expected = bits(result)
    for paths in every_path:
        assert bits(fit_on(paths, force, fit, X, start, **options)) == expected, name_of(paths)
    return result


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_path_gives_plain_lloyd(name, force):
    X, k = PROBLEMS[name]
    result = assert_same_bits_on(PATHS, force, "lloyd", X, start_of(X, k))
    labels, n_iter = plain_lloyd(X, start_of(X, k))
    assert_array_equal(result.labels, labels)
    assert result.n_iter == n_iter


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_path_gives_the_papers_transfers(name, force):
    X, k = PROBLEMS[name]
    result = assert_same_bits_on(PATHS, force, "hartigan-wong", X, start_of(X, k))
    expected = kmns.reference.as136(X, start_of(X, k))
    assert_array_equal(result.labels, expected.labels)
    assert result.n_iter == expected.n_iter


@pytest.mark.parametrize("kind", [None, "zeros", "skewed"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_path_ends_where_no_move_gains(name, kind, force):
    X, k = PROBLEMS[name]
    weights = weights_of(kind, len(X))
    result = assert_same_bits_on(PATHS[::3], force, "auto", X, start_of(X, k), weights=weights)
    assert_hartigan_optimal(X, result, weights)


def test_every_path_gives_plain_spherical_lloyd(force):
    X, k = PROBLEMS["odd-columns"]
    result = assert_same_bits_on(PATHS, force, "lloyd", X, X[:k], metric="cosine")
    assert_array_equal(result.labels, plain_lloyd(X, X[:k], "cosine")[0])


@pytest.mark.parametrize(("fit", "kind"), [("auto", "skewed"), ("hartigan-wong", None)])
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_path_ends_where_no_spherical_move_gains(name, fit, kind, force):
    X, k = PROBLEMS[name]
    options = {"weights": weights_of(kind, len(X)), "metric": "cosine"}
    result = assert_same_bits_on(PATHS[::5], force, fit, X, start_of(X, k), **options)
    assert_hartigan_optimal(X, result, **options)


@pytest.mark.parametrize("columns", [2, 36])
def test_over_a_thousand_clusters_match_the_oracles(columns, force):
    """These fill several words of slots, and several strides of contenders."""
    X = noise(2000, 2) @ noise(2, columns, seed=1)
    start = distinct_rows(X, 1100)
    paths = [layout | SCHEDULES[-1] for layout in LAYOUTS if layout["groups"] == MANY][::5]
    result = assert_same_bits_on(paths, force, "lloyd", X, start)
    assert_array_equal(result.labels, plain_lloyd(X, start)[0])
    for fit in ["auto", "hartigan-wong"]:
        assert_hartigan_optimal(X, assert_same_bits_on(paths, force, fit, X, start))


def test_block_of_any_length_can_be_forced(force):
    X = blobs(40_000, 2, 3)
    assert_same_bits_on([{"block": MANY}], force, "hartigan-wong", X, X[:3])


@pytest.mark.parametrize("expand", [0, 1])
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_query_path_gives_the_nearest_centres(name, expand, force):
    X, k = PROBLEMS[name]
    centers, answers = start_of(X, k).astype(float), set()
    table = cost_table(X, centers)
    for query, (steps, threads) in itertools.product(QUERIES, [(1, 3), (3, 1)]):
        force(**QUERIES[query], expand=expand, steps=steps)
        in_parts = X.shape[1] >= 8 and query != "direct"  # Or else squares are exact
        rows = _core.Rows(X, threads=threads)
        assert_nearest(X, centers, _core.label(rows, centers))
        for count in [1, 2, 3, min(k, _core.MOST_RANKED)]:
            nearest, squares = _core.rank(rows, centers, count)
            assert_allclose(squares, np.sort(table)[:, :count], rtol=1e-14 * in_parts)
            assert_array_equal(np.take_along_axis(table, nearest, 1), np.sort(table)[:, :count])
            if in_parts or X.shape[1] < 8:
                answers.add((count, digest(nearest, squares)))
        assert_allclose(kmns.Model(centers).transform(X), np.sqrt(table), rtol=1e-12 * expand)
    assert len(answers) == 4


@pytest.mark.parametrize("kind", [None, "skewed"])
@pytest.mark.parametrize("name", ["plane", "odd-columns", "long-rows", "apart"])
def test_seeding_is_greedy_at_any_pause_and_thread_count(name, kind, force):
    X, k = PROBLEMS[name]
    weights = np.ones(len(X)) if kind is None else weights_of(kind, len(X))
    draws, answers = np.random.default_rng(0).random((k, _core.TRIALS)), set()
    for steps, threads in [(MANY, 1), (1, 3), (3, 1)]:
        force(steps=steps)
        rows = rows_to_fit(X, threads=threads)
        seeds = _core.add_seeds(rows, np.arange(len(X)), weights, draws, np.array([5]), 0)
        answers.add(digest(seeds))
    assert_greedy_seeds(X, weights, draws, seeds)
    assert len(answers) == 1


# Forcing must show somewhere, or the tests above would try one path many times.


def test_each_layout_takes_its_own_memory(force):
    sizes = set()
    for layout in LAYOUTS:
        force(**layout)
        sizes.add(ANY_FORTRAN.run_bytes(130, 110, 40, 4 * 110 + 24, True, False, False, 1))
    assert len(sizes) == len(LAYOUTS)


def test_each_query_path_takes_its_own_memory(force):
    sizes = set()
    for query in QUERIES.values():
        force(**query)
        sizes.add(ANY_FORTRAN.query_bytes(130, 110, 40, 1, True, False, 1))
    assert len(sizes) == len(QUERIES)


def test_expanding_the_square_moves_last_digits(force):
    X, tables = noise(50, 9), set()
    for expand in [0, 1]:
        force(expand=expand)
        tables.add(digest(kmns.Model(X[:5]).transform(X)))
    assert len(tables) == 2


def test_steps_blocks_and_handover_set_the_number_of_calls(force, monkeypatch):
    (X, k), calls = PROBLEMS["apart"], []

    def advance_run(*arguments):
        calls.append(None)
        return ANY_FORTRAN.advance_run(*arguments)

    spy = SimpleNamespace(**vars(ANY_FORTRAN) | {"advance_run": advance_run})
    monkeypatch.setitem(FORTRAN, X.dtype, spy)

    def count(steps=1, block=1, handover=0):
        calls.clear()
        force(steps=steps, block=block, handover=handover)
        kmns.kmeans(X, init=start_of(X, k), threads=1)
        return len(calls)

    assert count() > len(X) > 2 * count(steps=3)
    assert count() > count(block=7) > count(block=MANY) > count(block=MANY, handover=1)


def test_unknown_path_is_refused():
    assert not ANY_FORTRAN.force_path("no such path", 1)
