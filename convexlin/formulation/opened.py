"""A model with a constraint, a term or a loss in CVXPY: its page is solved and checked as any CVXPY problem is."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from convexlin.errors import InfeasibleError, NotCertifiedError, UnboundedError
from convexlin.formulation.attainment import require_attained
from convexlin.formulation.limits import require_within_limits
from convexlin.formulation.statement import Statement, price_of, set_price
from convexlin.formulation.symbols import page_name
from convexlin.linalg import Array
from convexlin.losses import IDENTITY
from convexlin.model import Point, Problem
from convexlin.model.additions import require_tied
from convexlin.programs import backends, solving
from convexlin.programs.admission import require_program
from convexlin.solution import Solution, solution_of
from convexlin.validation import as_numbers, refuse
from convexlin.verifier import Certificate, Findings, require_convex
from convexlin.watch import Watch


class Method(NamedTuple):
    """How to solve a CVXPY problem: the arguments of ``Formulation.solve``, and a clock."""

    tol: float
    clock: Watch
    solver: str | None = None
    polish: bool = True
    options: dict[str, Any] | None = None

    def run(self, program: cp.Problem) -> tuple[Certificate, str]:
        """Leave an answer in the problem, and say how good it is and who found it."""
        options = self.options or {}
        name = backends.solvers_to_try(program, self.solver, options)[0]
        if self.solver is not None or not self.polish:
            with contextlib.suppress(backends.NoPoint):  # perhaps there is no optimum, for which a witness is due
                backends.run(program, name, options, lambda: None)
                if (certificate := solving.verify(program, self.tol)).ok or not self.polish:
                    return certificate, name
        found = solving.solve(program, self.tol, self.clock)
        took_over = self.solver is not None or not self.polish
        return found.certificate, f"{found.solver}, which took over from {name}" if took_over else found.solver


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class FreeMarginSolution(Solution):
    rho: float


def stated(problem: Problem, *, general: bool = False) -> Statement:
    """The problem's primal, on a page that has the dual variable as a multiplier, so that it too is certified.

    The ``general`` page cannot serve if there is a ``ρ``, or an addition has a variable such as ``xi``.
    """
    require_within_limits(problem)
    require_convex(problem)
    require_tied(problem.additions)
    used = {name for addition in problem.additions for name in addition.variables}
    general = general or problem.loss.link is not IDENTITY  # a likelihood's own page has no constraint to price
    general = general and used <= {"w", "b"} and problem.free_margin is None
    primal = Statement(problem, "primal", page_name(problem, general=general))
    require_program(cp.Problem(cp.Minimize(sum(primal.terms)), primal.side_constraints))  # as the user numbers them
    for name, constraint in primal.constraints.items():  # for errors, whose witnesses have these keys
        constraint.label = constraint.label or name
    return primal


def solve(primal: Statement, method: Method) -> Solution:
    try:
        fit = solution_in(primal, *method.run(primal.cvxpy))
    except InfeasibleError as error:  # by name, since this copy of the page is not the user's
        error.witness = dict(zip(primal.constraints, error.witness, strict=True))  # type: ignore[assignment]
        raise
    except UnboundedError as error:
        error.witness, error.point = ({x.name(): at[x] for x in at} for at in (error.witness, error.point))
        raise
    except NotCertifiedError as error:
        if (best := error.solution) is not None:  # restated as the model's
            for variable, value in best.values.items():
                variable.save_value(value)
            for constraint, multiplier in zip(primal.cvxpy.constraints, best.multipliers, strict=True):
                set_price(constraint, multiplier)
            error.solution = solution_in(primal, best.certificate, best.solver)
            if best.certificate.checks["primal_feasibility"].ok and not method.clock.expired:
                require_attained(primal)
        raise
    if fit.certificate.ok:
        require_attained(primal)
    return fit


def solution_in(primal: Statement, certificate: Certificate, solver: str) -> Solution:
    """What the page holds, as the model's solution. It has no ``point``, since the models' verifier cannot judge it."""
    problem, point = primal.problem, primal.point()
    no_samples: Any = None
    fit = solution_of(Findings(problem, point, _titled(certificate, problem), no_samples), solver)
    fit = dataclasses.replace(fit, point=None, prices=tuple(map(price_of, primal.side_constraints)))
    if problem.free_margin is None:
        return fit
    return FreeMarginSolution(**vars(fit), rho=problem.free_margin.rho_of(point))


def _titled(certificate: Certificate, problem: Problem) -> Certificate:
    added = " with additions in CVXPY" if problem.additions else ""
    return dataclasses.replace(certificate, model=f"{problem.title}{added}, {problem.n_samples} samples")


def verify(problem: Problem, w: Any, b: Any, theta: Any, prices: Sequence[Any] | None, tol: float) -> Certificate:
    """The verdict on these numbers. What is ``None``, and any variable of the user's own, is put at its best."""
    primal = stated(problem, general=True)
    _require_shapes(prices, primal.side_constraints)
    if problem.kernel is not None and w is None and b is not None and theta is not None:
        w = theta / problem.penalty.plain_ridge
    for _ in _completions(primal, w, b if problem.intercept else np.zeros(problem.score_shape), tol):
        _give_multipliers(primal, theta, prices)
        if (certificate := solving.verify(primal.cvxpy, tol)).ok:
            require_attained(primal)
            break
    return _titled(certificate, problem)


