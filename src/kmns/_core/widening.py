"""Converts the narrow types that NumPy casts slowly, or on one thread."""

from typing import Any

import numpy as np

from kmns._core.variants import ANY_FORTRAN
from kmns._types import Matrix

_SOURCES = dict(zip(("float16", "bfloat16", "uint8"), ANY_FORTRAN.narrow_types(), strict=True))


def can_widen(source: np.ndarray[Any, Any], target: Matrix) -> bool:
    """Say whether `widen` takes these arrays."""
    return (
        source.dtype.type.__name__ in _SOURCES
        and source.dtype.isnative
        and target.dtype == np.float32
        and source.flags.c_contiguous
        and source.flags.aligned
    )


def widen(source: np.ndarray[Any, Any], target: Matrix, threads: int) -> None:
    """Fill a matrix from an array of its shape. It does not pause."""
    raw, kind = source.reshape(-1).view(np.int8), _SOURCES[source.dtype.type.__name__]
    ANY_FORTRAN.widen(raw, kind, target.reshape(-1), threads)
