"""What a fit returns."""

import dataclasses
import math
from typing import Any, NoReturn, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from kmns import _core
from kmns._core import Rows
from kmns._errors import InputError
from kmns._input.arguments import check_choice, check_integer
from kmns._metrics import Geometry
from kmns._model import Model
from kmns._statistics.bic import VARIANCES, Variance, bics
from kmns._statistics.inertia import between_sum_of_squares
from kmns._statistics.weights import degrees_of_freedom, rows_per_weight
from kmns._tables import format_table
from kmns._types import Floats, Integers, Labels, Matrix, StopReason, Table

_PRINTED_CLUSTERS = 20
_PRINTED_COLUMNS = 6
_BY_CLUSTER = "sizes", "cluster_weights", "cluster_inertia", "_freedom", "_fitted_centers"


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
    _: dataclasses.KW_ONLY
    #: The divisors of `variances`, if the rows had weights.
    _freedom: Floats | None = None
    _rows_per_weight: float = 1.0
    #: The centres that the figures describe, if an estimator's user has since changed the model's.
    _fitted_centers: Floats | None = None

    def __post_init__(self) -> None:
        if self.costs is None:
            del vars(self)["costs"]  # Uncovers _AbsentCosts
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        values, fields = vars(self), dataclasses.fields(self)
        positional = tuple(values.get(field.name) for field in fields if not field.kw_only)
        keywords = {field.name: values[field.name] for field in fields if field.kw_only}
        return type(self), positional, keywords

    def _replace(self, **changes: Any) -> Self:
        """Do as `dataclasses.replace` does, with or without costs."""
        return type(self)(**{"costs": None, **vars(self), **changes})

    def _reordered(self, order: Integers) -> Self:
        """Return the same clustering, in which new cluster j is old cluster ``order[j]``."""
        model = Model._from_fit(self.centers[order], self.model._geometry, self.model.feature_names)
        labels = np.argsort(order).astype(np.int32)[self.labels]
        by_cluster = {
            name: values[order]
            for name in _BY_CLUSTER
            if (values := getattr(self, name)) is not None
        }
        return self._replace(model=model, labels=labels, **by_cluster)

    @property
    def _own_centers(self) -> Floats:
        return self.centers if self._fitted_centers is None else self._fitted_centers

    @property
    def between_ss(self) -> float:
        """The weighted sum of squares of the centres about the mean; NaN unless Euclidean."""
        if not self.model._geometry.has_sums_of_squares:
            return math.nan
        return between_sum_of_squares(self._own_centers, self.cluster_weights)

    @property
    def total_ss(self) -> float:
        """The weighted sum of squares of the rows about their mean; NaN unless Euclidean."""
        return self.inertia + self.between_ss

    @property
    def variances(self) -> Floats:
        """Each cluster's inertia over its degrees of freedom, so summed over the columns.

        For weights w that sum to W, the divisor is W - min(1, Σw²/W). That is W - 1 for counts, and
        for small weights does not let their scale matter. A single row has variance 0.
        """
        freedom = self._freedom
        if freedom is None:
            freedom = np.where(self.sizes > 1, self.cluster_weights - (self.cluster_weights > 1), 0)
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

        Weights that average under 1 are shares, not counts, and are read as if they averaged 1.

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
        if not self.model._geometry.has_sums_of_squares:
            raise InputError(
                f"BIC needs the Euclidean metric, but this fit used {self.model.metric!r:.60}. "
                "Compare the silhouettes from kmns.sweep instead."
            )
        weights = self.cluster_weights * self._rows_per_weight
        inertias = self.cluster_inertia * self._rows_per_weight
        return bics(weights, inertias.sum(), inertias, self._own_centers.shape[1])[variance]

    def predict(self, X: Table, threads: int | None = None) -> Labels:
        """Find each row's nearest centre; see `Model.predict`."""
        return self.model.predict(X, threads)

    @overload
    def transform(self, X: Table, dtype: None = None, *, threads: int | None = None) -> Floats: ...

    @overload
    def transform(self, X: Table, dtype: DTypeLike, *, threads: int | None = None) -> Matrix: ...

    def transform(
        self, X: Table, dtype: DTypeLike | None = None, *, threads: int | None = None
    ) -> Matrix:
        """Measure the distance from each row to every centre; see `Model.transform`."""
        return self.model.transform(X, dtype, threads=threads)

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
        k, columns = self._own_centers.shape
        names = self.model.feature_names or [f"x{column}" for column in range(columns)]
        more = ["..."] * (columns > _PRINTED_COLUMNS)
        rows = [
            [str(j), str(self.sizes[j]), f"{self.cluster_inertia[j]:.6g}"]
            + [f"{value:.6g}" for value in self._own_centers[j, :_PRINTED_COLUMNS]]
            + more
            for j in range(min(k, _PRINTED_CLUSTERS))
        ]
        table = format_table(["cluster", "size", "inertia", *names[:_PRINTED_COLUMNS], *more], rows)
        return table if k == len(rows) else f"{table}\n... and {k - len(rows)} more clusters"


class _AbsentCosts:
    """What `Result.costs` finds in a result that has none."""

    def __get__(self, result: object, owner: type) -> NoReturn:
        raise AttributeError(
            "A pickled or copied estimator does not keep each row's cost. Pickle its result_ "
            "itself, or measure the rows again with result_.model.nearest(X, 1)."
        )


Result.costs = _AbsentCosts()  # type: ignore[assignment]


def summarize(
    rows: Rows, geometry: Geometry, centers: Floats, labels: Labels, n_iter: int, reason: StopReason
) -> Result:
    """Build the result for given labels and centres."""
    costs = geometry.costs(rows, centers, labels)
    totals = _core.tally(rows, labels, costs, len(centers))
    model = Model._from_fit(centers, geometry, rows.names)
    freedom, unit = None, 1.0
    if rows.weights.size:
        freedom, unit = (
            degrees_of_freedom(rows, labels, totals.weights),
            rows_per_weight(rows.weights),
        )
    return Result(
        model, labels, costs, *totals, n_iter, reason, _freedom=freedom, _rows_per_weight=unit
    )
