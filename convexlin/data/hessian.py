"""Second derivatives of a loss with respect to the coefficients, and Newton systems with them."""

from __future__ import annotations

import itertools

import numpy as np

from convexlin import costs
from convexlin.data import gram_tiles, loops
from convexlin.data.rows import Rows
from convexlin.data.span import Span
from convexlin.linalg import TINY, Array
from convexlin.linalg.curvature import Curvature
from convexlin.linalg.factor import Cholesky

_WELL_CONDITIONED = 1e3  # a basis that may be applied to the Hessian, and need not be to the rows
_LEAST_PIVOT, _LEAST_ROUGH_PIVOT = 1e-10, 1e-5


def _costs(rows: Rows, classes: int) -> tuple[float, float]:
    """Of softmax's Hessian: by pairs of classes, and all at once."""
    set_up = 3 * (costs.MATRIX_ENTRY * rows.d**2 + costs.INTERPRETER)  # a pair's block goes to three places
    block = rows.n * (rows.outer_cost + costs.PAIR_WEIGHT) + set_up
    pairs = classes * (classes - 1) / 2
    coupled = rows.n * ((rows.d + 1) * classes) ** 2 * costs.DENSE_PRODUCT
    return pairs * block, classes * block + coupled


def hessian_cost(rows: Rows, classes: int) -> float:
    """The time to form the Hessian, in the multiply-adds of a plain pass."""
    return rows.n * rows.outer_cost if classes == 1 else min(_costs(rows, classes))


def hessian(rows: Rows, curvature: Curvature, entries: Array | None = None, rough: bool = False) -> Array:
    """The Hessian with respect to ``z.ravel()``, or to the listed ``entries`` of it."""
    if curvature.coupling is None:
        gram = rows.gram(curvature.diagonal, rough)
        return gram if entries is None else gram[np.ix_(entries, entries)]
    by_pairs, at_once = _costs(rows, curvature.classes)
    if entries is None and by_pairs < at_once:
        return _by_pairs(rows, curvature.coupling.T.copy(), rough)
    return _at_once(rows, curvature, np.arange((rows.d + 1) * curvature.classes) if entries is None else entries, rough)


def _by_pairs(rows: Rows, coupling: Array, rough: bool) -> Array:
    """Softmax's curvature is a sum over pairs of classes, each of which depends on their difference alone."""
    blocks = np.zeros((len(coupling), len(coupling), rows.d + 1, rows.d + 1))
    for k, m in itertools.combinations(range(len(coupling)), 2):
        gram = rows.gram(coupling[k] * coupling[m], rough)
        blocks[k, m] = blocks[m, k] = -gram
        blocks[k, k] += gram
        blocks[m, m] += gram
    return blocks.transpose(2, 0, 3, 1).reshape((rows.d + 1) * len(coupling), -1)


def _at_once(rows: Rows, curvature: Curvature, entries: Array, rough: bool) -> Array:
    diagonal, coupling = curvature
    chosen = np.flatnonzero(curvature.by_row)
    columns, classes = np.divmod(entries, curvature.classes)

    def task(start: int, stop: int) -> Array:
        assert coupling is not None
        return gram_tiles.coupled_gram(rows.data, rows.d, chosen[start:stop], coupling, columns, classes, rough)

    matrix = -rows.reduce(task, work=len(chosen) * len(columns) ** 2 * costs.DENSE_PRODUCT, count=len(chosen))
    loops.mirror(matrix)
    for k in range(curvature.classes):
        own = np.flatnonzero(classes == k)
        matrix[np.ix_(own, own)] = rows.gram(diagonal[:, k].copy(), rough)[np.ix_(columns[own], columns[own])]
    return matrix


