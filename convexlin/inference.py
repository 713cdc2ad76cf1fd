"""The statistical reading of a fit: rank, likelihood and standard errors.

The fit is the same whatever the sample weights ``s`` stand for, but its uncertainty is not:

    frequency    row i was observed sᵢ times                  there are Σs observations
    precision    row i has the variance σ²/sᵢ                 each row is one observation
    sampling     row i was drawn with a chance of about 1/sᵢ  each row is one observation
"""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from convexlin.linalg import EPS, Array, inner
from convexlin.linalg.span import Span
from convexlin.problems import LeastSquares, Logistic, Point, Problem
from convexlin.validation import refuse

Weights = Literal["frequency", "precision", "sampling"]


class StandardErrors(NamedTuple):
    """NaN marks a coefficient that dependent columns leave undetermined. ``b`` is 0 without an intercept."""

    w: Array
    b: float


def rank(problem: Problem) -> int:
    if isinstance(problem, LeastSquares) and problem.is_wide:
        null = problem.row_span.null[:-1]
        spans_ones = not null.size or np.abs(null.sum(axis=0)).max() <= 1e-9 * np.abs(null).max()
        return int(problem.row_span.rank) - int(problem.intercept and spans_ones)
    return int(problem.span.rank) - problem.intercept


def singular_values(problem: LeastSquares) -> Array:
    """Of ``X``, centred if there is an intercept, with each row scaled by the root of its weight."""
    if problem.is_wide:
        X = problem.rows.dense()
        X = X - problem.intercept * problem.terms.weight @ X
        return np.asarray(np.linalg.svdvals(np.sqrt(problem.weight)[:, None] * X))
    # The basis without its intercept is a root of the pseudo-inverse of the centred Gram matrix.
    values, count = np.zeros(min(problem.n_samples, problem.n_features)), rank(problem)
    if count:
        values[:count] = 1 / np.linalg.svdvals(problem.span.shortest().basis[:-1])[:count][::-1]
    return values


def _kind_of(problem: Problem, weights: Weights | None) -> Weights:
    """What the sample weights stand for. Unless that is said, whole numbers are counts."""
    if weights is None and (problem.weight % 1).any():
        raise refuse(
            "weights",
            "must say what the sample weights are, since they are not whole numbers: 'frequency' (counts of repeated "
            "rows), 'precision' (inverse variances) or 'sampling' (inverse chances of selection). Pass it to "
            "standard_errors, residual_sd_under, log_likelihood_under or degrees_of_freedom",
        )
    if not isinstance(weights, str | None) or weights not in (None, *get_args(Weights)):
        raise refuse("weights", f"must be 'frequency', 'precision' or 'sampling', not {weights!r}")
    return weights or "frequency"


def _observations(problem: Problem, kind: Weights) -> float:
    return float(problem.weight.sum() if kind == "frequency" else len(problem.weight))


def _require_plain(problem: Problem, subject: str) -> None:
    if problem.penalty or problem.constraints is not None:
        raise refuse("problem", f"has a penalty or side constraints. {subject} is defined only without them")


def degrees_of_freedom(problem: Problem, weights: Weights | None) -> float:
    _require_plain(problem, "A count of degrees of freedom")
    return _observations(problem, _kind_of(problem, weights)) - rank(problem) - problem.intercept


def _unbiasing_factor(problem: Problem, kind: Weights) -> float:
    """``n/(n − p)``, by which squared residuals fall short of the noise."""
    freedom = degrees_of_freedom(problem, kind)
    if freedom <= 0:
        raise refuse("X", "has no more observations than coefficients, so the noise cannot be estimated")
    return _observations(problem, kind) / freedom


def mean_squared_residual(problem: Problem, point: Point) -> float:
    return inner(problem.weight * point.alpha, point.alpha) / float(problem.weight.sum())


def _likeliest_variance(problem: Problem, point: Point, kind: Weights) -> float:
    """Under precision weights, that of a row of weight 1."""
    variance = mean_squared_residual(problem, point)
    return variance * float(problem.weight.mean()) if kind == "precision" else variance


def residual_sd(problem: Problem, point: Point, weights: Weights | None) -> float:
    _require_plain(problem, "An unbiased noise variance")
    kind = _kind_of(problem, weights)
    return math.sqrt(_unbiasing_factor(problem, kind) * _likeliest_variance(problem, point, kind))


def gaussian_log_likelihood(problem: Problem, point: Point, weights: Weights | None) -> float:
    kind = _kind_of(problem, weights)
    if kind == "sampling":
        raise refuse("weights", "is 'sampling', and such weights define no likelihood")
    variance = _likeliest_variance(problem, point, kind)
    if not variance:
        return math.inf
    value = -_observations(problem, kind) / 2 * (math.log(2 * math.pi * variance) + 1)
    return value + float(np.log(problem.weight).sum()) / 2 if kind == "precision" else value


def label_log_likelihood(problem: Problem, point: Point) -> float:
    """``Σ sᵢ log pᵢ``. It has no variance to estimate, so it is the same for every kind of weight."""
    scores = problem.rows.scores(problem.coefficients(point.w, point.b))
    return -float(problem.weight.sum()) * problem.terms.value(scores)


def standard_errors(problem: Problem, point: Point, weights: Weights | None) -> StandardErrors:
    """From the inverse of the information ``H``; under sampling weights, from the sandwich ``H⁻¹(Σ gᵢgᵢᵀ)H⁻¹``."""
    if not isinstance(problem, LeastSquares | Logistic):
        raise refuse("problem", "must be LeastSquares or Logistic to have standard errors")
    _require_plain(problem, "A standard error")
    kind = _kind_of(problem, weights)
    squared_gradients = (problem.weight * point.alpha) ** 2
    if isinstance(problem, LeastSquares):
        dispersion = residual_sd(problem, point, kind) ** 2
        squared_gradients *= _unbiasing_factor(problem, kind)
        information = problem.weight
        span = problem.span
    else:
        dispersion = 1.0
        information = problem.weight * point.alpha * (1 - point.alpha)
        span = Span(problem.rows, information, problem.intercept, offset=problem.offset)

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
    return np.vstack([directions[:-1], directions[-1] - problem.offset @ directions[:-1]])


def _aliased(problem: Problem, span: Span) -> Array:
    """The coefficients that move along a direction which changes no score, by more than rounding explains."""
    lengths = np.sqrt(span.gram.diagonal())
    lengths[:-1] += np.abs(problem.offset) * lengths[-1]
    score_rounding = 64 * EPS * (lengths @ np.abs(span.null))
    sensitivity = np.linalg.norm(_uncentred(span.basis, problem), axis=1)
    return np.asarray((np.abs(_uncentred(span.null, problem)) > np.outer(sensitivity, score_rounding)).any(axis=1))
