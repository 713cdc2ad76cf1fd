"""Products of rows with a matrix of few columns, such as softmax's coefficients.

Compilers do not vectorise a loop over five classes, and BLAS spends its time packing them. So the matrix is padded
to a multiple of eight columns, and each eight are one value of a vector type.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from convexlin.linalg import Array, aligned
from convexlin.linalg.compiled import by_storage, compiled, row_entry, row_length
from convexlin.linalg.vectors import Vector, loader, store

_COUNT = 8
_BLOCK = 64  # rows
_VECTOR = Vector(_COUNT).machine_type
_load = loader(_COUNT)


def _turning(context: Any, X: Any, chosen: Any, factors: Any, m: Any, j: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, *place: Any, kind: Any = None) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            entry = cgutils.get_item_pointer(context, builder, signature.args[argument], array, place)
            return entry if kind is None else builder.bitcast(entry, kind.as_pointer())

        m, j = values[3:5]
        rows = (builder.load(address(1, builder.add(m, m.type(k)))) for k in range(_COUNT))
        tile = [builder.load(address(0, row, j, kind=_VECTOR), align=8) for row in rows]
        shares = builder.load(address(2, m, kind=_VECTOR), align=8)
        stored = ir.VectorType(context.get_value_type(out.dtype), _COUNT)
        for k, column in enumerate(_transposed(builder, tile)):
            scaled = builder.fptrunc(builder.fmul(column, shares), stored)
            builder.store(scaled, address(5, builder.add(j, j.type(k)), m, kind=stored), align=4)

    assert X.layout == factors.layout == out.layout == "C"
    return numba.void(X, chosen, factors, numba.int64, numba.int64, out), generate


def _transposed(builder: Any, tile: list[Any]) -> list[Any]:
    """Each round exchanges one bit of the row's number with that bit of the column's."""
    for bit in (1, 2, 4):
        picks = [[(lane & ~bit | k & bit) + _COUNT * bool(lane & bit) for lane in range(_COUNT)] for k in range(_COUNT)]
        masks = [ir.Constant(ir.VectorType(ir.IntType(32), _COUNT), pick) for pick in picks]
        tile = [builder.shuffle_vector(tile[k & ~bit], tile[k | bit], masks[k]) for k in range(_COUNT)]
    return tile


#: ``out[j + p, m + q] = factors[m + q]·X[chosen[m + q], j + p]`` for ``p`` and ``q`` below 8.
turn_tile = intrinsic(_turning)


def zeros(height: int, width: int) -> Array:
    """Zeros, with room for whole vectors in each row."""
    return aligned(height, -(-width // _COUNT) * _COUNT)


def padded(matrix: Array) -> Array:
    out = zeros(*matrix.shape)
    out[:, : matrix.shape[1]] = matrix
    return out


def _scores_by_fours(X: Any, start: int, stop: int, z: Array, out: Array) -> None:
    """Dense rows meet ``z`` in the same order, so four can share each load. A last group repeats its last row."""
    for m in range(0, stop - start, 4):
        i = start + m
        p, q, r = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
        for c in range(0, z.shape[1], _COUNT):
            s0 = s1 = s2 = s3 = _load(z, len(z) - 1, c)
            for j in range(X.shape[1]):
                term = _load(z, j, c)
                s0, s1 = s0 + X[i, j] * term, s1 + X[p, j] * term
                s2, s3 = s2 + X[q, j] * term, s3 + X[r, j] * term
            for k, total in enumerate((s0, s1, s2, s3)):
                store(out, m + k, c, total)


def _scores_singly(X: Any, start: int, stop: int, z: Array, out: Array) -> None:
    for i in range(start, stop):
        for c in range(0, z.shape[1], _COUNT):
            total = _load(z, len(z) - 1, c)
            for k in range(row_length(X, i)):
                j, x = row_entry(X, i, k)
                total = total + x * _load(z, j, c)
            store(out, i - start, c, total)


def _adjoint_by_fours(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    for m in range(0, stop - start, 4):
        i = start + m
        p, q, r = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
        for c in range(0, out.shape[1], _COUNT):
            t0, t1, t2, t3 = _load(theta, m, c), _load(theta, m + 1, c), _load(theta, m + 2, c), _load(theta, m + 3, c)
            for j in range(X.shape[1]):
                store(out, j, c, _load(out, j, c) + X[i, j] * t0 + X[p, j] * t1 + X[q, j] * t2 + X[r, j] * t3)


def _adjoint_singly(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    for i in range(start, stop):
        for c in range(0, out.shape[1], _COUNT):
            factors = _load(theta, i - start, c)
            for k in range(row_length(X, i)):
                j, x = row_entry(X, i, k)
                store(out, j, c, _load(out, j, c) + x * factors)


_block_scores, _block_adjoint = (
    by_storage(_scores_by_fours, _scores_singly),
    by_storage(_adjoint_by_fours, _adjoint_singly),
)


@compiled
def scores(X: Any, start: int, stop: int, z: Array, out: Array) -> None:
    """``X̃z`` for a padded ``z``."""
    block = np.empty((_BLOCK, z.shape[1]))
    for first in range(start, stop, _BLOCK):
        _block_scores(X, first, min(first + _BLOCK, stop), z, block)
        for c in range(out.shape[1]):
            for m in range(min(_BLOCK, stop - first)):
                out[np.uint64(first + m), c] = block[m, c]


@compiled
def adjoint(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    """Add ``X̃ᵀθ`` to a padded ``out``. ``theta`` begins with the row ``start``."""
    block = np.zeros((_BLOCK, out.shape[1]))
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        block[count:] = 0.0
        for c in range(theta.shape[1]):
            total = 0.0
            for m in range(count):
                block[m, c] = theta[np.uint64(first - start + m), c]
                total += block[m, c]
            out[-1, c] += total
        _block_adjoint(X, first, first + count, block, out)
