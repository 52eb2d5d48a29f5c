import signal

import pytest
from support.paths import force, tune, watch  # noqa: F401

pytest.register_assert_rewrite("support.checks")

SECONDS_A_TEST = 600


@pytest.fixture(autouse=True)
def fail_instead_of_hanging():
    """A run that cycles fails its own test; the kernels return to Python, so a signal is heard."""
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test did not end"))
    signal.alarm(SECONDS_A_TEST)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)
