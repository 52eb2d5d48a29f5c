"""Pictures of a clustering and of a sweep over k, drawn with matplotlib."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import Rows, SparseRows
from kmns._errors import InputError, InputTypeError, needs_extra
from kmns._input.rows import as_rows
from kmns._model import Model
from kmns._result import Result
from kmns._statistics.components import Components, sparse_components
from kmns._sweep import Sweep
from kmns._types import Floats, Integers, Labels, Names, Table

with needs_extra("plot"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.patheffects import withStroke
    from matplotlib.ticker import MaxNLocator

__all__ = ["clusters", "sweep"]

_NUMBERED_CENTERS = 100


class _Picture(NamedTuple):
    """Where rows and centres go in the picture, and what its axes mean."""

    points: Floats
    centers: Floats
    titles: list[str]


def clusters(X: Table, result: Result | Model, ax: Axes | None = None) -> Axes:
    """Draw rows in the colours of their clusters, and mark the centres.

    Two columns are drawn as they are, and more by their first two principal components. One column
    is drawn against the cluster's number. Under the cosine metric, rows are scaled to unit length.
    Of more than 50,000 rows, a fixed sample is drawn that leaves out no cluster.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The rows that were clustered, dense or sparse. A frame's columns are matched by name.
    result : Result or Model
        With a model, `X` may be any rows, and each takes the colour of its nearest centre.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, Result | Model):
        raise InputTypeError(
            f"result is {result!r:.60}. Pass a kmns.Result, such as an estimator's result_."
        )
    model = result if isinstance(result, Model) else result.model
    given = as_rows(X, wanted=model.feature_names)
    model._check_usable_on(given.shape[1])
    rows = model._prepare(given)
    labels = model.predict(given) if isinstance(result, Model) else result.labels
    if len(labels) != len(rows.values):
        raise InputError(
            f"X has {len(rows.values)} rows, but result has {len(labels)}. Pass the rows that "
            "were clustered, or pass result.model to draw other rows."
        )
    drawn = _sample(labels)
    picture = _picture(rows, drawn, labels[drawn], model.centers, rows.names or model.feature_names)

    ax = ax or _new_axes(1, (6.4, 5.2))[0]
    _draw_rows(ax, picture.points, _colors(picture.centers)[labels[drawn]])
    _draw_centers(ax, picture.centers)
    # Otherwise a name with dollar signs or underscores would be read as TeX.
    ax.set_xlabel(picture.titles[0], parse_math=False, usetex=False)
    ax.set_ylabel(picture.titles[1], parse_math=False, usetex=False)
    if model.centers.shape[1] == 1:
        ax.yaxis.set_major_locator(_whole_numbers())
    if len(drawn) < len(labels):
        ax.set_title(f"{len(drawn):,} of {len(labels):,} rows", loc="right", fontsize="small")
    return ax


def sweep(sweep: Sweep, axes: Iterable[Axes] | None = None) -> tuple[Axes, ...]:
    """Draw inertia, BIC and silhouette against k, and ring the best of the last two.

    Parameters
    ----------
    sweep : Sweep
        From `kmns.sweep`.
    axes : three matplotlib.axes.Axes, optional
        Where to draw; by default, side by side in a new figure.

    Returns
    -------
    tuple of three matplotlib.axes.Axes
    """
    if not isinstance(sweep, Sweep):
        raise InputTypeError(f"sweep is {sweep!r:.60}. Pass what kmns.sweep returns.")
    panels = _new_axes(3, (11, 3.4)) if axes is None else _flattened(axes)
    if len(panels) != 3:
        raise InputError(f"axes has {len(panels)} axes. Pass three: inertia, BIC and silhouette.")
    _draw_curve(panels[0], sweep.k, sweep.inertia, "Inertia (look for an elbow)")
    _draw_curve(panels[1], sweep.k, sweep.bic, "BIC (lower is better)", better=-1)
    _draw_curve(panels[2], sweep.k, sweep.silhouette, "Silhouette (higher is better)", better=1)
    return panels


def _new_axes(count: int, inches: tuple[float, float]) -> tuple[Axes, ...]:
    from matplotlib import pyplot  # Callers with their own axes, such as servers, avoid pyplot

    _, axes = pyplot.subplots(1, count, figsize=inches, layout="constrained", squeeze=False)
    return tuple(axes[0])


def _flattened(axes: Iterable[Axes] | Axes) -> tuple[Axes, ...]:
    # NumPy would take a generator or a dictionary's values for a single object.
    return tuple(np.array(list(axes) if isinstance(axes, Iterable) else axes, object).flat)


