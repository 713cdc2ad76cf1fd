"""A kernel's Gram matrix on the training rows, computed in tiles and never held whole unless asked."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from convexlin.kernels import Function, Kernel, Precomputed
from convexlin.linalg import EPS, Array
from convexlin.linalg.threads import in_parts
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows

LARGEST_CHECKED = 12_000  # rows; the check for convexity factors the whole matrix
_TILE = (128, 384)
_BETWEEN_INTERRUPTS = 5e8  # multiply-adds


def _tiles(rows: Rows, size: int) -> list[tuple[slice, Rows]]:
    if rows.n <= size:
        return [(slice(0, rows.n), rows)]
    return [(part := slice(start, min(start + size, rows.n)), rows.take(part)) for start in range(0, rows.n, size)]


def _cost(rows: Rows) -> float:
    return 8 + rows.stored / max(rows.n, 1) / 4


def _tiled(kernel: Kernel, A: Rows, B: Rows, coefficients: Array | None) -> Array:
    """``k(A, B)``, or its product with ``coefficients``, in tiles that stay in the cache."""
    out = np.zeros((A.n, B.n) if coefficients is None else (A.n, *coefficients.shape[1:]))
    height, width = _TILE
    if A.sparse or A.d > 64 or isinstance(kernel, Function):  # larger tiles repay their set-up
        height, width = 512, 512
    height = max(height, height * width // max(B.n, 1))
    columns = _tiles(B, width)
    cost = B.n * _cost(A)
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
    return _tiled(kernel, A, B, coefficients) if B.n else np.zeros((A.n, *coefficients.shape[1:]))


class Gram:
    """``Kᵢⱼ = k(xᵢ, xⱼ)``. ``precision`` is the relative rounding of the values as they were supplied."""

    def __init__(self, kernel: Kernel, rows: Rows, precision: float = EPS) -> None:
        self.kernel, self.rows, self.precision = kernel, rows, precision
        self.held: Array | None = None
        self.convex = kernel.known_psd
        self._last_product = np.zeros(rows.n), np.zeros(rows.n)
        if not kernel.known_psd and rows.n > LARGEST_CHECKED:
            raise refuse(
                "kernel",
                f"must be checked for convexity, which is limited to {LARGEST_CHECKED:,} rows, not {rows.n:,}. "
                "If it is positive semidefinite, pass Precomputed(assume_psd=True) or Function(f, assume_psd=True)",
            )
        if isinstance(kernel, Precomputed):
            self.held = self._symmetric(rows.dense(), "X")
        elif isinstance(kernel, Function) and not kernel.known_psd:
            values = kernel.evaluate(rows, rows)
            self.precision = precision_of(values)
            self.held = self._symmetric(np.ascontiguousarray(values, dtype=np.float64), "kernel")
        if not np.abs(self.diagonal).max() < 1e200:
            raise refuse("kernel", "overflows on these rows; lower gamma or the degree, or standardise X")

    @property
    def relative_error(self) -> float:
        """What computing a supplied matrix may have cost, relative to its size."""
        return max(1e-12, 4 * self.precision)

    def _symmetric(self, K: Array, argument: str) -> Array:
        if np.array_equal(K, K.T):
            return K
        skew = np.abs(K - K.T)
        if skew.max() > max(1e-8, 100 * self.precision) * np.abs(K).max():
            raise refuse(
                argument, "gives a Gram matrix that is not symmetric", np.unravel_index(skew.argmax(), K.shape)
            )
        return np.asarray(np.add(K, K.T, out=skew) / 2)

    @cached_property
    def diagonal(self) -> Array:
        if self.held is not None:
            return self.held.diagonal().copy()
        if self.kernel.radial:
            return np.ones(self.rows.n)
        with np.errstate(over="ignore"):
            return np.concatenate([self.kernel.block(part, part).diagonal() for _, part in _tiles(self.rows, 96)])

    def block(self, chosen: Array) -> Array:
        """The square block of the rows ``chosen``."""
        if self.held is not None:
            return np.asarray(self.held[np.ix_(chosen, chosen)])
        rows = self.rows.take(chosen)
        return _tiled(self.kernel, rows, rows, None)

    def whole(self) -> Array:
        return self.held if self.held is not None else _tiled(self.kernel, self.rows, self.rows, None)

    def _with(self, rows: Rows, held: Array | None, diagonal: Array) -> Gram:
        other = copy.copy(self)
        other.rows, other.held, other.diagonal = rows, held, diagonal
        return other

    def take(self, chosen: Array) -> Gram:
        """The Gram matrix of some of the rows."""
        if self.held is not None:
            return self._with(self.rows, self.block(chosen), self.diagonal[chosen])
        return self._with(self.rows.take(chosen), None, self.diagonal[chosen])

    def holding(self) -> Gram:
        """The same, with the whole matrix computed and kept."""
        return self._with(self.rows, self.whole(), self.diagonal)

    @property
    def cost(self) -> float:
        """The time to get one entry, in the multiply-adds of a plain pass."""
        return _cost(self.rows) if self.held is None else 2.0

    @property
    def typical_value(self) -> float:
        return float(np.abs(self.diagonal).mean())

    def times(self, theta: Array, at: Array | None = None, *, remember: bool = True) -> Array:
        """``Kθ``, in all rows or in those listed ``at``."""
        support = np.flatnonzero(theta)
        if self.held is not None:
            product: Array = theta[support] @ self.held[support] if 4 * len(support) < len(theta) else self.held @ theta
            return product if at is None else product[at]
        if at is not None or not remember:
            rows = self.rows if at is None else self.rows.take(at)
            return expansion_scores(self.kernel, rows, self.rows.take(support), theta[support])
        remembered, product = self._last_product  # a solver's last check and the certificate ask for the same
        if not np.array_equal(remembered, theta):
            product = expansion_scores(self.kernel, self.rows, self.rows.take(support), theta[support])
            self._last_product = theta.copy(), product
        return product.copy()

    def term_sizes(self, theta: Array) -> Array:
        """A bound on ``|K||θ|``, which sets the rounding of ``Kθ``."""
        if self.held is not None and not self.kernel.known_psd:
            support = np.flatnonzero(theta)
            sizes: Array = np.abs(theta[support]) @ np.abs(self.held[support])
            return sizes
        lengths = np.sqrt(np.abs(self.diagonal)) if self.kernel.known_psd else self._indefinite_lengths
        return np.asarray(lengths * (lengths @ np.abs(theta)))

    @cached_property
    def _indefinite_lengths(self) -> Array:
        lengths: Array = np.sqrt(np.abs(self.whole()).max(axis=1))
        return lengths


def precision_of(values: object) -> float:
    """The relative rounding of an array's type."""
    dtype = getattr(values, "dtype", None)
    return max(EPS, float(np.finfo(dtype).eps)) if isinstance(dtype, np.dtype) and dtype.kind == "f" else EPS
