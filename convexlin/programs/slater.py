"""Slater's condition, in its refined form: affine constraints need only hold, the others must hold strictly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from convexlin.linalg import Array, largest
from convexlin.programs import layout
from convexlin.programs.admission import quoted, require_program
from convexlin.programs.compilation import Compiled
from convexlin.programs.evaluation import Domain, Evaluation
from convexlin.programs.search import Candidate, Search

_TOL = 1e-6
#: A margin counts only if it is this many times the error in the affine constraints.
_CLEAR = 1e3


@dataclass(frozen=True)
class Slater:
    """Whether the condition holds, with a sentence of ``reason``.

    If it holds, ``point`` maps each variable to its value at a strictly feasible point. If it fails, ``constraint``
    is the one without an interior, unless no point is feasible at all.
    """

    status: Literal["holds", "fails", "undecided"]
    reason: str
    point: dict[Any, Array] | None = None
    constraint: Any = None


def slater(problem: cp.Problem) -> Slater:
    """Find the widest margin by which the constraints that are not affine, and the atoms' domains, can all hold."""
    require_program(problem)
    domain = Domain([problem.objective, *problem.constraints])
    names = {c.id: f"constraint {k} ({quoted(c)})" for k, c in enumerate(problem.constraints)}
    strict = [c for c in problem.constraints if not _is_affine(c)]
    affine = [c for c in problem.constraints if _is_affine(c)]
    for constraint, term in domain.constraints:
        names[constraint.id] = f"the domain of {quoted(term)}"
        is_edge = isinstance(term, cp.atoms.atom.Atom) and not isinstance(constraint, cp.constraints.Equality)
        (strict if is_edge or not _is_affine(constraint) else affine).append(constraint)
    strict = [constraint for constraint in strict if constraint.is_dcp()]
    affine = [constraint for constraint in affine if constraint.is_dcp()]

    margin = cp.Variable()
    tightened = [layout.tightened(constraint, _unit(constraint) * margin) for constraint in strict]
    widest = cp.Problem(cp.Maximize(margin), [*tightened, *affine, margin <= 1])
    with np.errstate(all="ignore"):
        search = Search(Compiled(widest), _TOL)
        for candidate in search:
            values = candidate.measures.primal.evaluation.values
            if _is_strictly_feasible(candidate, strict, values[margin.id].item()):
                point = {v: values.get(v.id, np.zeros(v.shape)) for v in problem.variables()}
                reason = "a point satisfies every constraint, and strictly those that are not affine"
                return Slater(
                    "holds", _sentence(reason if strict else "all constraints are affine, and feasible"), point
                )
            if candidate.certificate.ok and strict and values[margin.id] <= _TOL:
                constraint = strict[_most_priced(candidate, len(strict))]
                reason = f"no feasible point satisfies {names[constraint.id]} strictly"
                return Slater("fails", _sentence(reason), constraint=constraint)
    if search.farkas is not None:
        return Slater("fails", "No point is feasible.")
    return Slater("undecided", "No strictly feasible point was found, nor a proof that there is none.")


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _is_affine(constraint: Any) -> bool:
    return not layout.cone_of(constraint).is_curved and all(side.is_affine() for side in constraint.args)


def _unit(constraint: Any) -> float:
    """The size of a constant side, so that a margin is a share of it."""
    sides = [Evaluation({}, Domain([]))(side) for side in constraint.args if not side.variables()]
    return max((largest(side[np.isfinite(side)]) for side in sides), default=0.0) or 1.0


def _is_strictly_feasible(candidate: Candidate, strict: list[Any], margin: float) -> bool:
    """Half of the margin must be there in the user's own expressions, and dwarf the errors of the other rows."""
    primal, compiled = candidate.measures.primal, candidate.measures.compiled
    if not (candidate.certificate.checks["primal_feasibility"].ok and margin > 0):
        return False
    inside = primal.feasibility(candidate.measures.row_sizes)[0]
    errors = np.abs(inside - primal.slacks)
    units = np.ones(len(errors))
    for k, constraint in enumerate(strict):
        units[compiled.rows.get(k, slice(0))] = _unit(constraint)
    return bool(margin > _CLEAR * largest(errors / units))


def _most_priced(candidate: Candidate, count: int) -> int:
    """Of the first constraints, the one whose multiplier pays most for the margin."""
    compiled, z = candidate.measures.compiled, candidate.measures.z
    margin = compiled.problem.objective.expr
    prices = compiled.program.abs_A[:, compiled.columns[margin]].toarray().ravel() * np.abs(z)
    return int(np.argmax([prices[compiled.rows.get(k, slice(0))].sum() for k in range(count)]))
