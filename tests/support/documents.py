"""Sparse workloads."""

import numpy as np
from scipy import sparse


def documents(n=400, d=150, topics=6, words=12, seed=0):
    """Rows with a few common terms and many rare ones, whose frequencies depend on a topic."""
    rng = np.random.default_rng(seed)
    ranks = (d ** rng.random((n, words))).astype(int) - 1
    offsets = rng.integers(topics, size=(n, 1)) * (d // topics) * (rng.random((n, words)) < 0.6)
    cells = np.repeat(np.arange(n), words), ((ranks + offsets) % d).ravel()
    return sparse.csr_array((0.5 + rng.random(n * words), cells), (n, d))


def with_column(X, values):
    return sparse.hstack([X[:, :7], sparse.csr_array(values[:, None]), X[:, 7:]], format="csr")
