"""Square blocks of a symmetric matrix, which NumPy gathers slowly."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled
from convexlin.linalg.threads import in_parts


@compiled
def _gather(store: Array, slots: Array, columns: Array, start: int, stop: int, out: Array) -> None:
    for p in range(start, stop):
        if slots[p] >= 0:
            for q in range(len(slots)):
                out[p, q] = store[np.uint64(slots[p]), np.uint64(columns[q])]


@compiled
def _fill_in(slots: Array, rest: Array, out: Array) -> None:
    row = 0
    for p in range(len(slots)):
        if slots[p] < 0:
            column = 0
            for q in range(len(slots)):
                out[p, q] = out[q, p] if slots[q] >= 0 else rest[row, column]
                column += slots[q] < 0
            row += 1


def gather_symmetric(store: Array, slots: Array, columns: Array, rest: Array) -> Array:
    """The symmetric matrix with rows ``store[slots][:, columns]``, and ``rest`` among those whose slot is −1."""
    out = np.empty((len(slots), len(slots)))
    in_parts(lambda start, stop: _gather(store, slots, columns, start, stop, out), len(slots), 12 * out.size)
    if len(slots) and slots.min() < 0:
        _fill_in(slots, rest, out)
    return out
