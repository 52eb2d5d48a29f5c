"""Fits of sparse rows keep the guarantees of dense ones."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.checks import (
    assert_consistent,
    assert_hartigan_optimal,
    assert_same_partition,
    bits,
    cost_table,
)
from support.documents import documents, with_column
from support.probes import assert_ctrl_c_ends, traced_peak
from support.workloads import groups

import kmns

X = documents()
DENSE = X.toarray()
N = len(DENSE)
every_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])
WEIGHTS = {
    "none": None,
    "counts": np.random.default_rng(0).integers(0, 4, N).astype(float),
    "wide": 10 ** np.random.default_rng(0).uniform(-4, 4, N),
}


@every_metric
@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("init", ["auto", "k-means++", "random"])
@pytest.mark.parametrize("k", [3, 70])
def test_no_single_move_lowers_inertia(k, init, weights, metric):
    result = kmns.kmeans(X, k, init=init, weights=weights, metric=metric, rng=0)
    assert result.converged
    assert_consistent(DENSE, result, weights, metric)
    assert_hartigan_optimal(DENSE, result, weights, metric)


@every_metric
@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("k", [1, 5, 60])
def test_lloyd_gives_the_dense_labels(k, weights, metric):
    start = DENSE[:k] + 0.01 * np.random.default_rng(0).random((k, X.shape[1]))
    options = {"init": start, "algorithm": "lloyd", "weights": weights, "metric": metric}
    found, expected = kmns.kmeans(X, **options), kmns.kmeans(DENSE, **options)
    assert_array_equal(found.labels, expected.labels)
    assert found.n_iter == expected.n_iter
    assert_allclose(found.centers, expected.centers, rtol=1e-13)
    assert kmns.kmeans(X, **options | {"algorithm": "auto"}).inertia <= found.inertia


@every_metric
@pytest.mark.parametrize("k", [4, 50])
def test_threads_pauses_and_precision_change_no_bit(k, metric, force):
    narrow = documents(5000).astype(np.float32)
    options = {"metric": metric, "rng": 0}
    expected = bits(kmns.kmeans(narrow.astype(float), k, threads=1, **options))
    force(steps=1)
    assert bits(kmns.kmeans(narrow, k, threads=3, **options)) == expected


@pytest.mark.parametrize("offset", [2e3, 1e9, 1e13])
@pytest.mark.parametrize("share", [1.0, 0.5])
@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_a_large_offset_costs_no_accuracy(algorithm, share, offset):
    rng = np.random.default_rng(0)
    shifted = with_column(X, (offset + rng.normal(size=N)) * (rng.random(N) < share))
    dense = shifted.toarray()
    result = kmns.kmeans(shifted, 12, algorithm=algorithm, rng=0)
    assert_consistent(dense, result)
    if algorithm == "auto":
        assert_hartigan_optimal(dense, result)
    table = cost_table(dense, result.centers)
    assert_allclose(result.transform(shifted) ** 2, table, rtol=1e-12)
    assert_array_equal(result.predict(shifted), table.argmin(axis=1))


@pytest.mark.parametrize("values", [-450, 300])
@pytest.mark.parametrize("weights", [-320, 0, 320])
def test_scales_by_powers_of_two_change_no_label(values, weights):
    counts = WEIGHTS["counts"]
    expected = kmns.kmeans(X, 8, weights=counts, rng=0)
    found = kmns.kmeans(
        X * 2.0**values, 8, weights=counts * 2.0**weights, init=expected.centers * 2.0**values
    )
    assert_array_equal(found.labels, expected.labels)
    assert_array_equal(found.centers, expected.centers * 2.0**values)


def test_huge_rows_leave_no_trace_in_clusters_that_they_pass_through():
    fills = np.zeros(N)
    fills[[3, 50, 99]] = 1e37, 3.3e30, 7.7e22
    spoiled = with_column(X, fills)
    result = kmns.kmeans(spoiled, init=spoiled[10:18], algorithm="hartigan-wong")
    assert_consistent(spoiled.toarray(), result)
    assert_hartigan_optimal(spoiled.toarray(), result)


@every_metric
def test_weights_of_any_range_end_consistently(metric):
    weights = 10 ** np.random.default_rng(0).uniform(-150, 90, N)
    assert_consistent(
        DENSE, kmns.kmeans(X, 9, weights=weights, metric=metric, rng=0), weights, metric
    )


@every_metric
@pytest.mark.parametrize("init", ["auto", "k-means++", "random"])
def test_too_few_distinct_rows(init, metric):
    repeats = X[np.arange(60) % 4]
    if metric == "cosine":
        repeats = repeats * np.linspace(1, 9, 60)[:, None]
    with pytest.warns(kmns.FewDistinctRowsWarning, match="only 4 distinct"):
        result = kmns.kmeans(repeats, 6, init=init, metric=metric, refine=True, rng=0)
    assert result.inertia <= (1e-28 if metric == "cosine" else 0)


@every_metric
@pytest.mark.filterwarnings("ignore::kmns.FewDistinctRowsWarning")
def test_runs_end_at_an_optimum_among_many_ties(metric):
    rng = np.random.default_rng(0)
    for init in ["auto", "random"] * 50:
        rows = rng.integers(-1, 2, (40, rng.integers(2, 6))) * 0.1
        rows = rows[rows.any(axis=1)]
        k = rng.integers(2, 16)
        result = kmns.kmeans(sparse.csr_array(rows), k, init=init, metric=metric, rng=rng)
        if result.sizes.all():
            assert_consistent(rows, result, metric=metric)
            assert_hartigan_optimal(rows, result, metric=metric)


def test_equal_rows_are_their_own_centre():
    result = kmns.kmeans(X[np.arange(N) % 5], 5, weights=WEIGHTS["wide"], rng=0)
    assert result.inertia == 0


def test_a_matrix_without_values_and_a_cluster_for_each_row():
    assert kmns.kmeans(sparse.csr_array((5, 3)), 1).inertia == 0
    assert kmns.kmeans(X[:30], 30, rng=0).inertia == 0


@every_metric
def test_idle_centres_are_given_work(metric):
    result = kmns.kmeans(X, init=X[[0, 0, 0, 1]], metric=metric)
    assert_consistent(DENSE, result, metric=metric)


def test_opposite_rows_have_a_unit_centre():
    result = kmns.kmeans(sparse.csr_array([[1.0, 0], [-1, 0]]), 1, metric="cosine")
    assert (np.linalg.norm(result.centers), result.inertia) == (1, 2)


def test_the_default_start_finds_separate_groups():
    rows, truth = groups(50 * np.eye(12), 30, 1.0)
    result = kmns.kmeans(sparse.csr_array(rows), 12, rng=0)
    assert_same_partition(result.labels, truth)


@pytest.mark.parametrize("weights", [None, WEIGHTS["counts"]], ids=["none", "counts"])
def test_seeds_from_a_sample_miss_no_far_row(weights, tune):
    tune(SMALLEST_SPARSE_SAMPLE=50, SAMPLED_PER_SPARSE_SEED=4)
    far, values = np.flatnonzero(WEIGHTS["counts"])[:2], np.zeros(N)
    values[far] = 1e3, -1e3
    result = kmns.kmeans(with_column(X, values), 4, weights=weights, rng=0)
    assert not result.costs[far].any()


@every_metric
@pytest.mark.parametrize("refine", [True, 5])
def test_refine_lowers_inertia(refine, metric):
    options = {"init": X[:15], "metric": metric, "weights": WEIGHTS["counts"], "rng": 0}
    result = kmns.kmeans(X, refine=refine, **options)
    assert result.inertia < kmns.kmeans(X, **options).inertia
    assert_consistent(DENSE, result, WEIGHTS["counts"], metric)
    assert_hartigan_optimal(DENSE, result, WEIGHTS["counts"], metric)


@every_metric
def test_progress_falls_to_the_result(metric):
    records = []
    result = kmns.kmeans(X, init=X[:8], metric=metric, progress=records.append)
    assert [record.iteration for record in records] == list(range(1, result.n_iter + 1))
    assert (records[0].stage, records[-1].stage) == ("lloyd", "hartigan-wong")
    assert all(a.inertia >= b.inertia for a, b in itertools.pairwise(records))
    assert records[-1].inertia == pytest.approx(result.inertia, rel=1e-13)


def test_runs_stop_short_when_told():
    with pytest.warns(kmns.ConvergenceWarning):
        assert_consistent(DENSE, kmns.kmeans(X, 8, max_iter=1, rng=0))
    assert kmns.kmeans(X, init=X[:8], tol=0.5).stop_reason == "tol"
    stopped = kmns.kmeans(X, 8, refine=True, rng=0, progress=lambda now: now.stage == "refine")
    assert stopped.stop_reason == "callback"
    assert_consistent(DENSE, stopped)


def test_more_starts_are_no_worse():
    assert kmns.kmeans(X, 8, n_init=5, rng=0).inertia <= kmns.kmeans(X, 8, rng=0).inertia


def test_ctrl_c_ends_a_fit():
    assert_ctrl_c_ends(lambda: kmns.kmeans(documents(5000), 50, refine=1_000_000))


@every_metric
def test_memory_follows_the_non_zeros_and_the_centres(metric):
    wide, k = documents(10_000, 50_000), 10
    peak = traced_peak(lambda: kmns.kmeans(wide, k, metric=metric, rng=0).predict(wide))
    assert peak < 200 * wide.nnz + 24 * k * wide.shape[1]


@every_metric
@pytest.mark.parametrize("k", [3, 90])
def test_queries_agree_with_dense_ones(k, metric, tune):
    tune(SPARSE_TABLE_VALUES=5000)
    model = kmns.kmeans(X, k, metric=metric, rng=0).model
    assert_array_equal(model.predict(X), model.predict(DENSE))
    assert_allclose(model.transform(X), model.transform(DENSE), rtol=1e-11, atol=1e-25)
    assert_array_equal(model.transform(X, np.float32), model.transform(X).astype(np.float32))
    for count in 2, k:
        (nearest, distances), expected = model.nearest(X, count), model.nearest(DENSE, count)
        assert_allclose(distances, expected[1], rtol=1e-11, atol=1e-25)
        assert_allclose(np.take_along_axis(model.transform(X), nearest, 1), distances, rtol=1e-15)


def test_a_tie_goes_to_the_lowest_centre():
    model = kmns.Model(sparse.csr_array([[0, 0, 3], [1, 0, 0], [0, 1, 0], [1, 0, 0]]))
    assert model.predict(sparse.csr_array([[0, 0, 0], [1, 0, 0]])).tolist() == [1, 1]


@every_metric
def test_sweep_scores_as_it_does_dense_rows(metric):
    wide = documents(200, 600)
    options = {"init": wide[:4].toarray() + 0.01, "algorithm": "lloyd", "metric": metric}
    found, expected = kmns.sweep(wide, [4], **options), kmns.sweep(wide.toarray(), [4], **options)
    for figure in "inertia", "bic", "silhouette":
        assert_allclose(getattr(found, figure), getattr(expected, figure), rtol=1e-10)
    assert np.all(np.diff(kmns.sweep(wide, range(1, 6), metric=metric, rng=0).inertia) < 0)
