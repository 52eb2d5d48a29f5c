"""A metric that the user wrote."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmns._core import Rows
from kmns._errors import InputError
from kmns._metrics.geometry import Geometry, Metric
from kmns._types import Floats, Integers


class Custom(Geometry):
    """A user's `Metric`, with its answers checked."""

    metric: Metric

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def center(self, rows: Rows, members: Integers) -> Floats:
        weights = rows.weights_of(members)
        center = self.metric.center(_read_only(rows.points(members)), _read_only(weights))
        return _checked_answer(center, "center", (rows.values.shape[1],))

    def _block_table(self, rows: Rows, centers: Floats) -> Floats:
        costs = self.metric.costs(_read_only(rows.values), _read_only(centers))
        return _checked_answer(costs, "costs", (len(rows.values), len(centers)))

    def _block_width(self, k: int, columns: int) -> int:
        return k * columns  # The natural way to write costs broadcasts over both


def _read_only(array: Any) -> Floats:
    view = np.asarray(array, dtype=np.float64).view()
    view.flags.writeable = False
    return view


def _checked_answer(answer: ArrayLike, method: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(answer)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"metric.{method} returned {array.dtype} with shape {array.shape}. It must return "
            f"real numbers with shape {shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"metric.{method} returned NaN or infinity. It must stay finite.")
    return array.astype(np.float64, copy=False)
