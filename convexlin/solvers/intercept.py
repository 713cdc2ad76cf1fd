"""The best intercept for given coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize

from convexlin.linalg import Array, largest
from convexlin.model import Model
from convexlin.model.intercepts import best_intercepts
from convexlin.model.risk import PiecewiseRisk, SmoothRisk
from convexlin.validation import LARGEST_VALUE


def best_intercept(problem: Model, w: Array) -> Any:
    z = np.zeros((len(w) + 1, *w.shape[1:]))
    z[:-1] = w
    if not problem.intercept or not largest(w) * largest(problem.column_sizes) <= LARGEST_VALUE:
        return z[-1]
    scores = problem.rows.scores(z) if problem.gram is None else problem.gram.times(w)
    if isinstance(problem.risk, PiecewiseRisk) and problem.free_margin is not None:
        z[-1] = problem.free_margin.best_levels(problem.risk, True, scores).b
    elif isinstance(problem.risk, PiecewiseRisk):
        z[-1] = sum(best_intercepts(problem.risk, scores)) / 2
    else:
        assert isinstance(problem.risk, SmoothRisk)
        with np.errstate(all="ignore"):
            z[-1] = _minimiser(problem.risk, scores)
    return problem.point(z, scores).b


def _minimiser(risk: SmoothRisk, scores: Array) -> Array:
    shape = scores.shape[1:]

    def value(b: Array) -> float:
        return risk.value(scores + b.reshape(shape))

    def gradient(b: Array) -> Array:
        return np.ravel(-risk.theta_at(scores + b.reshape(shape)).sum(axis=0))

    def hessian(b: Array) -> Array:
        diagonal, coupling = risk.curvature(scores + b.reshape(shape))
        matrix = np.zeros((1, 1)) if coupling is None else -coupling.T @ coupling
        np.fill_diagonal(matrix, diagonal.sum(axis=0))
        return matrix

    b = np.ravel(risk.constant_score() - scores.mean(axis=0))
    if not np.isfinite(value(b)):
        return b.reshape(shape)
    options = {"max_trust_radius": np.inf, "initial_trust_radius": risk.unit + largest(scores)}
    b = minimize(value, b, jac=gradient, hess=hessian, method="trust-ncg", options=options).x
    for _ in range(3):  # values stop telling points apart long before slopes do
        b = b - np.linalg.lstsq(hessian(b), gradient(b), rcond=1e-12)[0]
    return np.asarray(b.reshape(shape))
