"""The pictures put the right things in the right places."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from support.workloads import blobs, groups, noise

import kmns
from kmns import plot

matplotlib.use("agg")

PLANE, _ = groups([[0, 0], [10, 0], [0, 10]], 30, 1.0)
RESULT = kmns.kmeans(PLANE, 3, rng=0)


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    """The positions of the rows and of the centres."""
    return [np.asarray(collection.get_offsets()) for collection in ax.collections]


def test_two_columns_are_drawn_as_they_are_in_one_colour_a_cluster(ax):
    assert plot.clusters(PLANE, RESULT, ax) is ax
    rows, centers = drawn(ax)
    assert_array_equal(rows, PLANE)
    assert_array_equal(centers, RESULT.centers)
    colors = list(map(tuple, ax.collections[0].get_facecolors()))
    assert len(set(colors)) == len(set(zip(colors, RESULT.labels, strict=True))) == 3
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]


@pytest.mark.parametrize("shape", [(200, 5), (20, 50)])
def test_more_columns_are_drawn_by_principal_components(ax, shape):
    X = blobs(*shape, 4)
    result, pca = kmns.kmeans(X + 1e6, 4, rng=0), PCA(2).fit(X)
    rows, centers = drawn(plot.clusters(X + 1e6, result, ax))
    assert_allclose(rows, pca.transform(X), atol=1e-6)
    assert_allclose(centers, pca.transform(result.centers - 1e6), atol=1e-6)
    assert ax.get_xlabel() == f"PC1 ({pca.explained_variance_ratio_[0]:.0%} of variance)"


def test_one_column_is_drawn_against_the_cluster(ax):
    result = kmns.kmeans(PLANE[:, 0], 2, rng=0)
    rows, _ = drawn(plot.clusters(PLANE[:, 0], result, ax))
    assert_array_equal(rows[:, 0], PLANE[:, 0])
    assert_array_equal(rows[:, 1].round(), result.labels)


def test_cosine_rows_are_drawn_at_unit_length_like_their_centres(ax):
    rows, _ = drawn(plot.clusters(PLANE, kmns.kmeans(PLANE, 3, metric="cosine", rng=0), ax))
    assert_allclose(np.hypot(*rows.T), 1)


@pytest.mark.parametrize("X", [np.ones((5, 3)), np.ones((1, 3)), np.ones((1, 1))])
def test_rows_without_spread_are_drawn_at_their_centre(ax, X):
    rows, centers = drawn(plot.clusters(X, kmns.kmeans(X, 1), ax))
    assert_array_equal(rows[:, 0], centers[0, 0])


def test_sample_of_many_rows_keeps_a_cluster_of_one(ax):
    X = noise(500_000, 2)
    X[123] = 50
    rows, _ = drawn(plot.clusters(X, kmns.Model([[0, 0], [50, 50]]), ax))
    assert 45_000 < len(rows) < 55_000
    assert [50, 50] in rows.tolist()
    assert ax.get_title("right") == f"{len(rows):,} of 500,000 rows"


def test_neighbours_differ_in_colour_among_a_hundred_clusters(ax):
    grid = np.random.default_rng(0).permutation(np.argwhere(np.ones((10, 10))))
    colors = plot.clusters(grid, kmns.Model(grid), ax).collections[0].get_facecolors()
    touching = np.abs(grid[:, None] - grid).max(axis=2) == 1
    assert not np.any(touching & (colors[:, None] == colors).all(axis=2))


def test_columns_are_matched_by_name_and_names_drawn_as_plain_text(ax):
    names = [r"$\nonsense{$", "cost in $ or $_"]
    frame = pd.DataFrame(PLANE, columns=names)
    plot.clusters(frame[names[::-1]].assign(note="text"), kmns.kmeans(frame, 3, rng=0), ax)
    ax.figure.savefig(io.BytesIO())  # Would raise on TeX it cannot parse
    assert [ax.get_xlabel(), ax.get_ylabel()] == names
    assert_array_equal(drawn(ax)[0], PLANE)


def test_sweep_draws_each_score_in_order_of_k_and_rings_the_best():
    scores = kmns.sweep(PLANE, [5, 4, 3, 2, 1], rng=0)
    axes = plot.sweep(scores, Figure().subplots(3, 1))
    for ax, values in zip(axes, [scores.inertia, scores.bic, scores.silhouette], strict=True):
        assert_array_equal(ax.lines[0].get_xydata().T, [scores.k[::-1], values[::-1]])
    assert [drawn(ax)[0][0, 0] for ax in axes[1:]] == [3, 3]


def test_sweep_takes_any_iterable_of_axes():
    mosaic = Figure().subplot_mosaic("abc")
    assert plot.sweep(kmns.sweep(PLANE, [2]), mosaic.values()) == tuple(mosaic.values())


def test_sweep_says_when_a_score_is_not_defined():
    axes = plot.sweep(kmns.sweep(PLANE, [2, 3], metric="manhattan"), Figure().subplots(1, 3))
    assert [len(ax.texts) for ax in axes] == [0, 1, 0]


def test_new_figure_is_made_only_without_axes(ax):
    plot.clusters(PLANE, RESULT, ax)
    assert pyplot.get_fignums() == []
    figures = plot.clusters(PLANE, RESULT).figure, plot.sweep(kmns.sweep(PLANE, [2]))[0].figure
    assert len(pyplot.get_fignums()) == 2
    pyplot.close("all")
    assert [len(figure.axes) for figure in figures] == [1, 3]


def test_wrong_arguments_are_explained(ax):
    with pytest.raises(kmns.InputError, match="X has 5 rows, but result has 90"):
        plot.clusters(PLANE[:5], RESULT)
    with pytest.raises(kmns.InputTypeError, match=r"Pass a kmns\.Result"):
        plot.clusters(PLANE, RESULT.labels)
    with pytest.raises(kmns.InputTypeError, match=r"Pass what kmns\.sweep returns"):
        plot.sweep(RESULT)
    with pytest.raises(kmns.InputError, match="Pass three"):
        plot.sweep(kmns.sweep(PLANE, [2]), ax)
