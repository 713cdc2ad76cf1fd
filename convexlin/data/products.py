"""The inner product of every row of one matrix with every row of another."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from convexlin import costs
from convexlin.data.storage import Storage, nothing
from convexlin.linalg import Array, aligned
from convexlin.linalg.compiled import compiled, row_add, row_entry, row_length
from convexlin.linalg.threads import in_parts

_FREQUENT = 1 / 16  # of the rows; a fuller column is quicker to add whole than entry by entry


class Columnwise(NamedTuple):
    """Column ``j`` of a matrix is the row ``places[j]`` of ``frequent``, or at −1 the row ``j`` of ``rare``."""

    places: Array
    frequent: Array
    rare: tuple[Array, Array, Array]

    @classmethod
    def of(cls, rows: Storage) -> Columnwise:
        if not rows.sparse:
            none = np.zeros(0), np.zeros(0, np.uint32), np.zeros(0, np.uint32)
            return cls(np.arange(rows.d, dtype=np.int32), np.ascontiguousarray(rows.matrix.T), none)
        places, starts, count = _plan(rows.data, rows.n, rows.d, _FREQUENT * rows.n)
        rare = np.empty(starts[-1]), np.empty(starts[-1], np.uint32), starts
        columnwise = cls(places, aligned(count, rows.n), rare)
        _distribute(rows.data, rows.n, *columnwise)
        return columnwise


def transposed_with_ones(rows: Storage) -> tuple[Array, Array, Array]:
    """The values, indices and starts of the sparse ``X̃ᵀ``."""
    places, ends, _ = _plan(rows.data, rows.n, rows.d, np.inf)
    size = rows.stored + rows.n
    values, indices = np.empty(size), np.empty(size, np.uint32)
    starts = np.append(ends, np.uint32(size))
    _distribute(rows.data, rows.n, places, np.empty((0, rows.n)), (values, indices, starts))
    values[rows.stored :], indices[rows.stored :] = 1.0, np.arange(rows.n)
    return values, indices.view(np.int32), starts.view(np.int32)


@compiled
def _plan(X: Any, n: int, d: int, most: float) -> tuple[Array, Array, int]:
    """Number the frequent columns, and find where each rare one ends."""
    places = np.empty(d, np.int32)
    ends = np.zeros(d + 1, np.uint32)
    count, total = 0, 0
    for i in range(n):
        for k in range(row_length(X, i)):
            ends[row_entry(X, i, k)[0]] += 1
    for j in range(d + 1):
        frequent = ends[j] > most
        if j < d:
            places[j] = count if frequent else -1
        count += frequent
        total += 0 if frequent else ends[j]
        ends[j] = total
    return places, ends, count


@compiled
def _distribute(X: Any, n: int, places: Array, frequent: Array, rare: Any) -> None:
    """Each rare column is filled from its end, which leaves its start in the end's place."""
    values, rows, starts = rare
    for i in range(n - 1, -1, -1):
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            if places[j] >= 0:
                frequent[places[j], i] = x
            else:
                starts[j] -= 1
                values[starts[j]], rows[starts[j]] = x, i


@compiled
def _times_columnwise(X: Any, start: int, stop: int, columns: Any, out: Array) -> None:
    places, W, rare = columns
    chosen, factors = np.zeros(len(W) + 3, np.uint64), np.empty(len(W) + 3)
    for i in range(start, stop):
        row, count = out[i], 0
        for c in range(len(row)):
            row[c] = 0.0
        for k in range(row_length(X, i)):
            j, x = row_entry(X, i, k)
            if places[j] >= 0:
                chosen[count], factors[count] = places[j], x
                count += 1
            else:
                row_add(rare, np.int64(j), x, row)
        for k in range(count, count + 3):
            chosen[k], factors[k] = chosen[0], 0.0
        for k in range(0, count, 4):  # four at a time spares three loads and stores of the row
            j0, j1, j2, j3 = chosen[k], chosen[k + 1], chosen[k + 2], chosen[k + 3]
            x0, x1, x2, x3 = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
            for c in range(len(row)):
                row[c] += x0 * W[j0, c] + x1 * W[j1, c] + x2 * W[j2, c] + x3 * W[j3, c]


def own_products(A: Storage) -> Array:
    """``AAᵀ`` for wide dense rows, where symmetry halves the work."""
    parts = in_parts(lambda first, last: A.matrix[:, first:last] @ A.matrix[:, first:last].T, A.d, A.products_cost)
    return sum(parts[1:], parts[0])


def inner_products(A: Storage, right: Any, width: int) -> Array:
    """``A·right``, dense. For sparse rows, ``right`` is ``Columnwise``."""
    out = aligned(A.n, width, np.empty) if A.n > 8 else np.empty((A.n, width))

    def task(start: int, stop: int) -> None:
        if A.sparse:
            _times_columnwise(A.data, start, stop, tuple(right), out)
        else:
            np.matmul(A.matrix[start:stop], right, out=out[start:stop])

    per_column = costs.CLASS / costs.SPARSE_ENTRY if A.sparse else costs.CLASS  # an index is read only once
    A.reduce(task, nothing, work=A.work * (1 + width * per_column))
    return out
