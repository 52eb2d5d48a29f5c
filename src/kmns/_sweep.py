"""Compares several numbers of clusters."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from kmns._checks import check_k, check_rng
from kmns._criterion import Criterion
from kmns._errors import InputError, InputTypeError
from kmns._kmeans import kmeans
from kmns._metrics import EUCLIDEAN, geometry_of
from kmns._model import Model
from kmns._rows import rows_to_fit
from kmns._silhouette import silhouettes
from kmns._tables import format_table
from kmns._types import Floats, Integers, Table

_SILHOUETTE_ROWS = 5000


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
    criterion = Criterion.of(rows) if geometry is EUCLIDEAN else None
    sample = np.flatnonzero(rows.weights) if rows.weights.size else np.arange(len(rows.values))
    if len(sample) > _SILHOUETTE_ROWS:
        sample = check_rng(kmeans_options.get("rng")).choice(
            sample, _SILHOUETTE_ROWS, replace=False
        )

    models, inertias, bics, labelings = [], [], [], []
    for k in counts:
        fit = kmeans(rows, k, **kmeans_options)
        models.append(fit.model)
        inertias.append(fit.inertia)
        bics.append(criterion.score(fit, "shared") if criterion else math.nan)
        labelings.append(fit.labels[sample])
        if fit.stop_reason == "callback":
            break
    widths = silhouettes(geometry.prepare(rows.part(sample)), geometry, labelings)
    return Sweep(
        np.array(counts[: len(models)]), np.array(inertias), np.array(bics), widths, tuple(models)
    )


def _check_ks(ks: Iterable[int], rows: int) -> list[int]:
    if not np.iterable(ks):
        raise InputTypeError(f"ks is {ks!r:.60}. Pass several numbers, such as range(1, 11).")
    counts = [check_k(k, rows, "A k in ks") for k in ks]
    if not counts or len(set(counts)) < len(counts):
        raise InputError(f"ks is {counts!r:.60}. Pass at least one k, and none twice.")
    return counts
