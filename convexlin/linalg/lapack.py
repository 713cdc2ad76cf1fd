"""LAPACK's Cholesky routines, called so that other threads run meanwhile.

SciPy's wrappers hold the interpreter's lock, which for a large matrix would put off Ctrl-C and the time limit.
"""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np
from scipy.linalg import lapack

from convexlin.linalg import Array

_QUICK = 600  # the side of a matrix that takes milliseconds, beside which ctypes is slow


@functools.cache
def _routine(name: str, count: int) -> Any:
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _call(name: str, *arguments: bytes | int | float | Array) -> int:
    """Run a routine, which takes everything by reference, and return its last argument ``info``."""
    held = [np.asarray(value, np.intc if isinstance(value, int) else None) for value in (*arguments, 0)]
    _routine(name, len(held))(*(array.ctypes.data for array in held))
    return int(held[-1])


def cholesky(matrix: Array, overwrite: bool = False) -> tuple[Array, int]:
    """``U`` with ``UᵀU = matrix`` in an upper triangle, from the lower; and the pivot that failed from 1, or 0."""
    side = len(matrix)
    if side <= _QUICK:
        upper, failed = lapack.dpotrf(matrix.T, clean=False, overwrite_a=overwrite)
        return upper, failed
    upper = np.array(matrix.T, order="F", copy=None if overwrite else True)
    return upper, _call("dpotrf", b"U", side, upper, side)


def pivoted_cholesky(matrix: Array, tolerance: float = -1.0) -> tuple[Array, Array]:
    """``U`` with a row for each pivot above ``tolerance``, and the ``order`` of the matrix for which it is ``UᵀU``."""
    side = len(matrix)
    upper = np.array(matrix.T, order="F")
    order = np.empty(side, np.intc)
    rank = np.zeros(1, np.intc)
    _call("dpstrf", b"U", side, upper, side, order, rank, float(tolerance), np.empty(2 * side))
    return np.triu(upper[: rank[0]]), order - 1


def triangular_inverse(upper: Array) -> Array:
    side = len(upper)
    inverse = np.tril(upper.T).T
    if side > _QUICK:
        inverse = np.asfortranarray(inverse)
        _call("dtrtri", b"U", b"N", side, inverse, side)
    elif side:
        inverse = lapack.dtrtri(inverse, overwrite_c=True)[0]
    return inverse
