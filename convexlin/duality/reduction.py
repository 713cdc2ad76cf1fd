"""What is outside the table of conjugates, in CVXPY's own reduction to cones."""

from __future__ import annotations

import copy
from typing import Any

import cvxpy as cp
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.utilities.solver_context import SolverInfo

from convexlin.duality.data import kind
from convexlin.errors import InvalidProblemError
from convexlin.programs.admission import quoted

_CONES = ("Zero", "NonNeg", "SOC", "PSD", "ExpCone", "PowCone3D", "PowConeND")


def reduced(atom: Any, is_weightless: bool) -> tuple[Any, list[Any]]:
    """An expression and constraints that stand for the atom: CVXPY's own. With no weight, only its domain matters."""
    if kind(atom) == "PartialProblem":
        return atom.args[0].objective.expr, atom.args[0].constraints
    if kind(atom) == "indicator":
        return cp.Constant(0.0), atom.args
    if is_weightless and kind(atom) != "SuppFuncAtom":
        return cp.Constant(0.0), atom.domain
    if type(atom) not in CANON_METHODS:
        raise InvalidProblemError(f"CVXPY cannot write {quoted(atom)} with cones.", argument="problem")

    args, links = [], []
    for arg in atom.args:
        args.append(arg if arg.is_affine() else cp.Variable(arg.shape))
        if not arg.is_affine():
            links.append(arg <= args[-1] if arg.is_convex() else arg >= args[-1])
    context = None
    if kind(atom) == "SuppFuncAtom":  # its reduction asks what the solver takes, and leaves notes in the atom
        context = SolverInfo(supported_constraints=frozenset(getattr(cp.constraints, name) for name in _CONES))
        atom = copy.copy(atom)
        atom._parent = copy.copy(atom._parent)
    replacement, constraints = CANON_METHODS[type(atom)](atom, args, solver_context=context)
    return replacement, [*links, *constraints]


def simpler_constraints(constraint: Any) -> list[Any] | None:
    """For the cones that CVXPY defines by a quadrature."""
    if not kind(constraint).endswith("Quad"):
        return None
    first, others = ApproxCone2Cone.CANON_METHODS[type(constraint)](constraint, constraint.args)
    return [first, *others]
