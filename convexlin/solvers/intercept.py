"""The best intercept for given coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array, largest
from convexlin.problems import MarginProblem, Problem, Regression
from convexlin.validation import LARGEST_VALUE


def best_intercept(problem: Problem, w: Array) -> Any:
    z = np.zeros((len(w) + 1, *w.shape[1:]))
    z[:-1] = w
    if not problem.intercept or not largest(w) * largest(problem.column_sizes) <= LARGEST_VALUE:
        return z[-1]
    scores = problem.rows.scores(z)
    if isinstance(problem, MarginProblem):
        z[-1] = sum(problem.terms.best_intercepts(scores)) / 2
        return problem.point(z, scores).b
    assert isinstance(problem, Regression)
    from scipy.optimize import minimize

    loss, shape = problem.terms, z[-1].shape

    def gradient(b: Array) -> Array:
        return np.ravel(-loss.theta(loss.alpha_at(scores + b.reshape(shape))).sum(axis=0))

    def hessian(b: Array) -> Array:
        diagonal, coupling = loss.curvature(loss.alpha_at(scores + b.reshape(shape)))
        matrix = np.zeros((1, 1)) if coupling is None else -coupling.T @ coupling
        np.fill_diagonal(matrix, diagonal.sum(axis=0))
        return matrix

    b = np.ravel(-scores.mean(axis=0))
    options = {"max_trust_radius": np.inf, "initial_trust_radius": 1 + largest(scores) + largest(loss.target)}
    b = minimize(
        lambda b: loss.value(scores + b.reshape(shape)),
        b,
        jac=gradient,
        hess=hessian,
        method="trust-ncg",
        options=options,
    ).x
    for _ in range(3):  # values stop telling points apart long before slopes do
        b = b - np.linalg.lstsq(hessian(b), gradient(b), rcond=1e-12)[0]
    z[-1] = b.reshape(shape)
    return problem.point(z, scores).b
