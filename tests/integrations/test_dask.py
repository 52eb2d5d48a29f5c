"""`kmns.dask` gives what local Lloyd gives, however the rows are chunked and wherever they run."""

import importlib
import os
import pickle
import signal
import sys
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed import Client, LocalCluster, futures_of
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_same_partition, digest
from support.workloads import blobs, column, groups, load, noise, tie_heavy_inputs, weights_of

import kmns
import kmns.dask
from kmns import _tuning

X = blobs(600, 4, 5)
START = X[:5]
UNEVEN = (1, 250, 7, 342)


def unknown_sizes(values):
    """A filter leaves Dask without the sizes, and here leaves the first chunk without rows."""
    padded = da.from_array(np.concatenate([values[:200], values]), chunks=170)
    return padded[da.arange(len(padded), chunks=170) >= 200]


LAYOUTS = {
    "whole": lambda values: da.from_array(values, chunks=-1),
    "uneven": lambda values: da.from_array(values, chunks=(UNEVEN, -1)),
    "empty": lambda values: da.from_array(values, chunks=((0,) * 9 + (200, 0, 400, 0), -1)),
    "by-column": lambda values: da.from_array(values, chunks=(250, 3)),
    "unknown": unknown_sizes,
    "many": lambda values: da.from_array(values, chunks=(35, -1)),
}
every_layout = pytest.mark.parametrize("layout", LAYOUTS)
both_metrics = pytest.mark.parametrize("metric", ["euclidean", "cosine"])
both_seedings = pytest.mark.parametrize("init", ["auto", "k-means||"])


