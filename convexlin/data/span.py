"""The span of the columns of ``X̃``: its rank, its null space and an orthonormal basis."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np
import scipy.linalg

from convexlin.data.rows import Rows
from convexlin.linalg import EPS, Array, lapack, largest, norm

_RESOLVED = 1e-8  # directions in which the equilibrated Gram matrix is weaker are measured from the rows
_DATA_ROUNDING = 8 * EPS  # a direction whose scores are smaller, beside the data, is null
_NEGLIGIBLE, _MOST_NEGLIGIBLE = 64 * EPS, 1e-11  # an entry of a dependence: over the condition number, and at most


class Span:
    """A factorisation of ``H = X̃ᵀ diag(weights) X̃ + diag(ridge)`` on equilibrated columns.

    The Gram matrix squares the condition number, so its weak directions are measured again from the rows,
    which is as accurate as a QR factorisation of ``X̃`` and keeps sparse rows sparse.

    ``basis`` is ``T`` with ``TᵀHT = I``, and the columns of ``null`` are the directions that change no score.
    Both have a row per column and a last one for the intercept, which is 0 without one. ``centre`` was
    subtracted from the columns; their rounding is relative to what they were before.
    """

    def __init__(
        self,
        rows: Rows,
        weights: Array,
        intercept: bool,
        *,
        ridge: Array | float = 0.0,
        centre: Array | None = None,
        gram: Array | None = None,
    ) -> None:
        self._rows, self._weights = rows, weights
        self._ridge = np.append(np.broadcast_to(ridge, rows.d), 0.0)
        size = rows.d + intercept
        self.gram = rows.gram(weights) if gram is None else gram
        matrix = self.gram[:size, :size] + np.diag(self._ridge[:size])
        lengths = np.sqrt(matrix.diagonal())
        self._scale = 1 / np.where(lengths > 0, lengths, 1.0)
        self._data_sizes = np.ones(size)
        if centre is not None:
            self._data_sizes[: rows.d] += (
                np.abs(centre) * self.gram[-1, -1] ** 0.5 * self._scale[: rows.d] * (lengths[: rows.d] > 0)
            )
        matrix *= np.outer(self._scale, self._scale)

        upper, failed = lapack.cholesky(matrix)
        basis, self._null = upper if failed else lapack.triangular_inverse(upper), np.zeros((size, 0))
        if failed or not norm(basis) ** 2 < 1 / _RESOLVED:
            basis, self._null = self._resolve(matrix)
        self.condition = norm(basis)
        self.basis, self.rank = self._unscaled(basis), basis.shape[1]

    def _unscaled(self, directions: Array) -> Array:
        out = np.zeros((self._rows.d + 1, directions.shape[1]))
        out[: len(directions)] = directions * self._scale[:, None]
        return out

    def _resolve(self, matrix: Array) -> tuple[Array, Array]:
        upper, order = lapack.pivoted_cholesky(matrix, 10 * _RESOLVED)
        count = len(upper)
        inverse = lapack.triangular_inverse(upper[:, :count])
        strong = np.zeros((len(matrix), count))
        strong[order[:count]] = inverse
        weak = np.zeros((len(matrix), len(matrix) - count))
        weak[order] = np.vstack([-inverse @ upper[:, count:], np.eye(weak.shape[1])])
        if not weak.size:
            return strong, weak
        rows, directions = self._rows, self._unscaled(weak)
        blocks = [slice(*bounds) for bounds in rows.blocks(0, rows.n, weak.shape[1] // 25)]
        overlap = self._ridge[:, None] * directions
        for block in blocks:
            overlap += rows.take(block).adjoint(self._weights[block, None] * rows.take(block).scores(directions))
        weak = weak - strong @ (self._unscaled(strong).T @ overlap)
        directions = self._unscaled(weak)
        triangle = np.sqrt(self._ridge)[:, None] * directions
        for block in blocks:
            image = np.sqrt(self._weights[block, None]) * rows.take(block).scores(directions)
            triangle = np.linalg.qr(np.vstack([triangle, image]), mode="r")
        _, singular, rotation = np.linalg.svd(triangle)
        singular = np.append(singular, np.zeros(len(rotation) - len(singular)))
        weak = weak @ rotation.T
        real = singular > _DATA_ROUNDING * (self._data_sizes @ np.abs(weak))
        return np.hstack([strong, weak[:, real] / singular[real]]), weak[:, ~real]

    @cached_property
    def null(self) -> Array:
        if not self._null.size:
            return self._unscaled(self._null)
        # In echelon form each dependence involves few columns, and the rest of its entries are rounding.
        # Left in, they would swamp the real ones where the columns' units are far apart.
        count = self._null.shape[1]
        _, triangle, order = scipy.linalg.qr(self._null.T, mode="economic", pivoting=True)
        echelon = np.empty_like(self._null)
        echelon[order] = np.linalg.solve(triangle[:, :count], triangle).T
        echelon[np.abs(echelon) < min(_NEGLIGIBLE * self.condition, _MOST_NEGLIGIBLE)] = 0
        return self._unscaled(echelon)

    def solve(self, right: Array) -> Array:
        """A solution of ``Hz = right``, for ``right`` in the range of ``H``."""
        return self.basis @ (self.basis.T @ right)

    def least_norm(self, z: Array) -> Array:
        """The coefficients with the same scores as ``z`` and the shortest ``w``."""
        if not self.null.size:
            return z
        null = self.null / np.linalg.norm(self.null[:-1], axis=0)
        order = np.argsort(-np.abs(null[:-1]).max(axis=1))  # large rows first keep QR accurate row by row
        orthonormal, triangle, pivots = scipy.linalg.qr(null[order], mode="economic", pivoting=True)
        for _ in range(2):
            z = z - null[:, pivots] @ scipy.linalg.solve_triangular(triangle, orthonormal.T @ z[order])
        return z

    def shortest(self) -> Span:
        """The same span, with a basis that has no part in the null space."""
        if not self.null.size:
            return self
        other = copy.copy(self)
        other.basis = self.least_norm(self.basis)
        return other


class RowSpan(Span):
    """The span of the rows of a wide ``X``. Its null space holds the ``θ`` with ``Xᵀθ = 0``."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows.transposed(), np.ones(rows.d), False)

    @property
    def holds_ones(self) -> bool:
        """Whether the columns of ``X`` can do the intercept's work."""
        null = self.null[:-1]
        return largest(null.sum(axis=0)) <= 1e-9 * largest(null)

    def unexplained(self, values: Array, weights: Array, intercept: bool) -> Array:
        """The residuals of ``values`` after their weighted regression on ``X̃``."""
        null = self.null[:-1]
        if intercept and not self.holds_ones:
            null = null @ scipy.linalg.null_space(null.sum(axis=0)[None])
        root = np.sqrt(weights)
        basis = np.linalg.qr(null / root[:, None])[0]
        return basis @ (basis.T @ (root * values)) / root
