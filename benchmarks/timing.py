"""Times one contender in a process of its own, where no other library's threads can disturb it."""

import multiprocessing
import os
import signal
import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np

from .task import Call, Outcome, Skip, Task

SLOW_CALL = 5.0  # seconds; beyond this a cold start hardly shows, so one call is enough


@dataclass(frozen=True)
class Job:
    prepare: Callable[[Task], Call]
    folder: Path  # holds X.npy, and start.npy and weights.npy if the task has them
    k: int
    frame: bool
    threads: int
    seeds: range
    budget: float  # seconds of repeats, over all seeds; 0 for one call a seed
    limit: float  # seconds for any one call
    copies: int  # processes that run at once
    mapped: bool  # the arrays stay on disk


def load_task(job: Job) -> Task:
    paths = (job.folder / f"{name}.npy" for name in ("X", "start", "weights"))
    X, start, weights = (
        np.load(path, "r" if job.mapped else None) if path.exists() else None for path in paths
    )
    if job.frame:
        import pandas

        X = pandas.DataFrame(X).add_prefix("x")
    return Task(X, job.k, start, weights, job.threads, job.folder)


def time_seed(call: Call, seed: int, job: Job) -> Outcome:
    times: list[float] = []
    deadline = time.perf_counter() + job.budget / len(job.seeds)
    calls_wanted = 3 if len(job.seeds) == 1 else 2 if seed == job.seeds[0] else 1
    while True:
        # The default action of SIGALRM ends the process, even inside compiled code.
        signal.setitimer(signal.ITIMER_REAL, job.limit)
        began = time.perf_counter()
        outcome = call(seed)
        ended = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0)
        times.append(outcome.seconds or ended - began)
        enough = len(times) >= calls_wanted or sum(times) > SLOW_CALL or not job.budget
        if enough and ended >= deadline:
            break
        del outcome  # so that freeing it is not timed
    # Among processes that compete, the best time would be one where the others had finished.
    outcome.seconds = min(times) if job.copies == 1 else statistics.median(times)
    if callable(outcome.labels):
        outcome.labels = outcome.labels()
    return outcome


def work(job: Job, together: Barrier, reply: Connection) -> None:
    os.setpgid(0, 0)  # lets the parent end this process and its R as one group
    warnings.simplefilter("ignore")
    try:
        call = job.prepare(load_task(job))
        together.wait(timeout=60)
        reply.send([time_seed(call, seed, job) for seed in job.seeds])
    except (ImportError, Skip) as reason:
        reply.send(f"skipped: {reason}")
    except Exception as error:  # One contender's fault must not end the run
        reply.send(f"failed: {error!r}")


def run(job: Job) -> list[Outcome] | str:
    """An outcome for each seed, or the reason why there is none."""
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(job.copies)
    workers = []
    try:
        for _ in range(job.copies):
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=work, args=(job, together, sender))
            process.start()
            sender.close()
            workers.append((process, receiver))
        replies: list[list[Outcome] | str] = []
        for process, receiver in workers:
            try:
                replies.append(receiver.recv())
            except EOFError:
                process.join()
                if process.exitcode == -signal.SIGALRM:
                    return f"cut off at {job.limit:.3g} s"
                return f"failed: exit code {process.exitcode}"
        return next((reply for reply in replies if isinstance(reply, str)), replies[0])
    finally:
        for process, _ in workers:
            assert process.pid
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()
