"""Compiled loops for the kernels that decay with distance."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, decay, row_entry, row_length

_DOUBTFUL = 16  # times that cancellation may magnify a value's rounding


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
            # Lowering a huge exponent by its rounding keeps a close pair from vanishing unnoticed.
            exponent = size - 2 * gamma * row[m] - (1e-14 * size if size > 1e12 else 0.0)
            value = decay(exponent if exponent > 0 else 0.0)
            row[m] = value if value > 1e-100 else 0.0
            doubtful += value * size > _DOUBTFUL
        if doubtful:
            for m in range(len(row)):
                if row[m] * gamma * (own + b_squares[m]) > _DOUBTFUL:
                    row[m] = decay(gamma * distance(A, i, B, m, True))


@compiled
def gaussian_sums(A: Array, start: int, stop: int, BT: Array, coefficients: Array, gamma: float, out: Array) -> None:
    """``out[i] = Σₘ coefficients[m]·exp(−γ‖aᵢ − bₘ‖²)``, with no kernel value leaving the cache.

    ``BT`` holds ``B`` as blocks of columns, and has a multiple of four rows, the last of which may be zeros.
    """
    depth, width = BT.shape[1:]
    x, squares = np.zeros(depth), np.empty(width)
    for block in range(len(BT)):
        B, shares = BT[block], coefficients[block]
        for i in range(start, stop):
            for j in range(A.shape[1]):
                x[j] = A[i, j]
            for m in range(width):
                squares[m] = 0.0
            for j in range(0, depth, 4):
                x0, x1, x2, x3 = x[j], x[j + 1], x[j + 2], x[j + 3]
                for m in range(width):
                    p, q, r, s = x0 - B[j, m], x1 - B[j + 1, m], x2 - B[j + 2, m], x3 - B[j + 3, m]
                    squares[m] += p * p + q * q + r * r + s * s
            total = 0.0
            for m in range(width):
                value = decay(gamma * squares[m])
                total += shares[m] * (value if value > 1e-100 else 0.0)
            out[i] += total
