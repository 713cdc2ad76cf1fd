"""A solution's floats, as the place where the search for a proof begins."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.proofs.given import Given
from convexlin.proofs.result import NoProofError
from convexlin.solution import Solution

_NEAR = 1e-4


class Hint(NamedTuple):
    """Finite floats over the given rows and columns. Under a kernel, ``w`` is the solution's expansion.

    ``start`` is the variable of the search: ``w`` for least squares, and otherwise ``alpha``.
    """

    w: Array
    b: float
    start: Array


def hint_of(solution: Solution, given: Given) -> Hint:
    """The solution's numbers, with 0 for any that is NaN or huge."""
    problem, point = given.problem, solution.point
    w = solution.scorer.coefficients if problem.kernel is None or point is None else point.w
    length = problem.n_features if problem.kernel is None else len(given.rows)
    if (np.shape(w), np.shape(solution.b), np.shape(solution.alpha)) != ((length,), (), (problem.n_samples,)):
        raise NoProofError("No proof: this solution's w, b and alpha do not have the shapes that its problem needs.")
    w, b, alpha = (np.where(np.abs(part) < 1e250, part, 0.0) for part in (w, solution.b, solution.alpha))
    with np.errstate(all="ignore"):
        if problem.page == "least_squares":
            start = _snapped_coefficients(given, w, alpha)[given.columns]
        elif problem.page == "logistic":
            start = alpha[given.rows]
        else:
            start = _snapped_multipliers(given, solution, alpha)[given.rows]
    return Hint(w[given.columns] if problem.kernel is None else w, float(b) * problem.intercept, start)


# An interior-point solver leaves every variable a little off its bound, and each would cost an exact pivot.
# So a variable is put on its bound if it is near it and its optimality condition clearly says that it belongs there.


def _snapped_coefficients(given: Given, w: Array, residuals: Array) -> Array:
    weights, l1 = given.problem.sample_weight, given.problem.options["l1"]
    slack = np.abs((2 * weights / weights.sum() * residuals) @ given.matrix) < l1 * (1 - _NEAR)
    return np.where(slack & (np.abs(w) < _NEAR * np.abs(w).max()), 0.0, w)


def _snapped_multipliers(given: Given, solution: Solution, alpha: Array) -> Array:
    options, near = given.problem.options, _NEAR * alpha.max()
    cap = options["C"] * given.problem.sample_weight if options.get("loss") == "hinge" else np.full(len(alpha), np.inf)
    low, high = alpha < near, cap - alpha < near
    doubtful = np.flatnonzero((low | high) & (alpha > 0) & (alpha < cap))
    margins = np.ones(len(alpha))
    if len(doubtful):
        margins[doubtful] = given.y[doubtful] * solution.decision_function(given.matrix[doubtful])
    return np.select([low & (margins > 1 + _NEAR), high & (margins < 1 - _NEAR)], [0.0, cap], alpha)
