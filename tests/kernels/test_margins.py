"""Rows a hair's breadth either side of a decision, where each margin in docs/error-bounds.md must
hold. The checked build also holds the bounds themselves to the true distances."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import (
    assert_greedy_seeds,
    assert_hartigan_optimal,
    assert_nearest,
    cost_table,
)
from support.paths import QUERIES, every_width, name_of
from support.workloads import far_apart, noise

import kmns
from kmns import _core
from kmns._fit.margins import Margins
from kmns._input.rows import rows_to_fit

HAIRS = np.outer(10.0 ** -np.arange(3, 17), [1, -1]).ravel()


def beside(X, distance):
    """Adds a distant column, so that no shift of the screen can bring every row near its origin."""
    return np.c_[X, far_apart(np.zeros((len(X), 1)), distance)]


PLACINGS = {
    "plain": lambda X: X,
    "offset": lambda X: X + 1e6,
    "far-halves": lambda X: beside(X, 1e4),
    "huge": lambda X: X * 1e140,
    "tiny": lambda X: X * 1e-135,
    "fill-value": lambda X: np.r_[X[:1] * 0 + 1e37, X[1:]],
}
LAYOUTS = [
    {"bits": 0, "groups": 1, "rows_in_lanes": 1, "quantize": 0},
    {"bits": 0, "groups": 3, "rows_in_lanes": 1, "quantize": 1},
    {"bits": 0, "groups": 3, "rows_in_lanes": 0, "quantize": 1, "fine_slots": 0},
    {"bits": 0, "groups": 3, "rows_in_lanes": 0, "quantize": 0, "fine_slots": 48},
    {"bits": 16, "groups": 3, "quantize": 1, "fine_slots": 48},
    {"bits": 16, "groups": 1, "quantize": 0},
    {"bits": 8, "groups": 3, "quantize": 1, "fine_slots": 0},
    {"bits": 8, "groups": 3, "quantize": 0, "fine_slots": 48},
]
every_placing = pytest.mark.parametrize("placing", PLACINGS)


def near_borders(centers, count, rng):
    """Rows by the midpoint of a centre and its nearest neighbour."""
    chosen = rng.integers(len(centers), size=count)
    one, other = centers[chosen], centers[cost_table(centers, centers).argsort()[chosen, 1]]
    return one + (other - one) * (0.5 + rng.choice(HAIRS, (count, 1)))


def assert_every_query_finds_the_nearest(X, centers, force):
    for query in QUERIES.values():
        force(**query, expand=0)
        assert_nearest(X, centers, _core.label(_core.Rows(X), centers))
        for count in {2, min(12, len(centers) - 1)}:
            assert_nearest(X, centers, _core.rank(_core.Rows(X), centers, count)[0])


@every_placing
@pytest.mark.parametrize(("columns", "k"), [(1, 5), (2, 300), (9, 17), (130, 8), (700, 3)])
def test_rows_by_a_border_get_their_nearest_centre(columns, k, placing, force):
    centers = PLACINGS[placing](noise(k, columns))
    X = near_borders(centers, 100, np.random.default_rng(0))
    assert_every_query_finds_the_nearest(X, centers, force)


@pytest.mark.parametrize("columns", [64, 1000])
def test_rows_whose_roundings_all_point_one_way_get_their_nearest_centre(columns, force):
    """Equal columns err alike, which comes far nearer the bounds than random ones do."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        line = rng.standard_normal((5, 1))
        X, centers = (part.repeat(columns, 1) for part in (near_borders(line, 40, rng), line))
        force(**QUERIES["float32"])
        labels = _core.label(_core.Rows(X), centers)
        assert_nearest(X, centers, labels)
        for query in ["int16", "int8"]:
            force(**QUERIES[query])
            assert_array_equal(_core.label(_core.Rows(X), centers), labels)


@every_width
def test_rows_whose_digits_all_err_one_way_get_their_nearest_centre(width, force):
    """Two columns vary the digits, which all the copies of one then round alike."""
    rng = np.random.default_rng(0)
    for _ in range(100):
        plane = rng.standard_normal((40, 2)) * [1, 3]
        X, centers = (part.repeat([63, 1], 1) for part in (near_borders(plane, 400, rng), plane))
        force(**QUERIES["direct"])
        expected = _core.label(_core.Rows(X, threads=1), centers)
        force(**QUERIES[f"int{width}"])
        assert_array_equal(_core.label(_core.Rows(X, threads=1), centers), expected)


def test_centres_beyond_the_screens_box_keep_their_order(force):
    centers = np.r_[noise(9, 3), 1e30 * noise(4, 3), 1e100 * noise(3, 3)][::-1].copy()
    centers[[0, 7, -1]] = centers[[8, 9, 10]] + 1  # The screen's origin comes from these
    X = noise(200, 3, seed=1) * np.logspace(0, 110, 200)[:, None]
    assert_every_query_finds_the_nearest(X, centers, force)


