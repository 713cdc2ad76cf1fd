"""The errors of a search that certified nothing."""

from __future__ import annotations

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from convexlin import watch
from convexlin.errors import InfeasibleError, UnboundedError
from convexlin.linalg import Array, largest
from convexlin.programs.admission import quoted
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import Pair
from convexlin.programs.search import Candidate, Search
from convexlin.programs.slater import Slater

_NAMED = 5  # constraints or variables


def raise_if_refuted(search: Search, tol: float) -> None:
    """Raise if there is a checked witness that no optimum exists. A ray needs a feasible point to start from."""
    compiled = search.compiled
    if search.farkas is not None:
        raise _infeasible(compiled, search.farkas)
    if not compiled.program.has_objective or watch.current().expired:
        return
    feasibility = Search(compiled.without_objective(), tol)
    start = next((candidate for candidate in feasibility if candidate.certificate.ok), None)
    if feasibility.farkas is not None:
        raise _infeasible(compiled, feasibility.farkas)
    if start is not None and search.ray is not None:
        ray = compiled.by_variable(search.ray / (largest(search.ray[compiled.is_variable]) or 1.0))
        moving = _listed([quoted(variable) for variable, step in ray.items() if step.any()])
        way = "rises" if isinstance(compiled.problem.objective, cp.Maximize) else "falls"
        raise UnboundedError(
            f"The problem is unbounded: the objective {way} without end along a feasible ray, which moves {moving}. "
            "The error's witness is that ray, and its point is where the ray starts.",
            witness=ray,
            point=compiled.by_variable(start.measures.pair.x),
        )


def _infeasible(compiled: Compiled, z: Array) -> InfeasibleError:
    z = z / (largest(z[compiled.is_stated]) or 1.0)
    involved = [compiled.constraint_name(k) for k, rows in compiled.rows.items() if z[rows].any()]
    within = "the domains of the atoms and variables"
    may_need_domains = compiled.domain.constraints and z[~compiled.is_stated].any()
    if involved:
        within = _listed(involved) + (f", within {within}" if may_need_domains else "")
    witness = compiled.dual_values(compiled.solution(Pair(np.zeros(len(compiled.program.c)), z)))
    return InfeasibleError(
        f"The problem is infeasible: no point satisfies {within}. The error's witness has multipliers that show it.",
        witness=witness,
    )


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED:
        names = [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def explanation(search: Search, best: Candidate | None, condition: Callable[[], Slater]) -> str:
    """Why nothing was certified, as far as that can be told, and what was tried."""
    clock = watch.current()
    if clock.expired:
        cause = f"The time limit of {clock.limit:g} s passed before an answer was certified."
    elif search.compiled.program.K.is_polyhedral:
        cause = "No answer could be certified. The problem may be too ill-conditioned for this tol in float64."
    elif condition().status == "holds":
        cause = (
            "No answer could be certified, although Slater's condition holds. The optimum may be approached but never "
            "attained, or be infinite without a ray, as for log(x); or this tol may be out of the solvers' reach."
        )
    else:
        cause = (
            f"No answer could be certified, and Slater's condition {_VERBS[condition().status]}. {condition().reason} "
            "So the dual optimum may not be attained, there may be a gap, or the problem may be infeasible by a hair."
        )
    tried = "".join(f"\n  {line}" for line in dict.fromkeys(search.trace))
    return cause + tried + (f"\n{best.certificate}" if best else "")


_VERBS = {"fails": "fails", "undecided": "could not be shown"}
