"""Linear algebra that knows nothing of ``X``: small helpers, factorisations, the compiler and the threads."""

from collections.abc import Callable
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
    if np.size(values) > 10_000:  # two passes cost less than a new array
        return abs(float(max(values.max(), -values.min())))
    return float(np.abs(values).max(initial=0.0))


def column_sums(values: Array) -> Any:
    """Summed pairwise, which NumPy does only along a contiguous or a lone axis."""
    return values.sum() if values.ndim == 1 else np.array([column.sum() for column in values.T])


def aligned(height: int, width: int, allocate: Callable[[int], Array] = np.zeros) -> Array:
    """A matrix that starts on a cache line, so that no vector load has to straddle two."""
    spare = allocate(height * width + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + height * width].reshape(height, width)


def aperiodic(count: int) -> Array:
    """Numbers that fill [0, 1) evenly and follow no period: multiples of the golden ratio."""
    multiples = np.arange(count) * 0.6180339887498949
    return np.asarray(multiples - np.floor(multiples))


def spread_sample(count: int, size: int) -> Array:
    """``size`` indices below ``count``, one from each equal stretch, at places that follow no period."""
    return np.asarray(np.arange(size) * count // size + (aperiodic(size) * (count // size)).astype(np.intp))


def by_row(values: Array, like: Array) -> Array:
    """One value per row, shaped to broadcast against ``like``."""
    return values if like.ndim == 1 else values[:, None]


def nonzero_rows(values: Array) -> Array:
    """The places of a vector's entries, or of a matrix's rows, that are not all 0."""
    used = values != 0
    return np.flatnonzero(used if used.ndim == 1 else used.any(axis=1))


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def column_norms(values: Array) -> Array:
    """The length of what belongs to each column of ``X``: one number, or one for each class."""
    return np.abs(values) if values.ndim == 1 else np.asarray(np.linalg.norm(values, axis=1))
