"""Whichever path a constant in `kmns._tuning` selects, the answer is the oracle's."""

import math
import re
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import silhouette_score
from support.checks import assert_consistent, bits, cost_table, plain_lloyd
from support.workloads import blobs, every_metric, groups, integers, noise, weights_of

import kmns
import kmns.dask
from kmns import _core, _kmeans, _tuning
from kmns._core import measured_rows, queries
from kmns._fit import costliest, medians, seeding, starts
from kmns._fit.repair import repair
from kmns._input import arrays, copies
from kmns._input.rows import rows_to_fit
from kmns._metrics import EUCLIDEAN
from kmns.dask import _lloyd

NEVER = 1 << 62


def assert_is_plain_lloyd(result, X, start, metric="euclidean"):
    labels, n_iter = plain_lloyd(X, start, metric)
    assert_array_equal(result.labels, labels)
    assert result.n_iter == n_iter


def test_every_constant_is_read_where_a_test_can_set_it():
    paths = Path(kmns.__file__).parent.rglob("*.py", recurse_symlinks=True)
    source = "".join(path.read_text() for path in paths)
    assert set(re.findall(r"\b_tuning\.(\w+)", source)) - {"NAME"} == set(
        filter(str.isupper, vars(_tuning))
    )
    assert "from kmns._tuning import" not in source


@every_metric
@pytest.mark.parametrize(("work", "team"), [(0, 3), (NEVER, 1)], ids=["threaded", "alone"])
def test_small_fit_is_plain_lloyd_with_or_without_threads(work, team, metric, tune, watch):
    tune(WORK_FOR_THREADS=work, MEASURED_VALUES_FOR_THREADS=work)
    teams, X = watch(queries, "threads_for"), blobs(300, 3, 5)
    result = kmns.kmeans(X, init=X[:5], metric=metric, algorithm="lloyd", threads=3)
    assert {call[-1] for call in teams} - {1} == {team} - {1}
    assert_is_plain_lloyd(result, X, X[:5], metric)


@every_metric
@pytest.mark.parametrize("values", [1, 100])
def test_size_of_blocks_changes_no_label_or_centre(values, metric, tune):
    X, weights = blobs(400, 3, 5), weights_of("counts", 400)
    expected = kmns.kmeans(X, 6, metric=metric, weights=weights, rng=0)
    blocks = r"\w+_BLOCK_VALUES|\w+_A_CALL|CACHED_VALUES"
    tune(**{name: values for name in vars(_tuning) if re.fullmatch(blocks, name)})
    result = kmns.kmeans(np.asfortranarray(X), 6, metric=metric, weights=weights, rng=0)
    assert_consistent(X, result, weights, metric)
    assert_array_equal(result.labels, expected.labels)
    assert_array_equal(result.centers, expected.centers)


@pytest.mark.parametrize("threshold", [0, NEVER], ids=["threaded", "alone"])
def test_value_range_spans_every_block(threshold, tune, watch):
    tune(MEASURED_VALUES_FOR_THREADS=threshold, MEASURED_VALUES_A_CALL=50)
    teams, X = watch(measured_rows, "thread_count"), noise(300, 4)
    assert rows_to_fit(X, threads=3).value_range == np.ptp(X)
    assert bool(teams) == (threshold == 0)


@pytest.mark.parametrize("threshold", [0, NEVER], ids=["threaded", "alone"])
@pytest.mark.parametrize("tile", [1, 3, 100])
@pytest.mark.parametrize("narrow", [0, 100])
def test_copy_holds_the_tables_values(narrow, tile, threshold, tune, watch):
    tune(COPIED_VALUES_FOR_THREADS=threshold, COPIED_VALUES_A_TASK=90, CACHED_VALUES=20)
    tune(TILE_COLUMNS=tile, NARROW_COLUMNS=narrow, FEWEST_VALUES_A_READ=1)
    pools, X = watch(copies, "map_on_threads"), integers(101, 14, 1000)
    for table in np.asfortranarray(X), X[::-1, ::2], X.astype(">i2"), pd.DataFrame(X):
        assert_array_equal(arrays.as_matrix(table, "X", threads=3)[0], table)
    assert any(len(blocks) > 1 and team == 3 for _, blocks, team, _ in pools) == (threshold == 0)


