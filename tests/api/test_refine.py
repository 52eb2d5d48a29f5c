"""refine=True keeps k, never raises inertia, and finds clusters that one start misses."""

import signal
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.checks import (
    assert_consistent,
    assert_hartigan_optimal,
    assert_same_partition,
    bits,
    centers_of,
)
from support.probes import assert_ctrl_c_ends, traced_peak
from support.workloads import blobs, groups, load, noise, weights_of

import kmns
from kmns._core import swaps


def grid(side=6, rows_each=25):
    return groups(15 * np.array(list(product(range(side), repeat=2))), rows_each, 1)


@pytest.mark.parametrize("seed", range(5))
def test_grid_is_solved_from_a_start_that_fails_alone(seed):
    X, truth = grid()
    plain = kmns.kmeans(X, 36, init="random", rng=seed)
    refined = kmns.kmeans(X, 36, init="random", rng=seed, refine=True)
    assert_same_partition(refined.labels, truth)
    assert plain.inertia > 1.5 * refined.inertia


@pytest.mark.parametrize("seed", range(5))
def test_small_clusters_are_found_beside_large_ones(seed):
    centers = [[0, 0], [12, 0], [0, 12], [90, 0], [90, 40], [130, 0], [130, 40], [170, 20]]
    X, truth = groups(centers, [600] * 3 + [30] * 5, 1)
    assert_same_partition(kmns.kmeans(X, 8, init="random", rng=seed, refine=True).labels, truth)


def test_given_centres_all_in_one_cluster_are_spread_out():
    X, truth = grid(4)
    assert_same_partition(kmns.kmeans(X, init=X[:16], rng=0, refine=True).labels, truth)


@pytest.mark.parametrize("kind", [None, "counts", "skewed", "zeros"])
@pytest.mark.parametrize("name", ["plane", "d40-k33", "tiny-clusters", "far-pairs", "lattice"])
def test_result_keeps_k_and_is_hartigan_optimal_and_no_worse(name, kind):
    X, start = load(name)
    k, weights = len(start) * 2 // 3, weights_of(kind, len(X))
    result = kmns.kmeans(X, k, weights=weights, rng=0, refine=True)
    assert result.converged
    assert len(result.centers) == k
    assert result.inertia <= kmns.kmeans(X, k, weights=weights, rng=0).inertia
    assert_consistent(X, result, weights)
    assert_hartigan_optimal(X, result, weights)


def test_cosine_finds_directions_whatever_the_lengths():
    X, truth = groups(np.eye(12), 30, 0.03)
    X *= weights_of("skewed", len(X))[:, None]
    result = kmns.kmeans(X, init=X[:12], metric="cosine", rng=0, refine=True)
    assert_same_partition(result.labels, truth)
    assert_consistent(X, result, metric="cosine")


def test_row_of_zero_weight_attracts_no_centre():
    for seed in range(5):
        result = kmns.kmeans([0, 1, 10, 11, 1e3], 2, weights=[1, 1, 1, 1, 0], rng=seed, refine=True)
        assert sorted(result.centers[:, 0]) == [0.5, 10.5]


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_shift_and_scale_leave_the_clusters_alone(scale, shift):
    X, truth = grid()
    result = kmns.kmeans(X * scale + shift, 36, init="random", rng=0, refine=True)
    assert_same_partition(result.labels, truth)


def test_one_cluster_and_one_for_each_row():
    X = noise(6, 2)
    assert_allclose(kmns.kmeans(X, 1, refine=True).centers[0], X.mean(axis=0))
    assert kmns.kmeans(X, 6, refine=True).inertia == 0


def test_fewer_distinct_rows_than_k_warns():
    with pytest.warns(kmns.FewDistinctRowsWarning):
        assert kmns.kmeans([0, 1, 5] * 10, 5, rng=0, refine=True).inertia == 0


def test_same_rng_gives_the_same_bits_on_any_threads_watched_or_not():
    X = blobs(4000, 16, 20)
    expected = bits(kmns.kmeans(X, 20, rng=3, refine=True, threads=1))
    assert bits(kmns.kmeans(X, 20, rng=3, refine=True, threads=2)) == expected
    assert bits(kmns.kmeans(X, 20, rng=3, refine=True, progress=lambda _: None)) == expected


