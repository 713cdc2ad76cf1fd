"""How loops are compiled, and the row primitives that let one loop serve dense and sparse data.

Inside a compiled loop, a matrix is a C-ordered 2-D array or the CSR triple ``(values, columns, starts)``.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from convexlin.linalg import Array
from convexlin.linalg.machine_code import LoopCache
from convexlin.linalg.vectors import Vector

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_REORDERED = {"reassoc", "contract", "nsz"}


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        loop = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
            loop._cache = LoopCache(function)
        return cast(Function, loop)

    return decorate


compiled = _compiler(fastmath=_REORDERED)
compiled_in_order = _compiler(fastmath={"contract"})
compiled_exactly = _compiler(fastmath=False)


def by_storage(dense: Function, sparse: Callable[..., Any]) -> Function:
    """A function for compiled code that picks its body by the type of its first argument."""

    def choose(X: Any, *rest: Any) -> Any:
        return dense if isinstance(X, numba.types.Array) else sparse

    options = {"fastmath": _REORDERED, "error_model": "numpy", "forceinline": True, "_nrt": False}
    overload(dense, jit_options=options, strict=False)(choose)
    return dense


def _dense_length(X: Any, i: int) -> Any:
    return X.shape[1]


def _sparse_length(X: Any, i: int) -> Any:
    return np.int64(X[2][i + 1] - X[2][i])


def _dense_entry(X: Any, i: int, k: int) -> Any:
    return np.uint64(k), X[i, np.uint64(k)]


def _sparse_entry(X: Any, i: int, k: int) -> Any:
    at = X[2][i] + np.uint64(k)
    return np.uint64(X[1][at]), X[0][at]


row_length = by_storage(_dense_length, _sparse_length)
row_entry = by_storage(_dense_entry, _sparse_entry)

inlined = _compiler(fastmath=_REORDERED, forceinline=True, _nrt=False, no_cpython_wrapper=True)


@inlined
def row_dot(X: Any, i: int, w: Array) -> float:
    total = 0.0
    for k in range(row_length(X, i)):
        j, x = row_entry(X, i, k)
        total += x * w[j]
    return total


@inlined
def row_add(X: Any, i: Any, factor: float, out: Array) -> None:
    for k in range(row_length(X, i)):
        j, x = row_entry(X, i, k)
        out[j] += factor * x


def _prefetch_entry(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, word = context.make_array(array)(context, builder, values[0]).data, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        address = builder.bitcast(builder.gep(start, [values[1]]), cgutils.voidptr_t)
        for_reading, keep_near, is_data = word(0), word(3), word(1)
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(prefetch, [address, for_reading, keep_near, is_data])

    return numba.void(array, numba.int64), generate


_prefetch = intrinsic(_prefetch_entry)


def _dense_prefetch(X: Any, i: int) -> None:
    for k in range(0, min(X.shape[1], 64), 8):
        _prefetch(X, i * X.shape[1] + k)


def _sparse_prefetch(X: Any, i: int) -> None:
    start = np.int64(X[2][i])
    for at in range(start, min(np.int64(X[2][i + 1]) + 8, start + 80), 16):
        _prefetch(X[0], at)
        _prefetch(X[0], at + 8)
        _prefetch(X[1], at)


#: Start loading a row that will be needed shortly. It halves the time of a sweep in random order.
row_prefetch = by_storage(_dense_prefetch, _sparse_prefetch)


def _fused_multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    double = numba.float64
    return double(double, double, double), lambda context, builder, signature, values: builder.fma(*values)


def _shift_into_exponent(context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integer = ir.VectorType(ir.IntType(64), value.lanes) if isinstance(value, Vector) else ir.IntType(64)
        bits = builder.shl(builder.bitcast(values[0], integer), integer(52))
        return builder.bitcast(bits, values[0].type)

    return value(value), generate


fma = intrinsic(_fused_multiply_add)
_power_of_two = intrinsic(_shift_into_exponent)

_ROUNDER = 2.0**52 + 1023  # adding it rounds to an integer and applies the exponent's bias
_TAYLOR = tuple(1 / float(np.prod(np.arange(1, k + 1))) for k in range(12, -1, -1))


_in_place = _compiler(fastmath={"contract"}, forceinline=True, no_cpython_wrapper=True)


@_in_place
def moderate_exponential(t: Any) -> Any:
    """``exp(t)`` of a number or a vector, for ``|t| ≤ 700`` and to two units in the last place. It vectorises."""
    biased = t * 1.4426950408889634 + _ROUNDER
    k = biased - _ROUNDER
    r = t - k * 0.6931471803691238 - k * 1.9082149292705877e-10
    series = _TAYLOR[0] * r + _TAYLOR[1]
    for coefficient in _TAYLOR[2:]:
        series = series * r + coefficient
    return series * _power_of_two(biased)


@_in_place
def decay(x: float) -> float:
    """``exp(−x)`` for ``x ≥ 0``."""
    value = moderate_exponential(-min(x, 700.0))
    return value if x < 700.0 else 0.0


@_in_place
def exponential(x: float) -> float:
    """``exp(x)``, which overflows and underflows a little early."""
    value = moderate_exponential(max(min(x, 700.0), -700.0))
    return value if abs(x) < 700.0 else 0.0 if x < 0 else x * np.inf
