"""Clustering that chooses its own k."""

import dataclasses
from collections.abc import Iterator
from typing import Literal

from kmns._core import Rows
from kmns._errors import ClusterCountError, KMaxWarning
from kmns._fit.runs import fit_from
from kmns._fit.shortfalls import warn_caller, warn_of_shortfalls
from kmns._fit.stopping import Rules
from kmns._input.arguments import check_choice, check_k, check_rng
from kmns._input.rows import rows_to_fit
from kmns._input.sparse import refuse_sparse
from kmns._metrics import Metric, geometry_with_means
from kmns._progress import Progress, ProgressOption, reporting
from kmns._result import Result
from kmns._selection.choice import BicChoice, ValleyChoice
from kmns._statistics.bic import VARIANCES, Variance
from kmns._types import Seed, Table

type CriterionName = Literal["valleys", "bic"]

_CHOICES = {"valleys": ValleyChoice, "bic": BicChoice}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class XMeansResult(Result):
    """A `Result` with the scores that chose its k."""

    _scores: dict[int, float]

    @property
    def bic_by_k(self) -> dict[int, float]:
        """The best BIC found at each k that was tried, in rising order of k."""
        return dict(sorted(self._scores.items()))


def xmeans(
    X: Table,
    k_min: int = 1,
    k_max: int | None = None,
    *,
    criterion: CriterionName = "valleys",
    metric: str | Metric = "euclidean",
    variance: Variance = "auto",
    weights: Table = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: ProgressOption = False,
) -> XMeansResult:
    """Cluster, and choose the number of clusters.

    The BIC proposes clusters, and by default only those with a dip in density between them stay.
    The result is a converged k-means fit with that many.

    Parameters
    ----------
    X : array-like of shape (n, d)
        As for `kmeans`.
    k_min, k_max : int
        The range to search. Without `k_max`, the search goes to the square root of n, at most 256.
        With ``"valleys"`` it then goes on for as long as there are more clusters to find.
    criterion : {"valleys", "bic"}
        ``"bic"`` keeps every cluster that the BIC proposes. It sees clusters as round Gaussians,
        and so cuts long or skewed ones into several.
    metric : {"euclidean", "cosine"}
        As for `kmeans`. Under cosine, the rows are judged as unit vectors.
    variance : {"auto", "shared", "per-cluster"}
        For the BIC: one variance for all clusters, one for each, or whichever scores better.
    weights, rng, threads
        As for `kmeans`.
    progress : bool or callable
        As for `kmeans`, with one record for each clustering tried.

    Returns
    -------
    XMeansResult
        A `Result` that also has ``bic_by_k``.

    Warns
    -----
    KMaxWarning
        If the end of the range may have decided k.

    Examples
    --------
    >>> import kmns
    >>> len(kmns.xmeans([1.0, 1.1, 1.3, 5.0, 5.2, 5.25, 9.0, 9.15, 9.4], rng=0).centers)
    3
    """
    make_choice = _CHOICES[check_choice(criterion, "criterion", _CHOICES)]
    geometry = geometry_with_means(metric)
    variance = check_choice(variance, "variance", VARIANCES)
    refuse_sparse(X, "xmeans", "Compare values of k with kmns.sweep, which takes sparse rows.")
    rows = geometry.prepare(rows_to_fit(X, weights, threads))
    k_min, k_max = _check_range_of_k(rows, k_min, k_max)
    choice = make_choice(rows, geometry, variance, k_min, k_max, check_rng(rng))

    def finish(rules: Rules) -> XMeansResult:
        fit = fit_from(rows, geometry, choice.centers(), "auto", rules)
        return XMeansResult(**vars(fit), _scores=choice.scores_with(fit))

    if _is_stopped(choice.fits(), progress):
        return dataclasses.replace(finish(Rules(max_iter=1)), stop_reason="callback")
    result = finish(Rules())
    warn_of_shortfalls(result)
    if choice.is_capped():
        message = (
            f"The search ended at k_max = {choice.cap}, and a larger k than {len(result.sizes)} "
            "may be better. Raise k_max."
        )
        warn_caller(message, KMaxWarning)
    return result


def _is_stopped(fits: Iterator[Result], progress: ProgressOption) -> bool:
    """Make every fit, unless a callback says stop."""
    with reporting(progress) as report:
        for tried, fit in enumerate(fits, start=1):
            if report and report(Progress("xmeans", tried, 0, fit.inertia)):
                return True
    return False


def _check_range_of_k(rows: Rows, k_min: int, k_max: int | None) -> tuple[int, int | None]:
    k_min = check_k(k_min, len(rows.values), "k_min")
    if k_max is not None and (k_max := check_k(k_max, len(rows.values), "k_max")) < k_min:
        raise ClusterCountError(f"k_max is {k_max}, below k_min = {k_min}. Raise it.")
    return k_min, k_max
