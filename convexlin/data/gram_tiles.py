"""Compiled Gram matrices of tall, narrow data, for which BLAS spends more on packing than on multiplying.

Rows are turned into columns a block at a time, and the block's products are summed in 4×4 tiles that stay in
registers. The results have their side padded to a multiple of 4, and only their lower triangle is whole.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.data.lanes import turn_tile
from convexlin.linalg import Array, aligned
from convexlin.linalg.compiled import by_storage, compiled, row_entry, row_length, row_prefetch

WIDEST = 1000  # columns; beyond, BLAS is as fast
_BLOCK = 65 * 64  # bytes of each column; a power of two would map them all to the same cache lines
_PANEL = 96  # columns, which stay in the cache while the others pass by


@compiled
def _add_tiles(B: Array, count: int, out: Array) -> None:
    for first in range(0, len(B), _PANEL):
        _add_panel(B, count, first, out)


@compiled
def _add_panel(B: Array, count: int, first: int, out: Array) -> None:
    zero = B.dtype.type(0)
    # fmt: off
    for p in range(first, len(B), 4):
        for q in range(first, min(p + 4, first + _PANEL), 4):
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = zero
            for m in range(count):
                a0, a1, a2, a3 = B[p, m], B[p + 1, m], B[p + 2, m], B[p + 3, m]
                b0, b1, b2, b3 = B[q, m], B[q + 1, m], B[q + 2, m], B[q + 3, m]
                s00, s01, s02, s03 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2, s03 + a0 * b3
                s10, s11, s12, s13 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2, s13 + a1 * b3
                s20, s21, s22, s23 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2, s23 + a2 * b3
                s30, s31, s32, s33 = s30 + a3 * b0, s31 + a3 * b1, s32 + a3 * b2, s33 + a3 * b3
            sums = s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33
            for k in range(16):
                out[p + k // 4, q + k % 4] += sums[k]
    # fmt: on


def _transpose_dense(X: Any, chosen: Array, factors: Array, last: int, B: Array) -> None:
    tiled = len(chosen) // 8 * 8 if last >= 8 else 0
    for m in range(0, tiled, 8):
        for ahead in range(m + 16, min(m + 24, len(chosen))):
            row_prefetch(X, chosen[ahead])
        for j in range(0, last, 8):
            turn_tile(X, chosen, factors, m, min(j, last - 8), B)
    for m in range(tiled, len(chosen)):
        for j in range(last):
            B[j, m] = factors[m] * X[chosen[m], j]
    for m in range(len(chosen)):
        B[last, m] = factors[m]


def _transpose_sparse(X: Any, chosen: Array, factors: Array, last: int, B: Array) -> None:
    for j in range(last):
        for m in range(len(chosen)):
            B[j, m] = 0.0
    for m in range(len(chosen)):
        for k in range(row_length(X, chosen[m])):
            j, x = row_entry(X, chosen[m], k)
            B[j, m] = factors[m] * x
        B[last, m] = factors[m]


_transpose = by_storage(_transpose_dense, _transpose_sparse)


@compiled
def _gram(X: Any, chosen: Array, factors: Array, last: int, B: Array, out: Array) -> None:
    for first in range(0, len(chosen), B.shape[1]):
        block = chosen[first : first + B.shape[1]]
        _transpose(X, block, factors[first:], last, B)
        _add_tiles(B, len(block), out)


@compiled
def _coupled_gram(
    X: Any, chosen: Array, coupling: Array, columns: Array, classes: Array, rows: Array, B: Array, out: Array
) -> None:
    ones, shares = np.ones(B.shape[1]), np.empty((coupling.shape[1], B.shape[1]), B.dtype)
    for first in range(0, len(chosen), B.shape[1]):
        block = chosen[first : first + B.shape[1]]
        _transpose(X, block, ones, len(rows) - 1, rows)
        for m in range(len(block)):
            for k in range(len(shares)):
                shares[k, m] = coupling[block[m], k]
        for e in range(len(columns)):
            for m in range(len(block)):
                B[e, m] = rows[columns[e], m] * shares[classes[e], m]
        _add_tiles(B, len(block), out)


def _block(height: int, rough: bool) -> Array:
    return aligned(height, _BLOCK // 8).view(np.float32 if rough else np.float64)


def _buffers(size: int, rough: bool) -> tuple[Array, Array]:
    padded = -(-size // 4) * 4
    return _block(padded, rough), np.zeros((padded, padded))


def gram(X: Any, d: int, chosen: Array, weights: Array, rough: bool) -> Array:
    """The lower triangle of ``Σₘ weights[m]·x̃x̃ᵀ`` over the rows ``chosen[m]``."""
    B, out = _buffers(d + 1, rough)
    _gram(X, chosen, np.sqrt(weights), d, B, out)
    return out[: d + 1, : d + 1]


def coupled_gram(X: Any, d: int, chosen: Array, coupling: Array, columns: Array, classes: Array, rough: bool) -> Array:
    """The lower triangle of ``Σᵢ uuᵀ`` over the rows ``chosen``, where ``uₑ = x̃ᵢ[columnsₑ]·couplingᵢ[classesₑ]``."""
    B, out = _buffers(len(columns), rough)
    _coupled_gram(X, chosen, coupling, columns, classes, _block(d + 1, rough), B, out)
    return out[: len(columns), : len(columns)]
