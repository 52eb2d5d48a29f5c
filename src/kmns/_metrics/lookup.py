"""From the `metric` argument to its geometry."""

from typing import Any

from kmns._errors import InputTypeError
from kmns._input.arguments import check_choice
from kmns._metrics.cosine import Cosine
from kmns._metrics.custom import Custom
from kmns._metrics.euclidean import EUCLIDEAN
from kmns._metrics.geometry import Geometry, Metric
from kmns._metrics.manhattan import Manhattan

_BUILT_IN = {"euclidean": EUCLIDEAN, "manhattan": Manhattan(), "cosine": Cosine()}


def geometry_of(metric: Any) -> Geometry:
    """Check the `metric` argument."""
    if isinstance(metric, str):
        return _BUILT_IN[check_choice(metric, "metric", _BUILT_IN)]
    if isinstance(metric, type) or not isinstance(metric, Metric):
        raise InputTypeError(
            f"metric is {metric!r:.60}. Pass {', '.join(map(repr, _BUILT_IN))}, or an object with "
            "the methods costs(X, centers) and center(X, weights)."
        )
    return Custom(metric)


def geometry_with_means(metric: Any) -> Geometry:
    """Check the `metric` argument of a method that needs centres to be means."""
    names = [name for name, geometry in _BUILT_IN.items() if geometry.centers_are_means]
    return _BUILT_IN[check_choice(metric, "metric", names)]
