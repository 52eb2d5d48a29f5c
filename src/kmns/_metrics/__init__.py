"""Distances, each with the centre rule that minimises it.

Callers ask a `Geometry` what it can do, and never which one it is.
"""

from kmns._metrics.cosine import row_lengths
from kmns._metrics.euclidean import EUCLIDEAN
from kmns._metrics.geometry import Geometry, Metric, Scorer
from kmns._metrics.lookup import geometry_of, geometry_with_means
from kmns._metrics.repeats import distinct_centers

__all__ = [
    "EUCLIDEAN",
    "Geometry",
    "Metric",
    "Scorer",
    "distinct_centers",
    "geometry_of",
    "geometry_with_means",
    "row_lengths",
]