def chunked(values, count=3):
    values = np.asarray(values)
    return da.from_array(values, chunks={0: -(-len(values) // count)})


def lloyd(values, start, **options):
    return kmns.kmeans(values, init=start, algorithm="lloyd", **options)


def assert_same(result, local):
    assert_array_equal(result.labels.compute(), local.labels, strict=True)
    assert_array_equal(result.centers, local.centers)
    assert_array_equal(result.sizes, local.sizes, strict=True)
    assert_allclose(result.cluster_weights, local.cluster_weights, rtol=1e-13)
    assert_allclose(result.inertia, local.inertia, rtol=1e-13)
    assert (result.n_iter, result.stop_reason) == (local.n_iter, local.stop_reason)


def bits(result):
    return digest(result.labels.compute(), result.centers, result.cluster_inertia, result.n_iter)


@pytest.fixture(autouse=True)
def no_threads_by_default():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(autouse=True)
def client_takes_few_rows(monkeypatch):
    """Data this small would otherwise be fetched whole."""
    monkeypatch.setattr(_tuning, "GATHERED_VALUES", 1 << 10)


@every_layout
@both_metrics
def test_any_chunks_give_local_lloyd(layout, metric):
    result = kmns.dask.kmeans(LAYOUTS[layout](X), init=START, metric=metric)
    assert_same(result, lloyd(X, START, metric=metric))
    assert result.converged


@pytest.mark.parametrize("name", ["offset", "far-pairs", "uneven-columns", "d67-k10"])
def test_merging_sums_loses_no_digits(name):
    values, start = load(name)
    assert_same(kmns.dask.kmeans(chunked(values, 9), init=start), lloyd(values, start))


@pytest.mark.parametrize("dtype", ["float32", ">f8", "int64", "int16"])
def test_other_dtypes_give_local_lloyd(dtype):
    values = np.asfortranarray(X * 1000).astype(dtype)
    assert_same(kmns.dask.kmeans(chunked(values), init=values[:5]), lloyd(values, values[:5]))


@pytest.mark.parametrize("dtype", [bool, "Float64"])
def test_frame_that_dask_turns_into_objects_works_as_its_error_says(dtype):
    frame = pd.DataFrame(X, columns=list("abcd")).astype({"d": dtype})
    partitioned = dd.from_pandas(frame, npartitions=3)
    with pytest.raises(kmns.InputTypeError, match=r"dtype object.*\.astype\(float\)"):
        kmns.dask.kmeans(partitioned.to_dask_array(), init=START)
    values = partitioned.astype(float).to_dask_array()
    assert_same(kmns.dask.kmeans(values, init=START), lloyd(frame, START))


def test_one_dimension_means_one_column():
    assert_same(kmns.dask.kmeans(chunked(X[:, 0]), init=START[:, 0]), lloyd(X[:, 0], START[:, 0]))


@pytest.mark.parametrize("layout", ["uneven", "empty", "unknown"])
@pytest.mark.parametrize(
    "hold",
    [np.asarray, chunked, unknown_sizes, lambda weights: LAYOUTS["empty"](weights[:, None])],
    ids=["numpy", "dask", "unknown", "column"],
)
def test_weights_need_not_share_the_chunks(layout, hold):
    weights = weights_of("zeros", len(X))
    weights[:251] = 0
    result = kmns.dask.kmeans(LAYOUTS[layout](X), init=START, weights=hold(weights))
    assert_same(result, lloyd(X, START, weights=weights))


@both_metrics
def test_a_run_cut_short_warns_and_agrees_with_local_lloyd(metric):
    options = {"max_iter": 2, "metric": metric, "weights": weights_of("zeros", len(X))}
    with pytest.warns(kmns.ConvergenceWarning) as caught:
        result, local = (
            kmns.dask.kmeans(chunked(X), init=START, **options),
            lloyd(X, START, **options),
        )
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert_same(result, local)


def test_tol_stops_where_local_lloyd_does():
    result = kmns.dask.kmeans(chunked(X), init=START, tol=0.05)
    assert result.stop_reason == "tol"
    assert_same(result, lloyd(X, START, tol=0.05))


def test_progress_reports_what_local_lloyd_does():
    records, expected = [], []
    result = kmns.dask.kmeans(chunked(X), init=START, progress=records.append)
    assert_same(result, lloyd(X, START, progress=expected.append))
    assert [record[:3] for record in records] == [record[:3] for record in expected]
    assert_allclose([r.inertia for r in records], [r.inertia for r in expected], rtol=1e-10)


def test_a_callback_can_stop_the_run():
    options = {"progress": lambda record: record.iteration == 2}
    assert_same(kmns.dask.kmeans(chunked(X), init=START, **options), lloyd(X, START, **options))


@both_metrics
@pytest.mark.parametrize("kind", [None, "zeros"])
def test_idle_centres_move_as_they_do_locally(metric, kind):
    options = {"metric": metric, "weights": weights_of(kind, len(X))}
    start = START[[0, 0, 1, 0, 1]]
    assert_same(kmns.dask.kmeans(chunked(X), init=start, **options), lloyd(X, start, **options))


def test_cluster_that_empties_in_mid_run_is_refilled():
    values = column(2.9, 3.1, 4, 6, 6.9, 7.1)
    assert_same(kmns.dask.kmeans(chunked(values), init=[2, 5, 8]), lloyd(values, [2, 5, 8]))


@both_metrics
@pytest.mark.parametrize("init", ["auto", "k-means||", noise(5, 4)], ids=["auto", "plain", "given"])
def test_spare_centres_repeat_others_and_hold_no_rows(init, metric):
    values = np.repeat(X[:3], 40, axis=0)
    with pytest.warns(kmns.FewDistinctRowsWarning, match="3 distinct rows for k = 5"):
        result = kmns.dask.kmeans(chunked(values), 5, init=init, metric=metric, rng=0)
    assert (result.inertia, result.converged) == (0, True)
    assert sorted(result.sizes) == [0, 0, 40, 40, 40]
    assert len(np.unique(result.centers, axis=0)) == 3


@pytest.mark.filterwarnings("ignore::kmns.FewDistinctRowsWarning")
def test_runs_end_on_data_full_of_ties():
    for values, start in tie_heavy_inputs(40, seed=6):
        result = kmns.dask.kmeans(chunked(values, 2), init=start)
        assert result.converged
        assert_array_equal(np.bincount(result.labels.compute(), None, len(start)), result.sizes)


@both_seedings
@pytest.mark.parametrize("k", [1, 12])
def test_k_may_be_one_or_the_number_of_rows(k, init):
    assert kmns.dask.kmeans(chunked(X[:12]), k, init=init, rng=0).sizes.tolist() == [12 // k] * k


@both_metrics
@pytest.mark.parametrize("seed", range(3))
@both_seedings
def test_seeding_finds_small_groups_in_sorted_rows(seed, metric, init):
    values, truth = groups(100 * np.eye(12), [3000] + [3] * 11, 0.01)
    result = kmns.dask.kmeans(chunked(values), 12, init=init, metric=metric, rng=seed)
    assert_same_partition(result.labels.compute(), truth)


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**40, 2.0**300])
@both_seedings
def test_seeding_does_not_depend_on_the_unit(scale, init):
    plain, scaled = (
        kmns.dask.kmeans(chunked(X * unit), 20, init=init, rng=0) for unit in (1, scale)
    )
    assert_array_equal(scaled.centers, plain.centers * scale)


@both_seedings
def test_seeding_ignores_rows_without_weight(init):
    values, truth = groups([[0], [10], [1e6]], 50, 0.1)
    records = []
    options = {"weights": truth < 2, "rng": 0, "progress": records.append}
    result = kmns.dask.kmeans(chunked(values), 2, init=init, **options)
    assert_allclose(np.sort(result.centers, axis=0), [[0], [10]], atol=0.1)
    assert records[1].moved == 0


@both_seedings
def test_the_seed_decides_the_result(init):
    first, again, other = (
        kmns.dask.kmeans(chunked(X), 20, init=init, rng=seed) for seed in (1, 1, 2)
    )
    assert bits(first) == bits(again) != bits(other)


def counting_reads(reads, values=X):
    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    return chunked(values).map_blocks(read, meta=values[:0], name="counted")


@pytest.mark.parametrize("progress", [False, lambda record: None], ids=["quiet", "watched"])
def test_each_iteration_reads_each_chunk_once(progress):
    reads = Counter()
    result = kmns.dask.kmeans(counting_reads(reads), init=START, progress=progress)
    assert list(reads.values()) == [result.n_iter + 2] * 3  # with the check and the summary


def assert_is_at_rest(result, values, **options):
    local = lloyd(values, result.centers, **options)
    assert result.converged
    assert_array_equal(result.labels.compute(), local.labels)
    assert_array_equal(result.sizes, local.sizes)
    assert_allclose(result.centers, local.centers, rtol=1e-13)
    assert_allclose(result.inertia, local.inertia, rtol=1e-12)


@every_layout
@both_metrics
@pytest.mark.parametrize("kind", [None, "zeros"])
def test_the_default_ends_where_lloyd_would_not_move(layout, metric, kind):
    values = noise(600, 4).astype("float32")
    options = {"metric": metric, "weights": weights_of(kind, len(values))}
    result = kmns.dask.kmeans(LAYOUTS[layout](values), 4, rng=0, **options)
    assert_is_at_rest(result, values, **options)


@pytest.mark.filterwarnings("ignore::kmns.FewDistinctRowsWarning")
def test_the_default_ends_on_data_full_of_ties(monkeypatch):
    monkeypatch.setattr(_tuning, "GATHERED_VALUES", 1)
    monkeypatch.setattr(_tuning, "FEWEST_SAMPLED_PER_CENTER", 1)
    for values, start in tie_heavy_inputs(40, seed=7):
        result = kmns.dask.kmeans(chunked(values, 2), len(start), rng=0)
        assert result.converged
        assert_array_equal(np.bincount(result.labels.compute(), None, len(start)), result.sizes)


@both_metrics
def test_the_default_never_raises_the_inertia_and_ignores_being_watched(metric):
    values, records = chunked(noise(8000, 4)), []
    quiet = kmns.dask.kmeans(values, 8, metric=metric, rng=0)
    watched = kmns.dask.kmeans(values, 8, metric=metric, rng=0, progress=records.append)
    assert bits(watched) == bits(quiet)
    assert len(records) > 2 * _tuning.PASSES_BEFORE_MOMENTUM
    assert (np.diff([record.inertia for record in records]) <= 0).all()


def test_the_default_needs_a_fraction_of_the_plain_passes(monkeypatch):
    monkeypatch.setattr(_tuning, "GATHERED_VALUES", 1 << 16)
    values, passes = noise(30_000, 4), []
    for init in "auto", "k-means||":
        reads = Counter()
        kmns.dask.kmeans(counting_reads(reads, values), 12, init=init, rng=0)
        passes.append(max(reads.values()))
    assert 5 * passes[0] < passes[1]


def test_small_data_is_read_three_times(monkeypatch):
    monkeypatch.undo()
    reads = Counter()
    result = kmns.dask.kmeans(counting_reads(reads), 20, rng=0)
    assert list(reads.values()) == [3] * 3
    assert_is_at_rest(result, X)


@both_seedings
def test_no_task_of_a_fit_returns_anything_for_each_row(init):
    values = da.random.default_rng(0).random((60_000, 2), chunks=(20_000, 2)).persist()
    sizes = []

    def measure(key, answer, *_):
        if not isinstance(answer, np.ndarray) or answer.shape != (20_000, 2):
            sizes.append(len(pickle.dumps(answer)))

    with Callback(posttask=measure):
        kmns.dask.kmeans(values, 3, init=init, tol=0.1, rng=0)
    assert 0 < max(sizes) < 5000


def test_nothing_is_read_by_predict_or_by_a_refusal():
    reads = Counter()
    values = counting_reads(reads)
    assert isinstance(kmns.dask.predict(kmns.Model(START), values), da.Array)
    with pytest.raises(kmns.InputTypeError, match=r"kmns\.dask\.kmeans"):
        kmns.kmeans(values, 3)
    with pytest.raises(kmns.InputError, match="k is missing"):
        kmns.dask.kmeans(values)
    assert not reads


@every_layout
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_predict_gives_the_models_labels(layout, metric):
    model = kmns.Model(START, metric)
    labels = kmns.dask.predict(model, LAYOUTS[layout](X))
    assert_array_equal(labels.compute(), model.predict(X), strict=True)


@pytest.mark.parametrize("layout", ["uneven", "empty", "by-column", "unknown"])
def test_labels_select_rows_of_the_array(layout):
    values = LAYOUTS[layout](X)
    labels = kmns.dask.kmeans(values, init=START).labels
    assert_array_equal(values[labels == 2].compute(), X[lloyd(X, START).labels == 2])


def test_advice_for_a_chunked_xarray_works():
    values, weights = xr.DataArray(X).chunk(250), xr.DataArray(weights_of("counts", len(X)))
    with pytest.raises(kmns.InputTypeError, match=r"kmns\.dask\.kmeans.*X\.compute\(\)"):
        kmns.kmeans(values, 3)
    local = lloyd(values.compute(), START, weights=weights)
    for form in weights, weights.chunk(170):
        assert_same(kmns.dask.kmeans(values, init=START, weights=form), local)
    assert_array_equal(kmns.dask.predict(local.model, values).compute(), local.labels)


def test_bfloat16_gives_local_lloyd():
    values = X.astype(ml_dtypes.bfloat16)
    assert_same(kmns.dask.kmeans(chunked(values), init=START), lloyd(values, START))


def spoiled(values, *changes):
    values = values.copy()
    for place, value in changes:
        values[place] = value
    return values


ONES = np.ones(len(X))
BAD_INPUTS = {
    "nan": (spoiled(X, ((300, 3), np.nan)), {}),
    "nans": (spoiled(X, ((255, 1), np.nan), ((400, 0), np.inf), ((599, 2), np.nan)), {}),
    "infinities": (spoiled(X, (258, -np.inf), ((500, 0), np.inf)), {}),
    "huge": (spoiled(X, ((420, 2), 1e200)), {}),
    "huge-for-weights": (X * 1e120, {"weights": ONES * 1e90}),
    "tiny-spread": (spoiled(0 * X, ((430, 2), 1e-200)), {}),
    "complex": (X.astype(complex), {}),
    "zero-rows": (spoiled(X, (253, 0), (590, 0)), {"metric": "cosine"}),
    "nan-weight": (X, {"weights": spoiled(ONES, (450, np.nan))}),
    "negative-weight": (X, {"weights": spoiled(ONES, (450, -2), (451, -3))}),
    "zero-weights": (X, {"weights": 0 * ONES}),
    "few-weights": (X, {"weights": ONES[1:]}),
    "k-zero": (X, {"k": 0}),
    "k-large": (X, {"k": 601}),
    "k-fraction": (X, {"k": 2.5}),
    "k-against-init": (X, {"init": START}),
    "narrow-init": (X, {"init": START[:3, :2]}),
    "tol": (X, {"tol": -1}),
    "max_iter": (X, {"max_iter": 0}),
}


@pytest.mark.parametrize("layout", ["uneven", "by-column", "unknown"])
@pytest.mark.parametrize("name", BAD_INPUTS)
def test_bad_input_gets_the_local_error(name, layout):
    values, options = BAD_INPUTS[name]
    options = {"k": 3} | options
    with pytest.raises(kmns.KmnsError) as local:
        kmns.kmeans(values, **options)
    if "weights" in options:
        options["weights"] = chunked(options["weights"])
    with pytest.raises(local.type) as caught:
        kmns.dask.kmeans(LAYOUTS[layout](values), **options)
    assert str(caught.value) == str(local.value)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (X, {}, "ndarray, not a Dask array"),
        (dd.from_array(X), {}, "to_dask_array"),
        (da.ones((4, 2, 2)), {}, r"shape \(4, 2, 2\)"),
        (da.ones((0, 2)), {}, "needs a row and a column"),
        (da.ones((5, 0)), {}, "needs a row and a column"),
        (da.ma.masked_equal(chunked(X), X[410, 1]), {}, "(?s)row 10, column 1.*starts at row 400"),
        (chunked(X), {"metric": "manhattan"}, "Choose from 'euclidean', 'cosine'"),
        (chunked(X), {"init": "random"}, r"Choose from 'auto', 'k-means\|\|'"),
    ],
)
def test_what_only_dask_refuses(values, options, message):
    with pytest.raises(kmns.KmnsError, match=message):
        kmns.dask.kmeans(values, 2, **options)


