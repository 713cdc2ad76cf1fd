"""The terms of the augmented Lagrangian, as functions of ``x``: some entries of ``z.ravel()``, the intercepts last.

A term with kinks is replaced by its Moreau envelope around a multiplier. That is smooth, and its gradient is the
next multiplier. A higher ``stiffness`` makes it closer to the term, and harder to minimise.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from convexlin.data.hessian import hessian
from convexlin.data.moments import add_gram
from convexlin.data.rows import Rows
from convexlin.linalg import Array, inner, largest
from convexlin.linalg.compiled import compiled
from convexlin.linalg.curvature import Curvature
from convexlin.losses import Box
from convexlin.penalties import Penalty
from convexlin.solvers.boxes.optimality import violation

_SETTLED = 1e-3  # a block that turns by more may yet vanish
LARGEST_DENSE = 2500  # entries of x; beyond, no Hessian is formed


class Term(ABC):
    stiffness = 1.0

    def anchor(self, x: Array) -> None:  # noqa: B027  (a smooth term has no multiplier)
        """Start a round at the present multiplier."""

    @abstractmethod
    def rhs(self) -> Array:
        """Minus the gradient."""

    @abstractmethod
    def add_hessian(self, H: Array) -> None:
        """Add to the lower triangle."""

    @abstractmethod
    def hessian_operator(self) -> tuple[Any, Array]:
        """A function that multiplies by the Hessian, and its diagonal."""

    @abstractmethod
    def aim(self, step: Array) -> None:
        """Set the direction for ``rise`` and ``advance``."""

    @abstractmethod
    def rise(self, t: float) -> float:
        """How much the slope has risen after ``t`` steps."""

    @abstractmethod
    def advance(self, t: float) -> None: ...

    def moved(self) -> float:
        """The squared distance of the multiplier from its anchor, in the units of the objective."""
        return 0.0

    def violation(self) -> float:
        """How far the multiplier is from being a subgradient of the true term, in the units of the scores."""
        return 0.0


class Quadratic(Term):
    """A smooth loss's second-order model, whose gradient starts at ``−rhs``."""

    def __init__(self, rows: Rows, curvature: Curvature, rhs: Array, matrix: Array | None = None) -> None:
        self.rows, self.curvature = rows, curvature
        self._shape, self._rhs = rhs.shape, rhs.ravel().copy()
        self.matrix = hessian(rows, curvature) if matrix is None and rhs.size <= LARGEST_DENSE else matrix

    def _times(self, step: Array) -> Array:
        if self.matrix is not None:
            return np.asarray(self.matrix @ step)
        return self.rows.adjoint(self.curvature.times(self.rows.scores(step.reshape(self._shape)))).ravel()

    def rhs(self) -> Array:
        return self._rhs

    def add_hessian(self, H: Array) -> None:
        H += self.matrix

    def hessian_operator(self) -> tuple[Any, Array]:
        squares = self.rows.column_squares(self.curvature.by_row / self.curvature.classes)
        return self._times, np.repeat(squares, self.curvature.classes)

    def aim(self, step: Array) -> None:
        self._product = self._times(step)
        self._bend = max(inner(step, self._product), 0.0)

    def rise(self, t: float) -> float:
        return t * self._bend

    def advance(self, t: float) -> None:
        self._rhs -= t * self._product


class Ridge(Term):
    """``½ Σ ridgeⱼ·xⱼ²``, whose gradient starts at ``−rhs``."""

    def __init__(self, ridge: Array, rhs: Array) -> None:
        self.ridge, self._rhs = ridge, rhs

    def rhs(self) -> Array:
        return self._rhs

    def add_hessian(self, H: Array) -> None:
        H.flat[:: len(H) + 1] += self.ridge

    def hessian_operator(self) -> tuple[Any, Array]:
        return self.ridge.__mul__, self.ridge

    def aim(self, step: Array) -> None:
        self._product = self.ridge * step
        self._bend = inner(step, self._product)

    rise = Quadratic.rise
    advance = Quadratic.advance


@compiled
def _rise(t: float, u: Array, lower: Array, upper: Array, slope: Array, q: Array) -> float:
    total = 0.0
    for i in range(len(u)):
        start = lower[i] if u[i] < lower[i] else upper[i] if u[i] > upper[i] else u[i]
        moved = (u[i] - start) - t * slope[i] * q[i]
        below, above = lower[i] - start, upper[i] - start
        total -= q[i] * (below if moved < below else above if moved > above else moved)
    return total


