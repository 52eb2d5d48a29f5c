"""Loads the compiled variants that suit this CPU, and decides how many threads they use."""

import ctypes
import importlib
import os
from typing import Any

import numpy as np

from kmns._errors import InputError
from kmns._version import __version__

_LEVELS = ("baseline", "avx2", "avx512")
# Far more threads than cores gain nothing, and failing to start one would end the interpreter.
_THREADS_ALWAYS_ALLOWED = 8
_SPINS_BEFORE_SLEEP = 3000


def _usable_levels() -> tuple[str, ...]:
    return _LEVELS[: _LEVELS.index(importlib.import_module("kmns._cpu").level()) + 1]


def _chosen_level() -> str:
    cap = os.environ.get("KMNS_CPU") or _LEVELS[-1]
    if cap not in _LEVELS:
        raise InputError(
            f"KMNS_CPU is {cap!r}. Set it to one of {', '.join(_LEVELS)}, or unset it."
        )
    return _usable_levels()[: _LEVELS.index(cap) + 1][-1]


def _load(level: str) -> dict[np.dtype[Any], Any]:
    # A waiting libgomp thread spins for milliseconds, which on a busy machine starves the thread
    # that it waits for and slows a fit fifty-fold. libgomp reads this setting once, as it loads.
    chosen_by_user = os.environ.keys() & {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"}
    if not chosen_by_user:
        os.environ["GOMP_SPINCOUNT"] = str(_SPINS_BEFORE_SLEEP)
    try:
        return {
            np.dtype(name): importlib.import_module(f"kmns._{level}_{name}").entry_points
            for name in ("float32", "float64")
        }
    finally:
        if not chosen_by_user:
            del os.environ["GOMP_SPINCOUNT"]


_LEVEL = _chosen_level()
#: The Fortran entry points for each precision of data.
FORTRAN = _load(_LEVEL)
#: For routines that do not read the data.
ANY_FORTRAN = FORTRAN[np.dtype("float64")]

_may_use_threads = True


def _give_up_threads() -> None:
    global _may_use_threads
    _may_use_threads = False


os.register_at_fork(before=ANY_FORTRAN.end_threads)
# An OpenMP runtime loaded with RTLD_GLOBAL, as PyTorch's is, takes over the kernels' threads. It
# may have no way to end them, and a forked child would then wait for them for ever.
if hasattr(ctypes.CDLL(None), "GOMP_parallel"):
    os.register_at_fork(after_in_child=_give_up_threads)


def thread_count(requested: int | None = None) -> int:
    """Return how many threads to use, given the caller's wish."""
    if not _may_use_threads:
        return 1
    cores, limit = ANY_FORTRAN.count_threads()
    if requested is None:
        return int(min(cores, limit))
    return int(min(requested, max(cores, _THREADS_ALWAYS_ALLOWED)))


def build_info() -> dict[str, Any]:
    """Describe this build and how it runs here.

    Returns
    -------
    dict
        ``version``, ``compiler``, ``cpu`` (the instruction set in use), ``cpu_levels`` (those that
        this machine can run) and ``threads`` (the default number).
    """
    return {
        "version": __version__,
        "compiler": ANY_FORTRAN.name_compiler().decode().strip(),
        "cpu": _LEVEL,
        "cpu_levels": list(_usable_levels()),
        "threads": thread_count(),
    }
