"""Describes the build."""

from typing import Any

from kmns._core.threads import thread_count
from kmns._core.variants import ANY_FORTRAN, LEVEL, usable_levels
from kmns._version import __version__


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
        "cpu": LEVEL,
        "cpu_levels": list(usable_levels()),
        "threads": thread_count(),
    }
