"""The ways to solve a cone program, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from convexlin import watch
from convexlin.linalg import Array
from convexlin.programs import backends
from convexlin.programs.backends import Outcome
from convexlin.programs.conic import ConeProgram, Pair
from convexlin.programs.scaling import Rescaled

#: By convention, a bound of this size stands for none. Solvers run without it; the verdict still checks it.
_NO_BOUND = 1e20


class Attempt(NamedTuple):
    solver: str
    manner: str
    options: dict[str, Any]
    is_rescaled: bool = False

    def __str__(self) -> str:
        return f"{self.solver}, {self.manner}" if self.manner else self.solver


def _within(accuracy: float) -> dict[str, Any]:
    return dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), accuracy)


def attempts(tol: float) -> list[Attempt]:
    tight = _within(1e-14) | {"tol_ktratio": 1e-10, "iterative_refinement_reltol": 1e-15}
    tight |= {"iterative_refinement_abstol": 1e-15, "iterative_refinement_max_iter": 30}
    exact = tight | {"static_regularization_constant": 1e-12, "tol_infeas_abs": 1e-13, "tol_infeas_rel": 1e-13}
    cautious = tight | {"max_step_fraction": 0.8, "max_iter": 400, "chordal_decomposition_enable": False}
    return [
        Attempt("CLARABEL", "", _within(min(tol / 1000, 1e-8))),
        Attempt("CLARABEL", "tightened", tight),
        Attempt("CLARABEL", "rescaled", tight, is_rescaled=True),
        Attempt("CLARABEL", "less regularised", exact),
        Attempt("CLARABEL", "rescaled, with short steps", cautious, is_rescaled=True),
        Attempt("CLARABEL", "rescaled, less regularised", exact, is_rescaled=True),
        Attempt("CLARABEL", "with short steps", cautious),
        Attempt("SCS", "rescaled", {"eps_abs": 1e-12, "eps_rel": 1e-12, "max_iters": 10_000}, is_rescaled=True),
    ]


def outcomes(
    program: ConeProgram, plan: list[Attempt], rescale: Callable[[], Rescaled]
) -> Iterator[tuple[str, Outcome]]:
    """What each attempt leaves, until time is up. ``rescale`` is asked afresh each time, so that it can learn."""
    for attempt in plan:
        if watch.current().expired:
            return
        rescaled = rescale() if attempt.is_rescaled else None
        try:
            status, pair = _run(rescaled.program if rescaled else program, _bounding_rows(program), attempt)
        except backends.NoPoint:
            continue
        yield str(attempt), Outcome(status, rescaled.restored(pair) if rescaled else pair)


def _bounding_rows(program: ConeProgram) -> Array:
    rows = np.ones(len(program.b), bool)
    inequalities = slice(program.K.zero, program.K.flat_rows)
    rows[inequalities] = program.b[inequalities] < _NO_BOUND
    return rows


def _run(program: ConeProgram, rows: Array, attempt: Attempt) -> Outcome:
    if not all(np.isfinite(numbers).all() for numbers in (program.P.data, program.c, program.A.data, program.b)):
        raise backends.NoPoint("the units overflow")
    status, (x, multipliers) = backends.run_cones(program.restricted(rows), attempt.solver, attempt.options)
    z = np.zeros(len(rows))
    z[rows] = multipliers
    return Outcome(status, Pair(x, z))
