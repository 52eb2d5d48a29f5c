"""Fast, exact k-means with a Fortran core."""

import importlib
import typing

from kmns import reference
from kmns._as136 import as136
from kmns._core import build_info
from kmns._errors import (
    ClusterCountError,
    ConvergenceError,
    ConvergenceWarning,
    EmptyClusterError,
    FewDistinctRowsWarning,
    InputError,
    InputTypeError,
    KMaxWarning,
    KmnsError,
    ModelFileError,
)
from kmns._kmeans import kmeans
from kmns._metrics import Metric
from kmns._model import Model
from kmns._progress import Progress
from kmns._result import Result
from kmns._sweep import Sweep, sweep
from kmns._version import __version__
from kmns._xmeans import XMeansResult, xmeans

__all__ = [
    "ClusterCountError",
    "ConvergenceError",
    "ConvergenceWarning",
    "EmptyClusterError",
    "FewDistinctRowsWarning",
    "InputError",
    "InputTypeError",
    "KMaxWarning",
    "KmnsError",
    "Metric",
    "Model",
    "ModelFileError",
    "Progress",
    "Result",
    "Sweep",
    "XMeansResult",
    "__version__",
    "as136",
    "build_info",
    "kmeans",
    "reference",
    "sweep",
    "xmeans",
]

# These need an extra each, so they load on first use. Type checkers must not see __getattr__,
# or they would accept any misspelt name.
if typing.TYPE_CHECKING:
    from kmns import dask as dask
    from kmns import plot as plot
    from kmns import sklearn as sklearn
else:

    def __getattr__(name):
        if name in ("dask", "plot", "sklearn"):
            return importlib.import_module(f"kmns.{name}")
        raise AttributeError(f"module 'kmns' has no attribute {name!r}")
