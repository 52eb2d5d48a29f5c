"""Labels for new rows."""

import functools
import math

import dask.array as da

from kmns._core import Rows
from kmns._errors import InputTypeError
from kmns._model import Model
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
    chunks = Chunks.of(X, "X")
    columns = math.prod(X.shape[1:])
    # Columns of unknown number are checked in each chunk.
    model._check_usable_on(model.centers.shape[1] if math.isnan(columns) else int(columns))
    return chunks.lazy_labels(functools.partial(_label_chunk, model))


def _label_chunk(model: Model, rows: Rows, _: int) -> Labels:
    return model.predict(rows)
