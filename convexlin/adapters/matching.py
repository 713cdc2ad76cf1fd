"""Which training row each support vector is, found from its values.

A model file has no row numbers, and scikit-learn's ``support_`` is wrong when a sample weight is zero.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.validation import refuse

_ALIKE = 1e-4  # of a column's largest value: files round to 8 digits, and pipelines may work in float32
_NEIGHBOURS = 16


def match_rows(vectors: Any, vector_class: Array, demand: Array, X: Any, row_class: Array, supply: Array) -> Array:
    """A different row of ``X`` for each vector, of the same class. A row of class −1 is none's.

    Among identical rows, the greatest ``demand`` (a multiplier) goes to the greatest ``supply`` (its bound, or its
    target), and a negative one to the least.
    """
    from scipy.spatial import KDTree

    vectors, X = (scipy.sparse.csr_array(matrix, dtype=np.float64) for matrix in (vectors, X))
    sizes = abs(X).max(axis=0).toarray().ravel()
    scale = scipy.sparse.diags_array(1 / np.where(sizes > 0, sizes, 1.0))
    vectors, X = (vectors @ scale).sorted_indices(), (X @ scale).sorted_indices()
    # A few random projections tell distinct rows apart, in a space small enough to search.
    directions = np.random.default_rng(0).standard_normal((X.shape[1], 4))
    usable = np.argsort(supply, kind="stable")
    usable = usable[row_class[usable] >= 0]
    sketches = np.column_stack([X @ directions, row_class])[usable]
    distinct, group = np.unique(sketches, axis=0, return_inverse=True)
    free: list[list[int]] = [[] for _ in range(len(distinct) + 1)]  # the last stands for "no such neighbour"
    for row, number in zip(usable.tolist(), group.ravel().tolist(), strict=True):
        free[number].append(row)

    reach = min(10 * _ALIKE * X.shape[1] ** 0.5, 0.5)
    queries = np.column_stack([vectors @ directions, vector_class])
    nearest = KDTree(distinct).query(queries, _NEIGHBOURS, distance_upper_bound=reach)[1].tolist()
    rows = np.full(len(nearest), -1)
    for vector in np.argsort(-np.abs(demand), kind="stable"):
        end = 0 if demand[vector] < 0 else -1
        rows[vector] = next((free[number].pop(end) for number in nearest[vector] if free[number]), -1)
    missing = (rows < 0) | (abs(X[rows] - vectors).max(axis=1).toarray().ravel() > _ALIKE)
    if missing.any():
        raise not_the_training_data(int(missing.sum()), len(rows))
    return rows


def not_the_training_data(missing: int, total: int) -> InvalidProblemError:
    """The error for support vectors that are not among the rows."""
    return refuse(
        "X",
        f"and y are not the data that the model was fitted on: {missing:,} of its {total:,} support vectors match no "
        "row with their label and a positive weight. Pass the training rows, scaled as they were for the fit",
    )
