"""``solve`` and ``verify``."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from convexlin import watch
from convexlin.errors import NotCertifiedError
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Point, Problem, require_problem
from convexlin.model.risk import SmoothRisk
from convexlin.solution import Solution
from convexlin.solvers.finish import certified
from convexlin.solvers.workspace import DEFAULT_MEMORY, Workspace
from convexlin.validation import as_number, as_numbers, as_tolerance, refuse
from convexlin.verifier import Certificate, certify, examine

if TYPE_CHECKING:
    from convexlin.programs.solving import Program, ProgramSolution


def _is_program(problem: Any) -> bool:
    """Whether this is a CVXPY problem. If CVXPY is not loaded, nobody can have made one."""
    cvxpy = sys.modules.get("cvxpy")
    if cvxpy is not None and isinstance(getattr(problem, "cvxpy", None), cvxpy.Problem):
        raise refuse("problem", f"is a {type(problem).__name__}; pass its .cvxpy, which is the CVXPY problem")
    return cvxpy is not None and isinstance(problem, cvxpy.Problem)


@overload
def solve(
    problem: Problem,
    tol: float | None = None,
    *,
    time_limit: float | None = None,
    progress: watch.Progress | bool | None = None,
    start: Solution | None = None,
    gram_memory: float = DEFAULT_MEMORY,
) -> Solution: ...


@overload
def solve(
    problem: Program,
    tol: float | None = None,
    *,
    time_limit: float | None = None,
    progress: watch.Progress | bool | None = None,
) -> ProgramSolution: ...


def solve(
    problem: Any,
    tol: float | None = None,
    *,
    time_limit: float | None = None,
    progress: watch.Progress | bool | None = None,
    start: Solution | None = None,
    gram_memory: float = DEFAULT_MEMORY,
) -> Solution | ProgramSolution:
    """The certified optimum, by the fastest route; or an error that says why there is none.

    ``problem`` is a model, or any DCP ``cvxpy.Problem``, whose variables and constraints then hold the answer.
    ``tol`` defaults to 1e-8 for a model, and to 1e-6 for a CVXPY problem or a model that ``is_open``.

    ``time_limit`` is in seconds. ``progress`` is ``True`` to print the gap as it closes, or a function of the
    seconds and the gap. ``start`` is the solution of a similar problem on the same data. ``gram_memory`` is
    the most, in bytes, that a kernel model with a piecewise loss spends on blocks of its Gram matrix.

    >>> import convexlin as cl
    >>> fit = cl.solve(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> fit.w.round(12).tolist(), round(fit.b, 12), fit.support.tolist(), fit.certificate.ok
    ([0.5, 0.5], -2.0, [0, 2], True)
    """
    in_cvxpy = _is_program(problem) or require_problem(problem, may_be_open=True).is_open
    tol = as_tolerance((1e-6 if in_cvxpy else 1e-8) if tol is None else tol)
    clock = watch.Watch(math.inf if time_limit is None else as_number(time_limit, "time_limit", above=0), progress)
    if _is_program(problem):
        from convexlin.programs import solving

        if start is not None:
            raise refuse("start", "is for a model; a CVXPY problem is solved from scratch")
        return solving.solve(problem, tol, clock)
    if problem.is_open:
        from convexlin.formulation import opened

        return opened.solve(opened.stated(problem), opened.Method(tol, clock))
    workspace = Workspace(problem, as_number(gram_memory, "gram_memory", above=0))
    return certified(problem, None if start is None else point_of(problem, start, "start"), tol, clock, workspace)


def point_of(problem: Problem, solution: Any, argument: str) -> Point:
    """A solution, perhaps of a similar problem or from a file, as a point of this one."""
    if not isinstance(solution, Solution):
        raise refuse(argument, f"must be a Solution, not {type(solution).__name__}; pass arrays as w=, b= and alpha=")
    shape = problem.score_shape
    alpha = (
        None if solution.duals is None else given_array(problem, solution.duals, argument, (problem.n_samples, *shape))
    )
    if (solution.w is None) != (problem.kernel is not None):
        raise refuse(argument, "solves a problem with another kernel")
    if solution.w is not None:
        w = given_array(problem, solution.w, argument, (problem.n_features, *shape))
    elif solution.point:
        w = problem.of_kept(solution.problem.scatter(solution.point.w))
    else:
        w = solution.scorer.expansion_over(problem, argument)
    if solution.point is not None and solution.problem.risk is problem.risk:
        theta = solution.point.theta
    else:
        theta = _implied_theta(problem, w, solution.b) if alpha is None else problem.theta_of(problem.of_kept(alpha))
    prices = solution.point.prices if solution.point else None
    fits = problem.constraints is not None and prices is not None and len(prices) == len(problem.constraints.h)
    return Point(w, solution.b, theta, prices if fits else None)


def _implied_theta(problem: Problem, w: Array, b: Any) -> Array:
    """A dual point to start from, for a model that was saved without its own."""
    if problem.kernel is not None and not problem.is_open:
        return problem.risk.clip(problem.penalty.plain_ridge * w)
    if isinstance(problem.risk, SmoothRisk):
        return problem.risk.theta_at(problem.scores(w, b))
    return np.zeros(problem.rows.n)


def given_array(problem: Problem, values: Any, argument: str, shape: tuple[int, ...]) -> Array:
    """Someone's numbers in the expected shape. NaN is let through, for the checks to catch."""
    array = np.array(as_numbers(values, argument), dtype=np.float64, order="C")
    if array.shape != shape and (len(shape) == 2 or array.squeeze().shape != np.empty(shape).squeeze().shape):
        has_support = argument == "alpha" and not problem.loss.strictly_convex
        hint = "; give one value per sample, with 0 off the support" if has_support else ""
        raise refuse(argument, f"has shape {array.shape}, but this problem needs {shape}{hint}")
    return array.reshape(shape)


def verify(
    problem: Problem | Program,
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

    A ``cvxpy.Problem`` takes only ``tol``: what is checked is the values that its variables and constraints hold.

    >>> import convexlin as cl
    >>> svm = cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> cl.verify(svm, w=[0.5, 0.5], b=-2).ok, round(cl.verify(svm, w=[1, 1], b=-4).gap, 9)
    (True, 0.75)
    """
    tol = as_tolerance(tol)
    if _is_program(problem):
        from convexlin.programs import solving

        if any(part is not None for part in (primal, dual, w, b, alpha, prices)):
            raise refuse("verify", "takes only tol with a CVXPY problem; set the values of its variables instead")
        return solving.verify(problem, tol)
    problem = require_problem(problem, may_be_open=True)
    shape = problem.score_shape
    if primal is not None and (w is not None or b is not None):
        raise refuse("primal", "was given both as a solution and as arrays")
    if dual is not None and alpha is not None:
        raise refuse("dual", "was given both as a solution and as arrays")
    if w is not None and problem.kernel is not None:
        raise refuse("w", "does not exist under a non-linear kernel; give alpha and b")
    w = None if w is None else given_array(problem, w, "w", (problem.n_features, *shape))
    b = None if b is None else given_array(problem, b, "b", shape)[()]
    if prices is not None and not problem.is_open:
        if problem.constraints is None:
            raise refuse("prices", "belong to side constraints, and this problem has none")
        flat = np.concatenate([as_numbers(price, "prices").ravel() for price in prices])
        prices = given_array(problem, flat, "prices", problem.constraints.h.shape)
    if primal is not None:
        given = point_of(problem, primal, "primal")
        w, b = given.w, given.b
    if dual is not None:
        given = point_of(problem, dual, "dual")
        if prices is None:
            prices = (dual.prices or None) if problem.is_open else given.prices
        alpha = dual.alpha
    if w is None and alpha is None:
        raise refuse("verify", "needs something to check: primal, dual, w (with b), or alpha")
    theta = (
        None
        if alpha is None
        else given_theta(problem, given_array(problem, alpha, "alpha", (problem.n_samples, *shape)))
    )
    if problem.is_open:
        from convexlin.formulation import opened

        return opened.verify(problem, w, b, theta, prices, tol)

    def check() -> Certificate:
        with own_threads():
            return certify(problem, *_completed(problem, w, b, theta, prices, tol))

    return watch.Watch().run(check, long_steps=problem.has_long_steps)


def given_theta(problem: Problem, alpha: Array) -> Array:
    if problem.left_out is not None and not problem.has_alpha_without_weight:
        stray = np.flatnonzero((alpha.reshape(len(alpha), -1) != 0).any(axis=1) & (problem.sample_weight == 0))
        if len(stray):
            raise refuse("alpha", "must be 0 where sample_weight is 0, but is not", (stray[0],))
    with np.errstate(all="ignore"):
        return problem.theta_of(problem.of_kept(alpha))


def _completed(
    problem: Problem, w: Array | None, b: Any, theta: Array | None, prices: Array | None, tol: float
) -> tuple[Point, float, tuple[str, ...]]:
    """The pair with its missing parts at their best, the tolerance, and those parts' names."""
    parts = {"w": w, "b": b if problem.intercept else 0, "alpha": theta}
    derived = tuple(name for name, part in parts.items() if part is None)
    if problem.kernel is not None and w is None and b is not None and theta is not None:
        w = theta / (problem.penalty.plain_ridge or 1.0)
    if problem.is_feasibility_problem and problem.constraints is None and w is not None and theta is None:
        theta = np.zeros(problem.rows.n)
    bound_prices = None
    if w is None or theta is None or (problem.constraints is not None and prices is None):
        best = _optimum(problem, min(tol, 1e-8))
        if theta is None and problem.bounds is not None:
            bound_prices = examine(problem, best, tol).bound_prices
        b = best.b if w is None and b is None else b
        w = best.w if w is None else w
        theta = best.theta if theta is None else theta
        prices = best.prices if prices is None else prices
    if b is None:
        from convexlin.solvers.intercept import best_intercept

        b = best_intercept(problem, w)
    return Point(w, b, theta, prices, bound_prices), tol, derived


def _optimum(problem: Problem, tol: float) -> Point:
    """The best point that can be found. The verifier judges it, so it need not be certified itself."""
    try:
        point = certified(problem, None, tol, watch.Watch()).point
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        point = error.solution.point
    assert point is not None
    return point
