"""Warns when a result is less than was asked for."""

import sys
import warnings
from contextvars import ContextVar

import numpy as np

from kmns._errors import ConvergenceWarning, FewDistinctRowsWarning
from kmns._result import Outcome

#: The classes for a run that stopped short and for too few distinct rows. The scikit-learn
#: estimators substitute subclasses that their users' filters match.
CATEGORIES: ContextVar[tuple[type[Warning], type[Warning]]] = ContextVar(
    "kmns warning categories", default=(ConvergenceWarning, FewDistinctRowsWarning)
)


def warn_of_shortfalls(result: Outcome) -> None:
    """Warn if clusters are spare, or if the run stopped short."""
    unconverged, too_few = CATEGORIES.get()
    in_use, k = np.count_nonzero(result.cluster_weights), len(result.cluster_weights)
    if in_use < k:
        is_spherical = result.model._geometry.is_spherical
        counting = ", counting each direction once" if is_spherical else ""
        message = (
            f"X has only {in_use} distinct rows for k = {k} clusters{counting}. The spare centres "
            "are repeats, with size 0."
        )
        warn_caller(message, too_few)
    elif result.stop_reason == "max_iter":
        message = (
            f"Not converged after max_iter={result.n_iter} iterations. Raise or omit max_iter."
        )
        warn_caller(message, unconverged)
    elif result.stop_reason == "stalled":
        message = (
            f"Rows moved without lowering the inertia in iteration {result.n_iter}. Check that "
            "the metric's center() minimises its costs()."
        )
        warn_caller(message, unconverged)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn in the name of the first frame outside kmns, however many lie between."""
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").partition(".")[0] == "kmns":
        level += 1
    warnings.warn(message, category, stacklevel=level + 1)
