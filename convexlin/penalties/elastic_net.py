"""Ridge, the lasso, and their sum."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.frames import ColumnIndex
from convexlin.linalg import Array
from convexlin.penalties.base import Penalty
from convexlin.validation import as_number, is_scalar


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """``Σ l1ⱼ·|wⱼ| + Σ (l2ⱼ/2)·wⱼ²``.

    Each is a number, one for each column, or a dictionary by column in which the others get 0. A column with both
    at 0 is free.
    """

    l1: Any = 0.0
    l2: Any = 0.0

    separable = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if is_scalar(value):
                object.__setattr__(self, name, as_number(value, name, at_least=0))
            else:  # a later change to the caller's values must not reach a model
                object.__setattr__(self, name, copy.copy(value))

    def on(self, columns: ColumnIndex) -> ElasticNet:
        return ElasticNet(columns.strengths(self.l1, "l1"), columns.strengths(self.l2, "l2"))

    def take(self, columns: Array) -> ElasticNet:
        if isinstance(self.l1, float) and isinstance(self.l2, float):
            return self
        return ElasticNet(*(part[columns] if np.ndim(part) else part for part in (self.l1, self.l2)))

    def with_norm_times(self, factor: float) -> ElasticNet:
        return ElasticNet(factor * self.l1, self.l2)

    @property
    def ridge(self) -> Any:
        return self.l2

    @property
    def radii(self) -> Any:
        return self.l1

    def block_norms(self, w: Array) -> Array:
        return np.abs(w)

    def norm(self, w: Array) -> float:
        return float((self.l1 * np.abs(w)).sum())

    def project(self, v: Array) -> Array:
        return v.clip(-self.l1, self.l1)

    def nearest_subgradient(self, w: Array, v: Array) -> Array:
        """The same as in general, in a time that suits a wide ``w`` with few entries in use."""
        if not self.has_norm:
            return np.asarray(self.l2 * w)
        nearest = self.project(v)
        used = np.nonzero(w != 0)
        part = self.take(used[0])
        nearest[used] = np.ravel(part.l2) * w[used] + np.ravel(part.l1) * np.sign(w[used])
        return nearest

    def projection_jacobian(self, v: Array) -> Any:
        return scipy.sparse.diags_array((np.abs(v) < self.l1).ravel() * 1.0)

    def primal_form(self, w: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.abs(cp.multiply(self.l1, w)))

    def dual_form(self, v: Any) -> list[Any]:
        radii = np.broadcast_to(self.l1, v.shape)
        free = radii == 0
        box = [] if free.all() else [v[~free] <= radii[~free], v[~free] >= -radii[~free]]
        return [*box, v[free] == 0] if free.any() else box