@every_metric
@pytest.mark.parametrize("batch", [1, 8])
def test_starts_side_by_side_give_the_best_of_those_in_turn(batch, metric, tune, watch):
    X, options = noise(200, 3), {"n_init": 11, "metric": metric, "rng": 0, "threads": 3}
    pools, fits = watch(starts, "map_on_threads"), watch(_kmeans, "fit_from")
    tune(SIDE_BY_SIDE_VALUES=range(0))
    in_turn = kmns.kmeans(X, 9, **options)
    assert in_turn is min((call[-1] for call in fits), key=lambda fit: fit.inertia)
    tune(SIDE_BY_SIDE_VALUES=range(NEVER), STARTS_A_THREAD=batch)
    assert bits(kmns.kmeans(X, 9, **options)) == bits(in_turn)
    assert (len(fits), pools[0][2], pools[-1][2]) == (22, 1, 3)


SEED_SAMPLES = {
    "all-rows": {"SAMPLING_PAYS_ABOVE": math.inf},
    "measured-again": {"SAMPLING_PAYS_ABOVE": 0, "OVERSAMPLED_SHARE": 0},
    "thinned": {"SAMPLING_PAYS_ABOVE": 0, "OVERSAMPLED_SHARE": 1},
}


@pytest.mark.parametrize("kind", [None, "zeros"])
@pytest.mark.parametrize("path", SEED_SAMPLES)
def test_seeds_miss_no_distant_group_however_small(path, kind, tune, watch):
    tune(SMALLEST_SEED_SAMPLE=64, **SEED_SAMPLES[path])
    X, truth = groups(1e4 * noise(10, 4), [3000] * 2 + [12] * 8, 1)
    rows, sampled = rows_to_fit(X, weights_of(kind, len(X))), watch(seeding, "_seed_by_samples")
    for seed in range(5):
        seeds = seeding.greedy_seeds(rows, 10, np.random.default_rng(seed))
        table = cost_table(X, seeds)
        assert not table[rows.weights_of() > 0].min(axis=0).any(), "a seed is not a usable row"
        assert sorted(truth[table.argmin(axis=0)]) == list(range(10))
    assert bool(sampled) == (path != "all-rows")


@pytest.mark.parametrize("path", ["measured-again", "thinned"])
def test_seeds_from_a_sample_cost_about_as_little_as_those_from_all_rows(path, tune):
    X = blobs(6000, 4, 30)

    def mean_cost():
        rngs = map(np.random.default_rng, range(10))
        seedings = (seeding.greedy_seeds(rows_to_fit(X), 20, rng) for rng in rngs)
        return np.mean([cost_table(X, seeds).min(axis=1).sum() for seeds in seedings])

    tune(**SEED_SAMPLES["all-rows"])
    expected = mean_cost()
    tune(SMALLEST_SEED_SAMPLE=64, **SEED_SAMPLES[path])
    assert mean_cost() < 1.05 * expected


@pytest.mark.parametrize("X", [noise(500, 2), integers(500, 3, 4)], ids=["plane", "lattice"])
@pytest.mark.parametrize("per_center", [1, 1000], ids=["short", "whole"])
@pytest.mark.parametrize("block", [1, NEVER])
def test_shortlist_of_any_length_gives_the_costliest_rows(block, per_center, X, tune, watch):
    tune(SHORTLIST_PER_CENTER=per_center, SHORTLIST_VALUES=1, SHORTLIST_BLOCK_VALUES=block)
    expected, lists = [X[0]], watch(costliest, "_traverse")
    while len(expected) < 20:
        expected.append(X[cost_table(X, expected).min(axis=1).argmax()])
    assert_array_equal(repair(rows_to_fit(X), EUCLIDEAN, np.tile(X[0], (20, 1)))[0], expected)
    assert (len(lists) > 1) == (per_center == 1)


