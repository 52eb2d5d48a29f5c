"""An estimator's ``result_`` once its centres have been changed, and in a pickle."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmns._model import Model
from kmns._result import Result
from kmns._types import Floats, Labels, Table


def are_as_fitted(centers: Table, fitted: Floats) -> bool:
    """Say whether ``cluster_centers_`` are the fitted centres, in either precision."""
    values = np.asarray(centers)
    return values.shape == fitted.shape and values.tobytes() == _like(values, fitted).tobytes()


def with_changed_centers(fit: Result, centers: Table, model: Model) -> Result:
    """Give a fit the model of some other centres. If they are its own, its clusters follow them."""
    centers = np.asarray(centers)
    if centers.shape == fit.centers.shape:
        order = np.empty(len(centers), np.int64)
        order[_sorting_order(centers)] = _sorting_order(_like(centers, fit.centers))
        if are_as_fitted(centers, fit.centers[order]):
            fit = fit._reordered(order)
    return fit._replace(model=model, _fitted_centers=fit._own_centers)


class PackedResult(NamedTuple):
    """A result without its costs, and with only the labels that ``labels_`` does not give.

    Pickles name this class and hold its fields in order.
    """

    summary: Result
    rows: int
    #: One bit for each row, up to the last whose label differs.
    differs: NDArray[np.uint8]
    differing_labels: NDArray[np.signedinteger[Any]]

    @classmethod
    def of(cls, fit: Result, known_labels: object) -> PackedResult:
        """Pack a result, given ``labels_``."""
        differs = fit.labels != _as_labels(known_labels, len(fit.labels))
        return cls(
            fit._replace(labels=np.empty(0, np.int32), costs=None),
            len(fit.labels),
            np.trim_zeros(np.packbits(differs), "b"),
            fit.labels[differs].astype(np.min_scalar_type(-len(fit.sizes))),
        )

    def unpack(self, known_labels: object) -> Result:
        """Restore the result, given the same ``labels_``."""
        labels = _as_labels(known_labels, self.rows)
        labels[np.flatnonzero(np.unpackbits(self.differs))] = self.differing_labels
        return self.summary._replace(labels=labels)


def _as_labels(labels: object, rows: int) -> Labels:
    """Copy ``labels_``, or give zeros if the user has put something else in its place."""
    if isinstance(labels, np.ndarray) and labels.shape == (rows,) and labels.dtype.kind in "iu":
        return np.array(labels, np.int32)
    return np.zeros(rows, np.int32)


def _like(centers: NDArray[Any], fitted: Floats) -> NDArray[Any]:
    return fitted.astype(np.float32) if centers.dtype == np.float32 else fitted


def _sorting_order(centers: NDArray[Any]) -> list[int]:
    return sorted(range(len(centers)), key=lambda cluster: centers[cluster].tobytes())
