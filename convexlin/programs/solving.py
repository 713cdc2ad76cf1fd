"""``solve`` and ``verify`` for a CVXPY problem."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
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
from convexlin.programs import layout, refutation
from convexlin.programs.admission import quoted, require_program
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import Pair
from convexlin.programs.evaluation import dense
from convexlin.programs.multipliers import completions
from convexlin.programs.search import Candidate, Search
from convexlin.programs.slater import Slater, slater
from convexlin.programs.verdict import FEASIBLE, ProgramCertificate, certificate_of
from convexlin.validation import refuse
from convexlin.verifier.certificate import Check, Checks

Result = TypeVar("Result")

#: Beyond this strain, an answer under curved cones stands only if Slater's condition holds.
_STRAINED = 300.0
#: If two sets of derived multipliers both miss the tolerance by this factor, no third is tried.
_BEYOND_DOUBT = 100.0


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
    require_program(problem)
    try:
        solution, record = _watched(lambda: _optimum(problem, tol), clock)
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
    return _watched(lambda: _verdict(Compiled(problem, cache=is_ours), tol), watch.Watch())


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
            candidate = _with_attainment(candidate, condition)
            if not candidate.certificate.ok:
                doubted = candidate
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


def _with_attainment(candidate: Candidate, condition: Callable[[], Slater]) -> Candidate:
    """Small residuals prove nothing across a gap, or on the way to multipliers that do not exist."""
    strain = candidate.measures.strain
    if strain <= _STRAINED or condition().status == "holds":
        return candidate
    message = (
        f"the point or its multipliers run off to infinity. {condition().reason} Without Slater's condition the dual "
        "optimum may not be attained, or may fall short of the primal one"
    )
    checks = {**candidate.certificate.checks, "dual_attainment": Check(False, strain, _STRAINED, message=message)}
    no_bound = -candidate.measures.compiled.sign * math.inf
    bound = candidate.certificate.dual_value if candidate.certificate.is_bound else no_bound
    certificate = dataclasses.replace(candidate.certificate, checks=Checks(checks), dual_value=bound)
    return candidate._replace(certificate=certificate)


def _verdict(compiled: Compiled, tol: float) -> ProgramCertificate:
    pair, are_given = _held_pair(compiled)
    given, derived = _provenance(compiled, are_given)
    best = None
    for measures in completions(compiled, pair, are_given, tol):
        candidate = Candidate("", measures, certificate_of(measures, tol, given, derived))
        if candidate.certificate.ok:
            return _with_attainment(candidate, lambda: slater(compiled.problem)).certificate
        is_repeated = best is not None and math.isclose(candidate.shortfall, best.shortfall, rel_tol=0.1)
        best = min(best or candidate, candidate, key=lambda candidate: candidate.shortfall)
        if (is_repeated and best.shortfall > _BEYOND_DOUBT) or not best.certificate.checks["primal_feasibility"].ok:
            break  # the fault lies in what was given
    assert best is not None
    if are_given.any() or not compiled.program.has_objective:
        return best.certificate
    return _against_optimum(best.certificate, compiled)


def _against_optimum(certificate: ProgramCertificate, compiled: Compiled) -> ProgramCertificate:
    """Where no multiplier is given, the optimal ones make the gap the point's true suboptimality."""
    for candidate in itertools.islice(Search(compiled, certificate.tol), 3):
        if (best := candidate.certificate).ok and candidate.measures.strain <= _STRAINED:
            gap = abs(certificate.primal_value - best.dual_value)
            relative_gap = gap / candidate.measures.scale
            return dataclasses.replace(
                certificate, dual_value=best.dual_value, gap=gap, relative_gap=relative_gap, is_bound=best.is_bound
            )
    return certificate


def _held_pair(compiled: Compiled) -> tuple[Pair, Array]:
    """What the problem holds, and the rows whose multipliers are among it."""
    with alone_and_quiet():
        values = {variable: variable.value for variable in compiled.columns}
    for variable, value in values.items():
        if value is None:
            raise refuse("problem", f"has no value for the variable {quoted(variable)}; solve it first, or set one")
    x = compiled.with_values(np.zeros(len(compiled.program.c)), {v.id: dense(value) for v, value in values.items()})
    z, are_given = np.zeros(len(compiled.program.b)), np.zeros(len(compiled.program.b), bool)
    if compiled.program.has_objective:  # or else 0 is the best multiplier, whatever a solver left
        for k, rows in compiled.rows.items():
            if (points := layout.multipliers(compiled.constraints[k])) is not None:
                z[rows], are_given[rows] = points.ravel(), True
    return Pair(x, z), are_given


def _provenance(compiled: Compiled, are_given: Array) -> tuple[tuple[str, ...], tuple[str, ...]]:
    missing = [k for k, rows in compiled.rows.items() if not are_given[rows].all()]
    given = ["the variables"]
    derived = []
    if len(missing) < len(compiled.rows):
        given.append("the other constraints' multipliers" if missing else "the constraints' multipliers")
        derived += [f"the multiplier of constraint {k}" for k in missing]
    elif missing:
        derived.append("the constraints' multipliers")
    if not compiled.is_variable.all():
        derived.append("the multipliers of the atoms")
    derived += [f"the multipliers of the attributes of {quoted(v)}" for v in compiled.columns if v.domain]
    return tuple(given), tuple(derived)
