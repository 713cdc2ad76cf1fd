"""Marking a perceptron, whose answer is any hyperplane that has each sample strictly on its own side.

Its scale is free, so the numbers are judged as they stand, however they were rounded. ``alpha`` counts the updates of
the dual algorithm, at any rate, and stands for ``w = Σαᵢyᵢφ(xᵢ)`` and ``b = Σαᵢyᵢ``.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse

from convexlin.api import solve
from convexlin.errors import NotSeparableError
from convexlin.linalg import Array, largest
from convexlin.model import Perceptron, Problem
from convexlin.solution import Solution
from convexlin.teaching.inputs import score_rounding
from convexlin.teaching.marking.answers import Answer, Part

_ZERO = 1e-12  # updates at a rate such as 0.1 do not cancel exactly


def objection(separator: Solution, answer: Answer, tol: float) -> str:
    """Why ``answer`` is no perceptron for the problem that ``separator`` solves; empty if it is one."""
    problem = separator.problem
    b = float(answer["b"].value) if "b" in answer else None
    if b and not problem.intercept:
        return "This problem has no intercept, so b must be 0."
    # α = 0 goes with every w: it is the optimum of the dual problem, where no constraint has a price.
    if "alpha" in answer and (answer["alpha"].value.any() or "w" not in answer):
        return _objection_to_counts(problem, answer, tol)
    if "w" not in answer:
        return "" if _has_a_w(separator, b or 0.0) else "No w separates the classes with this b."
    w = answer["w"].value
    if b is None and problem.intercept:
        return "" if _has_a_b(problem.X, w, problem.target) else "No b separates the classes along this w."
    return _misclassified(problem.X, w, b or 0.0, problem.target)


def _objection_to_counts(problem: Problem, answer: Answer, tol: float) -> str:
    alpha, y = answer["alpha"], problem.target
    if alpha.value.min() < 0:
        return f"α is negative at row {alpha.value.argmin()}, but it counts updates."
    if problem.gram is None:
        features, coefficients = problem.X, problem.X.T @ (y * alpha.value)
        squares = scipy.sparse.csr_array(features).power(2).sum(axis=1)
    else:
        features, coefficients = problem.gram.whole(), y * alpha.value
        squares = features.diagonal()
    if "w" in answer:
        if not _agrees(answer["w"], Part(coefficients, abs(features).T @ alpha.leeway), tol):
            return "w is not Σαᵢyᵢxᵢ."
        coefficients = answer["w"].value

    steps = (1.0, squares.max()) if problem.intercept else (0.0,)  # some books move b by yᵢR², not by yᵢ
    intercepts = [Part(y @ alpha.value, alpha.leeway.sum()).times(step) for step in steps]
    if "b" in answer:
        if not any(_agrees(answer["b"], b, tol) for b in intercepts):
            return "b is not Σαᵢyᵢ."
        intercepts = [answer["b"]]
    faults = [_misclassified(features, coefficients, float(b.value), y) for b in intercepts]
    return faults[0] if all(faults) else ""


def _agrees(given: Part, derived: Part, tol: float) -> bool:
    leeway = given.leeway + derived.leeway + max(tol * largest(given.value), _ZERO)
    return Part(given.value, leeway).covers(derived.value)


def _misclassified(features: Array, coefficients: Array, b: float, y: Array) -> str:
    margins = y * (features @ coefficients + b)
    rounding = score_rounding(features, coefficients, b)
    row = np.argmin(margins - rounding)
    if margins[row] > rounding[row]:
        return ""
    margin = margins[row] if margins[row] < -rounding[row] else 0
    return f"Row {row} has y·f = {margin:.4g}, and every row needs y·f > 0."


def _has_a_b(features: Array, coefficients: Array, y: Array) -> bool:
    scores = features @ coefficients
    rounding = score_rounding(features, coefficients, 0.0)
    return bool((scores - rounding)[y > 0].min() > (scores + rounding)[y < 0].max())


def _has_a_w(separator: Solution, b: float) -> bool:
    """Only the sign of ``b`` matters. If the other sign will do as well as the separator's, then so will 0."""
    problem = separator.problem
    if b * separator.b > 0:
        return True
    try:
        solve(Perceptron(problem.X, problem.y, kernel=problem.kernel, intercept=False))
    except NotSeparableError:
        return False
    return True
