"""``solve`` and ``verify``."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.errors import NotCertifiedError
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.problems import MarginProblem, Perceptron, Point, Problem, Regression
from convexlin.problems.base import require_problem
from convexlin.solution import Solution
from convexlin.solvers.finish import DEFAULT_MEMORY, certified
from convexlin.solvers.watch import Progress, Watch
from convexlin.validation import as_number, as_numbers, as_tolerance, refuse
from convexlin.verifier import Certificate, examine


def solve(
    problem: Problem,
    tol: float = 1e-8,
    *,
    time_limit: float | None = None,
    progress: Progress | bool | None = None,
    start: Solution | None = None,
    gram_memory: float = DEFAULT_MEMORY,
) -> Solution:
    """The certified optimum, by the fastest route; or an error that says why there is none.

    ``time_limit`` is in seconds. ``progress`` is ``True`` to print the gap as it closes, or a function of the
    seconds and the gap. ``start`` is the solution of a similar problem on the same data. ``gram_memory`` is
    the most, in bytes, that a kernel model spends on blocks of its Gram matrix.

    >>> import convexlin as cl
    >>> fit = cl.solve(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> fit.w.round(12).tolist(), round(fit.b, 12), fit.support.tolist(), fit.certificate.ok
    ([0.5, 0.5], -2.0, [0, 2], True)
    """
    tol, watch = as_tolerance(tol), Watch(time_limit, progress)
    require_problem(problem)
    point = None if start is None else _point_of(problem, start, "start")
    return certified(problem, point, tol, watch, memory=as_number(gram_memory, "gram_memory", above=0))


def _point_of(problem: Problem, solution: Any, argument: str) -> Point:
    if not isinstance(solution, Solution):
        raise refuse(argument, f"must be a Solution, not {type(solution).__name__}; pass arrays as w=, b= and alpha=")
    shape = problem.score_shape
    alpha = None if solution.duals is None else _given(problem, solution.duals, argument, (problem.n_samples, *shape))
    if (solution.w is None) != (problem.kernel is not None):
        raise refuse(argument, "solves a problem with another kernel")
    if solution.w is not None:
        w = _given(problem, solution.w, argument, (problem.n_features, *shape))
    elif solution.point:
        w = solution.problem.scatter(solution.point.w)[problem.kept]
    else:
        w = solution.scorer.expansion_over(problem, argument)
    alpha = _implied_alpha(problem, w, solution.b) if alpha is None else alpha[problem.kept]
    return Point(w, solution.b, alpha, solution.point.prices if solution.point else None)


def _implied_alpha(problem: Problem, w: Array, b: Any) -> Array:
    """A dual point to start from, for a model that was saved without its own."""
    if isinstance(problem, Regression):
        return problem.terms.alpha_at(problem.rows.scores(problem.coefficients(w, b)))
    return np.zeros(problem.rows.n) if problem.kernel is None else np.maximum(problem.target * w, 0)


def _given(problem: Problem, values: Any, argument: str, shape: tuple[int, ...]) -> Array:
    """Someone's numbers in the expected shape. NaN is let through, for the checks to catch."""
    array = np.array(as_numbers(values, argument), dtype=np.float64, order="C")
    if array.shape != shape and (len(shape) == 2 or array.squeeze().shape != np.empty(shape).squeeze().shape):
        hint = "; give one value per sample, with 0 off the support" * (
            argument == "alpha" and isinstance(problem, MarginProblem)
        )
        raise refuse(argument, f"has shape {array.shape}, but this problem needs {shape}{hint}")
    return array.reshape(shape)


def verify(
    problem: Problem,
    *,
    primal: Solution | None = None,
    dual: Solution | None = None,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    prices: Any = None,
    tol: float = 1e-6,
) -> Certificate:
    """Check a primal point, a dual point, or both, from solutions or from anyone's arrays.

    A side that is left out is replaced by the optimal one, so that the gap is the given side's true
    suboptimality; if the problem has no optimum, that raises the error with its witness. A ``b`` that is left
    out is the best for ``w``. Under a kernel, ``alpha`` and ``b`` together are the primal point as well.
    ``prices`` are the multipliers of side constraints, one entry per constraint.

    >>> import convexlin as cl
    >>> svm = cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> cl.verify(svm, w=[0.5, 0.5], b=-2).ok, round(cl.verify(svm, w=[1, 1], b=-4).gap, 9)
    (True, 0.75)
    """
    tol, shape = as_tolerance(tol), require_problem(problem).score_shape
    if (primal is not None and (w is not None or b is not None)) or (dual is not None and alpha is not None):
        raise refuse(
            "primal" if dual is None or alpha is None else "dual", "was given both as a solution and as arrays"
        )
    if w is not None and problem.kernel is not None:
        raise refuse("w", "does not exist under a non-linear kernel; give alpha and b")
    w = None if w is None else _given(problem, w, "w", (problem.n_features, *shape))
    b = None if b is None else _given(problem, b, "b", shape)[()]
    alpha = None if alpha is None else _given(problem, alpha, "alpha", (problem.n_samples, *shape))
    if prices is not None:
        if problem.constraints is None:
            raise refuse("prices", "belong to side constraints, and this problem has none")
        flat = np.concatenate([as_numbers(price, "prices").ravel() for price in prices])
        prices = _given(problem, flat, "prices", problem.constraints.h.shape)
    if primal is not None:
        given = _point_of(problem, primal, "primal")
        w, b = given.w, given.b
    if dual is not None:
        alpha, prices = dual.alpha, _point_of(problem, dual, "dual").prices if prices is None else prices
    if w is None and alpha is None:
        raise refuse("verify", "needs something to check: primal, dual, w (with b), or alpha")
    if (
        alpha is not None
        and isinstance(problem, MarginProblem)
        and np.count_nonzero(alpha[problem.kept]) < np.count_nonzero(alpha)
    ):
        row = np.flatnonzero((alpha != 0) & (problem.sample_weight == 0))[0]
        raise refuse("alpha", "must be 0 where sample_weight is 0, but is not", (row,))
    with own_threads():
        point, derived = _completed(problem, w, b, None if alpha is None else alpha[problem.kept], prices, tol)
        return examine(problem, point, tol, derived).certificate


def _completed(
    problem: Problem, w: Array | None, b: Any, alpha: Array | None, prices: Array | None, tol: float
) -> tuple[Point, tuple[str, ...]]:
    """The pair with its missing parts at their best, and their names."""
    derived = tuple(
        name for name, part in (("w", w), ("b", b if problem.intercept else 0), ("alpha", alpha)) if part is None
    )
    if problem.kernel is not None and w is None and b is not None and alpha is not None:
        w = problem.terms.theta(alpha)
    if isinstance(problem, Perceptron) and problem.constraints is None and w is not None and alpha is None:
        alpha = np.zeros(problem.rows.n)
    if w is None or alpha is None or (problem.constraints is not None and prices is None):
        best = _optimum(problem, min(tol, 1e-8))
        b = best.b if w is None and b is None else b
        w, alpha = best.w if w is None else w, best.alpha if alpha is None else alpha
        prices = best.prices if prices is None else prices
    if b is None:
        from convexlin.solvers.intercept import best_intercept

        b = best_intercept(problem, w)
    return Point(w, b, alpha, prices), derived


def _optimum(problem: Problem, tol: float) -> Point:
    """The best point that can be found. The verifier judges it, so it need not be certified itself."""
    try:
        point = solve(problem, tol).point
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        point = error.solution.point
    assert point is not None
    return point
