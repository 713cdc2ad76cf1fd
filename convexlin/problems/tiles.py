"""Kernel values between two sets of rows, computed in tiles that stay in the processor's cache."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexlin.kernels import Function, Kernel
from convexlin.linalg import Array
from convexlin.linalg.threads import in_parts

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows

_TILE = (160, 384)
_BETWEEN_INTERRUPTS = 1e9  # multiply-adds


def row_tiles(rows: Rows, size: int) -> list[tuple[slice, Rows]]:
    if rows.n <= size:
        return [(slice(0, rows.n), rows)]
    return [(part := slice(start, min(start + size, rows.n)), rows.take(part)) for start in range(0, rows.n, size)]


def entry_cost(rows: Rows) -> float:
    """The time to compute one kernel value, in the multiply-adds of a plain pass."""
    return 7 + rows.stored / max(rows.n, 1) / (1 if rows.sparse else 3)


def tiled(kernel: Kernel, A: Rows, B: Rows, coefficients: Array | None = None, out: Array | None = None) -> Array:
    """``k(A, B)``, or its product with ``coefficients``, in tiles that stay in the cache."""
    if out is None:
        out = np.empty((A.n, B.n)) if coefficients is None else np.zeros((A.n, *coefficients.shape[1:]))
    height, width = _TILE
    if A.d > (1000 if A.sparse else 64) or isinstance(kernel, Function):  # larger tiles repay their set-up
        height, width = 512, 512
    width = min(max(width, height * width // max(A.n // 2, 1)), B.n)
    height = max(height, _TILE[0] * _TILE[1] // max(width, 1))
    columns = row_tiles(B, width)
    cost = B.n * entry_cost(A)
    step = max(2 * height, int(_BETWEEN_INTERRUPTS / max(cost, 1)))
    for first in range(0, A.n, step):

        def task(start: int, stop: int, first: int = first) -> None:
            for top in range(first + start, first + stop, height):
                here = slice(top, min(top + height, first + stop))
                left = A if here == slice(0, A.n) else A.take(here)
                for there, right in columns:
                    values = kernel.block(left, right)
                    if coefficients is None:
                        out[here, there] = values
                    else:
                        out[here] += values @ coefficients[there]

        count = min(step, A.n - first)
        in_parts(task, count, 0 if isinstance(kernel, Function) else count * cost)  # it may not be thread-safe
    return out


def expansion_scores(kernel: Kernel, A: Rows, B: Rows, coefficients: Array) -> Array:
    """``Σⱼ coefficientsⱼ·k(a, bⱼ)`` for each row ``a``, and for each column of ``coefficients``."""
    return tiled(kernel, A, B, coefficients) if B.n else np.zeros((A.n, *coefficients.shape[1:]))


class RowCache:
    """Whole rows of a Gram matrix, kept as they are first needed until there is no more room."""

    def __init__(self, kernel: Kernel, rows: Rows, memory: float) -> None:
        self.kernel, self.rows = kernel, rows
        self.store = np.empty((min(rows.n, int(memory / 8 / rows.n)), rows.n))
        self.slots, self.count = np.full(rows.n, -1), 0

    def fetch(self, wanted: Array) -> Array:
        """The place in ``store`` of each wanted row, or −1."""
        new = wanted[self.slots[wanted] < 0][: len(self.store) - self.count]
        if len(new):
            first, self.count = self.count, self.count + len(new)
            tiled(self.kernel, self.rows.take(new), self.rows, out=self.store[first : self.count])
            self.slots[new] = np.arange(first, self.count)
        return np.asarray(self.slots[wanted])