def test_chunks_that_change_between_passes_are_refused():
    lengths = iter([600, 599])
    values = da.from_delayed(dask.delayed(lambda: X[: next(lengths)])(), (np.nan, 4), float)
    with pytest.raises(kmns.InputError, match="changed length"):
        kmns.dask.kmeans(values, init=START, weights=ONES)


def test_predict_refuses_bad_input():
    model = kmns.Model(START)
    with pytest.raises(kmns.InputError, match="3 columns, but the model has 4"):
        kmns.dask.predict(model, chunked(X[:, :3]))
    with pytest.raises(kmns.InputTypeError, match=r"result\.model"):
        kmns.dask.predict(lloyd(X, START), chunked(X))
    labels = kmns.dask.predict(model, chunked(spoiled(X, ((410, 1), np.nan))))
    with pytest.raises(kmns.InputError, match=r"(?s)NaN.* row 10, column 1.*starts at row 400"):
        labels.compute()


def test_task_named_like_the_argument_does_not_leak_into_errors():
    task = dask.delayed(spoiled)(X, (410, np.nan), dask_key_name="X")
    labels = kmns.dask.predict(kmns.Model(START), da.from_delayed(task, X.shape, float))
    with pytest.raises(kmns.InputError, match=r"(?s)X has a NaN.*chunk 0 of X, which"):
        labels.compute()


