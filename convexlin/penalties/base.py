"""What a penalty states: ``R(w) = N(w) + ½ Σ ridgeⱼ·wⱼ²``, where ``N`` sums norms over disjoint blocks of columns.

``N(w)`` is the largest ``vᵀw`` over its dual ball. So the projection onto that ball gives the rest: the conjugate,
the gap, and the proximal map ``w − project(w)``. Under softmax, ``w`` and ``v`` have one column for each class.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from convexlin.frames import ColumnIndex
from convexlin.linalg import Array, inner, nonzero_rows


class Penalty(ABC):
    """Its methods are for the copy that ``on`` returns. A value for each column broadcasts against ``w``."""

    #: Whether each coefficient is a block of its own, so that ``N(w) = Σ radiiⱼ·|wⱼ|``.
    separable: ClassVar[bool] = False

    @abstractmethod
    def on(self, columns: ColumnIndex) -> Self:
        """This penalty with names resolved and lengths checked."""

    @abstractmethod
    def take(self, columns: Array) -> Self:
        """The penalty on these columns alone, which make whole blocks."""

    @property
    def ridge(self) -> Any:
        """A number, or one for each column that is the same within a block."""
        return 0.0

    @property
    @abstractmethod
    def radii(self) -> Any:
        """The radius of each column's dual ball: a number, or one for each column."""

    @property
    def labels(self) -> Array | None:
        """The number of each column's block from 1, or 0 if it is free. A penalty that gives them is solved faster."""
        return None

    @abstractmethod
    def block_norms(self, w: Array) -> Array:
        """For each entry of ``w``, the norm of its block."""

    @abstractmethod
    def norm(self, w: Array) -> float:
        """``N(w)``."""

    @abstractmethod
    def projection_jacobian(self, v: Array) -> Any:
        """The derivative of ``project(v).ravel()``, as a sparse matrix."""

    @abstractmethod
    def with_norm_times(self, factor: float) -> Self:
        """The same penalty with ``factor·N``."""

    @abstractmethod
    def primal_form(self, w: Any) -> Any:
        """``N(w)`` in CVXPY."""

    @abstractmethod
    def dual_form(self, v: Any) -> list[Any]:
        """That ``v`` lies in the dual ball, in CVXPY."""

    def __bool__(self) -> bool:
        return self.has_norm or _any(self.ridge)

    @property
    def has_norm(self) -> bool:
        return _any(self.radii)

    @property
    def plain_ridge(self) -> float:
        """``λ`` if the penalty is ``(λ/2)·‖w‖²``, and otherwise 0."""
        return self.ridge if isinstance(self.ridge, float) and not self.has_norm else 0.0

    def free(self, count: int) -> Array:
        """Which of ``count`` columns cost nothing."""
        return np.full(count, np.ravel(self.radii + self.ridge == 0))

    def value(self, w: Array) -> float:
        return inner(self.ridge * w, w) / 2 + (self.norm(w) if self.has_norm else 0.0)

    def norm_change(self, w: Array, step: Array) -> float:
        """``N(w + step) − N(w)``, as a difference of squares over a sum, which does not cancel."""
        if not self.has_norm:
            return 0.0
        moving = nonzero_rows(self.block_norms(step))
        part, w, step = self.take(moving), w[moving], step[moving]
        lengths = part.block_norms(w + step) + part.block_norms(w)
        return inner(part.radii * step, (2 * w + step) / np.where(lengths > 0, lengths, 1.0))

    def project(self, v: Array) -> Array:
        """The nearest point of the dual ball."""
        lengths = self.block_norms(v)
        return v * np.divide(self.radii, lengths, out=np.ones(v.shape), where=lengths > self.radii)

    def excess(self, v: Array) -> Array:
        """The part of ``v`` outside the dual ball. Where there is no ridge, the dual requires it to vanish."""
        return v - self.project(v) if self.has_norm else v

    def dual_scale(self, v: Array) -> float:
        """The largest factor, up to 1, that brings ``v`` into the conjugate's domain on the penalised columns."""
        if not self.has_norm:
            return 1.0
        ratios = self.block_norms(v) / np.where((self.radii > 0) & (self.ridge == 0), self.radii, np.inf)
        return 1 / float(ratios.max(initial=1.0))

    def over_ridge(self, v: Array) -> float:
        """``Σ vⱼ²/ridgeⱼ`` over the columns that have a ridge."""
        if isinstance(self.ridge, float):
            return inner(v, v) / self.ridge if self.ridge else 0.0
        return inner(v, v / np.where(self.ridge > 0, self.ridge, np.inf))

    def conjugate(self, v: Array) -> float:
        """``R*(v)``, for ``v`` in its domain."""
        return self.over_ridge(self.excess(v)) / 2 if _any(self.ridge) else 0.0

    def gap(self, w: Array, v: Array) -> float:
        """``R(w) + R*(v) − wᵀv`` for ``v`` in the domain, as the sum of two parts that cannot be negative."""
        of_norm = self.norm(w) - inner(w, self.project(v)) if self.has_norm else 0.0
        of_ridge = self.over_ridge(self.ridge * w - self.excess(v)) / 2 if _any(self.ridge) else 0.0
        return of_norm + of_ridge

    def nearest_subgradient(self, w: Array, v: Array) -> Array:
        """The element of ``∂R(w)`` nearest to ``v``."""
        if not self.has_norm:
            return np.asarray(self.ridge * w)
        lengths = self.block_norms(w)
        used = lengths > 0
        return np.where(used, self.ridge * w + self.radii * (w / np.where(used, lengths, 1.0)), self.project(v))


def _any(values: Any) -> bool:
    return bool(values if isinstance(values, float) else values.any())