def _completions(primal: Statement, w: Array | None, b: Any, tol: float) -> Iterator[None]:
    """Give every variable a value, in turn in each way that could be the best for these coefficients."""
    variables = primal.named_variables()
    given = {} if b is None else {"b": b}
    if w is not None:
        values = primal.values_at(_point(primal.problem, w=w, b=b), ())
        known = ("w",) if b is None else ("w", "b", "f")
        given = {name: values[name] for name in known}
    fixed = {variables[name]: np.asarray(value) for name, value in given.items() if name in variables}

    def restore() -> None:
        for variable, value in fixed.items():
            variable.save_value(value)

    if len(fixed) < len(primal.cvxpy.variables()):
        solve(primal, Method(tol, Watch()))
    restore()
    yield
    if len(fixed) < len(primal.cvxpy.variables()) and fixed and all(np.isfinite(v).all() for v in fixed.values()):
        pinned = [variable == value for variable, value in fixed.items()]
        with contextlib.suppress(backends.NoPoint):
            backends.run(cp.Problem(primal.cvxpy.objective, primal.cvxpy.constraints + pinned), "CLARABEL", {}, restore)
            yield


def _give_multipliers(primal: Statement, theta: Array | None, prices: Sequence[Any] | None) -> None:
    """``θ`` prices the constraints that tie the samples to ``w``. The check derives those left without a value."""
    values = {} if theta is None else primal.values_at(_point(primal.problem, theta=theta), ())
    for name, constraint in primal.page.constraints.items():
        names = {variable.name() for variable in constraint.variables()}
        set_price(constraint, values.get(name) if names > {"w"} else None)
    for number, constraint in enumerate(primal.side_constraints):
        set_price(constraint, None if prices is None else prices[number])


def _point(problem: Problem, *, w: Any = None, b: Any = None, theta: Any = None) -> Point:
    """With zeros for the parts that are of no interest."""
    rows, shape = problem.rows, problem.score_shape
    w = np.zeros((rows.n if problem.kernel else rows.d, *shape)) if w is None else w
    theta = np.zeros((rows.n, *shape)) if theta is None else theta
    return Point(w, np.zeros(shape) if b is None else b, theta, None, np.zeros(w.shape), rho=0.0)


def _require_shapes(prices: Sequence[Any] | None, constraints: list[cp.Constraint]) -> None:
    if prices is None:
        return
    sizes = [sum(part.size for part in constraint.dual_variables) for constraint in constraints]
    if (given := [as_numbers(price, "prices").size for price in prices]) != sizes:
        raise refuse("prices", f"must have an entry for each side constraint, of the sizes {sizes}, not {given}")
