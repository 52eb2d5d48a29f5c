"""sweep reports, for each k, what kmeans finds and how it scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import silhouette_score
from support.checks import digest
from support.probes import assert_ctrl_c_ends, traced_peak
from support.workloads import blobs, every_metric, groups, noise, weights_of

import kmns

SQUARE = [[0, 0], [0, 10], [10, 0], [10, 10]]


def contents(table):
    centers = [model.centers for model in table.models]
    return digest(table.k, table.inertia, table.bic, table.silhouette, *centers)


@pytest.mark.parametrize("options", [{}, {"n_init": 3}, {"refine": True}, {"algorithm": "lloyd"}])
def test_each_line_is_the_fit_that_kmeans_gives(options):
    X = blobs(300, 3, 5)
    table = kmns.sweep(X, iter([7, 1, 3]), rng=2, **options)
    assert table.k.tolist() == [7, 1, 3]
    for k, inertia, bic, model in zip(table.k, table.inertia, table.bic, table.models, strict=True):
        fit = kmns.kmeans(X, k, rng=2, **options)
        assert_array_equal(model.centers, fit.centers)
        assert inertia == fit.inertia
        assert_allclose(bic, fit.bic(), rtol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_both_scores_point_to_the_true_k_at_any_shift_and_scale(scale, shift):
    X = groups(SQUARE, 50, 1)[0]
    table = kmns.sweep(X * scale + shift, range(1, 8), rng=0)
    assert table.k[table.bic.argmin()] == table.k[np.nanargmax(table.silhouette)] == 4
    assert_allclose(table.silhouette[3], silhouette_score(X, np.arange(200) // 50), rtol=1e-6)
    assert np.isnan(table.silhouette[0])


@every_metric
def test_silhouette_is_scikit_learns(metric):
    X = np.vstack([blobs(600, 4, 5), [[-90, 80, 70, 0]]])  # The last row is often a cluster alone
    table = kmns.sweep(X, [2, 5, 40], metric=metric, rng=0)
    expected = [silhouette_score(X, model.predict(X), metric=metric) for model in table.models]
    assert_allclose(table.silhouette, expected, rtol=1e-7)
    assert np.isnan(table.bic).all() == (metric != "euclidean")


def test_silhouette_with_counts_is_that_of_repeated_rows():
    X = blobs(300, 2, 4)
    counts = weights_of("counts", len(X)).astype(int) - 1
    table = kmns.sweep(X, [2, 6], weights=counts, rng=0)
    repeated = X.repeat(counts, axis=0)
    expected = [silhouette_score(repeated, model.predict(repeated)) for model in table.models]
    assert_allclose(table.silhouette, expected, rtol=1e-7)


def test_silhouette_is_exact_at_5000_rows():
    X = blobs(5000, 2, 4)
    table = kmns.sweep(X, [4], rng=0)
    assert_allclose(table.silhouette, silhouette_score(X, table.models[0].predict(X)), rtol=1e-7)


def test_sampled_silhouette_is_close_repeatable_and_in_bounded_memory():
    X, truth = groups(SQUARE, 10_000, 1)
    tables = [kmns.sweep(X, [4], rng=1)]
    peak = traced_peak(lambda: tables.append(kmns.sweep(X, [4], rng=1, threads=1)))
    assert peak <= 4 * X.size + 96 * len(X) + (8 << 20)  # All the sample's distances take 200 MB
    assert contents(tables[0]) == contents(tables[1])
    assert_allclose(tables[0].silhouette, silhouette_score(X[::20], truth[::20]), atol=0.01)


def test_it_prints_a_line_for_each_k():
    table = kmns.sweep(groups(SQUARE, 20, 1)[0], [2, 4], rng=0)
    header, *lines = (line.split() for line in str(table).splitlines())
    assert header == ["k", "inertia", "BIC", "silhouette"]
    expected = np.c_[table.k, table.inertia, table.bic, table.silhouette]
    assert_allclose(np.array(lines, dtype=float), expected, rtol=1e-3)


def test_callback_hears_of_each_fit_and_can_end_the_sweep():
    starts = []

    def stop_in_third_fit(record):
        starts.append(record.iteration == 1)
        return sum(starts) == 3

    table = kmns.sweep(blobs(300, 3, 5), range(2, 9), rng=0, progress=stop_in_third_fit)
    assert table.k.tolist() == [2, 3, 4]
    assert len(table.inertia) == len(table.bic) == len(table.silhouette) == len(table.models) == 3


def test_ctrl_c_is_answered_and_the_next_sweep_works():
    X = noise(20_000, 8)
    expected = contents(kmns.sweep(X[:100], [2, 3], rng=0))
    assert_ctrl_c_ends(lambda: kmns.sweep(X, range(100, 10_000)))
    assert contents(kmns.sweep(X[:100], [2, 3], rng=0)) == expected


@pytest.mark.parametrize(
    ("ks", "error", "message"),
    [
        (5, kmns.InputTypeError, "ks is 5"),
        (None, kmns.InputTypeError, "ks is None"),
        ([], kmns.InputError, "at least one k"),
        ([2, 3, 2], kmns.InputError, "none twice"),
        ([0, 1], kmns.ClusterCountError, "ks is 0"),
        (range(1, 10**12), kmns.ClusterCountError, "ks is 21, but X has 20 rows"),
        ([2.5], kmns.InputTypeError, "ks is 2.5"),
    ],
)
def test_bad_ks_is_refused_before_any_fit(ks, error, message):
    records = []
    with pytest.raises(error, match=message):
        kmns.sweep(noise(20, 2), ks, progress=records.append)
    assert not records


@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"init": "random"}, {"metric": "cosine"}])
@pytest.mark.parametrize("seed", range(6))
def test_inertia_never_rises_with_k(seed, options):
    X, ks = load_iris().data, np.random.default_rng(seed).permutation(np.arange(1, 21))
    table = kmns.sweep(X, ks, rng=seed, **options)
    assert_array_equal(table.k, ks)
    assert [len(model.centers) for model in table.models] == ks.tolist()
    assert np.all(np.diff(table.inertia[ks.argsort()]) < 0)


@pytest.mark.parametrize("copies", [1, 50])
def test_bic_is_finite_when_every_row_lies_on_a_centre(copies):
    table = kmns.sweep(groups(SQUARE, 3, 0.1)[0].repeat(copies, axis=0), [1, 4, 11, 12], rng=0)
    assert np.isfinite(table.bic).all()
    assert table.k[table.bic.argmin()] == (4 if copies == 1 else 12)
