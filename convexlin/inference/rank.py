"""The rank and the singular values of a problem's columns."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.linalg

from convexlin.data.span import RowSpan, Span
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem
from convexlin.validation import refuse


class Design:
    """``X``, centred if there is an intercept, and weighted. ``span`` is the solver's, if it factored ``X``."""

    def __init__(self, problem: Problem, span: Span | None) -> None:
        if problem.kernel is not None:
            raise refuse("problem", "has a kernel, whose features are never built")
        self.problem = problem
        self._known_span = span

    @cached_property
    def span(self) -> Span:
        problem = self.problem
        problem.require_factorable(problem.rows.d, "columns", "for a rank")
        if self._known_span is not None and not isinstance(self._known_span, RowSpan):
            return self._known_span
        return Span(problem.rows, problem.weight, problem.intercept, centre=problem.centre)

    @cached_property
    def _row_span(self) -> RowSpan:
        return self._known_span if isinstance(self._known_span, RowSpan) else RowSpan(self.problem.rows)

    @cached_property
    @own_threads()
    def rank(self) -> int:
        problem = self.problem
        if not problem.is_wide:
            return int(self.span.rank) - problem.intercept
        span = self._row_span
        return int(span.rank) - int(problem.intercept and span.holds_ones)

    @own_threads()
    def singular_values(self) -> Array:
        problem, rank = self.problem, self.rank
        values = np.zeros(min(problem.n_samples, problem.n_features))
        if rank and problem.is_wide:
            values[:rank] = np.linalg.svdvals(self._narrowed())[:rank]
        elif rank:
            # The basis without its intercept is a root of the pseudo-inverse of the centred Gram matrix.
            values[:rank] = 1 / np.linalg.svdvals(self.span.shortest().basis[:-1])[:rank][::-1]
        return values

    def _narrowed(self) -> Array:
        """The centred and weighted rows of a wide ``X``, in an orthonormal basis of their span."""
        problem = self.problem
        # The basis is a root of the pseudo-inverse of XXᵀ, so its own pseudo-inverse is a root of XXᵀ.
        orthonormal, triangle = np.linalg.qr(self._row_span.shortest().basis[:-1])
        rows = scipy.linalg.solve_triangular(triangle, orthonormal.T).T
        if problem.intercept:
            rows = rows - np.average(rows, axis=0, weights=problem.weight)
        return np.asarray(np.sqrt(problem.weight)[:, None] * rows)
