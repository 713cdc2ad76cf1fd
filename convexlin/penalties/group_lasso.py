"""The lasso on groups of columns, such as the indicators of one category."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.frames import ColumnIndex
from convexlin.linalg import Array, by_row
from convexlin.penalties.base import Penalty
from convexlin.validation import as_number, refuse


@dataclass(frozen=True)
class GroupLasso(Penalty):
    """``strength · Σ ‖w_g‖₂`` over disjoint lists of columns. A column in no group is free."""

    groups: Any
    strength: float
    #: The number of each column's group from 1, or 0, shaped to broadcast against ``w``.
    _labels: Any = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "strength", as_number(self.strength, "strength", at_least=0))
        if self._labels is None:
            object.__setattr__(self, "groups", tuple(map(_listed, _listed(self.groups))))

    def on(self, columns: ColumnIndex) -> GroupLasso:
        labels = np.zeros(columns.width, np.intp)
        for number, group in enumerate(self.groups, 1):
            for key in group:
                column = columns.place(key, "groups")
                if labels[column]:
                    raise refuse("groups", f"must be disjoint, but the column {key!r} is listed twice")
                labels[column] = number
        return replace(self, _labels=columns.shaped(labels))

    def take(self, columns: Array) -> GroupLasso:
        return replace(self, _labels=self._labels[columns])

    def with_norm_times(self, factor: float) -> GroupLasso:
        return replace(self, strength=factor * self.strength)

    @property
    def labels(self) -> Array:
        return np.ravel(self._labels)

    @property
    def radii(self) -> Array:
        return np.asarray(self.strength * (self._labels > 0))

    def _lengths(self, w: Array) -> Array:
        squares = w * w if w.ndim == 1 else (w * w).sum(axis=1)
        return np.sqrt(np.bincount(self._labels.ravel(), squares).astype(np.float64))

    def block_norms(self, w: Array) -> Array:
        grouped = by_row(self._lengths(w)[self._labels.ravel()], w)
        return np.where(self._labels > 0, grouped, np.abs(w))

    def norm(self, w: Array) -> float:
        return self.strength * float(self._lengths(w)[1:].sum())

    def projection_jacobian(self, v: Array) -> Any:
        """The identity inside a ball; outside, it shrinks, and drops the part along ``v``."""
        lengths = self.block_norms(v)
        outside = (lengths >= self.radii) & (self._labels > 0) & (lengths > 0)
        shrink = np.divide(self.radii, lengths, out=1.0 * (lengths < self.radii), where=outside)
        entries = np.flatnonzero(outside)
        groups = np.broadcast_to(self._labels, v.shape).ravel()[entries]
        radial = v[outside] / lengths[outside] * np.sqrt(shrink[outside])
        directions = scipy.sparse.csr_array((radial, (entries, groups)), shape=(v.size, len(self.groups) + 1))
        return scipy.sparse.diags_array(shrink.ravel()) - directions @ directions.T

    def _blocks(self, w: Any) -> list[Any]:
        import cvxpy as cp

        order = np.argsort(self._labels.ravel(), kind="stable")
        ends = np.cumsum(np.bincount(self._labels.ravel()))
        return [cp.vec(w[order[start:stop]], order="C") for start, stop in itertools.pairwise(ends) if stop > start]

    def primal_form(self, w: Any) -> Any:
        import cvxpy as cp

        return self.strength * cp.sum(cp.hstack([cp.norm(block) for block in self._blocks(w)]))

    def dual_form(self, v: Any) -> list[Any]:
        import cvxpy as cp

        free = np.flatnonzero(self._labels == 0)
        balls = [cp.norm(block) <= self.strength for block in self._blocks(v)]
        return [*balls, v[free] == 0] if len(free) else balls


def _listed(values: Any) -> tuple[Any, ...]:
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise refuse("groups", f"must be lists of columns, such as [[0, 1], [2, 3, 4]], but has {values!r}")
    return tuple(values)
