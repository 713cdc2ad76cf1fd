"""The compiled loops behind ``Rows``. Each works on rows ``start`` to ``stop``.

Coefficients ``z`` and sums over rows have one entry per column and a last one for the intercept.
"""

from __future__ import annotations

from typing import Any

from convexlin.linalg import Array
from convexlin.linalg.compiled import (
    compiled,
    compiled_exactly,
    fma,
    row_add,
    row_dot,
    row_entry,
    row_length,
)

FEW = 4000  # entries, for which the plainest loop will do and spares compiling others


@compiled
def survey(X: Any, start: int, stop: int, low: Array, high: Array, total: Array, squares: Array) -> None:
    for i in range(start, stop):
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            low[j] = x if x < low[j] else low[j]
            high[j] = x if x > high[j] else high[j]
            total[j] += x
            squares[j] += x * x


@compiled
def copy_and_survey(
    source: Array, centre: Array, X: Array, low: Array, high: Array, total: Array, squares: Array
) -> None:
    """Set the dense ``X`` to ``source − centre``, and survey it, four rows at a time."""
    last = len(X) - 1
    for i in range(0, len(X), 4):
        for m in range(i, min(i + 4, len(X))):
            for j in range(len(centre)):
                X[m, j] = source[m, j] - centre[j]
        p, q, r = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        has_p, has_q, has_r = 1.0 * (p > i), 1.0 * (q > p), 1.0 * (r > q)
        for j in range(len(centre)):
            a, b, c, e = X[i, j], X[p, j], X[q, j], X[r, j]
            low[j] = min(low[j], min(min(a, b), min(c, e)))
            high[j] = max(high[j], max(max(a, b), max(c, e)))
            total[j] += a + has_p * b + has_q * c + has_r * e
            squares[j] += a * a + has_p * b * b + has_q * c * c + has_r * e * e


@compiled
def row_squares(X: Any, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in range(row_length(X, i)):
            total += row_entry(X, i, k)[1] ** 2
        out[i] = total


@compiled
def column_squares(X: Any, start: int, stop: int, weights: Array, out: Array) -> None:
    total = 0.0
    for i in range(start, stop):
        weight = weights[i]
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            out[j] += weight * x * x
        total += weight
    out[-1] = total


@compiled
def scores(X: Any, start: int, stop: int, z: Array, out: Array) -> None:
    for i in range(start, stop):
        out[i] = row_dot(X, i, z) + z[-1]


@compiled
def adjoint(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    total = 0.0
    for i in range(start, stop):
        if theta[i] != 0:
            row_add(X, i, theta[i], out)
            total += theta[i]
    out[-1] += total


@compiled
def gram_times(X: Any, start: int, stop: int, weights: Array, z: Array, out: Array) -> None:
    total = 0.0
    for i in range(start, stop):
        if weights[i] != 0:
            factor = weights[i] * (row_dot(X, i, z) + z[-1])
            row_add(X, i, factor, out)
            total += factor
    out[-1] += total


@compiled
def sweep(X: Any, start: int, stop: int, z: Array, theta: Array, by_row: Array, by_column: Array) -> None:
    b = z[-1]
    sums, sum_sizes = by_column[0], by_column[1]
    total, mass = 0.0, 0.0
    for i in range(start, stop):
        factor = theta[i]
        score, size = 0.0, 0.0
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            score += x * z[j]
            size += abs(x * z[j])
            sums[j] += factor * x
            sum_sizes[j] += abs(factor * x)
        by_row[0, i], by_row[1, i] = score + b, size + abs(b)  # b comes last, lest it round every term
        total += factor
        mass += abs(factor)
    sums[-1], sum_sizes[-1] = total, mass


@compiled_exactly
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """``high + low + a·b`` as an unevaluated sum of two floats."""
    product = a * b
    total = high + product
    part = total - high
    return total, low + ((high - (total - part)) + (product - part) + fma(a, b, -product))


@compiled_exactly
def exact_misfit(X: Any, z: Array, y: Array, residual: Array, out: Array) -> None:
    for i in range(len(out)):
        high, low = _add_product(y[i], 0.0, -1.0, residual[i])
        high, low = _add_product(high, low, -1.0, z[-1])
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            high, low = _add_product(high, low, -x, z[j])
        out[i] = high + low


@compiled_exactly
def exact_adjoint(X: Any, theta: Array, high: Array, low: Array) -> None:
    for i in range(len(theta)):
        if theta[i] != 0:
            for k in range(row_length(X, i)):
                j, x = row_entry(X, i, k)
                high[j], low[j] = _add_product(high[j], low[j], theta[i], x)
            high[-1], low[-1] = _add_product(high[-1], low[-1], theta[i], 1.0)


@compiled
def add_outer_products(X: Any, chosen: Array, weights: Array, out: Array) -> None:
    """Add ``weights[m]·x̃x̃ᵀ`` for the rows ``chosen[m]`` to the lower triangle of ``out``."""
    last = len(out) - 1
    for m in range(len(chosen)):
        i, weight = chosen[m], weights[m]
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            factor = weight * x
            for earlier in range(k + 1):
                column, value = row_entry(X, i, earlier)
                out[j, column] += factor * value
            out[last, j] += factor
        out[last, last] += weight


@compiled
def gather(X: Any, chosen: Array, factors: Array, out: Array) -> None:
    """Write the rows ``chosen[m]``, each with a final 1, times ``factors[m]``. Absent entries are left."""
    for m in range(len(chosen)):
        i, factor = chosen[m], factors[m]
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            out[m, j] = factor * x
        out[m, -1] = factor


@compiled
def mirror(matrix: Array) -> None:
    """Copy the lower triangle onto the upper."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]
