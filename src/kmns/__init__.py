"""Fast, exact k-means with a Fortran core."""

from kmns import reference
from kmns._as136 import as136
from kmns._errors import (
    ClusterCountError,
    ConvergenceError,
    ConvergenceWarning,
    EmptyClusterError,
    FewDistinctRowsWarning,
    InputError,
    InputTypeError,
    KmnsError,
    ModelFileError,
)
from kmns._kmeans import kmeans
from kmns._metrics import Metric
from kmns._model import Model
from kmns._progress import Progress
from kmns._result import Result
from kmns._variants import build_info
from kmns._version import __version__

__all__ = [
    "ClusterCountError",
    "ConvergenceError",
    "ConvergenceWarning",
    "EmptyClusterError",
    "FewDistinctRowsWarning",
    "InputError",
    "InputTypeError",
    "KmnsError",
    "Metric",
    "Model",
    "ModelFileError",
    "Progress",
    "Result",
    "__version__",
    "as136",
    "build_info",
    "kmeans",
    "reference",
]
