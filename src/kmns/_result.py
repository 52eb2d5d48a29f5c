"""What a fit returns."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from kmns import _kernels
from kmns._bic import VARIANCES, Variance, bic
from kmns._checks import check_choice, check_integer
from kmns._errors import InputError
from kmns._metrics import Geometry
from kmns._model import Model
from kmns._rows import Rows
from kmns._tables import format_table
from kmns._types import Floats, Integers, Labels, StopReason, Table

_PRINTED_CLUSTERS = 20
_PRINTED_COLUMNS = 6


class Outcome:
    """What every fit reports, whether or not its rows are in memory."""

    model: Model
    cluster_weights: Floats
    cluster_inertia: Floats
    n_iter: int
    stop_reason: StopReason

    @property
    def centers(self) -> Floats:
        """The centres, with shape (k, d)."""
        return self.model.centers

    @property
    def converged(self) -> bool:
        """Whether the run went on until no row moved."""
        return self.stop_reason == "converged"

    @property
    def inertia(self) -> float:
        """The total weighted cost."""
        # Summed exactly, so that renumbering the clusters cannot change it.
        return math.fsum(self.cluster_inertia.tolist())


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Outcome):
    """A clustering. It is immutable and picklable, and holds no reference to the data.

    Attributes
    ----------
    model : Model
        What new data needs.
    labels : ndarray of shape (n,)
        Each row's cluster, from 0.
    costs : ndarray of shape (n,)
        Each row's unweighted cost at its centre; for Euclidean, the squared distance.
    sizes, cluster_weights, cluster_inertia : ndarray of shape (k,)
        Each cluster's number of rows, their total weight, and their weighted cost.
    n_iter : int
        Iterations of the winning start, including the last, idle one.
    stop_reason : {"converged", "tol", "max_iter", "callback", "stalled"}
        Why the run ended.
    """

    model: Model
    labels: Labels
    costs: Floats
    sizes: Integers
    cluster_weights: Floats
    cluster_inertia: Floats
    n_iter: int
    stop_reason: StopReason

    def __post_init__(self) -> None:
        for array in (
            self.labels,
            self.costs,
            self.sizes,
            self.cluster_weights,
            self.cluster_inertia,
        ):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @property
    def between_ss(self) -> float:
        """The weighted sum of squares of the centres about the mean; NaN unless Euclidean."""
        if self.model.metric != "euclidean":
            return math.nan
        return between_sum_of_squares(self.centers, self.cluster_weights)

    @property
    def total_ss(self) -> float:
        """The weighted sum of squares of the rows about their mean; NaN unless Euclidean."""
        return self.inertia + self.between_ss

    @property
    def variances(self) -> Floats:
        """``cluster_inertia / (cluster_weights - 1)``, so summed over the columns.

        It is 0 for a single row. Weights that sum to 1 or less are not counts, and are the divisor
        as they stand.
        """
        freedom = self.cluster_weights - (self.cluster_weights > 1)
        return np.divide(
            self.cluster_inertia, freedom, out=np.zeros(len(freedom)), where=freedom > 0
        )

    def members(self, j: int) -> Integers:
        """List the rows of a cluster.

        Parameters
        ----------
        j : int
            The cluster, from 0.

        Returns
        -------
        ndarray
            Row numbers, in rising order.
        """
        if check_integer(j, "j", least=0) >= len(self.sizes):
            raise InputError(f"j is {j}. Choose a cluster from 0 to {len(self.sizes) - 1}.")
        return np.flatnonzero(self.labels == j)

    def bic(self, variance: Variance = "shared") -> float:
        """Score a Euclidean clustering by the Bayesian information criterion.

        Parameters
        ----------
        variance : {"shared", "per-cluster", "auto"}
            One variance for all clusters, one for each, or whichever scores better.

        Returns
        -------
        float
            Lower is better.
        """
        variance = check_choice(variance, "variance", VARIANCES)
        if self.model.metric != "euclidean":
            raise InputError(
                f"BIC needs the Euclidean metric, but this fit used {self.model.metric!r:.60}. "
                "Compare the silhouettes from kmns.sweep instead."
            )
        return bic(self.cluster_weights, self.cluster_inertia, self.centers.shape[1], variance)

    def predict(self, X: Table) -> Labels:
        """Find each row's nearest centre; see `Model.predict`."""
        return self.model.predict(X)

    def transform(self, X: Table) -> Floats:
        """Measure the distance from each row to every centre; see `Model.transform`."""
        return self.model.transform(X)

    def __repr__(self) -> str:
        k = len(self.sizes)
        ending = "converged" if self.converged else f"stopped ({self.stop_reason})"
        lines = [
            f"k-means: {len(self.labels):,} rows in {k} cluster{'s' * (k != 1)}, {ending} after "
            f"{self.n_iter} iteration{'s' * (self.n_iter != 1)}",
            self._cluster_table(),
            f"inertia {self.inertia:.6g}",
        ]
        if self.total_ss > 0:
            lines[-1] += f", between/total {100 * self.between_ss / self.total_ss:.1f}%"
        return "\n".join(lines)

    def _cluster_table(self) -> str:
        k, columns = self.centers.shape
        names = self.model.feature_names or [f"x{column}" for column in range(columns)]
        more = ["..."] * (columns > _PRINTED_COLUMNS)
        rows = [
            [str(j), str(self.sizes[j]), f"{self.cluster_inertia[j]:.6g}"]
            + [f"{value:.6g}" for value in self.centers[j, :_PRINTED_COLUMNS]]
            + more
            for j in range(min(k, _PRINTED_CLUSTERS))
        ]
        table = format_table(["cluster", "size", "inertia", *names[:_PRINTED_COLUMNS], *more], rows)
        return table if k == len(rows) else f"{table}\n... and {k - len(rows)} more clusters"


def between_sum_of_squares(centers: Floats, weights: Floats) -> float:
    """Return the weighted sum of squares of centres about their mean."""
    gaps = centers - centers[weights.argmax()]  # Removes a common offset first
    gaps -= np.einsum("j,jc->c", weights, gaps) / weights.sum()
    return float(np.einsum("j,jc,jc->", weights, gaps, gaps))


def summarize(
    rows: Rows, geometry: Geometry, centers: Floats, labels: Labels, n_iter: int, reason: StopReason
) -> Result:
    """Build the result for given labels and centres."""
    costs = geometry.costs(rows, centers, labels)
    totals = _kernels.tally(rows, labels, costs, len(centers))
    model = Model._from_fit(centers, geometry, rows.names)
    return Result(model, labels, costs, *totals, n_iter, reason)
