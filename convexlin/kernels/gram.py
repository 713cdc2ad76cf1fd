"""A kernel's Gram matrix on the training rows, computed in tiles and never held whole unless asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexlin.kernels import Function, Kernel, Precomputed
from convexlin.kernels.tiles import expansion_scores, is_fused, own_scores, row_tiles, tiled
from convexlin.linalg import EPS, Array, nonzero_rows
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.data.rows import Rows

LARGEST_CHECKED = 12_000  # rows; the check for convexity factors the whole matrix


class Gram:
    """``Kᵢⱼ = k(xᵢ, xⱼ)``. It remembers no product, so whoever asks for one gets it from the data.

    ``supplied`` is the matrix, if the user gave it, and ``precision`` the relative rounding of its values.
    """

    def __init__(self, kernel: Kernel, rows: Rows, precision: float = EPS) -> None:
        self.kernel, self.rows, self.precision = kernel, rows, precision
        if not kernel.known_psd and rows.n > LARGEST_CHECKED:
            raise refuse(
                "kernel",
                f"must be checked for convexity, which is limited to {LARGEST_CHECKED:,} rows, not {rows.n:,}. "
                "If it is positive semidefinite, pass Precomputed(assume_psd=True) or Function(f, assume_psd=True)",
            )
        self.supplied: Array | None = None
        if isinstance(kernel, Precomputed):
            self.supplied = self._symmetric(rows.dense(), "X")
        elif isinstance(kernel, Function) and not kernel.known_psd:
            values = kernel.evaluate(rows, rows)
            self.precision = precision_of(values)
            self.supplied = self._symmetric(np.ascontiguousarray(values, dtype=np.float64), "kernel")
        self.diagonal = self._diagonal()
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
            place = np.unravel_index(skew.argmax(), K.shape)
            raise refuse(argument, "gives a Gram matrix that is not symmetric", place)
        return np.asarray(np.add(K, K.T, out=skew) / 2)

    def _diagonal(self) -> Array:
        if self.supplied is not None:
            return self.supplied.diagonal().copy()
        if self.kernel.radial:
            return np.ones(self.rows.n)
        with np.errstate(over="ignore"):
            tiles = row_tiles(self.rows.view(), 96)
            return np.concatenate([self.kernel.block(part, part).diagonal() for _, part in tiles])

    def block(self, chosen: Array) -> Array:
        """The square block of the rows ``chosen``."""
        if self.supplied is not None:
            return self.supplied[np.ix_(chosen, chosen)]
        rows = self.rows.take(chosen)
        return tiled(self.kernel, rows, rows)

    def whole(self) -> Array:
        return self.block(np.arange(self.rows.n)) if self.supplied is None else self.supplied

    def times(self, theta: Array, at: Array | None = None) -> Array:
        """``Kθ``, in the rows listed ``at``, or in all."""
        if self.supplied is not None:
            products = type(self.rows)(self.supplied).adjoint(theta)[:-1]
            return products if at is None else products[at]
        support = nonzero_rows(theta)
        vectors, coefficients = self.rows.take(support), theta[support]
        if at is not None or 4 * len(support) < len(theta) or is_fused(self.kernel, vectors):
            rows = self.rows.view() if at is None else self.rows.take(at)
            return expansion_scores(self.kernel, rows, vectors, coefficients)
        products, others = np.empty(theta.shape), np.delete(np.arange(len(theta)), support)
        products[support] = own_scores(self.kernel, vectors, coefficients)
        if len(others):
            products[others] = expansion_scores(self.kernel, self.rows.take(others), vectors, coefficients)
        return products

    def term_sizes(self, theta: Array) -> Array:
        """A bound on ``|K||θ|``, which sets the rounding of ``Kθ``."""
        sizes = np.abs(theta) if theta.ndim == 1 else np.abs(theta).max(axis=1)
        if self.kernel.known_psd:
            lengths = np.sqrt(np.abs(self.diagonal))
            return np.asarray(lengths * (lengths @ sizes))
        support = np.flatnonzero(sizes)
        return np.asarray(sizes[support] @ np.abs(self.whole()[support]))


def precision_of(values: object) -> float:
    """The relative rounding of an array's type."""
    dtype = getattr(values, "dtype", None)
    return max(EPS, float(np.finfo(dtype).eps)) if isinstance(dtype, np.dtype) and dtype.kind == "f" else EPS
