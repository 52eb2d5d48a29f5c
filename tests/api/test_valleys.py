"""By default, xmeans counts the clusters that a person would: those with a valley between them."""

from itertools import product

import numpy as np
import pytest
from sklearn import datasets
from support.checks import assert_consistent, assert_hartigan_optimal, assert_same_partition
from support.probes import traced_peak
from support.workloads import groups, noise

import kmns
from kmns.sklearn import XMeans

TRIANGLE = np.array([[0, 0], [20, 0], [0, 20]])


def grid(side, spacing):
    return spacing * np.array(list(product(range(side), repeat=2)))


def blobs(r, centers, rows_each, spread=1.0):
    return groups(centers, rows_each, spread, r)[0]


def thin_in_half(r, n, d):
    return np.c_[r.normal(size=(n, d)), 0.01 * r.normal(size=(n, d))]


def side_by_side(r):
    long = r.normal(size=(900, 2)) * [6, 1] + np.repeat([[0, 0], [0, 9], [0, 18]], 300, axis=0)
    return long @ [[0.6, 0.8], [-0.8, 0.6]]


# Each has its true k, and a function from a generator to the rows.
SETS = {
    "ellipse": (1, lambda r: r.normal(size=(2000, 2)) * [3, 1]),
    "log-normal": (1, lambda r: r.lognormal(size=(2000, 2))),
    "cauchy": (1, lambda r: r.standard_cauchy((1000, 2))),
    "uniform-box": (1, lambda r: r.random((3000, 3)) * [5, 2, 0.1]),
    "cones": (1, lambda r: thin_in_half(r, 4000, 40)),
    "few-long-rows": (1, lambda r: thin_in_half(r, 300, 100)),
    "counts": (1, lambda r: r.poisson(2, (2000, 3))),
    "bits": (1, lambda r: r.integers(2, size=(1000, 12))),
    "ellipses": (3, lambda r: r.normal(size=(900, 2)) * [3, 1] + 3 * TRIANGLE.repeat(300, axis=0)),
    "side-by-side": (3, side_by_side),
    "thin-column": (3, lambda r: np.c_[blobs(r, TRIANGLE, 300), 0.01 * r.normal(size=900)]),
    "yes-no-column": (3, lambda r: np.c_[blobs(r, TRIANGLE, 300), r.integers(2, size=900)]),
    "rounded": (3, lambda r: (blobs(r, TRIANGLE, 300) / 2).round()),
    "heavy-tails": (3, lambda r: r.standard_t(3, (1500, 2)) + TRIANGLE.repeat(500, axis=0)),
    "repeated": (3, lambda r: blobs(r, TRIANGLE, 60).repeat(100, axis=0)),
    "intervals": (6, lambda r: r.random(1200) + 1.5 * np.arange(6).repeat(200)),
    "overlapping": (4, lambda r: blobs(r, grid(2, 4.5), 200)),
    "zeros-and-a-blob": (2, lambda r: np.r_[np.zeros((500, 3)), r.normal(10, 1, (300, 3))]),
    "unequal": (3, lambda r: blobs(r, [[0, 0], [10, 10], [-10, 5]], [10_000, 10, 8])),
    "above-root-n": (36, lambda r: blobs(r, grid(6, 100), 10)),
    "many-tiny": (200, lambda r: blobs(r, 10 * r.normal(size=(200, 128)), 5)),
    "triples": (4, lambda r: blobs(r, grid(2, 10), 3, 0.1)),
    "near-triples": (16, lambda r: blobs(r, grid(4, 21), 3)),
    "tiny-beside-huge": (4, lambda r: blobs(r, grid(2, 30), [4000, 4000, 30, 30])),
    "small-in-a-row": (6, lambda r: blobs(r, 16 * np.arange(6)[:, None], [5000] + 5 * [10])),
    "small-in-many-columns": (6, lambda r: blobs(r, 15 * np.eye(6, 200), [2000] + 5 * [6])),
    "small-touching-large": (6, lambda r: blobs(r, 6.5 * np.eye(6, 100), [5000] + 5 * [40])),
}


def chosen_k(X, **options):
    return len(kmns.xmeans(X, **{"rng": 0} | options).centers)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", SETS)
def test_true_k_is_found_and_the_fit_is_finished(name, seed):
    k, draw = SETS[name]
    X = draw(np.random.default_rng(seed))
    X = X.reshape(len(X), -1)
    result = kmns.xmeans(X, rng=seed)
    assert (len(result.centers), result.converged) == (k, True)
    assert_consistent(X, result)
    assert_hartigan_optimal(X, result)


