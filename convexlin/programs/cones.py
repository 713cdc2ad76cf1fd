"""The cones, in Clarabel's coordinates. Each method takes a matrix with one point in each row."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from convexlin.linalg import EPS, TINY, Array

_BISECTIONS = 11  # of an exponent between -64 and 64, which finds a breach to within 5%


class Cone:
    is_curved = True

    def contains(self, points: Array) -> Array:
        raise NotImplementedError

    def nudged(self, points: Array, steps: Array) -> Array:
        """The points, with each entry moved towards the cone by at most its step."""
        raise NotImplementedError

    def implied_sizes(self, sizes: Array) -> Array:
        """The sizes, with those that are 0 filled in where the others bound their entries."""
        return sizes

    def balancing(self, sizes: Array) -> Array:
        """Factors that bring entries of these sizes near 1, and map the cone onto itself."""
        return np.broadcast_to(1 / sizes.max(axis=1, keepdims=True), sizes.shape)

    def breach(self, points: Array, sizes: Array) -> Array:
        """The least share of their sizes by which a point's entries must be nudged to bring it into the cone."""
        shares = np.zeros(len(points))
        outside = np.flatnonzero(~self.contains(points))
        if len(outside):
            low, high = np.full(len(points), -64.0), np.full(len(points), 64.0)
            for _ in range(_BISECTIONS):
                middle = (low + high) / 2
                inside = self.contains(self.nudged(points, 2 ** middle[:, None] * sizes))
                low, high = np.where(inside, low, middle), np.where(inside, middle, high)
            shares[outside] = np.where(high < 64, 2**high, np.inf)[outside]
        return shares

    def repaired(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        """Nearby points of the cone, and each one's breach."""
        shares = self.breach(points, sizes)
        if not shares.any():
            return points, shares
        moved = self.nudged(points, shares[:, None] * sizes)
        return np.where(np.isfinite(shares)[:, None], moved, 0.0), shares

    def repaired_dual(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        """The same for the dual cone."""
        return self.repaired(points, sizes)


def _shrunk(values: Array, steps: Array) -> Array:
    return np.sign(values) * np.maximum(np.abs(values) - steps, 0.0)


class Zero(Cone):
    is_curved = False

    def repaired(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        return np.zeros_like(points), (np.abs(points) / (sizes + TINY))[:, 0]

    def repaired_dual(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        return points, np.zeros(len(points))


class Nonnegative(Cone):
    is_curved = False

    def repaired(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        return np.maximum(points, 0.0), (np.maximum(-points, 0.0) / (sizes + TINY))[:, 0]


class SecondOrder(Cone):
    """``(t, x)`` with ``‖x‖ ≤ t``."""

    def contains(self, points: Array) -> Array:
        return np.linalg.norm(points[:, 1:], axis=1) <= points[:, 0]

    def nudged(self, points: Array, steps: Array) -> Array:
        return np.column_stack([points[:, 0] + steps[:, 0], _shrunk(points[:, 1:], steps[:, 1:])])

    def implied_sizes(self, sizes: Array) -> Array:
        return np.where(sizes > 0, sizes, sizes.max(axis=1, keepdims=True))


class Rotated(Cone):
    """``(p, q, x)`` with ``p, q ≥ 0`` and ``‖x‖² ≤ 2pq``."""

    def contains(self, points: Array) -> Array:
        p, q, x = points[:, 0], points[:, 1], points[:, 2:]
        return (p >= 0) & (q >= 0) & ((x * x).sum(axis=1) <= 2 * p * q)

    def nudged(self, points: Array, steps: Array) -> Array:
        return np.column_stack([points[:, :2] + steps[:, :2], _shrunk(points[:, 2:], steps[:, 2:])])

    def implied_sizes(self, sizes: Array) -> Array:
        p, q, x = sizes[:, :1], sizes[:, 1:2], sizes[:, 2:]
        square = x.max(axis=1, keepdims=True) ** 2
        implied = np.hstack([square / q, square / p, np.broadcast_to(np.sqrt(p * q), x.shape)])
        return np.where(sizes > 0, sizes, np.nan_to_num(implied, posinf=0.0))

    def balancing(self, sizes: Array) -> Array:
        p, q = sizes[:, :1], sizes[:, 1:2]
        return 1 / np.hstack([p, q, np.broadcast_to(np.sqrt(p * q), sizes[:, 2:].shape)])


class Exponential(Cone):
    """The closure of the ``(x, y, z)`` with ``y > 0`` and ``y·exp(x/y) ≤ z``."""

    #: It maps the dual cone onto the cone.
    _FROM_DUAL = np.array([[1.0, -1, 0], [-1, 0, 0], [0, 0, 1]])

    def contains(self, points: Array) -> Array:
        x, y, z = points.T
        return np.where(y > 0, x <= y * np.log(z / y), (y == 0) & (x <= 0) & (z >= 0))

    def nudged(self, points: Array, steps: Array) -> Array:
        x, y, z = points[:, 0] - steps[:, 0], points[:, 1], points[:, 2] + steps[:, 2]
        return np.column_stack([x, np.where((np.abs(y) < steps[:, 1]) & (x <= 0), 0.0, y), z])

    def balancing(self, sizes: Array) -> Array:
        """The cone maps onto itself only if ``x`` also gains ``y`` times the logarithm of the last factors' ratio."""
        return 1 / sizes[:, [1, 1, 2]]

    def repaired_dual(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        moved, shares = self.repaired(points @ self._FROM_DUAL.T, sizes @ np.abs(self._FROM_DUAL.T))
        x, y, z = moved.T
        return np.where(shares[:, None] == 0, points, np.column_stack([-y, -y - x, z])), shares


@dataclass
class Power(Cone):
    """``(w, z)`` with ``w ≥ 0`` and ``Π wᵢ^αᵢ ≥ |z|``. ``alpha`` has a row for each point."""

    alpha: Array

    def contains(self, points: Array) -> Array:
        w, z = points[:, :-1], points[:, -1]
        return (w >= 0).all(axis=1) & (np.prod(np.abs(w) ** self.alpha, axis=1) >= np.abs(z))

    def nudged(self, points: Array, steps: Array) -> Array:
        return np.column_stack([points[:, :-1] + steps[:, :-1], _shrunk(points[:, -1], steps[:, -1])])

    def balancing(self, sizes: Array) -> Array:
        return 1 / np.column_stack([sizes[:, :-1], np.prod(sizes[:, :-1] ** self.alpha, axis=1)])

    def repaired_dual(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        weights = np.column_stack([self.alpha, np.ones(len(points))])
        moved, shares = self.repaired(points / weights, sizes / weights)
        return moved * weights, shares


class Semidefinite(Cone):
    """A symmetric matrix by its triangle, with the entries off the diagonal times √2."""

    def __init__(self, order: int) -> None:
        self.order = order
        self.rows, self.columns = np.tril_indices(order)
        self.on_diagonal = self.rows == self.columns
        self._weights = np.where(self.on_diagonal, 1.0, math.sqrt(2))

    def packed(self, matrices: Array) -> Array:
        return (matrices[:, self.rows, self.columns] + matrices[:, self.columns, self.rows]) / 2 * self._weights

    def unpacked(self, points: Array) -> Array:
        matrices = np.empty((len(points), self.order, self.order))
        matrices[:, self.rows, self.columns] = matrices[:, self.columns, self.rows] = points / self._weights
        return matrices

    def nudged(self, points: Array, steps: Array) -> Array:
        return points + steps * self.on_diagonal

    def implied_sizes(self, sizes: Array) -> Array:
        return np.where(sizes > 0, sizes, self._means(sizes))

    def balancing(self, sizes: Array) -> Array:
        return 1 / self._means(sizes)

    def _means(self, sizes: Array) -> Array:
        """For each entry, the geometric mean of the two on the diagonal that bound it."""
        roots = np.sqrt(sizes[:, self.on_diagonal])
        return roots[:, self.rows] * roots[:, self.columns]

    def breach(self, points: Array, sizes: Array) -> Array:
        diagonal = sizes[:, self.on_diagonal]
        roots = np.sqrt(diagonal + EPS**2 * sizes.max(axis=1, keepdims=True) + TINY)
        scaled = self.unpacked(points) / roots[:, :, None] / roots[:, None, :]
        is_finite = np.isfinite(scaled).all(axis=(1, 2))
        least = np.linalg.eigvalsh(np.where(is_finite[:, None, None], scaled, 0.0))[:, 0]
        return np.where(is_finite, np.maximum(-least, 0.0), np.inf)