@pytest.mark.parametrize("size", [1e-158, 1e-162, 1e-166])
def test_screen_separates_no_centres_whose_squares_underflow_to_a_tie(size, force):
    assert_every_query_finds_the_nearest(size * noise(60, 2), size * noise(6, 2, seed=1), force)


def test_fit_is_the_papers_when_squares_within_a_group_underflow():
    for seed in range(10):
        X = np.r_[1e-161 * noise(60, 2, seed), 1e-139 * (3 + noise(5, 2))]
        start = X[[0, 1, 2, -1]]
        assert_array_equal(kmns.as136(X, start).labels, kmns.reference.as136(X, start).labels)


def test_long_row_is_decided_by_its_squares_in_column_order():
    """After a first term of 1, such a sum drops every term of one centre and doubles the other's.
    Sums in parts do not, and put the two in the other order by more than 1e-9."""
    centers = np.empty((2, 6_000_000))
    centers[:] = np.sqrt(np.array([[0.99], [1.01]]) * 2.0**-53)
    centers[:, 0] = np.sqrt(1 + 1.3e-9), 1
    assert np.diff([np.cumsum(center**2)[-1] for center in centers]) > 0
    assert _core.label(_core.Rows(np.zeros((1, centers.shape[1]), np.float32)), centers) == 0


@pytest.mark.parametrize("columns", [4, 30, 500])
def test_expanded_square_keeps_its_digits_where_it_cancels_most(columns, force):
    force(expand=1)
    centers = noise(15, columns)
    X = np.tile(centers, (10, 1)) + noise(150, columns, 1) * np.logspace(0, -4, 150)[:, None]
    X = np.r_[X, near_borders(centers, 100, np.random.default_rng(0))]
    model = kmns.Model(centers)
    assert_allclose(model.transform(X), np.sqrt(cost_table(X, centers)), rtol=1e-13)
    assert_allclose(model.transform(X, np.float32), np.sqrt(cost_table(X, centers)), rtol=2e-5)
    assert_nearest(X, centers, model.nearest(X, 1)[0])


def lloyd_steps(X, weights, start, count):
    """The centres that each of so many iterations starts from, and the labels that it gives."""
    run, centers = _core.Workspace(rows_to_fit(X, weights), start), start
    for iteration in range(1, count + 1):
        ending = run.advance(False, iteration)
        yield centers, run.partition()[1]
        if ending != _core.Ifault.ITERATION_LIMIT:
            return
        centers = run.clusters()[0]


@every_placing
@pytest.mark.parametrize(("columns", "k"), [(1, 4), (1, 40), (17, 4), (64, 40)])
def test_lloyd_skips_no_row_that_a_border_has_just_passed(columns, k, placing, force):
    """On a line the triangle inequality is tight. Rows of no weight leave the centres' course."""
    rng = np.random.default_rng(0)
    X = PLACINGS[placing](np.sort(rng.random((200, 1)), axis=0) * noise(1, columns))
    start = X[:k].copy()
    course = [centers for centers, _ in lloyd_steps(X, None, start, 10)]
    assert len(course) > 5
    probes = np.concatenate([near_borders(centers, 25, rng) for centers in course])
    X, weights = np.r_[X, probes], np.r_[np.ones(len(X)), np.zeros(len(probes))]
    expected = [cost_table(X, centers).argmin(axis=1) for centers in course]
    for layout in LAYOUTS:
        force(**layout)
        steps = lloyd_steps(X, weights, start, len(course))
        assert_array_equal(
            [labels for _, labels in steps][: len(course) - 1], expected[:-1], name_of(layout)
        )


def at_break_even(hair, near, far, weight=1.0):
    """Where on [0, 1] a row gains nothing by leaving weight `near` at 0 for weight `far` at 1."""
    return (1 + hair) / (1 + np.sqrt(near / (near + weight) * (far + weight) / far))


def pairs_of_clusters(positions, columns, placing):
    """For each position, distant from the others: a point at 0, one at 1, and one there."""
    line = np.array([[0, 1, position] for position in positions])
    line += 8 * np.arange(len(line))[:, None]
    X = line.reshape(-1, 1) * noise(1, columns)
    if placing == "far-halves":  # Whole pairs must stay together
        return np.c_[X, beside(line[:, :0], 1e4).repeat(3, axis=0)]
    return PLACINGS[placing](X)


def start_between(X):
    """Centres that give each pair's third point to the first."""
    return np.stack([(X[0::3] + X[2::3]) / 2, X[1::3]], axis=1).reshape(-1, X.shape[1])


