"""Short cuts save work, which is counted here, and change no result."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import cost_table, plain_lloyd
from support.workloads import integers, noise, weights_of

import kmns
import kmns.dask
from kmns import _core
from kmns._fit import median_run
from kmns._fit.medians import Median
from kmns._fit.repair import repair
from kmns._input.rows import rows_to_fit
from kmns._metrics import EUCLIDEAN


@pytest.fixture
def calls(monkeypatch):
    """The name, rows and centres of each call to a kernel that takes distances."""
    seen = []

    def watch(name):
        kernel = getattr(_core, name)

        def watched(rows, centers, *arguments):
            seen.append((name, len(rows.values), len(centers)))
            return kernel(rows, centers, *arguments)

        monkeypatch.setattr(_core, name, watched)

    for name in ["squares", "label", "rank", "Workspace"]:
        watch(name)
    return seen


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_few_distinct_rows_meet_no_copies_of_centres(init, calls):
    X = noise(20, 8)[np.arange(20_000) % 20]
    with pytest.warns(kmns.FewDistinctRowsWarning):
        assert kmns.kmeans(X, 200, init=init, rng=0).inertia == 0
    assert sum(n * k for name, n, k in calls if name != "squares") < 200 * len(X)


@pytest.mark.filterwarnings("ignore::kmns.ConvergenceWarning")
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("distinct", [300, 60_000])
def test_many_empty_clusters_take_few_passes(distinct, chunked, calls):
    X = noise(distinct, 16)[np.arange(60_000) % distinct]
    fit, data = (kmns.dask.kmeans, da.from_array(X, (30_000, -1))) if chunked else (kmns.kmeans, X)
    assert fit(data, init=np.zeros((200, 16)), max_iter=1).sizes.min() > 0
    assert sum(n for _, n, _ in calls if n >= 30_000) < 20 * len(X)


@pytest.mark.parametrize(
    "X",
    [noise(30_000, 2), integers(9000, 7, 3), integers(5000, 40, 2), noise(90, 5).repeat(200, 0)],
    ids=["plane", "lattice", "binary", "repeats"],
)
def test_idle_centres_go_to_the_costliest_rows_in_turn(X):
    weights = weights_of("zeros", len(X))
    expected = [X[weights > 0][0]]
    costs = np.where(weights > 0, np.inf, -np.inf)
    while len(expected) < 60:
        costs = np.minimum(costs, cost_table(X, expected[-1:])[:, 0])
        expected.append(X[costs.argmax()])
    start = np.tile(expected[0], (60, 1))
    assert_array_equal(repair(rows_to_fit(X, weights), EUCLIDEAN, start)[0], expected)


def test_manhattan_steps_measure_and_sort_few_rows(calls, monkeypatch):
    X, sorted_rows = np.random.default_rng(0).random((20_000, 8)), []

    def watched(rows, members):
        sorted_rows.append(len(members))
        return Median(rows, members)

    monkeypatch.setattr(median_run, "Median", watched)
    result = kmns.kmeans(X, init=X[:5], metric="manhattan")
    assert sum(n for _, n, _ in calls) < 0.3 * result.n_iter * len(X)
    assert sum(sorted_rows) < 0.3 * result.n_iter * len(X)
    labels, n_iter = plain_lloyd(X, X[:5], "manhattan")
    assert_array_equal(result.labels, labels)
    assert result.n_iter == n_iter


@pytest.mark.parametrize("kind", [None, "counts", "fractions", "skewed"])
@pytest.mark.parametrize("levels", [2, 50, 10**9])
def test_median_that_follows_moves_equals_a_fresh_one(levels, kind):
    rng = np.random.default_rng(0)
    rows = rows_to_fit(integers(6000, 4, levels), weights_of(kind, 6000))
    inside = rng.random(6000) < 0.5
    median, followed = Median(rows, np.flatnonzero(inside)), 0
    for _ in range(100):
        movers = rng.choice(6000, rng.integers(1, 40), replace=False)
        inside[movers] ^= True
        fresh = Median(rows, np.flatnonzero(inside))
        if median.follow(movers[~inside[movers]], movers[inside[movers]]):
            assert_array_equal(median.center, fresh.center)
            followed += 1
        else:
            median = fresh
    assert followed > 50


def test_sums_of_no_rows_are_zero(monkeypatch):
    """A chunk whose rows all have weight 0 has no border rows to sum."""
    rows, labels = _core.Rows(np.zeros((0, 3))), np.zeros(0, np.int32)
    monkeypatch.setattr(np, "empty", lambda shape, *_: np.full(shape, np.nan))
    sums = _core.ClusterSums.of(rows, labels, 2)
    assert_array_equal(sums.by_column(), np.zeros((2, 3)))
    assert sums.empty_clusters().tolist() == [0, 1]