@pytest.mark.parametrize("seed", range(4))
def test_real_tables(seed):
    wine = datasets.load_wine().data
    assert chosen_k(datasets.load_iris().data, rng=seed) in (2, 3)
    assert chosen_k((wine - wine.mean(axis=0)) / wine.std(axis=0), rng=seed) == 3
    assert 8 <= chosen_k(datasets.load_digits().data, rng=seed) <= 16


@pytest.mark.parametrize(
    "weights",
    [np.full(900, 100), np.repeat([1, 100, 1000], 300), 100 * np.exp(1.5 * noise(900, 1))],
    ids=["equal", "by-cluster", "skewed"],
)
def test_large_weights_make_no_clusters_of_their_own(weights):
    assert chosen_k(groups(TRIANGLE, 300, 1)[0], weights=weights) == 3
    assert chosen_k(noise(900, 2), weights=weights) == 1


@pytest.mark.parametrize("fill", [-9999, 1e20, 9.97e36])
@pytest.mark.parametrize("step", [1e-9, 2], ids=["continuous", "rounded"])
def test_fill_values_hide_no_clusters(fill, step):
    X = (groups(TRIANGLE, 200, 1)[0] / step).round() * step
    X[0], X[1, 0] = fill, -fill
    assert chosen_k(X) == 5


def test_few_rows_of_one_cloud_are_seldom_divided():
    clouds = [np.random.default_rng(seed).exponential(size=6 + seed % 15) for seed in range(200)]
    assert sum(chosen_k(X) > 1 for X in clouds) <= 10


def test_dividing_small_clusters_stops_at_k_max():
    X = groups(16 * np.arange(6)[:, None], [5000] + 5 * [10], 1)[0]
    with pytest.warns(kmns.KMaxWarning):
        assert chosen_k(X, k_max=4) == 4


def test_weights_alone_can_make_clusters():
    values, counts = np.unique(groups([[0], [9]], 5000, 2)[0].round(), return_counts=True)
    assert (chosen_k(values), chosen_k(values, weights=counts)) == (1, 2)
    X = 30 * np.random.default_rng(0).random((4000, 2))
    bumps = sum(np.exp(-np.square(X - peak).sum(axis=1) / 8) for peak in 0.75 * TRIANGLE + 7)
    assert (chosen_k(X), chosen_k(X, weights=bumps)) == (1, 3)


@pytest.mark.parametrize("criterion", ["valleys", "bic"])
def test_a_cluster_for_every_row_is_not_the_best(criterion):
    assert chosen_k(groups(TRIANGLE, 10, 0.1)[0], k_max=30, criterion=criterion) == 3


def test_bic_alone_cuts_an_ellipse():
    X = noise(2000, 2) * [3, 1]
    assert chosen_k(X, criterion="bic") > 1
    assert XMeans(criterion="bic", random_state=0).fit(X).n_clusters_ > 1
    assert XMeans(random_state=0).fit(X).n_clusters_ == 1


def test_k_min_stops_the_joining():
    assert chosen_k(noise(2000, 2) * [10, 1], k_min=2) == 2


def test_a_cap_that_may_have_decided_is_reported():
    with pytest.warns(kmns.KMaxWarning, match="k_max = 23"):
        kmns.xmeans(datasets.load_breast_cancer().data, criterion="bic", rng=0)
    X = groups(grid(6, 100), 10, 1)[0]
    for options in {"criterion": "bic"}, {"k_max": 18}:
        with pytest.warns(kmns.KMaxWarning, match="k_max = 18"):
            kmns.xmeans(X, rng=0, **options)


def test_cosine_counts_directions_whatever_the_lengths():
    X, truth = groups(noise(5, 50), 100, 0.5, seed=1)
    X *= np.exp(2 * noise(500, 1, seed=2))
    result = kmns.xmeans(X, metric="cosine", rng=0)
    assert_same_partition(result.labels, truth)
    assert_consistent(X, result, metric="cosine")
    assert_same_partition(XMeans(metric="cosine", random_state=0).fit_predict(X), truth)
    assert chosen_k(noise(1000, 20) + 1, metric="cosine") == 1


@pytest.mark.parametrize(("option", "value"), [("criterion", "aic"), ("metric", "manhattan")])
def test_unknown_option_is_named(option, value):
    with pytest.raises(kmns.InputError, match=f"{option} is '{value}'"):
        kmns.xmeans(noise(20, 2), **{option: value})


@pytest.mark.parametrize("call", [kmns.xmeans, lambda X, **o: kmns.sweep(X, [1, 2, 3], **o)])
def test_memory_is_bounded_on_long_rows(call):
    X = np.random.default_rng(0).standard_normal((400, 10_000), np.float32)
    values_in_centers = 20 * X.shape[1]
    peak = traced_peak(lambda: call(X, rng=0, threads=1))
    assert peak <= 4 * X.size + 96 * len(X) + 100 * values_in_centers