def test_result_prints_without_computing_and_is_read_only():
    result = kmns.dask.kmeans(chunked([1, 2, 3, 11, 12, 13]), init=[0, 10])
    assert repr(result) == (
        "<kmns.dask.Result: 6 rows, k=2, inertia=4, n_iter=2, stop_reason='converged'>"
    )
    assert not result.sizes.flags.writeable
    assert not result.centers.flags.writeable


def test_missing_dask_names_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("kmns.dask")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "dask.array", None)
    with pytest.raises(ImportError, match="'dask' extra"):
        importlib.import_module("kmns.dask")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Without a dashboard the scheduler still serves its health check, by default on a fixed port.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def seeded_fit(values, **options):
    return kmns.dask.kmeans(values, 7, weights=weights_of("fractions", len(X)), rng=3, **options)


# Dask 2025.1 warns when a client is open but not used.
beside_a_client = pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")


@beside_a_client
@both_seedings
def test_every_scheduler_gives_the_same_bits(client, init):
    values = chunked(X, 10)
    found = set()
    for scheduler in "synchronous", "threads", client:
        with dask.config.set(scheduler=scheduler):
            found.add(bits(seeded_fit(values, init=init)))
    assert len(found) == 1


def test_a_cluster_gives_local_lloyd_and_its_errors(client):
    # Only the lazy labels are left to keep the persisted chunks alive.
    result = kmns.dask.kmeans(unknown_sizes(X).persist(), init=START)
    assert_same(result, lloyd(X, START))
    with pytest.raises(kmns.InputError, match=r"NaN.* row 300, column 3 \(1 in all\)"):
        kmns.dask.kmeans(chunked(BAD_INPUTS["nan"][0]), 3)


@beside_a_client
def test_losing_a_worker_does_not_change_the_result(client, cluster):
    values = chunked(noise(*X.shape), 10)
    with dask.config.set(scheduler="synchronous"):
        expected = bits(seeded_fit(values))
    values = values.map_blocks(np.copy).persist()
    lost = []

    def kill_a_worker(record):
        if record.iteration == 2:
            holder = next(iter(client.who_has(futures_of(values)).values()))[0]
            [nanny] = [n for n in cluster.workers.values() if n.worker_address == holder]
            os.kill(nanny.pid, signal.SIGKILL)
            lost.append(holder)

    result = seeded_fit(values, progress=kill_a_worker)
    assert bits(result) == expected
    assert result.n_iter > 2
    assert lost[0] not in client.nthreads()
    client.wait_for_workers(2)  # Closing the cluster must not race with the restart