class NewtonSystem:
    """Solves with the Hessian of a loss plus ``½ Σ ridgeⱼ·wⱼ²``.

    Given a ``span``, it works in that basis, which removes redundant columns and their ill-conditioning.
    Adding one vector to all of softmax's classes changes nothing, and its solutions have no such part.
    A ``rough`` Hessian is summed in single precision.
    """

    def __init__(
        self,
        rows: Rows,
        curvature: Curvature,
        intercept: bool,
        ridge: Array | float = 0.0,
        span: Span | None = None,
        rough: bool = False,
    ) -> None:
        self._classes = count = curvature.classes
        self._shape = (rows.d + 1, count)
        self._basis = None if span is None else span.basis
        self._size = rows.d + intercept if span is None else span.rank
        used = slice(0, self._size * count)
        ridge = np.broadcast_to(np.reshape(ridge, (-1, 1)), (rows.d, count)).ravel() if np.ndim(ridge) else ridge
        if span is None:
            matrix = np.ascontiguousarray(hessian(rows, curvature, rough=rough)[used, used])
            matrix.flat[: rows.d * count * (len(matrix) + 1) : len(matrix) + 1] += ridge
        else:
            self._basis = basis = np.kron(span.basis, np.eye(count))
            if span.condition < _WELL_CONDITIONED:
                matrix = basis.T @ hessian(rows, curvature) @ basis
            else:
                parts = (slice(*bounds) for bounds in rows.blocks(0, rows.n, 1))
                whitened = ((Rows(rows.take(part).scores(span.basis)), curvature.take(part)) for part in parts)
                matrix = sum((hessian(*block)[used, used] for block in whitened), np.zeros((used.stop,) * 2))
            matrix += (ridge * basis[:-count].T) @ basis[:-count]
        if count > 1:
            each = np.arange(self._size)
            shift_curvature = matrix.diagonal().reshape(-1, count).mean(axis=1) / count
            matrix.reshape(self._size, count, self._size, count)[each, :, each, :] += shift_curvature[:, None, None]
        self._factor = Cholesky(matrix) if len(matrix) else None
        #: The least share of a direction's curvature that the directions before it leave unexplained.
        self.least_pivot = 1.0
        if self._factor is not None:
            pivots = self._factor.upper.diagonal() ** 2 / np.maximum(matrix.diagonal(), TINY)
            self.least_pivot = 0.0 if self._factor.damping else float(pivots.min())
        #: Whether a direction is so flat that rounding costs most of its digits.
        self.singular = self.least_pivot < (_LEAST_ROUGH_PIVOT if rough else _LEAST_PIVOT)

    def _expanded(self, reduced: Array) -> Array:
        if self._basis is not None:
            return self._basis @ reduced
        full = np.zeros((self._shape[0] * self._classes, *reduced.shape[1:]))
        full[: len(reduced)] = reduced
        return full

    def solve(self, right: Array) -> Array:
        if self._factor is None:
            return np.zeros_like(right)
        flat = right.ravel()
        reduced = flat[: self._size * self._classes] if self._basis is None else flat @ self._basis
        return self._expanded(self._factor.solve(reduced)).reshape(right.shape)

    def inverse_root(self) -> Array:
        """``T`` such that ``TTᵀ`` is the inverse Hessian, with a row per entry of ``z.ravel()``."""
        return self._expanded(self._factor.inverse_root() if self._factor else np.zeros((0, 0)))


class RowSystem:
    """The same solves for wide ``X``, one ``ridge > 0`` and one score per row, through the n×n matrix ``XXᵀ``."""

    singular = False

    def __init__(self, rows: Rows, products: Array, curvature: Curvature, intercept: bool, ridge: float) -> None:
        self._rows, self._ridge, self._intercept = rows, ridge, intercept
        self._root = np.sqrt(curvature.diagonal)
        matrix = products * np.outer(self._root, self._root)
        matrix.flat[:: rows.n + 1] += ridge
        self._factor = Cholesky(matrix)
        self._response = self._weighed(np.ones(rows.n))

    def _weighed(self, values: Array) -> Array:
        return np.multiply(self._root, self._factor.solve(self._root * values))

    def solve(self, right: Array) -> Array:
        theta = self._weighed(self._rows.scores(np.append(right[:-1], 0.0)))
        b = self._intercept * (right[-1] - theta.sum()) / (self._ridge * self._response.sum())
        step = (right - self._rows.adjoint(theta + self._ridge * b * self._response)) / self._ridge
        step[-1] = b
        return step
