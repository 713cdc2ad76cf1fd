"""Linear algebra: the passes over ``X``, and the factorisations built on them.

Numba is imported by the first pass, not by this package.
"""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

EPS = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).tiny)


def norm(vector: Array) -> float:
    """The Euclidean norm of all entries."""
    return float(np.vdot(vector, vector) ** 0.5)


def inner(left: Array, right: Array) -> float:
    """The sum of the entrywise products."""
    return float(np.vdot(left, right))


def largest(values: Array) -> float:
    """The largest magnitude; 0 if there is none, NaN if any is."""
    return float(np.abs(values).max(initial=0.0))


def spread_sample(count: int, size: int) -> Array:
    """``size`` indices below ``count``, one from each equal stretch, at places that follow no period."""
    steps = np.arange(size)
    return np.asarray(steps * count // size + (steps * 0.6180339887498949 % 1 * (count // size)).astype(np.intp))


def by_row(values: Array, like: Array) -> Array:
    """One value per row, shaped to broadcast against ``like``."""
    return values if like.ndim == 1 else values[:, None]
