"""Rounding long rows to 8 or 16 bits changes no decision, however little their digits tell."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import assert_hartigan_optimal, assert_nearest, bits, plain_lloyd
from support.paths import QUERIES, every_width
from support.workloads import (
    FITS,
    blobs,
    distinct_rows,
    far_apart,
    integers,
    noise,
    weights_of,
    with_fill_values,
)

import kmns
from kmns import _core
from kmns._core.variants import ANY_FORTRAN

LONGEST = 2**14


def flat(n, d):
    """Rows near a plane, which keep moving until long after 8 bits have given way to 16."""
    return noise(n, 2) @ noise(2, d, seed=1) + 0.01 * noise(n, d, seed=2)


DATA = {
    "flat": flat,
    "noise": noise,
    "binary": lambda n, d: integers(n, d, 2),
    "one-wide-column": lambda n, d: flat(n, d) * np.r_[1e4, np.ones(d - 1)],
    "uneven-lengths": lambda n, d: flat(n, d) * np.logspace(-6, 6, n)[:, None],
    "far-by-1e3": lambda n, d: far_apart(flat(n, d), 1e3),
    "far-by-1e7": lambda n, d: far_apart(flat(n, d), 1e7),
    "far-by-1e10": lambda n, d: far_apart(flat(n, d), 1e10),
    "fill-values": lambda n, d: with_fill_values(flat(n, d), 9.97e36, -1e22),
    "huge": lambda n, d: 1e140 * flat(n, d),
    "tiny": lambda n, d: 1e-135 * flat(n, d),
}
every_kind = pytest.mark.parametrize("kind", DATA)


@every_kind
@pytest.mark.parametrize(("d", "k"), [(64, 5), (67, 37)])
def test_fits_have_the_float32_screens_bits(d, k, kind, force):
    X = DATA[kind](300, d)
    start, weights = distinct_rows(X, k), weights_of("skewed", len(X))

    def fits():
        results = [fit(X, start) for fit in FITS.values()]
        results.append(kmns.kmeans(X, init=start, weights=weights))
        return [bits(result) for result in results]

    force(bits=0)
    expected = fits()
    for width in [8, 16]:
        for groups in [1, 3]:
            force(bits=width, groups=groups)
            assert fits() == expected, (width, groups)


@every_kind
@every_width
def test_queries_rank_as_brute_force_does(width, kind, force):
    X = DATA[kind](200, 67)
    centers = np.r_[X[7:8], distinct_rows(X, 69)]
    force(**QUERIES[f"int{width}"])
    assert_nearest(X, centers, _core.label(_core.Rows(X), centers))
    for count in [1, 2, 3, 17, _core.MOST_RANKED]:
        assert_nearest(X, centers, _core.rank(_core.Rows(X), centers, count)[0])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("steps", [1, 10**6])
def test_lloyd_is_plain_before_and_after_8_bits_give_way_to_16(steps, metric, force):
    X = flat(900, 70).astype(np.float32)
    labels, n_iter = plain_lloyd(X, X[:20], metric)
    assert n_iter > 10
    force(bits=8, steps=steps)
    result = kmns.kmeans(X, init=X[:20], metric=metric, algorithm="lloyd", threads=3)
    assert_array_equal(result.labels, labels)
    assert result.n_iter == n_iter


def test_transfers_are_the_papers_before_and_after_8_bits_give_way_to_16(force):
    X = noise(500, 64)
    expected = kmns.reference.as136(X, X[:20])
    assert expected.n_iter > 5
    force(bits=8)
    assert_array_equal(kmns.as136(X, X[:20]).labels, expected.labels)


def test_default_call_with_many_centres_has_the_float32_screens_bits(force):
    X, results = blobs(1600, 64, 300).astype(np.float32), []
    for width in [0, 8, 16]:
        force(bits=width)
        results.append(kmns.kmeans(X, 520, rng=0, threads=1))
    assert bits(results[0]) == bits(results[1]) == bits(results[2])
    assert_hartigan_optimal(X, results[0])


@every_width
def test_ties_among_thousands_of_centres_go_to_the_first(width, force):
    X, centers = integers(60, 64, 2), integers(2100, 64, 2, seed=1)
    force(**QUERIES[f"int{width}"])
    assert_nearest(X, centers, _core.label(_core.Rows(X), centers))
    assert_nearest(X, centers, _core.rank(_core.Rows(X), centers, 5)[0])


@every_width
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf, 1e300])
def test_row_with_no_finite_distance_gets_no_centre_and_disturbs_no_other(value, width, force):
    X, centers = noise(50, 70), noise(30, 70, seed=1)
    X[3], X[20, 0], X[49, -1] = value, value, value
    force(**QUERIES[f"int{width}"])
    for nearest in _core.label(_core.Rows(X), centers), _core.rank(_core.Rows(X), centers, 3)[0]:
        assert (nearest[[3, 20, 49]] == -1).all()
        assert_nearest(np.delete(X, [3, 20, 49], 0), centers, np.delete(nearest, [3, 20, 49], 0))
    with pytest.raises(kmns.InputError, match="row 3"):
        kmns.Model(centers).predict(X)


@every_width
@pytest.mark.parametrize("columns", [2, 3, 64, LONGEST])
def test_greatest_dot_products_do_not_overflow(columns, width, force):
    """Equal columns give the longest digits, and rows in line with a centre the greatest sums."""
    centers, X = np.arange(-2.0, 3)[:, None], np.linspace(-2.9, 2.9, 12)[:, None]
    force(**QUERIES[f"int{width}"])
    nearest = _core.rank(_core.Rows(X.repeat(columns, 1)), centers.repeat(columns, 1), 2)[0]
    assert_nearest(X, centers, nearest)


@pytest.mark.parametrize(("columns", "layouts"), [(LONGEST, 3), (LONGEST + 1, 1)])
def test_longer_rows_are_left_to_the_float32_screen(columns, layouts, force):
    runs, queries = set(), set()
    for width in [0, 8, 16]:
        force(bits=width)
        runs.add(ANY_FORTRAN.run_bytes(100, columns, 40, 32, True, False, False, 1))
        queries.add(ANY_FORTRAN.query_bytes(100, columns, 40, 1, False, False, 1))
    assert len(runs) == len(queries) == layouts


@every_width
def test_work_arrays_take_at_most_32_bytes_for_each_value_of_a_centre(width, force):
    k, d = 65_536, 768
    force(bits=width)
    assert ANY_FORTRAN.run_bytes(k + 1, d, k, 32, False, False, False, 8) <= 32 * k * d
    assert ANY_FORTRAN.query_bytes(k + 1, d, k, 1, False, False, 8) <= 32 * k * d
