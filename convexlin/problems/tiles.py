"""Kernel values between two sets of rows, computed in tiles that stay in the processor's cache."""

from __future__ import annotations

from functools import partial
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


def _tile_shape(kernel: Kernel, count: int, B: Rows) -> tuple[int, int]:
    """For ``count`` rows against ``B``."""
    large = (B.d > 64 and not B.sparse) or isinstance(kernel, Function)  # larger tiles repay their set-up
    height, width = (512, 512) if large else _TILE
    # Each sparse tile has an index over all the columns.
    width = max(width, B.n * B.d // 20_000_000 if B.sparse else height * width // max(count // 2, 1))
    width = min(width, B.n)
    return max(height, _TILE[0] * _TILE[1] // max(width, 1)), width


def tiled(
    kernel: Kernel,
    A: Rows,
    B: Rows,
    coefficients: Array | None = None,
    out: Array | None = None,
    columns: list[tuple[slice, Rows]] | None = None,
) -> Array:
    """``k(A, B)``, or its product with ``coefficients``. ``columns`` are tiles of ``B`` that were made before."""
    if out is None:
        out = np.empty((A.n, B.n)) if coefficients is None else np.zeros((A.n, *coefficients.shape[1:]))
    height, width = _tile_shape(kernel, A.n, B)
    tiles = columns or row_tiles(B, width)
    cost = B.n * entry_cost(A)
    step = max(2 * height, int(_BETWEEN_INTERRUPTS / max(cost, 1)))

    def task(first: int, start: int, stop: int) -> None:
        for top in range(first + start, first + stop, height):
            here = slice(top, min(top + height, first + stop))
            left = A if here == slice(0, A.n) else A.take(here)
            for there, right in tiles:
                values = kernel.block(left, right)
                if coefficients is None:
                    out[here, there] = values
                else:
                    out[here] += np.dot(values, coefficients[there])

    for first in range(0, A.n, step):
        count = min(step, A.n - first)
        work = 0 if isinstance(kernel, Function) else count * cost  # a user's function may not be thread-safe
        in_parts(partial(task, first), count, work)
    return out


def expansion_scores(kernel: Kernel, A: Rows, B: Rows, coefficients: Array) -> Array:
    """``Σⱼ coefficientsⱼ·k(a, bⱼ)`` for each row ``a``, and for each column of ``coefficients``."""
    return tiled(kernel, A, B, coefficients) if B.n else np.zeros((A.n, *coefficients.shape[1:]))


class RowCache:
    """Whole rows of a Gram matrix, kept in ``room`` as they are first needed until it is full."""

    def __init__(self, kernel: Kernel, rows: Rows, room: Array) -> None:
        self.kernel, self.rows, self._room = kernel, rows, room
        self.store = room[: min(rows.n, len(room) // rows.n) * rows.n].reshape(-1, rows.n)
        self.slots, self.count = np.full(rows.n, -1), 0
        self._columns = row_tiles(rows, _tile_shape(kernel, rows.n, rows)[1]) if rows.sparse else None

    def serves(self, wanted: Array) -> bool:
        """Whether it has most of these rows, or room for a fair share of the rest."""
        return bool(np.count_nonzero(self.slots[wanted] < 0) <= len(wanted) / 4 + 4 * (len(self.store) - self.count))

    def handed_to(self, rows: Rows) -> RowCache:
        """Forget everything, and lend the room to fewer ``rows``, more of which will fit."""
        self.slots[:], self.count = -1, 0
        return RowCache(self.kernel, rows, self._room)

    def fetch(self, wanted: Array) -> Array:
        """The place in ``store`` of each wanted row, or −1."""
        new = wanted[self.slots[wanted] < 0][: len(self.store) - self.count]
        if len(new):
            first, self.count = self.count, self.count + len(new)
            tiled(
                self.kernel, self.rows.take(new), self.rows, out=self.store[first : self.count], columns=self._columns
            )
            self.slots[new] = np.arange(first, self.count)
        return np.asarray(self.slots[wanted])
