"""Kernel values between two sets of rows, computed in tiles that stay in the processor's cache."""

from __future__ import annotations

import contextlib
import itertools
from typing import TYPE_CHECKING

import numpy as np

from convexlin import costs, watch
from convexlin.kernels import RBF, Function, Kernel
from convexlin.linalg import Array, aligned
from convexlin.linalg.threads import in_parts, this_thread_only

if TYPE_CHECKING:
    from convexlin.data.rows import Rows

_TILE, _LARGE_TILE = (160, 384), (512, 512)
_WIDE = 64  # columns, beyond which larger tiles repay their set-up
_SHORT_ROW, _FUSED_COLUMNS = 64, 1000  # entries and columns, up to which a fused loop is faster than BLAS
_MOST_INDEXED = 20_000_000  # columns in all sparse tiles together, since each has an index over every column


def row_tiles(rows: Rows, size: int) -> list[tuple[slice, Rows]]:
    if rows.n <= size:
        return [(slice(0, rows.n), rows)]
    return [(part := slice(start, min(start + size, rows.n)), rows.take(part)) for start in range(0, rows.n, size)]


def entry_cost(kernel: Kernel, rows: Rows) -> float:
    """The time to compute one kernel value, in the multiply-adds of a plain pass."""
    length = rows.stored / max(rows.n, 1)
    return costs.KERNEL_VALUE + length * (1 if rows.sparse and not is_fused(kernel, rows) else costs.KERNEL_PRODUCT)


def tile_shape(kernel: Kernel, count: int, B: Rows) -> tuple[int, int]:
    """For ``count`` rows against ``B``."""
    large = (B.d > _WIDE and not B.sparse) or isinstance(kernel, Function)
    height, width = _LARGE_TILE if large else _TILE
    wanted = B.n * B.d // _MOST_INDEXED if B.sparse else height * width // max(count // 2, 1)
    width = min(max(width, wanted), B.n)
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
    height, width = tile_shape(kernel, A.n, B)
    tiles = columns or row_tiles(B, width)

    def task(start: int, stop: int) -> None:
        for top in range(start, stop, height):
            here = slice(top, min(top + height, stop))
            left = A if here == slice(0, A.n) else A.take(here)
            for there, right in tiles:
                values = kernel.block(left, right)
                if coefficients is None:
                    out[here, there] = values
                else:
                    out[here] += np.dot(values, coefficients[there])

    # A user's function may not be thread-safe.
    with this_thread_only() if isinstance(kernel, Function) else contextlib.nullcontext():
        A.reduce(task, lambda *_: None, work=A.n * B.n * entry_cost(kernel, A))
    return out


def expansion_scores(kernel: Kernel, A: Rows, B: Rows, coefficients: Array) -> Array:
    """``Σⱼ coefficientsⱼ·k(a, bⱼ)`` for each row ``a``, and for each column of ``coefficients``."""
    if not B.n:
        return np.zeros((A.n, *coefficients.shape[1:]))
    if is_fused(kernel, B) and coefficients.ndim == 1:
        assert isinstance(kernel, RBF)
        return _gaussian_sums(kernel, A, B, coefficients)
    return tiled(kernel, A, B, coefficients)


def is_fused(kernel: Kernel, B: Rows) -> bool:
    """Whether one loop takes each value from the rows to the sum."""
    return isinstance(kernel, RBF) and B.stored <= _SHORT_ROW * B.n and B.d <= _FUSED_COLUMNS


def _gaussian_sums(kernel: RBF, A: Rows, B: Rows, coefficients: Array) -> Array:
    from convexlin.data.distances import TILE, gaussian_sums

    out = np.empty(A.n)
    expansion = B.data, B.squares, np.ascontiguousarray(coefficients), kernel.gamma

    def task(start: int, stop: int) -> None:
        part = A.take(slice(start, stop))
        gaussian_sums(part.data, part.squares, *expansion, aligned(A.d + 2, TILE), out[start:stop])

    A.reduce(task, lambda *_: None, work=A.n * B.n * entry_cost(kernel, A))
    return out


def own_scores(kernel: Kernel, rows: Rows, coefficients: Array) -> Array:
    """``expansion_scores`` of rows on themselves. A costly value serves both of its rows."""
    is_cheap = entry_cost(kernel, rows) < 2 * costs.KERNEL_VALUE
    if rows.n < 2 * _TILE[1] or is_cheap or isinstance(kernel, Function):
        return expansion_scores(kernel, rows, rows, coefficients)
    tiles = row_tiles(rows, max(_TILE[1], tile_shape(kernel, rows.n, rows)[1]))
    pairs = list(itertools.combinations_with_replacement(tiles, 2))

    def task(start: int, stop: int) -> Array:
        out = np.zeros(coefficients.shape)
        for (there, right), (here, left) in pairs[start:stop]:
            watch_for_stop()
            values = kernel.block(left, right)
            out[here] += np.dot(values, coefficients[there])
            if here != there:
                out[there] += np.dot(coefficients[here].T, values).T
        return out

    watch_for_stop = watch.current().check
    return np.asarray(sum(in_parts(task, len(pairs), rows.n**2 * entry_cost(kernel, rows) / 2)))
