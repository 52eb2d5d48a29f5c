"""Forces the choices that tuning.f90 and _tuning.py otherwise make from a problem's shape."""

import pytest

from kmns import _tuning
from kmns._core.variants import FORTRAN

QUERIES = {
    "unscreened": {"query": 0},
    "float32": {"query": 1},
    "int16": {"query": 2, "bits": 16},
    "int8": {"query": 2, "bits": 8},
    "direct": {"query": 3},
}
every_width = pytest.mark.parametrize("width", [8, 16])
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


@pytest.fixture
def tune(monkeypatch):
    def tune(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(_tuning, name, value)

    return tune


@pytest.fixture
def watch(monkeypatch):
    """Lists the arguments and answer of each call to a function, to show that a path was taken."""

    def watch(owner, name):
        function, calls = getattr(owner, name), []

        def watched(*arguments):
            calls.append((*arguments, answer := function(*arguments)))
            return answer

        monkeypatch.setattr(owner, name, watched)
        return calls

    return watch
