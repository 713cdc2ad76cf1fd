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
from numba.extending import intrinsic, models, register_model

from convexlin.linalg import Array, aligned
from convexlin.linalg.compiled import compiled, row_entry, row_length

_COUNT = 8
_VECTOR = ir.VectorType(ir.DoubleType(), _COUNT)


class _Lanes(numba.types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    entry = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, values[1:3])
    return builder.bitcast(entry, _VECTOR.as_pointer())


def _loading(context: Any, matrix: Any, row: Any, column: Any) -> Any:
    return _lanes(matrix, numba.int64, numba.int64), lambda *call: call[1].load(_address(*call), align=8)


def _storing(context: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=8)

    return numba.void(matrix, numba.int64, numba.int64, _lanes), generate


def _adding_multiple(context: Any, total: Any, factor: Any, term: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = ir.Constant(_VECTOR, None)
        for lane in range(_COUNT):
            factors = builder.insert_element(factors, values[1], ir.IntType(32)(lane))
        return builder.fadd(values[0], builder.fmul(factors, values[2], flags=["contract"]), flags=["contract"])

    return _lanes(_lanes, numba.float64, _lanes), generate


_load, _store, _add_multiple = map(intrinsic, (_loading, _storing, _adding_multiple))


def zeros(height: int, width: int) -> Array:
    """Zeros, with room for whole vectors in each row."""
    return aligned(height, -(-width // _COUNT) * _COUNT)


def padded(matrix: Array) -> Array:
    out = zeros(*matrix.shape)
    out[:, : matrix.shape[1]] = matrix
    return out


@compiled
def scores(X: Any, start: int, stop: int, z: Array, out: Array) -> None:
    """``X̃z`` for a padded ``z``."""
    row = np.zeros((2, z.shape[1]))
    for i in range(start, stop):
        length = row_length(X, i)
        for c in range(0, z.shape[1], _COUNT):
            even, odd = _load(z, len(z) - 1, c), _load(row, 1, c)  # two sums, so that neither waits for the other
            for k in range(0, length - 1, 2):
                (j, x), (next_j, next_x) = row_entry(X, i, k), row_entry(X, i, k + 1)
                even, odd = _add_multiple(even, x, _load(z, j, c)), _add_multiple(odd, next_x, _load(z, next_j, c))
            if length % 2:
                j, x = row_entry(X, i, length - 1)
                even = _add_multiple(even, x, _load(z, j, c))
            _store(row, 0, c, _add_multiple(even, 1.0, odd))
        for c in range(out.shape[1]):
            out[i, c] = row[0, c]


@compiled
def pull(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    """Add ``X̃ᵀθ`` to a padded ``out``. ``theta`` begins with the row ``start``."""
    block, last = np.zeros((16, out.shape[1])), len(out) - 1
    for first in range(start, stop, len(block)):
        for i in range(first, min(first + len(block), stop)):
            for c in range(theta.shape[1]):
                block[i - first, c] = theta[i - start, c]
        for i in range(first, min(first + len(block), stop)):
            for c in range(0, out.shape[1], _COUNT):
                factors = _load(block, i - first, c)
                for k in range(row_length(X, i)):
                    j, x = row_entry(X, i, k)
                    _store(out, j, c, _add_multiple(_load(out, j, c), x, factors))
                _store(out, last, c, _add_multiple(_load(out, last, c), 1.0, factors))
