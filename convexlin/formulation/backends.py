"""The one place that runs CVXPY."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import cvxpy as cp

from convexlin.errors import InvalidProblemError
from convexlin.validation import refuse

#: With no solver named, those of these that are installed run in this order until one's answer is certified.
DEFAULT_ORDER = ("CLARABEL", "ECOS", "OSQP", "SCS")
#: As a last resort SCS need only come near, for the polish; its own cap would let it run for minutes.
UNNAMED_OPTIONS = {"SCS": {"max_iters": 2500}}


class LacksCone(InvalidProblemError):
    """The solver cannot express this problem."""


@functools.cache
def _installed() -> tuple[str, ...]:
    return tuple(cp.installed_solvers())


def solvers_to_try(solver: Any, options: dict[str, Any]) -> list[str]:
    if solver is None:
        if options.keys() - {"verbose"}:
            raise refuse("solver", f"must be named, since options belong to one solver (got {', '.join(options)})")
        return [name for name in DEFAULT_ORDER if name in _installed()]
    if not isinstance(solver, str) or solver.upper() not in _installed():
        hint = " ECOS comes with the extra convexlin[ecos]." * (str(solver).upper() == "ECOS")
        raise refuse("solver", f"{solver!r} is not installed.{hint} The installed ones are {', '.join(_installed())}")
    return [solver.upper()]


def run(problem: cp.Problem, solver: str, options: dict[str, Any]) -> str | None:
    """Solve, and return ``None`` if that left values in the variables, or else what the solver said."""
    options = dict(options)
    verbose = bool(options.pop("verbose", False))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # doubts about accuracy are the verifier's to settle
        try:
            data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
        except cp.SolverError as error:
            cone = "the exponential cone" if not problem.is_qp() else "a quadratic objective"
            message = f"{solver} cannot solve this problem, which needs {cone}. Use CLARABEL, or name no solver."
            raise LacksCone(message, argument="solver") from error
        except ValueError as error:  # CVXPY's own factorisation of a Gram matrix, for a conic solver
            return str(error)
        try:
            # A warm start would keep the options of an earlier solve.
            answer = chain.solve_via_data(problem, data, warm_start=False, verbose=verbose, solver_opts=options)
            problem.unpack_results(answer, chain, inverse)
        except cp.SolverError:
            return "solver failure"
        except (TypeError, ValueError, AttributeError) as error:
            if options and options != UNNAMED_OPTIONS.get(solver):
                raise refuse("options", f"were rejected by {solver}: {error}") from error
            return str(error)
    return None if problem.status in cp.settings.SOLUTION_PRESENT else str(problem.status)
