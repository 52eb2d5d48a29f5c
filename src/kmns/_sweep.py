"""Compares several numbers of clusters."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._errors import InputError, InputTypeError
from kmns._input.arguments import check_k, check_rng
from kmns._input.rows import rows_to_fit
from kmns._kmeans import kmeans
from kmns._metrics import geometry_of
from kmns._model import Model
from kmns._selection.criterion import Criterion
from kmns._selection.resolution import Resolution
from kmns._statistics.silhouette import silhouettes
from kmns._tables import format_table
from kmns._types import Floats, Integers, Labels, Seed, StopReason, Table


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """One fit for each k. It prints as a table.

    Attributes
    ----------
    k : ndarray
        The numbers of clusters, in the order given.
    inertia : ndarray
        Total weighted cost; look for an elbow.
    bic : ndarray
        Shared-variance BIC, guarded as in `xmeans`; lower is better. NaN unless Euclidean.
    silhouette : ndarray
        Mean silhouette width, from -1 to 1; higher is better. NaN at k = 1.
    models : tuple of Model
        The fitted models, in the same order.
    """

    k: Integers
    inertia: Floats
    bic: Floats
    silhouette: Floats
    models: tuple[Model, ...]

    def __repr__(self) -> str:
        rows = zip(self.k, self.inertia, self.bic, self.silhouette, strict=True)
        return format_table(
            ["k", "inertia", "BIC", "silhouette"],
            [[str(k), f"{cost:.6g}", f"{bic:.6g}", f"{width:.4f}"] for k, cost, bic, width in rows],
        )


def sweep(X: Table, ks: Iterable[int], **kmeans_options: Any) -> Sweep:
    """Run `kmeans` for each k, and score the results.

    The inertia never rises with k: a fit that ends above that of a smaller k is made again, from
    the smaller one's centres.

    Parameters
    ----------
    X : array-like of shape (n, d)
        As for `kmeans`.
    ks : iterable of int
        Distinct numbers of clusters, such as ``range(1, 11)``.
    **kmeans_options
        Passed to `kmeans`. If a `progress` callback stops a fit, the sweep ends with that one.

    Returns
    -------
    Sweep
        Its silhouettes are exact up to 5,000 rows, and those of a random 5,000 above that.
    """
    geometry = geometry_of(kmeans_options.get("metric", "euclidean"))
    rows = rows_to_fit(X, kmeans_options.pop("weights", None), kmeans_options.get("threads"))
    counts = _check_ks(ks, len(rows.values))
    has_bic = geometry.has_sums_of_squares
    criterion = Criterion.of(rows, geometry, Resolution.of(rows)) if has_bic else None
    sample = _silhouette_sample(rows, kmeans_options.get("rng"))

    def line(k: int, **options: Any) -> _Line:
        fit = kmeans(rows, k, **kmeans_options | options)
        score = criterion.score(fit, "shared") if criterion else math.nan
        return _Line(fit.model, fit.inertia, score, fit.labels[sample], fit.stop_reason)

    lines: dict[int, _Line] = {}
    for k, options in _fits_needed(counts, lines):
        lines[k] = line(k, **options)
        if lines[k].stop_reason == "callback":
            break
    models, inertias, bics, labelings, _ = zip(*lines.values(), strict=True)
    widths = silhouettes(geometry.prepare(rows.part(sample).packed()), geometry, labelings)
    return Sweep(np.array(list(lines)), np.array(inertias), np.array(bics), widths, models)


class _Line(NamedTuple):
    """What is kept of one fit."""

    model: Model
    inertia: float
    bic: float
    sample_labels: Labels
    stop_reason: StopReason


def _fits_needed(
    counts: list[int], lines: dict[int, _Line]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each k, and then a better start for any whose line is worse than a smaller k's."""
    for k in counts:
        yield k, {}
    for smaller, k in itertools.pairwise(sorted(counts)):
        if lines[k].inertia > lines[smaller].inertia:
            centers = lines[smaller].model.centers
            # The repeated centres attract no row, so the fit moves them to the costliest.
            yield k, {"init": np.resize(centers, (k, centers.shape[1])), "n_init": 1}


def _silhouette_sample(rows: Rows, rng: Seed) -> Integers | slice:
    if len(rows.values) <= _tuning.SILHOUETTE_ROWS and rows.weights.all():
        return slice(None)  # Which needs no copy
    sample = np.flatnonzero(rows.weights) if rows.weights.size else np.arange(len(rows.values))
    if len(sample) <= _tuning.SILHOUETTE_ROWS:
        return sample
    return check_rng(rng).choice(sample, _tuning.SILHOUETTE_ROWS, replace=False)


def _check_ks(ks: Iterable[int], rows: int) -> list[int]:
    if not np.iterable(ks):
        raise InputTypeError(f"ks is {ks!r:.60}. Pass several numbers, such as range(1, 11).")
    counts = [check_k(k, rows, "A k in ks") for k in ks]
    if not counts or len(set(counts)) < len(counts):
        raise InputError(f"ks is {counts!r:.60}. Pass at least one k, and none twice.")
    return counts
