"""Names for the types that recur in signatures."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Labels = NDArray[np.int32]
type Integers = NDArray[np.int64]
#: C-ordered, aligned float32 or float64 in native byte order: what the kernels read in place.
type Matrix = NDArray[np.floating[Any]]
#: Arrays, nested lists and data frames share no type that can be named without importing them.
type Table = Any
#: Whatever ``numpy.random.default_rng`` takes.
type Seed = Any
type Names = tuple[str, ...] | None
type StopReason = Literal["converged", "tol", "max_iter", "callback", "stalled"]