@pytest.mark.parametrize("X", [noise(900, 3), integers(900, 5, 9)], ids=["noise", "lattice"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("fewest", "roots"), [(1, 1), (1, 50), (NEVER, 1)], ids=["narrow", "whole", "none"]
)
def test_medians_with_any_band_give_plain_lloyd(fewest, roots, weighted, X, tune, watch):
    tune(FEWEST_ROWS_FOR_BAND=fewest, BAND_ROOTS=roots, MOST_FOLLOWED_SHARE=1)
    updates, counts = watch(medians.Median, "follow"), 1 + np.arange(900) % 3 * weighted
    result = kmns.kmeans(X, init=X[:5], metric="manhattan", weights=counts if weighted else None)
    labels, n_iter = plain_lloyd(X.repeat(counts, axis=0), X[:5], "manhattan")
    assert_array_equal(result.labels.repeat(counts), labels)
    assert result.n_iter == n_iter
    assert_consistent(X, result, counts, "manhattan")
    assert any(call[-1] for call in updates) == (fewest == 1)


@pytest.mark.parametrize("share", [0, 1], ids=["whole-blocks", "gathered"])
def test_rows_without_a_margin_are_measured_either_way(share, tune, watch):
    tune(MOST_GATHERED_SHARE=share)
    measured, X = watch(_core, "rank"), blobs(900, 3, 6)
    assert_is_plain_lloyd(kmns.kmeans(X, init=X[:6], metric="manhattan"), X, X[:6], "manhattan")
    assert any(len(rows.values) < len(X) for rows, *_ in measured) == (share == 1)


@every_metric
@pytest.mark.parametrize(("rows", "compared"), [(0, 4), (NEVER, 7)], ids=["skipped", "compared"])
def test_copy_of_a_centre_wins_no_row(rows, compared, metric, tune, watch):
    tune(ROWS_TO_SKIP_COPIES=rows)
    calls, X = watch(_core.Codebook, "label"), noise(200, 3)
    centers = X[[0, 1, 0, 2, 1, 1, 3]]
    expected = cost_table(X, centers, metric).argmin(axis=1)
    assert_array_equal(kmns.Model(centers, metric).predict(X), expected)
    assert [len(call[0]._centers) for call in calls] == [compared]


@pytest.mark.parametrize("fan_in", [2, 5])
def test_chunks_merged_in_any_tree_give_plain_lloyd(fan_in, tune, watch):
    tune(ANSWERS_A_MERGE=fan_in)
    merges, X = watch(_lloyd, "merge_tallies"), blobs(200, 3, 4)
    result = kmns.dask.kmeans(da.from_array(X, (40, -1)), init=X[:4])
    assert_is_plain_lloyd(result, X, X[:4])
    assert max(len(parts) for parts, _ in merges) == fan_in


@pytest.mark.parametrize("values", [1, 1000, NEVER])
def test_silhouette_by_any_blocks_is_the_textbook_one(values, tune):
    tune(SILHOUETTE_BLOCK_VALUES=values)
    table = kmns.sweep(X := blobs(120, 3, 4), [4], rng=0)
    assert_allclose(table.silhouette, silhouette_score(X, table.models[0].predict(X)))


def test_silhouette_of_a_sample_is_near_that_of_all_rows(tune):
    tune(SILHOUETTE_ROWS=400)
    table = kmns.sweep(X := blobs(1200, 3, 4), [4], rng=0)
    assert 1e-9 < abs(table.silhouette[0] - silhouette_score(X, table.models[0].predict(X))) < 0.03