class Boxes(Term):
    """A ``Box`` of the scores of ``rows``: a piece of a loss, side constraints, or bounds.

    ``ones`` says that the last entry of ``x`` is the rows' intercept; otherwise they have a column for every entry.
    ``θ = clip(anchor + stiffness·scale·residual)``.
    """

    def __init__(self, rows: Rows, box: Box, theta: Array, scale: Array, ones: bool) -> None:
        self.rows, self.box, self.scale, self.ones = rows, box, scale, ones
        self.theta = box.clip(theta)

    def _scores(self, x: Array) -> Array:
        return self.rows.scores(x if self.ones else np.append(x, 0.0))

    def _adjoint(self, theta: Array) -> Array:
        return self.rows.adjoint(theta)[: self.rows.d + self.ones]

    def anchor(self, x: Array) -> None:
        sigma = self.stiffness * self.scale
        self.slope = sigma / (1 + sigma * self.box.ridge)
        self.residual = self.box.target - self._scores(x)
        self._anchor = self.theta
        self._u = self.theta + self.slope * (self.residual - self.box.ridge * self.theta)
        self.theta = self.box.clip(self._u)

    def rhs(self) -> Array:
        return self._adjoint(self.theta)

    def add_hessian(self, H: Array) -> None:
        free = np.flatnonzero(self.box.is_free(self._u))
        padded = H if self.ones else np.zeros((len(H) + 1, len(H) + 1))
        add_gram(self.rows, padded, free, self.slope[free])
        if not self.ones:
            H += padded[:-1, :-1]

    def hessian_operator(self) -> tuple[Any, Array]:
        weights = self.slope * self.box.is_free(self._u)
        diagonal = self.rows.column_squares(weights)[: self.rows.d + self.ones]
        return lambda step: self._adjoint(weights * self._scores(step)), diagonal

    def aim(self, step: Array) -> None:
        self._q = self._scores(step)

    def rise(self, t: float) -> float:
        return _rise(t, self._u, self.box.lower, self.box.upper, self.slope, self._q)

    def advance(self, t: float) -> None:
        # Updating rather than recomputing keeps the rounding of the residual from being magnified in θ.
        self._q *= t
        self.residual -= self._q
        self._u -= self.slope * self._q
        self.theta = self.box.clip(self._u)

    def moved(self) -> float:
        change = self.theta - self._anchor
        return inner(change, change / self.scale) / self.stiffness

    def violation(self) -> float:
        return violation(self.box, self.residual, self.theta)


class Norm(Term):
    """A penalty's norm, on the first entries of ``x``. Its multiplier is ``v = project(anchor + stiffness·scale·w)``.

    ``sizes`` are those of the columns, and ``scale`` is the same throughout a block. ``per_turn`` is the
    violation that an error of one radius in ``v`` counts for.
    """

    def __init__(
        self, penalty: Penalty, v: Array, scale: Array, sizes: Array, per_turn: Array, intercepts: int
    ) -> None:
        self.penalty, self.scale, self.sizes, self.per_turn = penalty, scale, sizes, per_turn
        self.v = penalty.project(v)
        self._padding = np.zeros(intercepts)

    def _w(self, x: Array) -> Array:
        return x[: self.v.size].reshape(self.v.shape)

    def anchor(self, x: Array) -> None:
        self._tau = self.stiffness * self.scale
        self._anchor = self.v
        self._u = self.v + self._tau * self._w(x)
        self.v = self.penalty.project(self._u)

    @property
    def zeros(self) -> Array:
        """The coefficients that the penalty holds at 0."""
        return np.asarray(self.penalty.block_norms(self._u) < self.penalty.radii)

    def rhs(self) -> Array:
        return np.append(-self.v, self._padding)

    def add_hessian(self, H: Array) -> None:
        size = self.v.size
        H[:size, :size] += self._tau.reshape(-1, 1) * self.penalty.projection_jacobian(self._u).toarray()

    def hessian_operator(self) -> tuple[Any, Array]:
        jacobian, tau = self.penalty.projection_jacobian(self._u), self._tau.ravel()
        diagonal = np.append(tau * jacobian.diagonal(), self._padding)
        return lambda step: np.append(tau * (jacobian @ step[: len(tau)]), self._padding), diagonal

    def aim(self, step: Array) -> None:
        self._step = self._w(step)
        self._change = self._tau * self._step

    def rise(self, t: float) -> float:
        return inner(self.penalty.project(self._u + t * self._change) - self.v, self._step)

    def advance(self, t: float) -> None:
        self._u = self._u + t * self._change
        self.v = self.penalty.project(self._u)

    def moved(self) -> float:
        return inner(self.v - self._anchor, (self.v - self._anchor) / self._tau)

    def violation(self) -> float:
        """``w`` is some way from the point whose subgradient ``v`` is, which in a small block turns it as well."""
        distance = np.abs(self.v - self._anchor) / self._tau
        if self.penalty.separable:
            return largest(distance * self.sizes)
        lengths = self.penalty.block_norms((self._u - self.v) / self._tau)
        turn = np.divide(distance, lengths, out=np.zeros(lengths.shape), where=~self.zeros & (lengths > 0))
        return max(largest(distance * self.sizes), largest(turn * (turn < _SETTLED) * self.per_turn))
