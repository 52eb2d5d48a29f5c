"""Exceptions and warnings."""

import contextlib
from collections.abc import Iterator
from typing import Any


class KmnsError(Exception):
    """Base of every error that kmns raises."""


class InputError(KmnsError, ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(KmnsError, TypeError, ValueError):
    """An argument, or something in it, has the wrong type."""


class ModelFileError(InputError):
    """A file is not a model that this version of kmns can read."""


class MissingExtraError(KmnsError, ImportError):
    """An optional dependency is not installed."""


class EmptyClusterError(InputError):
    """A starting centre attracts no row (IFAULT 1)."""

    ifault = 1

    @classmethod
    def about(cls, center: int) -> EmptyClusterError:
        """Build the error for the given starting centre."""
        return cls(
            f"centers[{center}] is not the nearest centre of any row. Start from distinct rows "
            "of X, or use kmns.kmeans, which moves idle centres."
        )


class ConvergenceError(KmnsError):
    """The iteration limit was reached (IFAULT 2).

    Attributes
    ----------
    result : Result
        The work so far.
    """

    ifault = 2

    # Results are built on this module, so their type cannot be named here.
    def __init__(self, result: Any) -> None:
        super().__init__(
            f"Not converged after max_iter={result.n_iter} iterations. Raise or omit max_iter; "
            "the work so far is in this error's .result."
        )
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


class ClusterCountError(InputError):
    """The number of clusters is out of range (IFAULT 3)."""

    ifault = 3


class ConvergenceWarning(UserWarning):
    """A run stopped before it converged."""


class FewDistinctRowsWarning(UserWarning):
    """The data has fewer distinct rows than the clusters asked for."""


class KMaxWarning(UserWarning):
    """The best number of clusters is the largest that was tried."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into advice on installing it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This part of kmns needs {error.name}. Install kmns with its '{extra}' extra: "
            f'pip install ".[{extra}]" in the kmns source folder.',
            name=error.name,
        ) from error
