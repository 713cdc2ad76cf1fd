"""What the table of conjugates cannot read as it stands: other atoms, variables' attributes, and infinite bounds."""

from __future__ import annotations

import copy
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.utilities.solver_context import SolverInfo

from convexlin.duality.conjugates import signed_parts
from convexlin.duality.data import kind
from convexlin.duality.expressions import Summand, added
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


def attribute_constraints(variable: Any) -> list[Any]:
    attributes = variable.attributes
    if any(map(sp.issparse, attributes["bounds"] or ())):
        return variable.domain
    found = [variable >= 0] if attributes["nonneg"] or attributes["pos"] else []
    found += [variable <= 0] if attributes["nonpos"] or attributes["neg"] else []
    found += [variable >> 0] if attributes["PSD"] else [variable << 0] if attributes["NSD"] else []
    if attributes["bounds"]:
        lower, upper = attributes["bounds"]
        found += [variable >= lower] if _can_bind(lower) else []
        found += [variable <= upper] if _can_bind(upper) else []
    return found


def _can_bind(bound: Any) -> bool:
    return isinstance(bound, cp.Expression) or bool(np.isfinite(bound).any())


def finite_part(inequality: Any, sign: int) -> tuple[Any, Any]:
    """The places at which an inequality has a finite bound, and its expression there. ``None`` means all places."""
    whole = inequality.expr
    parts = signed_parts(whole)
    levels = [side * sign * part.value for side, part in parts if part.is_constant() and not sp.issparse(part.value)]
    if all(np.isfinite(level).all() for level in levels):
        return None, whole
    if any(np.isposinf(level).any() for level in levels):
        message = f"Nothing satisfies {quoted(inequality)}, whose bound is infinite, so its dual has no finite data."
        raise InvalidProblemError(message, argument="problem")
    where = np.flatnonzero(np.isfinite(np.broadcast_to(sum(levels), whole.shape)).ravel("F"))
    if not where.size:
        return where, cp.Constant(np.zeros(0))
    picked = [Summand(side > 0, _entries(part, whole.shape, where)) for side, part in parts]
    return where, added(picked)


def _entries(part: Any, shape: tuple[int, ...], where: Any) -> Any:
    if part.is_constant() and not part.parameters() and not sp.issparse(part.value):
        return cp.Constant(np.broadcast_to(part.value, shape).ravel("F")[where])
    return cp.vec(part if part.shape == shape else cp.broadcast_to(part, shape), order="F")[where]
