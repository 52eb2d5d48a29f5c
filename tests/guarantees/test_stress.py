"""Seeded odd input to every public call: the answer is right, or the error is one of ours.

It is most telling on a bounds-checked build.
"""

import multiprocessing
import re
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, assert_hartigan_optimal, bits, cost_table
from support.isolation import isolated
from support.workloads import ALGORITHMS, METRICS, distinct_rows, noise, weights_of

import kmns

pytestmark = pytest.mark.filterwarnings(
    "ignore::kmns.FewDistinctRowsWarning", "ignore::kmns.KMaxWarning"
)

VALUES = [
    lambda X: X,
    lambda X: X / X[::-1, :1] ** 3,
    lambda X: X * np.logspace(-12, 12, len(X))[:, None],
    lambda X: X * 1e-130,
    lambda X: X * 1e130,
    lambda X: X + 1e9 * np.sign(X[:, :1]),
    lambda X: 1e9 + X * 1e-5,
    lambda X: X[np.arange(len(X)) % 5 % len(X)],
    lambda X: X.astype(np.float16),
    lambda X: (X * 1e37).astype(">f4"),
    lambda X: X.astype(np.longdouble),
    lambda X: (X * 1e18).astype(np.int64),
    lambda X: np.abs(2 * X).astype(np.uint8),
    lambda X: X > 0,
]
LAYOUTS = [
    lambda X: X,
    np.asfortranarray,
    lambda X: X[::-1, ::-1],
    lambda X: X.repeat(3, axis=1)[:, ::3],
    lambda X: np.broadcast_to(X[:, :1], X.shape),
    lambda X: np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
    lambda X: X.astype(object),
]
WRONG = [
    *(None, True, -1, 0, 2**31, 10**30, 10**400, 2.5, np.nan, np.inf, 1j, "", "two", b"2"),
    *([], [[]], [[1, 2], [3]], [None], {}, {1}, object(), int, np.zeros((2, 2, 2)), np.array(2)),
    *(np.full((12, 2), np.nan), np.full((12, 2), 1e308), np.full(12, -1), np.zeros(3, "i4,f4")),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def odd_table(seed):
    """A generator, a table, the table as plain float64, and a k."""
    rng = np.random.default_rng(seed)
    n = pick(rng, [1, 2, 3, 7, 16, 17, 31, 33, 65, 257])
    d = pick(rng, [1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 65, 129])
    table = pick(rng, LAYOUTS)(pick(rng, VALUES)(rng.standard_normal((n, d))))
    k = int(np.clip(pick(rng, [1, 2, 3, 8, 9, 17, 65, n - 1, n]), 1, min(n, 70)))
    return rng, table, np.array(table, dtype=float, order="C"), k


@pytest.mark.parametrize("seed", range(150))
def test_kmeans_and_its_model_are_right_on_odd_tables(seed):
    rng, table, X, k = odd_table(seed)
    metric = pick(rng, METRICS if X.any(axis=1).all() else METRICS[:2])
    algorithm = pick(rng, ALGORITHMS if metric != "manhattan" else ALGORITHMS[:2])
    weights = weights_of(
        pick(rng, [None, "counts", "skewed"][: 3 - (metric == "manhattan")]), len(X)
    )
    options = {"metric": metric, "algorithm": algorithm, "weights": weights, "rng": seed}
    options["init"] = pick(rng, ["k-means++", "random"])
    options["refine"] = metric != "manhattan" and rng.random() < 0.3

    result = kmns.kmeans(table, k, **options)
    assert bits(result) == bits(kmns.kmeans(X, k, **options))
    assert result.converged
    if result.sizes.all():
        assert_consistent(X, result, weights, metric)
        if metric != "manhattan" and algorithm != "lloyd":
            assert_hartigan_optimal(X, result, weights, metric)
    elif metric != "cosine":
        assert (result.inertia, np.count_nonzero(result.sizes)) == (0, len(np.unique(X, axis=0)))

    costs = cost_table(X, result.centers, metric)
    distances = result.transform(table)
    expected = np.sqrt(costs) if metric == "euclidean" else costs
    assert_allclose(distances, expected, rtol=1e-9, atol=1e-14 * (metric == "cosine"))
    count = int(rng.integers(1, k + 1))
    nearest, found = result.model.nearest(table, count)
    assert_allclose(found, np.sort(distances, axis=1)[:, :count], rtol=1e-13)
    assert_allclose(found, np.take_along_axis(distances, nearest, axis=1), rtol=1e-13)
    assert_array_equal(result.predict(table), nearest[:, 0])


def outcome(as136, *arguments):
    try:
        result = as136(*arguments)
    except kmns.KmnsError as error:
        return type(error)
    return result.labels.tolist(), result.n_iter


@pytest.mark.parametrize("seed", range(150, 220))
def test_as136_does_what_the_port_does_on_odd_tables(seed):
    _, table, X, k = odd_table(seed)
    start = distinct_rows(X[:40], min(k, 9))
    assert outcome(kmns.as136, table[:40], start) == outcome(kmns.reference.as136, X[:40], start)


@pytest.mark.parametrize("seed", range(220, 280))
def test_xmeans_and_sweep_are_consistent_on_odd_tables(seed):
    rng, table, X, k = odd_table(seed)
    weights = weights_of(pick(rng, [None, "counts", "fractions"]), len(X))
    result = kmns.xmeans(table, 1, k, weights=weights, rng=seed)
    assert len(result.centers) in result.bic_by_k
    assert not np.isnan(list(result.bic_by_k.values())).any()
    assert_consistent(X, result, weights)

    lines = kmns.sweep(table, {1, k}, weights=weights, rng=seed)
    assert not np.isnan([lines.inertia, lines.bic]).any()
    for silhouette, model in zip(lines.silhouette, lines.models, strict=True):
        labels = model.predict(X)
        clusters = np.unique(labels if weights is None else labels[weights > 0])
        assert abs(silhouette) <= 1 if len(clusters) > 1 else np.isnan(silhouette)


@pytest.mark.parametrize("seed", range(280, 305))
def test_estimators_files_and_plots_take_odd_tables(seed, tmp_path):
    from matplotlib.figure import Figure  # Child processes import this module, and need none

    _, table, X, k = odd_table(seed)
    result = kmns.kmeans(X, k, rng=seed)
    estimator = kmns.sklearn.KMeans(k, random_state=seed).fit(table)
    assert_array_equal(estimator.transform(table).argmin(axis=1), estimator.predict(table))
    assert kmns.sklearn.XMeans(random_state=seed).fit(table).labels_.shape == (len(X),)

    result.model.save(tmp_path / "model")
    assert_array_equal(kmns.Model.load(tmp_path / "model").predict(table), result.predict(X))

    axes = Figure().subplots()
    kmns.plot.clusters(table, result, axes)
    assert np.isfinite(axes.dataLim.get_points()).all()


@pytest.mark.parametrize("n", [1000, 5000])
def test_transfers_end_when_the_spread_is_a_few_units_of_rounding(n):
    """Running means wander there, so rows can move for ever without any state repeating."""
    X = 1e9 + noise(n, 2) * 10 * np.spacing(1e9)
    signal.alarm(20)  # Shortens the limit that conftest.py sets
    assert kmns.as136(X, X[:5]).converged


@pytest.mark.parametrize("seed", [30, 65, 77])
def test_heavy_rows_that_pass_through_a_light_cluster_leave_no_trace(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([30, 100, 400])
    X = rng.standard_normal((n, 15)) * (rng.random((n, 15)) < 0.1)
    weights = 10 ** rng.uniform(-40, 40, n)
    result = kmns.kmeans(X, init=distinct_rows(X, n // 2, rng), weights=weights)
    assert_hartigan_optimal(X, result, weights)


SMALL = noise(12, 2)
MODEL = kmns.Model(SMALL[:3])
FIT = {"X": SMALL, "weights": None, "rng": 0, "threads": 1, "progress": False}
START = {"X": SMALL, "centers": SMALL[:3], "max_iter": None}
KMEANS_ONLY = {"k": 3, "init": "random", "algorithm": "auto", "metric": "euclidean", "n_init": 1}
CALLS = {
    "kmeans": (kmns.kmeans, FIT | KMEANS_ONLY | {"refine": False, "max_iter": None, "tol": 0}),
    "xmeans": (kmns.xmeans, FIT | {"k_min": 1, "k_max": 3, "variance": "auto"}),
    "sweep": (kmns.sweep, FIT | {"ks": [1, 2], "metric": "euclidean"}),
    "as136": (kmns.as136, START | {"threads": 1}),
    "port": (kmns.reference.as136, START),
    "Model": (kmns.Model, {"centers": SMALL, "metric": "euclidean", "feature_names": None}),
    "predict": (MODEL.predict, {"X": SMALL}),
    "transform": (MODEL.transform, {"X": SMALL}),
    "nearest": (MODEL.nearest, {"X": SMALL, "n": 2}),
    "members": (lambda j: kmns.kmeans(SMALL, 3, rng=0).members(j), {"j": 0}),
    "bic": (lambda variance: kmns.kmeans(SMALL, 3, rng=0).bic(variance), {"variance": "auto"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_wrong_arguments_raise_only_our_errors(name):
    call, good = CALLS[name]
    foreign = []
    for argument in good:
        for value in WRONG:
            if argument == "n_init" and isinstance(value, int) and value > 1:
                continue  # Not wrong, only long
            if argument == "progress" and callable(value):
                continue  # A callback's own errors pass through
            try:
                call(**good | {argument: value})
            except kmns.KmnsError:
                continue
            except Exception as error:
                foreign.append(f"{argument}={value!r:.30}: {error!r:.100}")
    assert foreign == []


def seeded_fit(seed):
    return bits(kmns.kmeans(noise(3000, 16), 12, rng=seed, threads=2, tol=1e-2))


def fit_in_a_pool(method):
    warnings.simplefilter("ignore", DeprecationWarning)  # Python 3.12 warns of fork with threads
    before = seeded_fit(0)
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply(seeded_fit, (0,)) == before == seeded_fit(0)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_worker_process_gives_the_same_bits(method):
    assert isolated(fit_in_a_pool, method, seconds=60)


def fit_under_a_memory_cap():
    import resource

    X = np.arange(4_000_000, dtype=np.float32)
    before = seeded_fit(0)
    in_use = 1024 * int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (32 << 20), hard))
    with pytest.raises(MemoryError):
        kmns.kmeans(X, init=X[:9], threads=1)
    return seeded_fit(0) == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads the size in use from /proc")
def test_work_array_too_large_is_a_memory_error_and_the_next_fit_works():
    assert isolated(fit_under_a_memory_cap, seconds=60)
