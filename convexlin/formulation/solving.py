"""Solving a page: solvers run on its rescaled copy, and their point is polished and certified."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.errors import NotCertifiedError
from convexlin.formulation.credit import credited
from convexlin.formulation.scaling import Scaled
from convexlin.formulation.symbols import Which, write
from convexlin.linalg import Array
from convexlin.model import Point, Problem
from convexlin.programs import backends
from convexlin.solution import Solution, solution_of
from convexlin.solvers.finish import certified, refute
from convexlin.verifier import examine
from convexlin.watch import Watch


class ScaledPage:
    """What a solver is given. A primal has the side constraints added, and a dual has their prices."""

    def __init__(self, problem: Problem, side: Which, relaxed: bool = False) -> None:
        self._scaled = scaled = Scaled(problem, side, relaxed)
        self._page = page = write(side, scaled.page, scaled.symbols)
        self._side_rows: list[tuple[Array, cp.Constraint]] = []
        if side == "primal" and (rows := scaled.symbols["side"]):
            left, equal = rows.left(page.variables["w"], page.variables["b"]), rows.equal
            if equal.any():
                self._side_rows.append((equal, left[equal] == rows.h[equal]))
            if not equal.all():
                self._side_rows.append((~equal, left[~equal] <= rows.h[~equal]))
        self.cvxpy = cp.Problem(page.objective, [*page.constraints.values(), *(one for _, one in self._side_rows)])

    def point(self) -> Point:
        """What a solver has just left in the page, in the user's units."""
        parts = self._page.recover()
        if parts is None or any(part is None or not np.isfinite(part).all() for part in parts):
            raise backends.NoPoint("no usable point")
        return self._scaled.point(*parts, prices=self._prices())

    def _prices(self) -> Array | None:
        if "mu" in self._page.variables:
            return np.asarray(self._page.variables["mu"].value)
        if not self._side_rows:
            return None
        prices = np.zeros(len(self._scaled.price_scale))
        for rows, constraint in self._side_rows:
            prices[rows] = constraint.dual_value
        return prices


def solve(
    problem: Problem, side: Which, solver: str | None, polish: bool, tol: float, options: dict[str, Any]
) -> Solution:
    page = ScaledPage(problem, side)
    solvers = backends.solvers_to_try(page.cvxpy, solver, options)

    def attempts() -> Iterator[tuple[ScaledPage, str, str]]:
        """Each page and solver to try, in order, with the name that its point would bear."""
        yield from ((page, name, name) for name in solvers)
        if polish:
            relaxed = ScaledPage(problem, side, relaxed=True)
            yield from ((relaxed, name, f"{name} on a relaxed page") for name in solvers[:2])

    reports: dict[str, str] = {}
    found: list[Solution] = []
    for tried, name, label in attempts():
        try:
            point = backends.run(tried.cvxpy, name, options, tried.point)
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
        f"No certified answer came from the {side}.{said}" + (f"\n{best.certificate}" if best else ""), solution=best
    )


def _unpolished(problem: Problem, point: Point, tol: float, solver: str) -> Solution:
    derived = ("w",) if problem.kernel is not None and not problem.is_feasibility_problem else ()
    return solution_of(examine(problem, point, tol, derived), solver)


def _gap(solution: Solution) -> float:
    return float(np.nan_to_num(solution.certificate.relative_gap, nan=np.inf))
