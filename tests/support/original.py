"""The original AS 136 as an oracle. It can cycle for ever, so it runs in a child with a limit."""

import importlib.util
import signal

import pytest

from support.isolation import run_generator

needs_original = pytest.mark.skipif(
    importlib.util.find_spec("kmns._original") is None,
    reason="the original is not built; use make test AS136_SOURCE=path/to/kmeans.f90",
)


def _run_each(calls, cpu_seconds):
    from kmns._original import shim

    for X, start, max_iter in calls:
        # Left unhandled, this signal ends the child even inside Fortran.
        signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
        outcome = shim.run(X, start, max_iter)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        yield outcome


def run_original(calls, cpu_seconds):
    """(labels, ifault) for each (X, start, max_iter); (None, None) where time ran out."""
    outcomes = []
    while len(outcomes) < len(calls):
        values, child = run_generator(_run_each, calls[len(outcomes) :], cpu_seconds)
        outcomes += values
        if child.returncode:
            assert child.returncode == -signal.SIGVTALRM, child.stderr.decode()
            outcomes.append((None, None))
    return outcomes
