"""A page applied to a problem: solving it with CVXPY, and adding side constraints to it."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import cvxpy as cp

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.formulation import solving
from convexlin.formulation.limits import require_within_limits
from convexlin.formulation.statement import Statement
from convexlin.formulation.symbols import Which, page_for
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem, affine, require_problem
from convexlin.solution import Solution
from convexlin.validation import as_flag, as_tolerance, refuse
from convexlin.verifier import examine, require_convex


class Formulation:
    """The primal or the dual of a problem, in CVXPY and in the user's own numbers.

    ``solve`` leaves its answer in the ``variables``, and in the ``dual_value`` of each of the ``constraints``.
    """

    def __init__(self, problem: Problem, side: Which) -> None:
        require_problem(problem).require_certifiable()
        require_within_limits(problem)
        with own_threads():
            require_convex(problem)
        self.side: Which = side
        self._problem = problem
        #: Side constraints that are not in ``_problem``: the first that has a parameter, and all after it.
        self._unread: list[cp.Constraint] = []
        self._stated: Statement | None = None
        self._last: Solution | None = None

    def __repr__(self) -> str:
        return f"<Formulation: {self.side} of {self._problem!r}; variables {', '.join(self.variables)}>"

    @property
    def _statement(self) -> Statement:
        """It holds a copy of the data, so it is written only if it is looked at."""
        with alone_and_quiet(), own_threads():
            if self._stated is None:
                self._stated = Statement(self._problem, self.side, page_for(self._problem, self.side))
                self._show()
            return self._stated

    @property
    def cvxpy(self) -> cp.Problem:
        """The problem itself."""
        return self._statement.cvxpy

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The page's variables, by name."""
        return self._statement.variables

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The page's constraints by name, and then on a primal the user's: ``side_0``, ``side_1`` and so on."""
        return self._statement.constraints

    @property
    def problem(self) -> Problem:
        """The problem under its side constraints, with the values that their parameters have now."""
        if not self._unread:
            return self._problem
        with own_threads():
            added = affine.read_constraints(self._unread, self.variables["w"], self.variables["b"])
            return self._problem.constrained(added)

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
        other = copy.copy(self)
        other._stated = self._statement.under(listed)
        other._unread = self._unread + listed
        if not any(constraint.parameters() for constraint in other._unread):
            other._problem = other.problem
            other._unread = []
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
            self._last = fit = solving.solve(self.problem, self.side, solver, polish, tol, options)
            self._show()
        return fit

    def _show(self) -> None:
        """Put the last answer into what the user sees."""
        if self._stated is None or (fit := self._last) is None or (point := fit.point) is None:
            return
        if fit.problem.bounds is not None:
            point = dataclasses.replace(
                point, bound_prices=examine(fit.problem, point, fit.certificate.tol).bound_prices
            )
        self._stated.assign(self._stated.values_at(point, fit.prices))
