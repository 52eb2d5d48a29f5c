"""`transform` beside peers of the same precision. Each side gets rows of that precision."""

from dataclasses import replace

import numpy as np

from . import ours, peers
from .task import Call, Outcome, Task


def in_precision(task: Task, dtype: str) -> Task:
    return replace(task, X=np.ascontiguousarray(task.X, dtype))


def model(task: Task, dtype: str) -> Call:
    fitted, X = ours.model_at_start(task, as_estimator=False), in_precision(task, dtype).X
    return lambda _: Outcome.of_distances(fitted.transform(X, dtype))


def estimator(task: Task, dtype: str) -> Call:
    return ours.transform(in_precision(task, dtype), as_estimator=True)


def sklearn(task: Task, dtype: str) -> Call:
    return peers.sklearn_transform(in_precision(task, dtype))


def faiss(task: Task) -> Call:
    return peers.faiss_transform(in_precision(task, "float32"))
