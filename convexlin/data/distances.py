"""Compiled loops for the kernels that decay with distance."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, compiled_in_order, decay, moderate_exponential, row_entry, row_length
from convexlin.linalg.vectors import at_least, greatest, loader, store

_DOUBTFUL = 16  # times that cancellation may magnify a value's rounding
_HUGE = 1e12  # a squared length, times γ, whose rounding could make a close pair vanish unnoticed
_NEGLIGIBLE = 1e-100  # a kernel value that counts as 0, lest its products be subnormal and slow
_RUN = 128  # terms that are summed before they join the total, which keeps a long sum's rounding small
TILE = 32  # rows
_load = loader(TILE)


@compiled
def distance(A: Any, i: int, B: Any, m: int, squared: bool) -> float:
    """The L1 or squared L2 distance between two rows, from their differences."""
    total = 0.0
    p, q = 0, 0
    p_end, q_end = row_length(A, i), row_length(B, m)
    while p < p_end or q < q_end:
        in_a = q == q_end or (p < p_end and row_entry(A, i, p)[0] <= row_entry(B, m, q)[0])
        in_b = p == p_end or (q < q_end and row_entry(B, m, q)[0] <= row_entry(A, i, p)[0])
        gap = (row_entry(A, i, p)[1] if in_a else 0.0) - (row_entry(B, m, q)[1] if in_b else 0.0)
        total += gap * gap if squared else abs(gap)
        p, q = p + in_a, q + in_b
    return total


@compiled
def laplacian(A: Array, B_transposed: Array, gamma: float, out: Array) -> None:
    """``exp(−γ‖a − b‖₁)`` for dense rows, added to zeros."""
    for i in range(len(out)):
        row = out[i]
        for j in range(A.shape[1]):
            x = A[i, j]
            for m in range(len(row)):
                row[m] += abs(x - B_transposed[j, m])
        for m in range(len(row)):
            row[m] = decay(gamma * row[m])


@compiled
def laplacian_by_pairs(A: Any, B: Any, gamma: float, out: Array) -> None:
    for i in range(out.shape[0]):
        for m in range(out.shape[1]):
            out[i, m] = decay(gamma * distance(A, i, B, m, False))


@compiled
def gaussian(A: Any, B: Any, a_squares: Array, b_squares: Array, gamma: float, products: Array) -> None:
    """Turn inner products into ``exp(−γ‖a − b‖²)`` in place.

    ``‖a‖² + ‖b‖² − 2aᵀb`` cancels for close rows far from the origin, so those are measured directly.
    """
    for i in range(len(products)):
        row, own = products[i], a_squares[i]
        doubtful = 0
        for m in range(len(row)):
            size = gamma * (own + b_squares[m])
            exponent = size - 2 * gamma * row[m] - (1e-14 * size if size > _HUGE else 0.0)
            value = decay(exponent if exponent > 0 else 0.0)
            row[m] = value if value > _NEGLIGIBLE else 0.0
            doubtful += value * size > _DOUBTFUL
        if doubtful:
            for m in range(len(row)):
                if row[m] * gamma * (own + b_squares[m]) > _DOUBTFUL:
                    row[m] = decay(gamma * distance(A, i, B, m, True))


@compiled_in_order
def _gaussian_of(exponents: Any) -> Any:
    return at_least(moderate_exponential(at_least(exponents, -700.0)) - _NEGLIGIBLE, 0.0)


@compiled_in_order
def _squared_distances(tile: Array, B: Any, m: int, b: Array) -> Any:
    """From each row of the tile to row ``m`` of ``B``, by their differences. ``b`` is room for that row."""
    b[:] = 0.0
    for k in range(row_length(B, m)):
        j, x = row_entry(B, m, k)
        b[j] = x
    difference = _load(tile, 0, 0) - b[0]
    squares = difference * difference
    for j in range(1, len(b)):
        difference = _load(tile, j, 0) - b[j]
        squares = squares + difference * difference
    return squares


@compiled_in_order
def gaussian_sums(
    A: Any, a_squares: Array, B: Any, b_squares: Array, coefficients: Array, gamma: float, tile: Array, out: Array
) -> None:
    """``out[i] = Σₘ coefficients[m]·exp(−γ‖aᵢ − bₘ‖²)``, with no kernel value leaving the registers.

    ``tile`` is room for ``TILE`` rows of ``A`` as columns. Its last two rows hold their squared lengths and sums.
    """
    d = len(tile) - 2
    b = np.empty(d)
    for first in range(0, len(out), TILE):
        count = min(TILE, len(out) - first)
        tile[:] = 0.0
        for i in range(count):
            for k in range(row_length(A, first + i)):
                j, x = row_entry(A, first + i, k)
                tile[j, i] = x
            tile[d, i] = -gamma * a_squares[first + i]
        longest = -tile[d].min()
        for run in range(0, len(coefficients), _RUN):
            total = 0.0 * _load(tile, d + 1, 0)
            for m in range(run, min(run + _RUN, len(coefficients))):
                exponents = _load(tile, d, 0) - gamma * b_squares[m]
                for k in range(row_length(B, m)):
                    j, x = row_entry(B, m, k)
                    exponents = exponents + 2 * gamma * x * _load(tile, j, 0)
                values = _gaussian_of(exponents)
                size = longest + gamma * b_squares[m]
                if size > _DOUBTFUL and (size > _HUGE or size * greatest(values) > _DOUBTFUL):
                    values = _gaussian_of(-gamma * _squared_distances(tile, B, m, b))
                total = total + coefficients[m] * values
            store(tile, d + 1, 0, _load(tile, d + 1, 0) + total)
        for i in range(count):
            out[first + i] = tile[d + 1, i]
