"""The step that every route shares: refine a point, certify it, or explain why that cannot be done."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from convexlin import watch
from convexlin.errors import NotCertifiedError
from convexlin.linalg import EPS
from convexlin.linalg.threads import own_threads
from convexlin.model import Model, Point
from convexlin.solution import Attempt, Solution, solution_of
from convexlin.solvers import table
from convexlin.solvers.workspace import Workspace
from convexlin.verifier import Findings, examine, require_convex
from convexlin.verifier.certificate import LARGEST_FLOOR
from convexlin.verifier.samples import PiecewiseSamples

_SAME_INTERCEPT = 1e-11  # of a score's unit


def certified(
    problem: Model, start: Point | None, tol: float, clock: watch.Watch, workspace: Workspace | None = None
) -> Solution:
    """A certified solution, refined from ``start`` if there is one; or the error that says why there is none."""
    problem.require_certifiable()
    search = _Search(problem, tol, clock, workspace or Workspace(problem))
    try:
        clock.run(lambda: search.run(start), long_steps=problem.has_long_steps)
    except watch.Stopped:
        if clock.seconds <= clock.limit:
            raise
    if search.best is None:
        raise NotCertifiedError(_too_late(clock))
    method, findings = search.best
    solution = solution_of(findings, method, tuple(search.trace), search.workspace.known_span)
    if findings.certificate.ok:
        return solution
    raise NotCertifiedError(f"{_reason(findings, clock)}\n{findings.certificate}", solution=solution)


class _Search:
    """Its ``best`` answer and its ``trace`` are there to be read even if it is given up."""

    def __init__(self, problem: Model, tol: float, clock: watch.Watch, workspace: Workspace) -> None:
        self.problem, self.tol, self.clock, self.workspace = problem, tol, clock, workspace
        self.best: tuple[str, Findings] | None = None
        self.trace: list[Attempt] = []

    def run(self, start: Point | None) -> None:
        problem = self.problem
        with own_threads(), np.errstate(all="ignore"):  # a diverging attempt is the verifier's to reject
            require_convex(problem)
            try:
                self._try_candidates(start)
            except (FloatingPointError, np.linalg.LinAlgError) as error:
                if self.best is None:
                    raise NotCertifiedError(f"The solver broke down: {error}. Try standardising X.") from error
            if self.best is not None and problem.loss.hard and not _separates(self.best[1]):
                refute(problem, self.best[1].point)

    def _try_candidates(self, start: Point | None) -> None:
        problem, clock = self.problem, self.clock
        for method, point in table.candidates(problem, start, self.tol, self.workspace):
            findings = _settled(problem, point, self.tol)
            failed, worst = _shortfall(findings)
            passes = clock.rows_read / problem.rows.n
            self.trace.append(Attempt(method, not failed, worst, passes, clock.seconds))
            if self.best is None or (failed, worst) <= _shortfall(self.best[1]):
                self.best = method, findings
            if (not failed and worst <= self.tol) or clock.expired:
                return
            if not findings.exists:
                refute(problem, point)


def refute(problem: Model, hint: Point | None) -> None:
    """Raise the error of a problem that has no solution, if a witness can be found."""
    if problem.loss.hard:
        from convexlin.solvers.witnesses.overlap import refute_separability

        refute_separability(problem, np.ones(problem.rows.n) if hint is None else np.nan_to_num(np.abs(hint.theta)))
    elif problem.loss.strictly_convex and not problem.loss.quadratic:
        from convexlin.solvers.witnesses.separation import refute_existence

        direction = None if hint is None else np.nan_to_num(problem.coefficients(hint.w, hint.b))
        watch.current().run(lambda: refute_existence(problem, direction), long_steps=True)


def _least_sure_margin(samples: PiecewiseSamples) -> float:
    return float((1 - samples.shortfall - 8 * samples.score_noise).min())


def _separates(findings: Findings) -> bool:
    assert isinstance(findings.samples, PiecewiseSamples)
    return findings.certificate.ok or (not findings.problem.is_constrained and _least_sure_margin(findings.samples) > 0)


def _shortfall(findings: Findings) -> tuple[bool, float]:
    """Orders answers: the certified first, then by their worst residual."""
    residuals = [check.residual for check in findings.certificate.checks.values()]
    return not findings.certificate.ok, math.inf if math.isnan(sum(residuals)) else max(residuals)


def _settled(problem: Model, point: Point, tol: float) -> Findings:
    """Examine a candidate, after applying the conventions for a free ``b`` and for margins at exactly 1."""
    derived = ("w",) if problem.kernel is not None and not problem.is_feasibility_problem else ()
    findings = examine(problem, point, tol, derived)
    if not isinstance(findings.samples, PiecewiseSamples):
        return findings
    negligible = max(findings.samples.floor, _SAME_INTERCEPT) * findings.samples.risk.unit
    if (levels := findings.levels) is not None:
        assert point.rho is not None
        low, high = levels.rho_interval
        if high - low > negligible and abs(levels.rho - point.rho) + abs(levels.b - point.b) > negligible:
            return examine(problem, dataclasses.replace(point, b=levels.b, rho=levels.rho), tol, derived)
        return findings
    if findings.b_interval is not None and not problem.is_constrained:
        low, high = findings.b_interval
        if math.inf > abs((low + high) / 2 - point.b) > negligible and high - low > negligible:
            point = dataclasses.replace(point, b=(low + high) / 2)
            findings = examine(problem, point, tol, derived)
    if (stretch := _stretch(findings, tol)) > 1:
        theta = point.theta if problem.kernel is None else stretch * point.theta
        stretched = examine(problem, Point(stretch * point.w, stretch * point.b, theta, point.prices), tol, derived)
        if stretched.certificate.ok or not findings.certificate.ok:
            return stretched
    return findings


def _stretch(findings: Findings, tol: float) -> float:
    """Under a huge C, a margin that rounding leaves just short of 1 costs more than the whole objective."""
    problem, samples = findings.problem, findings.samples
    assert isinstance(samples, PiecewiseSamples)
    if not problem.loss.most_classes or problem.bounds is not None:
        return 1.0
    if problem.is_feasibility_problem:  # any multiple of a separator will do, so clear the rounding altogether
        sure = _least_sure_margin(samples)
        return 1 / max(sure, EPS) if sure > 0 and not problem.is_constrained else 1.0
    duality, least = findings.certificate.checks["strong_duality"], 1 - float(samples.shortfall.max())
    if max(duality.residual, duality.floor) > tol and least > 1 - max(tol / 10, samples.floor):
        return (1 + samples.floor / 2 + 2 * EPS) / min(max(least, EPS), 1.0)
    return 1.0


def _too_late(clock: watch.Watch) -> str:
    return f"The time limit of {clock.limit:g} s passed before an answer was certified."


def _reason(findings: Findings, clock: watch.Watch) -> str:
    if clock.seconds > clock.limit:
        return _too_late(clock)
    remedy = "a stronger penalty" if findings.problem.free_margin is None else "a larger nu"
    if findings.certificate.floor > LARGEST_FLOOR:
        cause = "float64 cannot certify this problem: its rounding floor is too high"
    else:
        cause = "No answer could be certified"
    return f"{cause}. Standardising X or {remedy} may help."
