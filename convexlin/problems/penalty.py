"""The penalty ``R(w) = l1·‖w‖₁ + (l2/2)·‖w‖²`` and its conjugate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array, inner


@dataclass(frozen=True)
class Penalty:
    l1: float = 0.0
    l2: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2)

    def value(self, w: Array) -> float:
        return self.l2 / 2 * inner(w, w) + (self.l1 * float(np.abs(w).sum()) if self.l1 else 0.0)

    def excess(self, v: Array) -> Array:
        """The part of ``v`` outside ``[−l1, l1]``. Without ``l2``, the dual requires it to vanish."""
        return v - v.clip(-self.l1, self.l1) if self.l1 else v

    def conjugate(self, v: Array) -> float:
        """``R*(v)``, for ``v`` in its domain."""
        excess = self.excess(v)
        return inner(excess, excess) / (2 * self.l2) if self.l2 else 0.0

    def nearest_subgradient(self, w: Array, v: Array) -> Array:
        """The element of ``∂R(w)`` nearest to ``v``."""
        if not self.l1:
            return self.l2 * w
        nearest, used = v.clip(-self.l1, self.l1), np.flatnonzero(w != 0)
        nearest.put(used, self.l2 * w.take(used) + self.l1 * np.sign(w.take(used)))
        return nearest

    def gap(self, w: Array, v: Array) -> float:
        """``R(w) + R*(v) − wᵀv`` for ``v`` in the domain, as a sum of non-negative terms."""
        total = float((self.l1 * np.abs(w) - w * v.clip(-self.l1, self.l1)).sum()) if self.l1 else 0.0
        if self.l2:
            error = self.l2 * w - self.excess(v)
            total += inner(error, error) / (2 * self.l2)
        return total
