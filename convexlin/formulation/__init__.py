"""A page applied to a problem: solving it with CVXPY, and adding side constraints to it."""

from __future__ import annotations

import copy
import importlib
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from convexlin.errors import NotCertifiedError
from convexlin.formulation.credit import credited
from convexlin.formulation.limits import require_within_limits
from convexlin.formulation.page import Page
from convexlin.formulation.scaling import Scaled
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Point, Problem, affine, require_problem
from convexlin.programs import backends
from convexlin.solution import Solution, solution_of
from convexlin.solvers.finish import certified, refute
from convexlin.validation import as_flag, as_tolerance, refuse
from convexlin.verifier import examine, require_convex
from convexlin.watch import Watch


class Formulation:
    """The primal or the dual of a problem, in CVXPY.

    ``variables`` and ``constraints`` map names to CVXPY objects. The page is applied to a centred, rescaled
    problem, so a variable may be an affine expression; it is always in the user's units.
    """

    def __init__(self, problem: Problem, side: Literal["primal", "dual"], *, _relaxed: bool = False) -> None:
        require_problem(problem).require_certifiable()
        require_within_limits(problem)
        self.side: Literal["primal", "dual"] = side
        self._problem = problem
        #: Side constraints that are not in ``_problem``: the first that has a parameter, and all after it.
        self._unread: list[cp.Constraint] = []
        with own_threads():
            require_convex(problem)
            self._scaled = scaled = Scaled(problem, side, _relaxed)
            write = getattr(importlib.import_module(f"convexlin.{side}.{scaled.page}"), scaled.page)
            self._page: Page = write(**{name: scaled.symbols[name] for name in inspect.signature(write).parameters})
        self.variables = scaled.in_user_units(self._page.variables)
        self._state_constraints()

    def __repr__(self) -> str:
        return f"<Formulation: {self.side} of {self._problem!r}; variables {', '.join(self.variables)}>"

    @property
    def problem(self) -> Problem:
        """The problem under its side constraints, with the values that their parameters have now."""
        return self._as_of_now()._problem

    def _state_constraints(self) -> None:
        """The page's constraints, and on a primal the side constraints. A dual page has their prices instead."""
        self.constraints = dict(self._page.constraints)
        constraints = self._problem.centred_constraints
        self._side = side = None if constraints is None else self._scaled.side(constraints)
        if side is not None and self.side == "primal":
            left = side.G @ cp.vec(self._page.variables["w"], order="C")
            if self._problem.intercept:
                left += side.H @ cp.vec(self._page.variables["b"], order="C")
            if side.equal.any():
                self.constraints["side_equalities"] = left[side.equal] == side.h[side.equal]
            if not side.equal.all():
                self.constraints["side_inequalities"] = left[~side.equal] <= side.h[~side.equal]
        self._solved = cp.Problem(self._page.objective, list(self.constraints.values()))

    @cached_property
    def cvxpy(self) -> cp.Problem:
        """The problem itself, with its objective in the user's units."""
        factor = self._scaled.objective_scale
        if factor == 1 and not self._unread:
            return self._solved
        objective = float(factor) * self._page.objective
        return cp.Problem(objective, list(self.constraints.values()))

    def subject_to(self, *constraints: cp.Constraint | Callable[[Any, Any], Any]) -> Formulation:
        """This formulation under affine constraints on ``w`` and ``b``. The solution reports their ``prices``.

        A primal takes constraints on its own ``variables``, and reads a ``cvxpy.Parameter`` in them at each solve.
        Either side takes one function of ``w`` and ``b``, as ``Model.subject_to`` does.
        """
        if len(constraints) == 1 and callable(constraints[0]):
            if self.side == "dual":
                return Formulation(self._problem.subject_to(constraints[0]), "dual")
            self._problem.require_constrainable()
            constraints = (constraints[0](self.variables["w"], self.variables["b"]),)
        if self.side == "dual":
            raise refuse("subject_to", "on a dual takes a function, such as lambda w, b: [w[0] <= w[1]]")
        self._problem.require_constrainable()
        if not (listed := affine.listed(constraints)):
            return self
        affine.require_affine(listed, self.variables["w"], self.variables["b"])
        other = self._copy()
        other._unread = self._unread + listed
        if not any(constraint.parameters() for constraint in other._unread):
            return other._as_of_now()
        other.constraints = self.constraints | {f"side_{k}": one for k, one in enumerate(other._unread)}
        return other

    def _copy(self) -> Formulation:
        other = copy.copy(self)
        other.__dict__.pop("cvxpy", None)
        return other

    def _as_of_now(self) -> Formulation:
        """This formulation with all of its side constraints read into its problem."""
        if not self._unread:
            return self
        other = self._copy()
        other._unread = []
        with own_threads():
            added = affine.read_constraints(self._unread, self.variables["w"], self.variables["b"])
            other._problem = self._problem.constrained(added)
            other._state_constraints()
        return other

    def solve(self, solver: str | None = None, polish: bool = True, tol: float = 1e-8, **options: Any) -> Solution:
        """Solve with a CVXPY solver, polish its point on its active set, and certify the result.

        With no solver named, Clarabel, ECOS, OSQP and SCS are tried in turn until an answer is certified.
        ``polish=False`` returns a solver's own numbers, with a certificate that may fail. ``options`` go to the
        named solver.
        """
        tol = as_tolerance(tol)
        polish = as_flag(polish, "polish")
        with own_threads():
            return self._as_of_now()._solve(solver, polish, tol, options)

    def _solve(self, solver: str | None, polish: bool, tol: float, options: dict[str, Any]) -> Solution:
        problem = self._problem
        solvers = backends.solvers_to_try(self._solved, solver, options)
        reports: dict[str, str] = {}
        found: list[Solution] = []
        for formulation, name, label in self._attempts(solvers, polish):
            try:
                point = backends.run(formulation._solved, name, options, formulation._point)
                if polish:
                    fit = credited(certified(problem, point, tol, Watch()), point, label)
                else:
                    fit = _unpolished(problem, point, tol, label)
            except backends.NoPoint as error:
                reports[label] = str(error)
                if label == solvers[0]:  # perhaps there is no optimum, and then no other solver need try
                    Watch().run(lambda: refute(problem, None), long_steps=problem.has_long_steps)
            except NotCertifiedError as error:
                reports[label] = str(error).partition("\n")[0]
                if error.solution is not None:
                    found.append(credited(error.solution, point, label))
            else:
                if fit.certificate.ok:
                    return fit
                found.append(fit)
        best = min(found, key=_gap, default=None)
        if best is not None and not polish:
            return best
        said = "".join(f"\n  {label}: {report}" for label, report in reports.items())
        raise NotCertifiedError(
            f"No certified answer came from the {self.side}.{said}" + (f"\n{best.certificate}" if best else ""),
            solution=best,
        )

    def _attempts(self, solvers: list[str], polish: bool) -> Iterator[tuple[Formulation, str, str]]:
        """Each page and solver to try, in order, with the name that its point would bear."""
        yield from ((self, name, name) for name in solvers)
        if polish:
            relaxed = Formulation(self._problem, self.side, _relaxed=True)
            yield from ((relaxed, name, f"{name} on a relaxed page") for name in solvers[:2])

    def _point(self) -> Point:
        """What a solver has just left in the page, in the user's units."""
        parts = self._page.recover()
        if parts is None or any(part is None or not np.isfinite(part).all() for part in parts):
            raise backends.NoPoint("no usable point")
        return self._scaled.point(*parts, self._prices())

    def _prices(self) -> Array | None:
        if (side := self._side) is None:
            return None
        if self.side == "dual":
            return np.asarray(self._page.variables["mu"].value * side.price_scale)
        prices = np.zeros(len(side.h))
        for name, rows in (("side_equalities", side.equal), ("side_inequalities", ~side.equal)):
            if rows.any():
                prices[rows] = self.constraints[name].dual_value
        return prices * side.price_scale


def _unpolished(problem: Problem, point: Point, tol: float, solver: str) -> Solution:
    derived = ("w",) if problem.kernel is not None and not problem.is_feasibility_problem else ()
    return solution_of(examine(problem, point, tol, derived), solver)


def _gap(solution: Solution) -> float:
    return float(np.nan_to_num(solution.certificate.relative_gap, nan=np.inf))
