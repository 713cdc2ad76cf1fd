"""The time that Clarabel takes to order its pivots, and a way to keep it linear in the data.

Its minimum-degree ordering sets aside the columns above a threshold of density. For the others it takes time in the
square of their length, which for the features of a tall table is most of a solve.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.linalg import Array

# Seconds, measured on sparse logistic regressions. Only their orders of magnitude matter.
_PER_SQUARED_LENGTH = 6e-9
_PER_ENTRY_IN_SETUP = 5e-7
_PER_ENTRY_IN_SOLVE = 1e-6
_PER_FLOP_IN_SOLVE = 2.5e-8


def _threshold(A: Any) -> float:
    return 15 * math.sqrt(sum(A.shape))


def _ordering_seconds(lengths: Array, A: Any) -> float:
    return _PER_SQUARED_LENGTH * float(np.square(lengths[lengths <= _threshold(A)], dtype=float).sum())


def setup_seconds(A: Any, semidefinite_orders: Iterable[int] = ()) -> float:
    """About how long Clarabel works before its first iteration, on a matrix that is stored by columns."""
    lengths = np.concatenate([np.diff(A.indptr), np.bincount(A.indices)])
    dense_blocks = sum((order * (order + 1) // 2) ** 2 / 2 for order in semidefinite_orders)
    return _ordering_seconds(lengths, A) + _PER_ENTRY_IN_SETUP * (A.nnz + sum(A.shape) + dense_blocks)


def padded(A: Any) -> Any:
    """The same matrix, with stored zeros that lift its long columns over the threshold, where that pays."""
    lengths, threshold = np.diff(A.indptr), _threshold(A)
    long = np.flatnonzero((lengths > threshold / 8) & (lengths <= threshold))
    if not len(long):
        return A
    # Zeros go only into rows that such columns share already, so that the factor gains little fill.
    rows = np.unique(A[:, long].indices)
    wanted = int(1.02 * threshold)
    if len(rows) < wanted:
        return A
    entries, before = wanted * len(long), float(lengths[long].sum())
    cost = _PER_ENTRY_IN_SOLVE * (entries - before) + _PER_FLOP_IN_SOLVE * (entries**2 - before**2) / len(rows)
    if _ordering_seconds(lengths[long], A) < cost:
        return A
    rng = np.random.default_rng(0)
    empty = (np.setdiff1d(rows, A.indices[A.indptr[j] : A.indptr[j + 1]], assume_unique=True) for j in long)
    added = [rng.choice(free, wanted - lengths[j], replace=False) for j, free in zip(long, empty, strict=True)]
    stored = A.tocoo()
    i = np.concatenate([stored.row, *added])
    j = np.concatenate([stored.col, np.repeat(long, wanted - lengths[long])])
    return scipy.sparse.csc_array((np.append(stored.data, np.zeros(len(i) - A.nnz)), (i, j)), shape=A.shape)
