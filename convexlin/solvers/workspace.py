"""What solvers keep while they work. The verifier never sees it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Model, Point
from convexlin.model.risk import Risk

if TYPE_CHECKING:
    from convexlin.data.span import RowSpan, Span

DEFAULT_MEMORY = 2**30  # bytes, for blocks of a Gram matrix


class Candidate(NamedTuple):
    """An answer for the verifier to judge, and the method that found it."""

    method: str
    point: Point


#: Ever more careful answers, each continuing from the one before.
Candidates = Iterator[Candidate]


class Workspace:
    """Derived from a problem's rows and weights alone, so that its variants can share one."""

    def __init__(self, problem: Model, memory: float = DEFAULT_MEMORY) -> None:
        self._problem = problem
        self.memory = memory
        self.rows = problem.rows.view()
        self._target_moments: tuple[Risk, Array] | None = None

    def serves(self, problem: Model) -> bool:
        return problem.rows is self._problem.rows and problem.weight is self._problem.weight

    @cached_property
    def moments(self) -> Array:
        """``X̃ᵀ diag(weight) X̃``."""
        return self.rows.gram(self._problem.weight)

    @property
    def quadratic_hessian(self) -> Array:
        """That of the mean squared error in ``z``, as a new array."""
        return np.asarray(self.moments * (2 / self.moments[-1, -1]))

    def target_moments(self, risk: Risk) -> Array:
        """``X̃ᵀ diag(weight) y``."""
        known = self._target_moments
        if known is None or known[0] is not risk:
            self._target_moments = known = risk, self.rows.adjoint(self._problem.weight * risk.target)
        return known[1]

    @cached_property
    def span(self) -> Span:
        """The span of the weighted columns, which decides the rank."""
        return self.ridged_span(0.0)

    @cached_property
    def row_span(self) -> RowSpan:
        """The span of the rows, which does the same for a wide ``X``."""
        from convexlin.data.span import RowSpan

        return RowSpan(self._problem.rows)

    @property
    def known_span(self) -> Span | None:
        """The one of those two that suits the shape of ``X``, if a solver has asked for it."""
        return vars(self).get("row_span" if self._problem.is_wide else "span")

    def ridged_span(self, ridge: Array | float) -> Span:
        """The same with ``ridge`` added to the mean of the rows' outer products."""
        from convexlin.data.span import Span

        problem = self._problem
        ridge = np.ravel(ridge) * self.moments[-1, -1]
        return Span(self.rows, problem.weight, problem.intercept, ridge=ridge, centre=problem.centre, gram=self.moments)
