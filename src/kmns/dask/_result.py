"""What a fit on a Dask array returns."""

import dataclasses

import dask.array as da

from kmns._model import Model
from kmns._result import Outcome
from kmns._types import Floats, Integers, StopReason


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Outcome):
    """A clustering whose labels are yet to be computed. To keep it, save its `model`.

    Attributes
    ----------
    model : Model
        What new data needs.
    labels : dask.array.Array of shape (n,)
        Each row's cluster, from 0. Computing it reads the data once more.
    sizes, cluster_weights, cluster_inertia : ndarray of shape (k,)
        Each cluster's number of rows, their total weight, and their weighted cost.
    n_iter : int
        Iterations, including the last, idle one.
    stop_reason : {"converged", "tol", "max_iter", "callback"}
        Why the run ended.
    """

    model: Model
    labels: da.Array
    sizes: Integers
    cluster_weights: Floats
    cluster_inertia: Floats
    n_iter: int
    stop_reason: StopReason

    def __post_init__(self) -> None:
        for array in self.sizes, self.cluster_weights, self.cluster_inertia:
            array.setflags(write=False)

    def __repr__(self) -> str:
        return (
            f"<kmns.dask.Result: {self.sizes.sum():,} rows, k={len(self.sizes)}, "
            f"inertia={self.inertia:.6g}, n_iter={self.n_iter}, stop_reason={self.stop_reason!r}>"
        )
