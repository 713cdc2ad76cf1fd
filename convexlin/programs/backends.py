"""The one place that runs CVXPY."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import cvxpy as cp
import numpy as np
from cvxpy.reductions.canonicalization import Canonicalization
from cvxpy.reductions.chain import Chain
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS

from convexlin import watch
from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.errors import InvalidProblemError
from convexlin.programs.cones import Semidefinite
from convexlin.programs.conic import ConeProgram, Pair
from convexlin.programs.interruptible import run_clarabel
from convexlin.validation import refuse

Answer = TypeVar("Answer")

#: With no solver named, those of these that are installed run in this order until one's answer is certified.
DEFAULT_ORDER = ("CLARABEL", "ECOS", "OSQP", "SCS")
#: The settings that differ from CVXPY's. A user's options override them.
SETTINGS: dict[str, dict[str, Any]] = {
    # Its pool of threads hangs in a forked process. The point at which it stalls is a good start for the polish.
    "CLARABEL": {"max_threads": 1, "accept_unknown": True},
    # Its own polish prints errors from C where it fails, and ours follows anyway.
    "OSQP": {"polishing": False},
    # It need only come near, for the polish; its own cap would let it run for minutes.
    "SCS": {"max_iters": 2500},
}
#: These solvers catch Ctrl-C themselves, and CVXPY reports that as a failure like any other.
_INTERRUPTED: dict[str, Callable[[Any], bool]] = {
    "ECOS": lambda raw: raw["info"]["exitFlag"] == -4,
    "OSQP": lambda raw: raw.info.status_val == 10,
    "SCS": lambda raw: raw["info"]["status_val"] == -5,
}
_CONES = {"exp": "exponential", "soc": "second-order", "p3d": "power", "psd": "semidefinite"}


class NoPoint(Exception):
    """The solver gave nothing to work from. The message says why."""


class Outcome(NamedTuple):
    """What a solver left. Its status only says whether to examine the pair as an answer or as a witness."""

    status: str
    pair: Pair

    @property
    def hints_infeasible(self) -> bool:
        return "PrimalInfeasible" in self.status or self.status.startswith("infeasible")

    @property
    def hints_unbounded(self) -> bool:
        return "DualInfeasible" in self.status or self.status.startswith("unbounded")


@functools.cache
def _installed() -> tuple[str, ...]:
    return tuple(cp.installed_solvers())


def solvers_to_try(problem: cp.Problem, solver: Any, options: dict[str, Any]) -> list[str]:
    """The solver that the user named, or the default ones that can express the problem."""
    if solver is None:
        if options.keys() - {"verbose"}:
            raise refuse("solver", f"must be named, since options belong to one solver (got {', '.join(options)})")
        return [name for name in DEFAULT_ORDER if name in _installed() and (name != "OSQP" or problem.is_qp())]
    if not isinstance(solver, str) or solver.upper() not in _installed():
        hint = " ECOS comes with the extra convexlin[ecos]." if str(solver).upper() == "ECOS" else ""
        raise refuse("solver", f"{solver!r} is not installed.{hint} The installed ones are {', '.join(_installed())}")
    return [solver.upper()]


def _compiler(problem: cp.Problem) -> str | None:
    """CVXPY's default is quickest on a small page. On softmax's matrices its memory is quadratic in the rows."""
    small = sum(constant.size for constant in problem.constants()) < 200_000
    return None if small and all(variable.ndim < 2 for variable in problem.variables()) else "COO"


def _needs(problem: cp.Problem) -> str:
    """What the problem asks of a solver beyond linear programming."""
    dims = problem.get_problem_data("CLARABEL", canon_backend=_compiler(problem))[0]["dims"]
    cones = [f"the {name} cone" for field, name in _CONES.items() if getattr(dims, field)]
    return " and ".join(cones) or "a quadratic objective"


@contextlib.contextmanager
def values_put_aside(variables: Iterable[Any]) -> Iterator[None]:
    held = [(variable, variable._value) for variable in variables]
    for variable, _ in held:
        variable._value = None
    try:
        yield
    finally:
        for variable, value in held:
            variable._value = value


def compiled(problem: cp.Problem) -> tuple[dict[str, Any], Any, Any]:
    """CVXPY's data for Clarabel, whose cones are all that there are, with the chain and the data for the way back."""
    with contextlib.suppress(ValueError, NotImplementedError):
        return problem.get_problem_data("CLARABEL", solver_opts={})
    # Some of CVXPY's reductions fail on parameters, on the values that variables hold, or on a cumsum inside an atom.
    try:
        with values_put_aside(problem.variables()):
            chain = problem._construct_chain("CLARABEL", ignore_dpp=True, canon_backend="SCIPY")
            chain = chain.prepend(Chain(reductions=[Canonicalization({cp.cumsum: CANON_METHODS[cp.cumsum]})]))
            data, inverse = chain.apply(problem)
            return data, chain, inverse
    except (ValueError, NotImplementedError) as error:
        raise refuse("problem", f"cannot be written with cones by CVXPY, which raises {error!r}") from error


