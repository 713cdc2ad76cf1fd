"""One problem solved along a range of ``C``, or of its penalty's strength."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from convexlin.api import point_of, solve
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem, require_problem
from convexlin.multiclass import said_of
from convexlin.results import SolutionPath
from convexlin.solution import Solution
from convexlin.solvers.finish import certified
from convexlin.solvers.workspace import Workspace
from convexlin.validation import as_numbers, as_tolerance, refuse
from convexlin.watch import Watch

#: Options for ``Model.replace``.
Setting = dict[str, Any]


def path(
    problem: Problem, *, C: Any = None, l1: Any = None, l2: Any = None, strength: Any = None, tol: float | None = None
) -> SolutionPath:
    """A list with a certified solution for each value, in the order given. ``l1`` and ``l2`` may vary together.

    ``strength`` is that of a ``GroupLasso``. A value of ``l1`` or ``l2`` may be a row with an entry for each column.
    The most penalised problem is solved first, and each of the others starts from its neighbour. ``tol`` is as for
    ``solve``.

    >>> import convexlin as cl
    >>> fits = cl.path(cl.LeastSquares([[-1], [1]], [-1, 1]), l1=[0, 1, 2])
    >>> [round(float(fit.w[0]), 12) for fit in fits]
    [1.0, 0.5, 0.0]
    """
    tol = tolerance_for(require_problem(problem, may_be_open=True), tol)
    grids = {"C": C, "l1": l1, "l2": l2, "strength": strength}
    settings = settings_of(problem, {name: grid for name, grid in grids.items() if grid is not None})
    with own_threads():
        fits = dict(solved_in_turn(problem, settings, tol))
    return SolutionPath(fits[k] for k in range(len(settings)))


def tolerance_for(problem: Problem, tol: float | None) -> float:
    """``tol``, or the default of ``solve``."""
    return as_tolerance((1e-6 if problem.is_open else 1e-8) if tol is None else tol)


def settings_of(problem: Problem, grids: dict[str, Any]) -> list[Setting]:
    """The options at each place of grids that vary together."""
    given = {name: as_numbers(grid, name) for name, grid in grids.items()}
    if not given:
        raise refuse("path", "needs a list of values for C, l1 or l2, or strength")
    count = len(np.atleast_1d(next(iter(given.values()))))
    for name, grid in given.items():
        _require_grid(problem, name, grid, count)
    return [{name: grid[k].astype(np.float64) for name, grid in given.items()} for k in range(count)]


def strongest_first(settings: Sequence[Setting]) -> Array:
    """The places of the settings, from the most penalised."""
    totals = {name: np.array([np.sum(setting[name]) for setting in settings]) for name in settings[0]}
    return np.lexsort([total if name == "C" else -total for name, total in reversed(totals.items())])


def solved_in_turn(problem: Problem, settings: Sequence[Setting], tol: float) -> Iterator[tuple[int, Solution]]:
    """Each setting's place and certified solution, from the most penalised, each started from the one before."""
    problems = [problem.replace(**options) for options in settings]
    workspace = None if problem.is_open else Workspace(problem)
    fit = None
    for k in strongest_first(settings):
        with said_of("At " + ", ".join(_shown(name, value, k) for name, value in settings[k].items())):
            if problem.is_open:  # CVXPY's solvers take no start
                fit = solve(problems[k], tol)
            else:
                start = None if fit is None else point_of(problems[k], fit, "start")
                fit = certified(problems[k], start, tol, Watch(), workspace)
        yield int(k), fit


def _require_grid(problem: Problem, name: str, grid: Array, count: int) -> None:
    by_column = name in ("l1", "l2") and grid.shape == (count, problem.n_features)
    if not count or not (by_column or grid.shape == (count,)):
        raise refuse(name, f"must be a list of values, and as long as any other, but its shape is {grid.shape}")
    if not by_column and np.ndim(getattr(problem.penalty, name, 0.0)):
        raise refuse(
            name,
            "differs by column in this problem, which one number for all would undo. Give a row for each value, "
            "such as np.outer(values, strengths)",
        )


def _shown(name: str, value: Any, place: int) -> str:
    return f"row {place} of {name}" if np.ndim(value) else f"{name} = {value:g}"
