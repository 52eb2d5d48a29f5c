"""Watch a call from outside: its memory, and its answer to Ctrl-C."""

import os
import signal
import threading
import tracemalloc

import pytest


def assert_ctrl_c_ends(call, seconds=0.2):
    """The call must either outlast the delay by minutes, or raise the signal itself."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def traced_peak(call):
    """NumPy allocates every work array, so tracemalloc sees them all."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