@every_placing
@pytest.mark.parametrize("columns", [1, 20])
def test_rows_by_break_even_make_the_papers_transfers(columns, placing, force):
    X = pairs_of_clusters([at_break_even(hair, 2, 3) for hair in HAIRS], columns, placing)
    X, start = X.repeat([2, 3, 1] * len(HAIRS), axis=0), start_between(X)
    if placing == "fill-value":
        start[0] = X[0]
    expected = kmns.reference.as136(X, start).labels
    for layout, block in itertools.product(LAYOUTS, [5, 1000]):
        force(**layout, block=block)
        assert_array_equal(kmns.as136(X, start).labels, expected)


@every_placing
@pytest.mark.parametrize("weight", [1, 1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize("columns", [1, 20])
def test_weighted_rows_by_break_even_move_if_they_gain(columns, weight, placing, force):
    """The lighter the row, the less of its margin goes to the clusters' floors."""
    X = pairs_of_clusters([at_break_even(hair, 2, 3, weight) for hair in HAIRS], columns, placing)
    weights = np.tile([2, 3, weight], len(HAIRS))
    for layout, algorithm in itertools.product(LAYOUTS, ["auto", "hartigan-wong"]):
        force(**layout)
        result = kmns.kmeans(X, init=start_between(X), weights=weights, algorithm=algorithm)
        assert_hartigan_optimal(X, result, weights)


@pytest.mark.parametrize(("size", "trials"), [(8, 300), (30, 100)])
def test_clusters_that_lose_weight_without_moving_draw_the_papers_transfers(size, trials):
    """Centres in one tight clump trade its rows, and grow cheaper for distant rows to join."""
    rng = np.random.default_rng(0)
    for _ in range(trials):
        clumps = rng.standard_normal((3, 1, 2)) + 1e-4 * rng.standard_normal((3, size, 2))
        loose = rng.standard_normal((size, 2))
        start = np.r_[clumps[0, :3], clumps[1, :2], clumps[2, :2], loose[:2]]
        X = rng.permutation(np.r_[clumps.reshape(-1, 2), loose])
        result, expected = kmns.as136(X, start, threads=1), kmns.reference.as136(X, start)
        assert_array_equal(result.labels, expected.labels)
        assert result.n_iter == expected.n_iter


@pytest.mark.parametrize("weight", [1, 1e-6])
@pytest.mark.parametrize("size", [3, 40, 3000])
def test_handover_passes_no_row_that_gains(size, weight):
    for hair in HAIRS[np.abs(HAIRS) > 1e-11]:
        X = np.array([[0], [1], [at_break_even(hair, size, size)]]).repeat([size, size, 1], axis=0)
        result = kmns.kmeans(X, init=[[0.25], [1]], weights=np.full(len(X), weight))
        assert result.labels[-1] == (hair > 0)


@pytest.mark.parametrize("placing", ["plain", "offset", "far-halves", "huge", "tiny"])
def test_seeding_tells_apart_gains_that_differ_by_a_hair(placing):
    """The corners of a simplex are all equally far apart, and its edges' midpoints on borders."""
    rng = np.random.default_rng(0)
    for hair in HAIRS[HAIRS > 0]:
        corners = np.linalg.qr(rng.standard_normal((12, 12)))[0] + hair * noise(12, 12)
        X = PLACINGS[placing](np.r_[corners, near_borders(corners, 12, rng)])
        weights = np.r_[np.ones(12), np.full(12, 1e-6)]
        draws = rng.random((9, _core.TRIALS))
        seeds = _core.add_seeds(rows_to_fit(X), np.arange(24), weights, draws, np.array([0]), 0)
        assert_greedy_seeds(X, weights, draws, seeds)


def test_seeding_is_greedy_when_weighted_gains_underflow():
    X, weights = 1e-110 * noise(200, 3), np.full(200, 1e-100)
    draws = np.random.default_rng(0).random((20, _core.TRIALS))
    seeds = _core.add_seeds(rows_to_fit(X), np.arange(200), weights, draws, np.array([0]), 0)
    assert_greedy_seeds(X, weights, draws, seeds)


@pytest.mark.parametrize("placing", ["plain", "offset", "huge", "tiny"])
@pytest.mark.parametrize("columns", [1, 7, 200])
def test_manhattan_skips_no_row_that_a_border_has_just_passed(columns, placing):
    rng = np.random.default_rng(0)
    line = (np.array([[0], [1]]) + np.cumsum(rng.random((12, 1, 1)) / 50, axis=0)) * noise(
        1, columns
    )
    course = PLACINGS[placing](line)
    X = np.concatenate([near_borders(centers, 100, rng) for centers in course])
    margins = Margins(_core.Rows(X), course[0])
    for centers in course:
        expected = cost_table(X, centers, "manhattan").argmin(axis=1)
        assert_array_equal(margins.label(centers), expected)