def test_progress_counts_rounds_and_then_shows_the_finish(force):
    records = []
    force(steps=1)
    result = kmns.kmeans(grid()[0], 36, init="random", rng=0, refine=True, progress=records.append)
    rounds = [record for record in records if record.stage == "refine"]
    assert [record.iteration for record in rounds] == list(range(1, len(rounds) + 1))
    inertias = [record.inertia for record in records[records.index(rounds[0]) :]]
    assert (np.diff(inertias) <= 1e-12 * result.inertia).all()
    assert_allclose(inertias[-1], result.inertia)


def test_callback_stops_it_with_what_the_swaps_have_gained(force):
    (X, truth), records = grid(), []
    force(steps=1)

    def stop(record):
        records.append(record)
        return (record.stage, record.iteration) == ("refine", 30)

    result = kmns.kmeans(X, 36, init="random", rng=0, refine=10**6, progress=stop)
    assert [record.stage for record in records].count("refine") == 30
    assert (result.stop_reason, records[-1].stage) == ("callback", "refine")
    assert result.inertia < records[-1].inertia / 1.5
    assert_same_partition(result.labels, truth)
    assert_consistent(X, result)


def test_ctrl_c_during_refinement_is_answered_and_the_next_fit_works():
    X, stages = grid()[0], []
    expected = bits(kmns.kmeans(X, 36, rng=0, refine=True))

    def interrupt(record):
        stages.append(record.stage)
        if record.stage == "refine":
            signal.raise_signal(signal.SIGINT)

    assert_ctrl_c_ends(lambda: kmns.kmeans(X, 36, rng=0, refine=True, progress=interrupt), 600)
    assert stages.count("refine") == 1
    assert bits(kmns.kmeans(X, 36, rng=0, refine=True)) == expected


def test_memory_is_bounded():
    X = grid(10, 400)[0]
    peak = traced_peak(lambda: kmns.kmeans(X, 100, rng=0, refine=True, threads=1))
    assert peak <= 4 * X.size + 96 * len(X) + (1 << 20)


class Chebyshev:
    def costs(self, X, centers):
        return np.abs(X[:, None] - centers).max(axis=2)

    def center(self, X, weights):
        return (X.min(axis=0) + X.max(axis=0)) / 2


@pytest.mark.parametrize("metric", ["manhattan", Chebyshev()])
def test_other_metrics_are_refused_with_a_remedy(metric):
    with pytest.raises(kmns.InputError, match=r"refine needs the Euclidean or cosine.*n_init"):
        kmns.kmeans(noise(20, 2), 3, metric=metric, refine=True)


@pytest.mark.parametrize("refine", ["yes", 2.0, None])
def test_refine_must_be_true_false_or_an_integer(refine):
    with pytest.raises(kmns.InputTypeError, match="refine is"):
        kmns.kmeans(noise(20, 2), 3, refine=refine)


@pytest.mark.parametrize("refine", [-1, 10**6 + 1, 10**30])
def test_number_of_tries_has_limits(refine):
    with pytest.raises(kmns.InputError, match=r"refine is .* up to 1,000,000"):
        kmns.kmeans(noise(20, 2), 3, refine=refine)


def test_more_tries_find_less_inertia_and_none_is_no_search():
    X = noise(600, 4)
    fits = [kmns.kmeans(X, 30, rng=0, refine=tries) for tries in (0, 1, np.int64(500))]
    assert bits(fits[0]) == bits(kmns.kmeans(X, 30, rng=0))
    assert fits[0].inertia >= fits[1].inertia > fits[2].inertia
    assert_hartigan_optimal(X, fits[2])


def test_integer_is_the_number_of_failed_tries_that_end_the_search(watch):
    counts, (X, truth) = watch(swaps, "SwapCount"), grid(3)
    kmns.kmeans(X, init=centers_of(X, truth), rng=0, refine=200)
    assert counts[-1][-1] == (200, 0, 0)


def test_try_pauses_at_any_row_with_the_same_result(force, watch):
    X, counts = noise(200, 3), watch(swaps, "SwapCount")
    expected = bits(kmns.kmeans(X, init=X[:9], rng=0, refine=20))
    counts.clear()
    force(steps=1, block=1)
    assert bits(kmns.kmeans(X, init=X[:9], rng=0, refine=20, threads=1)) == expected
    assert sum(count.tries == 0 for *_, count in counts) > len(X)


def test_ctrl_c_ends_a_search_that_nobody_watches():
    X = noise(20_000, 16)
    assert_ctrl_c_ends(lambda: kmns.kmeans(X, 50, rng=0, refine=10**6, max_iter=1))
