"""The step that every route shares: refine a point, certify it, or explain why that cannot be done."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from convexlin.errors import NotCertifiedError
from convexlin.linalg import EPS
from convexlin.linalg.threads import own_threads
from convexlin.problems import LeastSquares, MarginProblem, Perceptron, Point, Problem, Regression
from convexlin.solution import Solution, solution_of
from convexlin.solvers.watch import Watch
from convexlin.verifier import MarginPair, Pair, examine, require_convex
from convexlin.verifier.regression import RegressionPair

DEFAULT_MEMORY = 2**30  # bytes, for blocks of a Gram matrix


def _candidates(
    problem: Problem, start: Point | None, tol: float, watch: Watch, memory: float
) -> tuple[str, Iterator[Point]]:
    """The method for a problem, by name, and its ever more careful answers."""
    if isinstance(problem, MarginProblem):
        from convexlin.solvers import linear_svm

        if problem.gram is None:
            return "augmented Lagrangian", linear_svm.candidates(problem, start, tol, watch)
        from convexlin.solvers import kernel_svm

        return "SMO and Newton", kernel_svm.candidates(problem, start, tol, watch, memory)
    from convexlin.solvers import least_squares, newton

    assert isinstance(problem, Regression)
    if isinstance(problem, LeastSquares) and problem.limits is None:
        if problem.l1:
            return "proximal Newton", least_squares.lasso_candidates(problem, start, tol, watch)
        if not problem.l2 or problem.rows.d <= least_squares.WIDEST_RIDGE:
            return "direct", least_squares.candidates(problem, start)
    elif not problem.penalty and problem.limits is None and problem.rows.d > max(1.5 * problem.rows.n, 200):
        from convexlin.solvers.separation import refute_in_row_span

        refute_in_row_span(problem, watch)
        if watch.expired:  # even judging a point would mean factoring all the columns
            raise NotCertifiedError(_too_late(watch))
    return "proximal Newton" if problem.l1 else "Newton", newton.candidates(problem, start, tol, watch)


def certified(
    problem: Problem,
    start: Point | None,
    tol: float,
    watch: Watch,
    *,
    name: str | None = None,
    memory: float = DEFAULT_MEMORY,
) -> Solution:
    """A certified solution, refined from ``start`` if there is one; or the error that says why there is none."""
    problem.require_certifiable()
    require_convex(problem)
    best: Pair | None = None
    with own_threads(), np.errstate(all="ignore"):  # a diverging attempt is the verifier's to reject
        try:
            method, candidates = _candidates(problem, start, tol, watch, memory)
            for point in candidates:
                pair = _settled(problem, point, tol)
                best = pair if best is None or _shortfall(pair) <= _shortfall(best) else best
                if _shortfall(best) <= (False, tol) or watch.expired:
                    break
                if isinstance(pair, RegressionPair) and not pair.exists:
                    refute(problem, point, watch)
        except (FloatingPointError, np.linalg.LinAlgError) as error:
            if best is None:
                raise NotCertifiedError(f"The solver broke down: {error}. Try standardising X.") from error
        assert best is not None
        if best.certificate.ok:
            return solution_of(best, name or method)
        if isinstance(best, MarginPair) and not _separates(best):
            refute(problem, best.point, watch)
    raise NotCertifiedError(f"{_reason(best, watch)}\n{best.certificate}", solution=solution_of(best, name or method))


def refute(problem: Problem, hint: Point | None, watch: Watch) -> None:
    """Raise the error of a problem that has no solution, if a witness can be found."""
    if isinstance(problem, MarginProblem) and problem.terms.hard:
        from convexlin.solvers.overlap import refute_separability

        refute_separability(problem, np.ones(problem.rows.n) if hint is None else np.nan_to_num(hint.alpha), watch)
    elif isinstance(problem, Regression) and not problem.penalty and not isinstance(problem, LeastSquares):
        from convexlin.solvers.separation import refute_existence

        z = np.zeros((problem.rows.d + 1, *problem.score_shape))
        refute_existence(problem, z if hint is None else np.nan_to_num(problem.coefficients(hint.w, hint.b)), watch)


def _separates(pair: MarginPair) -> bool:
    return pair.problem.limits is None and bool((pair.shortfall < 1 - 8 * pair.score_noise).all())


def _shortfall(pair: Pair) -> tuple[bool, float]:
    """Orders answers: the certified first, then by their worst residual."""
    worst = max(
        math.inf if math.isnan(check.residual) else check.residual for check in pair.certificate.checks.values()
    )
    return not pair.certificate.ok, worst


def _settled(problem: Problem, point: Point, tol: float) -> Pair:
    """Examine a candidate, after applying the conventions for an SVM's ``b`` and for margins at exactly 1."""
    derived = ("w",) if problem.kernel is not None and not isinstance(problem, Perceptron) else ()
    pair = examine(problem, point, tol, derived)
    if not isinstance(pair, MarginPair):
        return pair
    low, high = pair.b_interval
    if problem.limits is None and abs((low + high) / 2 - point.b) > max(pair.margin_floor, 1e-11) < high - low:
        point = dataclasses.replace(point, b=(low + high) / 2)
        pair = examine(problem, point, tol, derived)
    assert isinstance(pair, MarginPair)
    # Under a huge C, a margin that rounding leaves just short of 1 costs more than the whole objective.
    duality, least = pair.certificate.checks["strong_duality"], 1 - float(pair.shortfall.max())
    stretch = (1 + pair.margin_floor / 2 + 2 * EPS) / min(max(least, EPS), 1.0)
    helps = max(duality.residual, duality.floor) > tol and least > 1 - max(tol / 10, pair.margin_floor)
    if isinstance(problem, Perceptron):  # any multiple of a separator will do, so clear the rounding altogether
        sure = float((1 - pair.shortfall - 8 * pair.score_noise).min())
        helps, stretch = 0 < sure < 1 and problem.limits is None, 1 / max(sure, EPS)
    if helps:
        alpha = point.alpha if problem.kernel is None else stretch * point.alpha
        stretched = examine(problem, Point(stretch * point.w, stretch * point.b, alpha, point.prices), tol, derived)
        if stretched.certificate.ok or not pair.certificate.ok:
            return stretched
    return pair


def _too_late(watch: Watch) -> str:
    return f"The time limit of {watch.limit:g} s passed before an answer was certified."


def _reason(pair: Pair, watch: Watch) -> str:
    if watch.expired:
        return _too_late(watch)
    if pair.certificate.floor > 1e-4:
        return "float64 cannot certify this problem: its rounding floor is too high. Standardise X, or penalise more."
    return "No answer could be certified. Standardising X or a stronger penalty may help."
