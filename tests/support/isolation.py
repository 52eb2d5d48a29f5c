"""Run code in a fresh interpreter, where it may set up its own environment, hang or crash."""

import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

_CHILD = """
import pickle, sys
function, arguments = pickle.load(sys.stdin.buffer)
for value in function(*arguments):
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.flush()
"""


def run_generator(function, *arguments, env=None, seconds=300):
    """What a module-level generator function yielded in the child, and how the child ended."""
    child = subprocess.run(
        [sys.executable, "-c", _CHILD],
        input=pickle.dumps((function, arguments)),
        env=os.environ | (env or {}) | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        timeout=seconds,
        check=False,
    )
    stream, values = io.BytesIO(child.stdout), []
    while stream.tell() < len(child.stdout):
        values.append(pickle.load(stream))
    return values, child


def _yield_result(function, *arguments):
    yield function(*arguments)


def isolated(function, *arguments, **options):
    """The value of a module-level function, called in a child that must end well and silently."""
    values, child = run_generator(_yield_result, function, *arguments, **options)
    assert (child.returncode, child.stderr.decode()) == (0, ""), child.stderr.decode()
    return values[0]
