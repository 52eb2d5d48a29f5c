"""Labels for new rows."""

import functools
import math

import dask.array as da

from kmns._checks import check_range
from kmns._errors import InputError, InputTypeError
from kmns._metrics import geometry_of
from kmns._model import Model
from kmns._rows import Rows
from kmns._types import Labels
from kmns.dask._chunks import Chunks


def predict(model: Model, X: da.Array) -> da.Array:
    """Find each row's nearest centre, lazily.

    Parameters
    ----------
    model : Model
        From any fit, with any metric.
    X : dask.array.Array of shape (n, d)
        The columns that the model was fitted on, in the same order. 1-D means one column.

    Returns
    -------
    dask.array.Array of shape (n,)
        Cluster numbers, from 0. A bad value in `X` raises its error when they are computed.
    """
    if not isinstance(model, Model):
        raise InputTypeError(
            f"model is a {type(model).__name__}. Pass a kmns.Model, such as result.model."
        )
    model._check_spread()
    chunks = Chunks.of(X, "X")
    if not math.isnan(columns := math.prod(X.shape[1:])):
        _check_columns(columns, model)
    return chunks.lazy_labels(functools.partial(_label_chunk, model))


def _check_columns(columns: float, model: Model) -> None:
    if columns != model.centers.shape[1]:
        raise InputError(
            f"X has {columns} columns, but the model has {model.centers.shape[1]}. Pass the "
            "columns that it was fitted on."
        )


def _label_chunk(model: Model, rows: Rows, _: int) -> Labels:
    # Model.predict would start threads of its own.
    _check_columns(rows.values.shape[1], model)
    check_range(rows.values, "X", None)
    geometry = geometry_of(model.metric)
    return geometry.label(geometry.prepare(rows), model.centers)
