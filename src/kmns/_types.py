"""Names for the types that recur in signatures."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.int64]
#: C-ordered, aligned float32 or float64 in native byte order: what the kernels read in place.
Matrix: TypeAlias = NDArray[np.floating[Any]]
#: Arrays, nested lists and data frames share no type that can be named without importing them.
Table: TypeAlias = Any
#: Whatever ``numpy.random.default_rng`` takes.
Seed: TypeAlias = Any
Names: TypeAlias = tuple[str, ...] | None
StopReason: TypeAlias = Literal["converged", "tol", "max_iter", "callback", "stalled"]
