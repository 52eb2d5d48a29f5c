"""Forces the choices that fortran/base/tuning.f90 otherwise makes from a problem's shape."""

import pytest

from kmns import _tuning
from kmns._core.variants import FORTRAN

# The values of the path "query"
QUERIES = {"unscreened": 0, "float32": 1, "int16": 2, "direct": 3}
FREE = -1


def name_of(paths):
    return ",".join(f"{name}={value}" for name, value in paths.items()) or "free"


@pytest.fixture
def force(monkeypatch):
    """Call it as force(groups=2). Each call frees what the last one forced, as does the test's end.

    It also lets the smallest problem use the threads that a call asks for.
    """
    forced = {}

    def force(**paths):
        for name, value in (dict.fromkeys(forced, FREE) | paths).items():
            forced[name] = value
            for fortran in FORTRAN.values():
                assert fortran.force_path(name, value), f"no path is named {name}"

    monkeypatch.setattr(_tuning, "WORK_FOR_THREADS", 0)
    yield force
    force()
