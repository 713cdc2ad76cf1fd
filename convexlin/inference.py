"""The statistical reading of a fit: rank, likelihood and standard errors.

The fit is the same whatever the sample weights ``s`` stand for, but its uncertainty is not:

    frequency    row i was observed sᵢ times                  there are Σs observations
    precision    row i has the variance σ²/sᵢ                 each row is one observation
    sampling     row i was drawn with a chance of about 1/sᵢ  each row is one observation
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
import scipy.linalg

from convexlin.data.span import RowSpan, Span
from convexlin.linalg import EPS, Array, inner
from convexlin.linalg.threads import own_threads
from convexlin.model import Point, Problem
from convexlin.model.risk import SmoothRisk
from convexlin.validation import refuse

Weights = Literal["frequency", "precision", "sampling"]


class StandardErrors(NamedTuple):
    """NaN marks a coefficient that dependent columns leave undetermined. ``b`` is 0 without an intercept."""

    w: Array
    b: float


class Inference:
    """For a smooth loss that is a negative log-likelihood. ``span`` is the solver's, if it factored ``X``."""

    def __init__(self, problem: Problem, point: Point, span: Span | None) -> None:
        assert isinstance(problem.risk, SmoothRisk)
        self.problem, self.risk, self.point = problem, problem.risk, point
        self._known_span = span

    @cached_property
    def _span(self) -> Span:
        problem = self._linear_problem
        problem.require_factorable(problem.rows.d, "columns", "for a rank")
        if self._known_span is not None and not isinstance(self._known_span, RowSpan):
            return self._known_span
        return Span(problem.rows, problem.weight, problem.intercept, centre=problem.centre)

    @cached_property
    def _row_span(self) -> RowSpan:
        return self._known_span if isinstance(self._known_span, RowSpan) else RowSpan(self._linear_problem.rows)

    @property
    def _linear_problem(self) -> Problem:
        if self.problem.kernel is not None:
            raise refuse("problem", "has a kernel, whose features are never built")
        return self.problem

    @cached_property
    def _rank(self) -> int:
        problem = self._linear_problem
        if not problem.is_wide:
            return int(self._span.rank) - problem.intercept
        span = self._row_span
        return int(span.rank) - int(problem.intercept and span.holds_ones)

    @own_threads()
    def rank(self) -> int:
        return self._rank

    @own_threads()
    def singular_values(self) -> Array:
        """Of ``X``, centred if there is an intercept, with each row scaled by the root of its weight."""
        problem = self._linear_problem
        rank = self._rank
        values = np.zeros(min(problem.n_samples, problem.n_features))
        if rank and problem.is_wide:
            values[:rank] = np.linalg.svdvals(self._narrowed())[:rank]
        elif rank:
            # The basis without its intercept is a root of the pseudo-inverse of the centred Gram matrix.
            values[:rank] = 1 / np.linalg.svdvals(self._span.shortest().basis[:-1])[:rank][::-1]
        return values

    def _narrowed(self) -> Array:
        """The centred and weighted rows of a wide ``X``, in an orthonormal basis of their span."""
        problem = self.problem
        # The basis is a root of the pseudo-inverse of XXᵀ, so its own pseudo-inverse is a root of XXᵀ.
        orthonormal, triangle = np.linalg.qr(self._row_span.shortest().basis[:-1])
        rows = scipy.linalg.solve_triangular(triangle, orthonormal.T).T
        if problem.intercept:
            rows = rows - self.risk.weight @ rows
        return np.asarray(np.sqrt(problem.weight)[:, None] * rows)

    def _kind_of(self, weights: Weights | None) -> Weights:
        """What the sample weights stand for. Unless that is said, whole numbers are counts."""
        if weights is None and (self.problem.weight % 1).any():
            raise refuse(
                "weights",
                "must say what the sample weights are, since they are not whole numbers: 'frequency' (counts of "
                "repeated rows), 'precision' (inverse variances) or 'sampling' (inverse chances of selection). Pass it "
                "to standard_errors, residual_sd_under, log_likelihood_under or degrees_of_freedom",
            )
        if not isinstance(weights, str | None) or weights not in (None, *get_args(Weights)):
            raise refuse("weights", f"must be 'frequency', 'precision' or 'sampling', not {weights!r}")
        return weights or "frequency"

    def _observations(self, kind: Weights) -> float:
        return float(self.problem.weight.sum() if kind == "frequency" else len(self.problem.weight))

    def _require_plain(self, subject: str) -> None:
        if self.problem.penalty or self.problem.is_constrained:
            raise refuse(
                "problem", f"has a penalty or side constraints or bounds. {subject} is defined only without them"
            )

    def degrees_of_freedom(self, weights: Weights | None) -> float:
        self._require_plain("A count of degrees of freedom")
        return self._observations(self._kind_of(weights)) - self.rank() - self.problem.intercept

    def _unbiasing_factor(self, kind: Weights) -> float:
        """``n/(n − p)``, by which squared residuals fall short of the noise."""
        freedom = self.degrees_of_freedom(kind)
        if freedom <= 0:
            raise refuse("X", "has no more observations than coefficients, so the noise cannot be estimated")
        return self._observations(kind) / freedom

    def mean_squared_residual(self) -> float:
        """From ``θ``, which is more accurate than the difference of ``y`` and the scores."""
        return inner(self.point.theta, self.point.theta / self.risk.weight) / 4

    def _likeliest_variance(self, kind: Weights) -> float:
        """Under precision weights, that of a row of weight 1."""
        variance = self.mean_squared_residual()
        return variance * float(self.problem.weight.mean()) if kind == "precision" else variance

    def residual_sd(self, weights: Weights | None) -> float:
        self._require_plain("An unbiased noise variance")
        kind = self._kind_of(weights)
        return math.sqrt(self._unbiasing_factor(kind) * self._likeliest_variance(kind))

    def gaussian_log_likelihood(self, weights: Weights | None) -> float:
        kind = self._kind_of(weights)
        if kind == "sampling":
            raise refuse("weights", "is 'sampling', and such weights define no likelihood")
        variance = self._likeliest_variance(kind)
        if not variance:
            return math.inf
        value = -self._observations(kind) / 2 * (math.log(2 * math.pi * variance) + 1)
        return value + float(np.log(self.problem.weight).sum()) / 2 if kind == "precision" else value

    @own_threads()
    def label_log_likelihood(self) -> float:
        """``Σ sᵢ log pᵢ``. It has no variance to estimate, so it is the same for every kind of weight."""
        return -float(self.problem.weight.sum()) * self.risk.value(self.problem.scores(self.point.w, self.point.b))

    @own_threads()
    def standard_errors(self, weights: Weights | None) -> StandardErrors:
        """From the inverse of the information ``H``; under sampling weights, from the sandwich ``H⁻¹(Σ gᵢgᵢᵀ)H⁻¹``."""
        problem = self.problem
        if problem.score_shape:
            raise refuse("problem", "must be LeastSquares or Logistic to have standard errors")
        self._require_plain("A standard error")
        kind, total = self._kind_of(weights), float(problem.weight.sum())
        squared_gradients = (total * self.point.theta) ** 2
        if problem.loss.quadratic:
            dispersion = self.residual_sd(kind) ** 2
            squared_gradients *= self._unbiasing_factor(kind) / 4
            information, span = problem.weight, self._span
        else:
            dispersion = 1.0
            information = total * self.risk.curvature(problem.scores(self.point.w, self.point.b)).diagonal
            span = Span(problem.rows, information, problem.intercept, centre=problem.centre)

        # The basis is orthonormal only as far as a Gram matrix could tell; a second pass over the rows mends that.
        basis = np.linalg.solve(np.linalg.cholesky(_gram_in(span.basis, problem, information)), span.basis.T).T
        root = _uncentred(basis, problem)
        if kind == "sampling":
            variances = ((root @ _gram_in(basis, problem, squared_gradients)) * root).sum(axis=1)
        else:
            variances = dispersion * (root**2).sum(axis=1)
        errors = np.where(_aliased(problem, span), np.nan, np.sqrt(np.maximum(variances, 0)))
        return StandardErrors(errors[:-1], float(errors[-1]))


def _gram_in(basis: Array, problem: Problem, weights: Array) -> Array:
    """``Uᵀ diag(weights) U`` for ``U = X̃·basis``."""
    size = basis.shape[1]
    gram = np.zeros((size, size))
    for start, stop in problem.rows.blocks(0, problem.rows.n, size):
        block = problem.rows.take(slice(start, stop)).scores(basis)
        gram += block.T @ (weights[start:stop, None] * block)
    return gram


def _uncentred(directions: Array, problem: Problem) -> Array:
    """Directions of ``z`` as directions of the user's ``w`` and ``b``."""
    return np.vstack([directions[:-1], directions[-1] - problem.centre @ directions[:-1]])


def _aliased(problem: Problem, span: Span) -> Array:
    """The coefficients that move along a direction which changes no score, by more than rounding explains."""
    lengths = np.sqrt(span.gram.diagonal())
    lengths[:-1] += np.abs(problem.centre) * lengths[-1]
    score_rounding = 64 * EPS * (lengths @ np.abs(span.null))
    sensitivity = np.linalg.norm(_uncentred(span.basis, problem), axis=1)
    return np.asarray((np.abs(_uncentred(span.null, problem)) > np.outer(sensitivity, score_rounding)).any(axis=1))
