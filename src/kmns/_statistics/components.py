"""The first two principal components of sparse rows, which centring would make dense."""

from typing import NamedTuple

import numpy as np

from kmns import _core, _tuning
from kmns._core import SparseRows
from kmns._types import Floats


class Components(NamedTuple):
    """A plane through the mean, its axes' shares of the variance, and the rows' places in it."""

    mean: Floats
    plane: Floats
    shares: Floats
    points: Floats


def sparse_components(rows: SparseRows) -> Components:
    """Take the best plane within a block Krylov space (Musco and Musco, 2015)."""
    csr, (length, width) = rows.values.scaled(rows.scales), rows.shape
    numbers, columns = csr.row_numbers(), csr.columns.astype(np.intp)
    mean = np.bincount(columns, csr.stored, width) / length
    rng, size = np.random.default_rng(0), min(width, _tuning.KRYLOV_VECTORS)
    basis, places = np.empty((size, width)), np.empty((size, length))
    for j in range(size):
        vector = rng.normal(size=width)
        if j >= 2:
            product = np.bincount(columns, csr.stored * places[j - 2].take(numbers), width)
            product = product - mean * places[j - 2].sum()
            # A trace of noise gives a new direction when the data has no more.
            vector = product / (np.abs(product).max() or 1) + 1e-10 * vector
        for _ in range(2):
            vector -= basis[:j] @ vector @ basis[:j]
        basis[j] = vector / np.linalg.norm(vector)
        places[j] = np.bincount(numbers, csr.stored * basis[j].take(columns), length)
        places[j] -= mean @ basis[j]
    turns, spreads, _ = np.linalg.svd(places @ places.T, hermitian=True)
    total = _core.squares(rows, mean[np.newaxis]).sum()
    turn = turns[:, :2].T
    return Components(mean, turn @ basis, spreads[:2] / (total or 1), (turn @ places).T)
