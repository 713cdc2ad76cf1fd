"""``solve`` and ``verify`` for a CVXPY problem."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem import SolverStats

from convexlin import watch
from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.errors import NotCertifiedError
from convexlin.linalg import Array
from convexlin.programs import refutation
from convexlin.programs.admission import require_program
from convexlin.programs.attainment import with_attainment
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import Pair
from convexlin.programs.held import verdict_on_held_values
from convexlin.programs.search import Candidate, Search
from convexlin.programs.slater import slater
from convexlin.programs.verdict import FEASIBLE, ProgramCertificate

Result = TypeVar("Result")


class Program(Protocol):
    """A ``cvxpy.Problem``, for annotations in code that must not import CVXPY."""

    def is_dcp(self) -> bool: ...


@dataclass(frozen=True, repr=False)
class ProgramSolution:
    """The optimum of a CVXPY problem. ``solver`` says who found it, and ``trace`` what came of each attempt.

    ``values`` maps each variable to its value, and ``multipliers`` has each constraint's dual value.
    """

    objective: float
    certificate: ProgramCertificate
    solver: str
    values: dict[Any, Array]
    multipliers: tuple[Any, ...]
    trace: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Objective {self.objective:.12g}, found by {self.solver}\n{self.certificate}"


def solve(problem: cp.Problem, tol: float, clock: watch.Watch) -> ProgramSolution:
    """The certified optimum, which the problem then holds; after an error it holds what it held before."""
    try:
        solution, record = _watched(lambda: _optimum(require_program(problem), tol), clock)
    except watch.Stopped:
        watch.current().check()
        raise NotCertifiedError(f"The time limit of {clock.limit:g} s passed before any answer was found.") from None
    with alone_and_quiet():
        problem.unpack(record)
        problem._solver_stats = SolverStats.from_dict(record.attr, solution.solver)
        if not np.isfinite(problem.value):  # CVXPY's own, a rounding error outside an atom's domain
            problem._value = solution.objective
    return solution


def verify(problem: cp.Problem, tol: float) -> ProgramCertificate:
    """The verdict on the values that the variables and constraints hold."""
    require_program(problem)
    # A problem keeps one compilation, and another solver's must not be pushed out.
    is_ours = problem.solver_stats is not None and problem.solver_stats.solver_name.startswith("CLARABEL")
    return _watched(lambda: verdict_on_held_values(Compiled(problem, cache=is_ours), tol), watch.Watch())


def _watched(work: Callable[[], Result], clock: watch.Watch) -> Result:
    with np.errstate(all="ignore"):  # NaN and infinity fail the checks
        return clock.run(work, long_steps=True)


def _optimum(problem: cp.Problem, tol: float) -> tuple[ProgramSolution, Any]:
    search = Search(Compiled(problem, cache=True), tol)
    condition = functools.cache(lambda: slater(problem))
    passed: list[Candidate] = []
    doubted: Candidate | None = None
    for candidate in search:
        if candidate.certificate.ok:
            candidate = with_attainment(candidate, condition)
            if not candidate.certificate.ok:
                doubted = candidate
                search.trace[-1] = f"{candidate.solver}: fails dual attainment"
            else:
                passed.append(candidate)
        # An answer that passes but could be sharper gets its polish, and one more attempt.
        if passed and (_is_sharp(passed[-1], tol) or not candidate.solver.startswith(passed[0].solver)):
            break
    if passed:
        return _solution(min(passed, key=lambda candidate: candidate.measures.error), search)
    refutation.raise_if_refuted(search, tol)
    best = doubted or search.best
    message = refutation.explanation(search, best, condition)
    raise NotCertifiedError(message, solution=best and _solution(best, search)[0])


def _is_sharp(candidate: Candidate, tol: float) -> bool:
    """Whether the error is within ``tol`` of the objective as the user sees it, or is all rounding."""
    measures = candidate.measures
    if measures.error <= tol * abs(candidate.certificate.primal_value):
        return True
    return measures.error <= FEASIBLE * measures.scale


def _solution(candidate: Candidate, search: Search) -> tuple[ProgramSolution, Any]:
    compiled, certificate = search.compiled, candidate.certificate
    record = compiled.solution(Pair(candidate.measures.pair.x, candidate.measures.z))
    record.opt_val = certificate.primal_value
    values = {v: np.copy(value) for v, value in compiled.by_variable(candidate.measures.pair.x).items()}
    multipliers = compiled.dual_values(record)
    trace = tuple(search.trace)
    return ProgramSolution(certificate.primal_value, certificate, candidate.solver, values, multipliers, trace), record
