"""init="auto" finds the clusters that are there, and is the same however its work is shared."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, assert_hartigan_optimal, bits, centers_of
from support.workloads import blobs, groups, noise, weights_of

import kmns
from kmns._fit import auto_start, samples, tree
from kmns.sklearn import KMeans

every_seed = pytest.mark.parametrize("seed", range(4))


def grid(rows_each=30):
    """Close enough together that k-means++ often misses one."""
    return groups(7 * np.indices((7, 7)).reshape(2, -1).T, rows_each, 1)


def assert_finds(labels, truth):
    """Each planted cluster has a label of its own, but for the rows that stray over a border."""
    counts = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(counts, (truth, labels), 1)
    assert len(set(counts.argmax(axis=1))) == len(counts)
    assert (counts.max(axis=1) > 0.9 * counts.sum(axis=1)).all()


def inertia_of(X, labels):
    return ((X - centers_of(X, labels)[labels]) ** 2).sum()


@pytest.mark.parametrize("rows_each", [30, 600], ids=["whole", "sampled"])
def test_grid_is_solved_where_plain_seeds_miss_a_cluster(rows_each):
    X, truth = grid(rows_each)
    for seed in range(8):
        assert_finds(kmns.kmeans(X, 49, rng=seed).labels, truth)
    plain = [kmns.kmeans(X, 49, init="k-means++", rng=seed).inertia for seed in range(8)]
    assert max(plain) > 1.2 * inertia_of(X, truth)


@every_seed
def test_small_clusters_are_found_beside_large_ones(seed):
    centers = [[0, 0], [12, 0], [0, 12], [90, 0], [90, 40], [130, 0], [130, 40], [170, 20]]
    X, truth = groups(centers, [3000] * 3 + [30] * 5, 1)
    assert_finds(kmns.kmeans(X, 8, rng=seed).labels, truth)


@every_seed
def test_tiny_far_group_is_found_in_large_data(seed, watch):
    X, truth = groups([[0, 0], [14, 0], [0, 14], [3000, 0]], [40_000] * 3 + [3], 1)
    draws = watch(samples.Sample, "_draw")
    assert_finds(kmns.kmeans(X, 4, rng=seed).labels, truth)
    assert len(draws) > 1


@every_seed
def test_heavy_tails_cost_no_more_than_in_the_planted_clusters(seed):
    X, truth = grid(200)
    X += np.random.default_rng(0).standard_t(3, X.shape)
    assert kmns.kmeans(X, 49, rng=seed).inertia <= inertia_of(X, truth)


@pytest.mark.parametrize("rows_each", [30, 600], ids=["whole", "sampled"])
@pytest.mark.parametrize("kind", ["counts", "fractions", "zeros"])
def test_weighted_grid_is_solved(kind, rows_each):
    X, truth = grid(rows_each)
    weights = weights_of(kind, len(X))
    X[weights == 0] += 1e4  # Would take centres, if they counted
    labels = kmns.kmeans(X, 49, weights=weights, rng=0).labels
    assert_finds(labels[weights > 0], truth[weights > 0])


@pytest.mark.parametrize("rows_each", [30, 400], ids=["whole", "sampled"])
def test_cosine_finds_directions_whatever_the_lengths(rows_each):
    X, truth = groups(np.eye(30), rows_each, 0.06)
    X *= weights_of("skewed", len(X))[:, None]
    for seed in range(4):
        assert_finds(kmns.kmeans(X, 30, metric="cosine", rng=seed).labels, truth)


@every_seed
def test_sweep_and_the_estimator_solve_the_grid(seed):
    X, truth = grid()
    assert_finds(kmns.sweep(X, [49], rng=seed).models[0].predict(X), truth)
    assert_finds(KMeans(49, random_state=seed).fit_predict(X), truth)


@pytest.mark.parametrize(("scale", "shift"), [(1e-130, 0), (1e140, 0), (1, 1.7e9)])
def test_shift_and_scale_leave_the_clusters_alone(scale, shift):
    X, truth = grid(300)
    assert_finds(kmns.kmeans(X * scale + shift, 49, rng=0).labels, truth)


@pytest.fixture
def trees(tune, watch):
    """Gives small problems the tree start, and lists the trees that are made."""
    tune(FEWEST_TREE_CENTERS=2, TREE_WORK=0)
    return watch(auto_start, "tree_partition")


@every_seed
def test_tree_start_finds_planted_clusters(seed, trees):
    X, truth = groups(10 * noise(100, 16), 30, 1)
    assert_finds(kmns.kmeans(X, 100, rng=seed).labels, truth)
    assert trees


def test_tree_start_costs_as_little_as_plain_seeds(trees):
    X = blobs(6000, 8, 40)
    plain = kmns.kmeans(X, 300, init="k-means++", rng=0)
    assert kmns.kmeans(X, 300, rng=0).inertia < 1.01 * plain.inertia
    assert trees


UNEVEN = {
    "far-single-rows": lambda: np.r_[noise(300, 3), 1e6 * noise(8, 3)],
    "mostly-one-row": lambda: np.r_[np.ones((400, 3)), noise(60, 3)],
    "few-to-spare": lambda: noise(41, 3).repeat(9, axis=0),
    "nested": lambda: noise(300, 3) * np.logspace(-9, 9, 300)[:, None],
}


@pytest.mark.parametrize("name", UNEVEN)
def test_uneven_branches_leave_no_cluster_empty(name, trees):
    X = UNEVEN[name]()
    result = kmns.kmeans(X, 40, rng=0)
    assert_consistent(X, result)
    assert_hartigan_optimal(X, result)
    assert result.inertia < 1.5 * kmns.kmeans(X, 40, init="k-means++", rng=0).inertia
    assert trees


def test_centres_that_a_branch_cannot_use_are_still_swapped(trees):
    X = noise(2500, 2).round()
    plain = [kmns.kmeans(X, 40, init="k-means++", rng=seed).inertia for seed in range(4)]
    assert max(kmns.kmeans(X, 40, rng=seed).inertia for seed in range(4)) < 1.1 * max(plain)
    assert all(np.bincount(call[-1].labels, minlength=40).all() for call in trees)


def test_branches_share_every_centre_and_none_has_more_than_its_rows():
    rng = np.random.default_rng(0)
    for _ in range(200):
        sizes = rng.integers(30, size=9) + (np.arange(9) == 0)
        inertias = 10 ** rng.uniform(-300, 300, 9) * rng.integers(2, size=9) * (sizes > 1)
        k = int(rng.integers(np.count_nonzero(sizes), sizes.sum() + 1))
        counts = tree._share_centers(k, inertias, sizes, columns=int(rng.integers(1, 99)))
        assert counts.sum() == k
        assert_array_equal(counts, counts.clip(np.minimum(sizes, 1), sizes))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("by_tree", [False, True], ids=["swaps", "tree"])
def test_same_bits_on_any_threads_and_at_any_pause(by_tree, metric, force, request):
    if by_tree:
        request.getfixturevalue("trees")
    X, answers = blobs(12_000, 5, 20).astype(np.float32), []
    options = {"metric": metric, "weights": weights_of("zeros", len(X)), "rng": 0}
    for steps, block, threads in [(10**6, 10**6, 1), (1, 300, 3), (3, 37, 2)]:
        force(steps=steps, block=block)
        answers.append(bits(kmns.kmeans(X, 16, threads=threads, **options)))
    assert answers == [bits(kmns.kmeans(X.astype(float), 16, **options))] * 3


@pytest.mark.parametrize("length", [12, 30_000], ids=["whole", "sampled"])
@pytest.mark.parametrize("refine", [False, True])
def test_fewer_distinct_rows_than_k_warns(refine, length):
    X = np.resize(noise(3, 2), (length, 2))
    with pytest.warns(kmns.FewDistinctRowsWarning):
        assert kmns.kmeans(X, 5, rng=0, refine=refine).inertia == 0


def test_weights_whose_products_would_underflow_count_as_zero():
    with pytest.warns(kmns.FewDistinctRowsWarning):
        result = kmns.kmeans([1e-135, 2e-135, 3e-135], 3, weights=[1, 1e-300, 1e-300], rng=0)
    assert_allclose(result.centers, 1e-135)


@pytest.mark.parametrize("seed", range(6))
def test_small_clusters_are_told_apart_beside_large_ones_in_many_columns(seed):
    """Two small ones that share a centre have less inertia than any large one."""
    rng = np.random.default_rng(seed)
    planted = np.repeat(np.arange(30), np.tile([60, 60, 600], 10))
    X = rng.normal(6 * np.eye(30)[planted])
    labels = kmns.kmeans(X, 30, rng=seed).labels
    assert len({np.bincount(labels[planted == j]).argmax() for j in range(30)}) == 30