def run_cones(program: ConeProgram, solver: str, options: dict[str, Any]) -> Outcome:
    """Run Clarabel or SCS on a cone program, for no longer than the watch allows; or raise ``NoPoint``."""
    if any(program.K.rotated):
        plain = program.turned(dataclasses.replace(program.K, rotated=[False] * len(program.K.soc)))
        status, (x, z) = run_cones(plain, solver, options)
        return Outcome(status, Pair(x, program.K.turn @ z))
    settings = SETTINGS[solver] | options
    data = {"P": program.P, "c": program.c, "A": program.A, "b": program.b, "dims": program.K}
    if solver == "CLARABEL":
        try:
            raw = run_clarabel(data, False, settings)
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # Rust's, whose class cannot be imported
                raise
            raise NoPoint(error) from error
        return Outcome(str(raw.status), Pair(np.array(raw.x), np.array(raw.z)))
    if program.K.pnd or not len(program.b):
        raise NoPoint("it cannot state this problem")
    order = np.arange(len(program.b))
    for cone, rows in program.K.groups:
        if isinstance(cone, Semidefinite):  # SCS reads the other triangle
            order[rows] = rows[:, np.lexsort((cone.rows, cone.columns))]
    clock = watch.current()
    if math.isfinite(clock.limit):
        settings["time_limit_secs"] = max(clock.limit - clock.seconds, 1e-3)
    data |= {"A": program.A[order], "b": program.b[order]}
    try:
        raw = SCS().solve_via_data(data, False, False, settings)
    except ValueError as error:  # its factorisation failed
        raise NoPoint(error) from error
    if _INTERRUPTED[solver](raw):
        raise KeyboardInterrupt
    return Outcome(raw["info"]["status"], Pair(raw["x"], raw["y"][np.argsort(order)]))


def run(problem: cp.Problem, solver: str, options: dict[str, Any], read: Callable[[], Answer]) -> Answer:
    """Solve, and ``read`` the answer from the variables; or raise ``NoPoint``.

    These are the three steps of ``problem.solve``, taken apart so that threads can run the middle one together.
    """
    settings = SETTINGS.get(solver, {}) | options
    verbose = bool(settings.pop("verbose", False))
    compiler = _compiler(problem)
    with alone_and_quiet():
        try:
            data, chain, inverse = problem.get_problem_data(solver, canon_backend=compiler, solver_opts=settings)
        except cp.SolverError as error:
            needs = _needs(problem)
            message = f"{solver} cannot solve this problem, which needs {needs}. Use CLARABEL, or name no solver."
            raise InvalidProblemError(message, argument="solver") from error
        except ValueError as error:  # CVXPY's own factorisation of a Gram matrix, for a conic solver
            raise NoPoint(error) from error

    try:
        if solver == "CLARABEL":
            raw = run_clarabel(data, verbose, settings)
        else:  # a warm start would keep the options of an earlier solve
            raw = chain.solve_via_data(problem, data, warm_start=False, verbose=verbose, solver_opts=settings)
    except MemoryError:
        raise
    except Exception as error:  # each solver rejects its input with a class of its own
        if options.keys() - {"verbose"}:
            raise refuse("options", f"were rejected by {solver}: {str(error).rstrip('.')}") from error
        raise NoPoint(error) from error
    if solver in _INTERRUPTED and _INTERRUPTED[solver](raw):
        raise KeyboardInterrupt

    with alone_and_quiet():
        try:
            problem.unpack_results(raw, chain, inverse)
        except (cp.SolverError, ValueError) as error:  # the latter for a status that CVXPY does not know
            raise NoPoint("solver failure") from error
        if problem.status not in cp.settings.SOLUTION_PRESENT:
            raise NoPoint(problem.status)
        return read()