def _whole_numbers() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def _sample(labels: Labels) -> Integers:
    """Choose rows to draw. A sample is shuffled, so that no cluster hides the others."""
    if len(labels) <= _tuning.DRAWN_ROWS:
        return np.arange(len(labels))
    rng = np.random.default_rng(0)
    sizes = np.maximum(np.bincount(labels), 1)
    chances = np.maximum(_tuning.DRAWN_ROWS / len(labels), _tuning.ROWS_OF_A_SMALL_CLUSTER / sizes)
    return rng.permutation(np.flatnonzero(rng.random(len(labels)) < chances[labels]))


def _picture(
    rows: Rows, drawn: Integers, labels: Labels, centers: Floats, names: Names
) -> _Picture:
    columns = centers.shape[1]
    if columns > 2:
        return _principal_picture(_components(rows, drawn), centers)
    points, titles = rows.points(drawn), list(names or ["x0", "x1"])
    if columns == 2:
        return _Picture(points, centers, titles)
    heights = labels + np.random.default_rng(0).uniform(-0.3, 0.3, len(labels))
    return _Picture(
        np.column_stack([points, heights]),
        np.column_stack([centers, np.arange(len(centers))]),
        [titles[0], "cluster"],
    )


def _components(rows: Rows, drawn: Integers) -> Components:
    if isinstance(rows, SparseRows):
        return sparse_components(rows.part(drawn))
    points = rows.points(drawn)
    mean = points.mean(axis=0)
    points -= mean
    if len(points) >= points.shape[1]:  # Much quicker than the SVD of a tall matrix
        _, spreads, directions = np.linalg.svd(points.T @ points, hermitian=True)
    else:
        _, lengths, directions = np.linalg.svd(points, full_matrices=False)
        spreads = lengths**2
    plane = np.resize(directions, (2, points.shape[1]))  # A single row has one direction
    return Components(mean, plane, np.resize(spreads, 2) / (spreads.sum() or 1), points @ plane.T)


def _principal_picture(components: Components, centers: Floats) -> _Picture:
    mean, plane, shares, points = components
    # A direction's sign is arbitrary; fixing it gives the same picture with every LAPACK.
    signs = np.sign(plane[[0, 1], np.abs(plane).argmax(axis=1)])
    titles = [f"PC{place + 1} ({share:.0%} of variance)" for place, share in enumerate(shares)]
    return _Picture(points * signs, (centers - mean) @ plane.T * signs, titles)


def _colors(centers: Floats) -> Floats:
    """Give each centre in turn the colour whose nearest use so far is farthest away."""
    paired = matplotlib.colormaps["tab20"](np.arange(20))
    palette = np.concatenate([paired[::2], paired[1::2]])  # The ten strong ones first
    places = (centers - centers.min(axis=0)) / np.maximum(np.ptp(centers, axis=0), 1e-300)
    clearance = np.full((len(centers), len(palette)), np.inf)
    chosen = np.empty(len(centers), int)
    for j, place in enumerate(places):
        color = chosen[j] = clearance[j].argmax()
        np.minimum(clearance[:, color], np.hypot(*(places - place).T), out=clearance[:, color])
    return np.asarray(palette[chosen])


def _draw_rows(ax: Axes, points: Floats, colors: Floats) -> None:
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=np.clip(25_000 / len(points), 2, 24),
        c=colors,
        alpha=0.75,
        linewidths=0,
        rasterized=len(points) > _tuning.VECTOR_ROWS,
    )


def _draw_centers(ax: Axes, centers: Floats) -> None:
    few = len(centers) <= 20
    x, y = centers.T
    area = np.clip(2000 / len(centers), 6, 100)
    ax.scatter(x, y, s=area, c="black", marker="X" if few else "o", edgecolors="white", lw=0.6)
    if len(centers) > _NUMBERED_CENTERS:
        return
    for j, (across, up) in enumerate(centers):
        ax.annotate(
            str(j),
            (across, up),
            xytext=(5, 5) if few else (2, 2),
            textcoords="offset points",
            color="black",
            fontsize=10 if few else 6,
            path_effects=[withStroke(linewidth=2 if few else 1.5, foreground="white")],
        )


def _draw_curve(ax: Axes, ks: Integers, scores: Floats, title: str, better: int = 0) -> None:
    """Draw the finite scores; `better` is the sign of an improvement, if there is a best."""
    order = np.argsort(ks)
    ks, scores = ks[order], np.where(np.isfinite(scores), scores, np.nan)[order]
    ax.plot(ks, scores, marker="o", markersize=4)
    ax.set(xlabel="k", title=title, xlim=(ks[0] - 0.5, ks[-1] + 0.5))
    ax.xaxis.set_major_locator(_whole_numbers())
    if np.isnan(scores).all():
        ax.set_yticks([])
        ax.text(0.5, 0.5, "not defined for these fits", ha="center", transform=ax.transAxes)
    elif better:
        best = np.nanargmax(better * scores)
        ax.scatter(ks[best], scores[best], s=130, c="none", ec="C3", label=f"k = {ks[best]}")
        ax.legend(frameon=False)
