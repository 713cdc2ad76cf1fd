"""Affine side constraints, as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array


@dataclass(frozen=True, eq=False)
class SideConstraints:
    """``Gz ≤ h``, with equality in the rows marked ``equal``.

    ``z`` is ``w`` followed by ``b``; for softmax, the rows of ``w`` one after another and then ``b``.
    ``shapes`` are those of the constraints as the user wrote them, whose entries are the rows here.
    """

    G: Array
    h: Array
    equal: Array
    shapes: tuple[tuple[int, ...], ...]

    def joined(self, other: SideConstraints) -> SideConstraints:
        return SideConstraints(
            np.vstack([self.G, other.G]),
            np.append(self.h, other.h),
            np.append(self.equal, other.equal),
            self.shapes + other.shapes,
        )

    def centred(self, centre: Array) -> SideConstraints:
        """The same constraints on ``w`` and the intercept ``b + centreᵀw`` of the centred columns."""
        G = self.G.reshape(len(self.h), len(centre) + 1, -1).copy()
        G[:, :-1] -= centre[:, None] * G[:, -1:]
        return SideConstraints(G.reshape(self.G.shape), self.h, self.equal, self.shapes)

    def confined(self) -> Array:
        """Whether each entry of ``z.ravel()`` has constraints of its own below, and whether it has above."""
        alone = np.count_nonzero(self.G, axis=1) == 1
        G, fixes = self.G[alone], self.equal[alone, None]
        return np.array([((side > 0) | (fixes & (side < 0))).any(axis=0) for side in (-G, G)])

    def snapped(self, z: Array, prices: Array, leeway: Array) -> Array:
        """``z``, with each entry that is within its ``leeway`` of a binding constraint of its own put exactly on it."""
        binding = (prices != 0) | self.equal | (self.slack(z) < 0)
        rows = np.flatnonzero(binding & (np.count_nonzero(self.G, axis=1) == 1))
        entries = np.abs(self.G[rows]).argmax(axis=1)
        levels = self.h[rows] / self.G[rows, entries] + 0.0
        near = np.abs(z.take(entries) - levels) <= leeway[entries]
        z = z.copy()
        z.put(entries[near], levels[near])
        return z

    def slack(self, z: Array) -> Array:
        slack: Array = self.h - self.G @ z.ravel()
        return slack

    def clip(self, prices: Array) -> Array:
        """The nearest multipliers with the right signs."""
        return np.where(self.equal, prices, np.maximum(prices, 0))

    def split(self, prices: Array) -> tuple[float | Array, ...]:
        """One multiplier per constraint, in its own shape."""
        parts = np.split(prices, np.cumsum([int(np.prod(shape)) for shape in self.shapes])[:-1])
        return tuple(
            part.reshape(shape) if shape else float(part[0]) for part, shape in zip(parts, self.shapes, strict=True)
        )
