"""Whether a likelihood with additions in CVXPY has a minimiser, which a small gap does not show.

It has none if the coefficients can run off in a direction that helps some samples, harms none, and that no penalty,
constraint or term resists. So maximise the help that such a move can give: either that is bounded, or its ray is the
witness.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from convexlin.errors import Direction, NotCertifiedError, SeparationError, UnboundedError
from convexlin.formulation.statement import Statement
from convexlin.linalg import largest
from convexlin.model import Problem
from convexlin.programs import solving
from convexlin.solvers.finish import refute
from convexlin.verifier.existence import must_exist
from convexlin.watch import Watch

_NEGLIGIBLE = 1e-9  # beside the largest entry of a ray


def require_attained(solved: Statement) -> None:
    """Raise if no minimiser exists. The statement holds a feasible point."""
    problem = solved.problem
    if not _can_run_off(problem.variant(additions=())):
        return
    start = solved.page.variables["w"].value
    terms = sum(float(term.value) for term in solved.terms)
    primal = Statement(problem, "primal", "model")
    w, b, f = primal.page.variables["w"], primal.page.variables["b"], primal.named_variables()["f"]
    scores = solved.named_variables()["f"].value
    leads, others = _leads(problem, f - scores)
    penalised = np.flatnonzero(~problem.penalty.free(problem.rows.d))
    # Each limit has room, which changes no ray and gives the solver an interior.
    limits = [leads >= -1, *others, *([cp.abs(w[penalised] - start[penalised]) <= 1] if len(penalised) else [])]
    limits += [sum(primal.terms) <= terms + abs(terms) + 1] if primal.terms else []
    search = cp.Problem(cp.Maximize(cp.sum(leads)), primal.cvxpy.constraints + limits)

    held = {variable: variable.value for variable in search.variables()}  # some may be the user's own
    try:
        solving.solve(search, 1e-4, Watch())
    except UnboundedError as error:
        ray = error.witness
        f.value = scores + ray[f]
        raise _separation(problem, ray[w], ray.get(b, 0.0), leads.value, whole=not others) from None
    except NotCertifiedError as error:
        raise NotCertifiedError("It could not be shown that a minimiser exists. Any l2 > 0 ensures one.") from error
    finally:
        for variable, value in held.items():
            variable.save_value(value)


def _can_run_off(plain: Problem) -> bool:
    """Whether the problem without its additions has such a direction, since they can only take directions away."""
    if must_exist(plain):
        return False
    try:
        refute(plain, None)
    except SeparationError:
        return True
    return False


def _leads(problem: Problem, change: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The changes of score that help, and limits on those of the samples that lose either way."""
    y = problem.target
    if problem.score_shape:
        own = np.eye(problem.score_shape[0])[y]
        rows, classes = np.nonzero(1 - own)
        return change[rows, y[rows]] - change[rows, classes], []
    lowest, highest = (np.broadcast_to(end, len(y)) for end in problem.loss.slopes(y))
    sign = 1.0 * (highest == 0) - (lowest == 0)
    return cp.multiply(sign, change)[sign != 0], [] if sign.all() else [cp.abs(change[sign == 0]) <= 1]


def _separation(problem: Problem, w: np.ndarray, b: np.ndarray, leads: np.ndarray, *, whole: bool) -> SeparationError:
    effects = np.abs(w.reshape(len(w), -1)).max(axis=1) * problem.column_units[:-1]
    infinite = tuple(map(int, np.flatnonzero(effects > _NEGLIGIBLE * largest(leads))))
    names = ", ".join(map(problem.column_name, infinite[:8])) or "the intercept"
    return SeparationError(
        f"No estimate exists: the loss keeps falling in a direction that moves {names}, and that no penalty, "
        "constraint or term resists. Any penalty on those columns gives a finite answer: set l2 > 0.",
        witness=Direction(w, b),
        kind="complete" if whole and leads.min() > _NEGLIGIBLE * largest(leads) else "quasi",
        infinite=infinite,
    )
