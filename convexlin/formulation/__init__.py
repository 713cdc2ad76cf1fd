"""A page applied to a problem: solving it with CVXPY, and adding constraints and terms to it."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, cast

import cvxpy as cp
import numpy as np

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.formulation import opened, solving
from convexlin.formulation.limits import require_within_limits
from convexlin.formulation.statement import Statement
from convexlin.formulation.symbols import Which, page_for
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem, require_problem
from convexlin.model.additions import convex_constraints, convex_term
from convexlin.solution import Solution
from convexlin.validation import as_flag, as_tolerance, refuse
from convexlin.verifier import examine, require_convex
from convexlin.watch import Watch

#: A user's function of ``w`` and ``b``.
Function = Callable[[Any, Any], Any]


class Formulation:
    """The primal or the dual of a problem, in CVXPY and in the user's own numbers.

    ``solve`` leaves its answer in the ``variables``, and in the ``dual_value`` of each of the ``constraints``.
    """

    def __init__(self, problem: Problem, side: Which) -> None:
        if not require_problem(problem, may_be_open=True).is_open:
            problem.require_certifiable()
        require_within_limits(problem)
        with own_threads():
            require_convex(problem)
        self.side: Which = side
        self._problem = problem
        #: The constraints and terms that are not in ``_problem``: the first that has a parameter, and all after it.
        self._unread: list[Any] = []
        #: A ``Statement`` or an ``OpenDual``. It holds a copy of the data, so it is written only when it is needed.
        self._stated: Any = None
        self._unshown: Solution | None = None

    def __repr__(self) -> str:
        return f"<Formulation: {self.side} of {self._problem!r}; variables {', '.join(self.variables)}>"

    def _statement(self) -> Any:
        with alone_and_quiet(), own_threads():
            if self._stated is None and self.side == "dual" and self._problem.is_open:
                from convexlin.formulation.open_dual import OpenDual

                self._stated = OpenDual(self._problem)
            elif self._stated is None:
                self._stated = Statement(self._problem, self.side, page_for(self._problem, self.side))
            if self._unshown is not None:
                _show(self._unshown, self._stated)
                self._unshown = None
            return self._stated

    @property
    def cvxpy(self) -> cp.Problem:
        """The problem itself."""
        return cast(cp.Problem, self._statement().cvxpy)

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The page's variables, by name."""
        return dict(self._statement().variables)

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The page's constraints by name, and then on a primal the user's: ``side_0``, ``side_1`` and so on."""
        return dict(self._statement().constraints)

    @property
    def problem(self) -> Problem:
        """The problem with all that was added to it, at the values that any parameters have now."""
        if not self._unread:
            return self._problem
        with own_threads():
            return self._problem.extended(self._unread, self._statement().page.variables)

    def subject_to(self, *constraints: cp.Constraint | Function) -> Formulation:
        """This formulation under further convex constraints. The solution reports their ``prices``.

        A primal takes constraints on its own ``variables``, and reads a ``cvxpy.Parameter`` in them at each solve.
        Either side takes one function of ``w`` and ``b``, as ``Model.subject_to`` does.
        """
        given: Any = constraints[0] if len(constraints) == 1 else constraints
        if self.side == "dual":
            return Formulation(self._problem.subject_to(_function(given, "subject_to")), "dual")
        return self._extended(convex_constraints(self._written(given, "subject_to")))

    def plus(self, term: cp.Expression | Function) -> Formulation:
        """This formulation with a convex term added to the primal objective, given as for ``subject_to``."""
        if self.side == "dual":
            return Formulation(self._problem.plus(_function(term, "plus")), "dual")
        return self._extended([convex_term(self._written(term, "plus"))])

    def _written(self, given: Any, method: str) -> Any:
        self._problem.require_explicit(method)
        return given(self.variables["w"], self.variables["b"]) if callable(given) else given

    def _extended(self, parts: list[Any]) -> Formulation:
        if not parts:
            return self
        stated = self._statement().extended(parts)
        other = copy.copy(self)
        other._stated = stated
        other._unread = self._unread + parts
        if not any(part.parameters() for part in other._unread):
            other._problem = other.problem
            other._unread = []
        return other

    def solve(
        self, solver: str | None = None, polish: bool = True, tol: float | None = None, **options: Any
    ) -> Solution:
        """Solve with a CVXPY solver, polish its point on its active set, and certify the result.

        With no solver named, Clarabel, ECOS, OSQP and SCS are tried in turn until an answer is certified.
        ``polish=False`` returns a solver's own numbers, with a certificate that may fail. ``options`` go to the
        named solver. ``tol`` defaults as in ``convexlin.solve``.
        """
        problem = self.problem
        tol = as_tolerance((1e-6 if problem.is_open else 1e-8) if tol is None else tol)
        polish = as_flag(polish, "polish")
        with own_threads():
            if problem.is_open:
                return self._solve_open(problem, opened.Method(tol, Watch(), solver, polish, options))
            fit = solving.solve(problem, self.side, solver, polish, tol, options)
        with alone_and_quiet():
            self._unshown = fit
            if self._stated is not None:
                self._statement()
        return fit

    def _solve_open(self, problem: Problem, method: opened.Method) -> Solution:
        if self.side == "dual":
            return cast(Solution, self._statement().solve(method))
        private = opened.stated(problem)  # formulations share their variables, and threads may solve them together
        fit = opened.solve(private, method)
        with alone_and_quiet():
            self._statement().copy_values(private)
            _record(fit, self.cvxpy)
        return fit


def _function(given: Any, method: str) -> Function:
    if not callable(given):
        raise refuse(
            method,
            "on a dual takes a function of w and b, since it changes the model; to change the dual itself, build a "
            "problem from .cvxpy and give that to convexlin.solve",
        )
    return cast(Function, given)


def _show(fit: Solution, statement: Statement) -> None:
    """Put an answer into what the user sees."""
    assert fit.point is not None
    point = fit.point
    if fit.problem.bounds is not None:
        point = dataclasses.replace(point, bound_prices=examine(fit.problem, point, fit.certificate.tol).bound_prices)
    statement.assign(statement.values_at(point, fit.prices))
    _record(fit, statement.cvxpy)


def _record(fit: Solution, program: cp.Problem) -> None:
    """Give the problem the ``status`` and ``value`` that CVXPY's own solve would."""
    status = cp.OPTIMAL if fit.certificate.ok else cp.OPTIMAL_INACCURATE
    values = {variable.id: variable.value for variable in program.variables()}
    with np.errstate(all="ignore"):
        program.unpack(cp.reductions.Solution(status, fit.objective, values, {}, {}))
