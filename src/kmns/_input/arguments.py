"""Checks of simple arguments. Each returns what it checked in the form that kmns uses."""

import operator
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from kmns._errors import ClusterCountError, InputError, InputTypeError
from kmns._types import Seed

NO_LIMIT = 2**62


def check_integer(value: Any, argument: str, least: int | None = 1) -> int:
    """Return a whole number, no smaller than `least`."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, int | np.integer):
        raise InputTypeError(f"{argument} is {value!r:.60}. Pass a whole number.")
    if least is not None and value < least:
        raise InputError(f"{argument} is {value}. It must be at least {least}.")
    return operator.index(value)


def check_threads(threads: Any) -> int | None:
    """Return a number of threads, or None for the default."""
    return None if threads is None else check_integer(threads, "threads")


def check_precision(dtype: Any) -> type:
    """Return float32 or float64, which is the default."""
    if dtype is None:
        return np.float64
    remedy = "Pass numpy.float32 or numpy.float64, and convert the result for any other type."
    try:
        checked = np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"dtype is {dtype!r:.60}. {remedy}") from error
    if checked.char not in "fd" or not checked.isnative:
        raise InputError(f"dtype is {checked}. {remedy}")
    return np.float32 if checked.char == "f" else np.float64


def check_k(k: object, rows: int, argument: str = "k") -> int:
    """Return a number of clusters that so many rows can fill."""
    checked = check_integer(k, argument, least=None)
    if not 1 <= checked <= rows:
        raise ClusterCountError(
            f"{argument} is {checked}, but X has {rows} rows. Choose from 1 to {rows} clusters."
        )
    return checked


def check_max_iter(max_iter: int | None) -> int:
    """Return the iteration limit as a number."""
    return NO_LIMIT if max_iter is None else min(check_integer(max_iter, "max_iter"), NO_LIMIT)


def check_tol(tol: Any) -> float:
    """Return a finite, non-negative fraction."""
    if not isinstance(tol, float | int | np.floating | np.integer):
        raise InputTypeError(f"tol is {tol!r:.60}. Pass a number, such as 1e-4.")
    if not 0 <= tol <= sys.float_info.max:
        raise InputError(f"tol is {tol!s:.60}. It must be finite and at least 0.")
    return float(tol)


def check_choice[Choice: str](value: Any, argument: str, choices: Collection[Choice]) -> Choice:
    """Return one of the given strings."""
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    raise InputError(f"{argument} is {value!r:.60}. Choose from {', '.join(map(repr, choices))}.")


def check_rng(rng: Seed) -> np.random.Generator:
    """Return a generator."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputTypeError(
            f"rng is {rng!r:.60}. Pass None, a non-negative integer or a numpy.random.Generator."
        ) from error
