"""To the cosine metric, rows whose unit vectors differ only by rounding are one row."""

import dask.array as da
import numpy as np
import pytest
from support.checks import assert_same_partition
from support.workloads import noise

import kmns
import kmns.dask

TWO_DIRECTIONS = np.array([[1.0, 1], [3, 3], [5, 5], [7, 7], [1, 0], [2, 0]])


def in_chunks(X, *arguments, **options):
    return kmns.dask.kmeans(da.from_array(X, chunks=(len(X) // 2, -1)), *arguments, **options)


here_and_in_chunks = pytest.mark.parametrize("fit", [kmns.kmeans, in_chunks])


def rays(count, d, n=120):
    truth = np.arange(n) % count
    return noise(count, d)[truth] * np.exp(5 * noise(n, 1, seed=1)), truth


@pytest.mark.parametrize(
    "options",
    [{}, {"init": "random"}, {"refine": True}, {"n_init": 3}, {"algorithm": "hartigan-wong"}],
    ids=str,
)
def test_parallel_rows_share_a_label_and_count_once(options):
    for seed in range(8):
        with pytest.warns(kmns.FewDistinctRowsWarning, match="only 2 .* direction"):
            result = kmns.kmeans(TWO_DIRECTIONS, 3, metric="cosine", rng=seed, **options)
        assert_same_partition(result.labels, np.array([0, 0, 0, 0, 1, 1]))
        assert result.labels.tolist() == result.predict(TWO_DIRECTIONS).tolist()


@here_and_in_chunks
@pytest.mark.parametrize("d", [2, 9, 700])
@pytest.mark.parametrize("start", ["seeded", "rows", "elsewhere"])
def test_spare_clusters_split_no_direction(start, d, fit):
    X, truth = rays(3, d)
    options = {"seeded": {}, "rows": {"init": X[:7]}, "elsewhere": {"init": noise(7, d, seed=2)}}
    with pytest.warns(kmns.FewDistinctRowsWarning, match="only 3 "):
        result = fit(X, 7, metric="cosine", rng=0, **options[start])
    assert_same_partition(np.asarray(result.labels), truth)


@here_and_in_chunks
def test_parallel_centres_are_put_to_separate_use(fit):
    X, truth = rays(4, 9)
    result = fit(X, init=X[[0, 4, 8, 1]], metric="cosine")
    assert_same_partition(np.asarray(result.labels), truth)


@here_and_in_chunks
def test_direction_midway_between_two_centres_ends_in_one_cluster(fit):
    X = np.linspace(1, 9, 50)[:, None] * [3.0, 4.0]
    with pytest.warns(kmns.FewDistinctRowsWarning, match="only 1 "):
        result = fit(X, init=[[1, 0], [-7, 24]], metric="cosine")
    assert len(set(np.asarray(result.labels).tolist())) == 1


@here_and_in_chunks
def test_directions_just_beyond_rounding_stay_apart(fit):
    X = np.array([[1, 1], [1, 1 + 1e-12], [1, 0]] * 2)
    assert_same_partition(np.asarray(fit(X, 3, metric="cosine", rng=0).labels), np.arange(6) % 3)
