"""Which NumPy types hold real numbers, and the precision in which the kernels get them."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def holds_reals(dtype: np.dtype[Any]) -> bool:
    """Say whether a type's values are real numbers. Add-ons such as bfloat16 declare a cast."""
    return dtype.kind in "biuf" or np.can_cast(dtype, np.float64)


def precision_for(dtypes: Iterable[np.dtype[Any]]) -> type:
    """Choose float32 where that is exact: half the memory for the same result."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in dtypes) else np.float64
