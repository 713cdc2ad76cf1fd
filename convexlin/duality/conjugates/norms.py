"""Norms and maxima. Their conjugates only confine the slope."""

from __future__ import annotations

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.duality import pieces
from convexlin.duality.adjoints import fitted
from convexlin.duality.conjugates.entries import (
    Entry,
    Rewritten,
    Slope,
    at_least_zero,
    even_slope,
    fresh,
    positive_part_of,
    reduced,
    shares_of,
    spread,
)
from convexlin.duality.data import Data, kind, signed_parts
from convexlin.duality.forms import Form
from convexlin.duality.pieces import Condition, Cost


def of_abs(weight: Form, atom: Any, data: Data) -> Entry:
    u, weight = atom.args[0], spread(weight, atom) if kind(atom) == "norm1" else weight
    if u.is_nonneg() or u.is_nonpos():
        return [Rewritten(weight if u.is_nonneg() else -weight, u)]
    theta, slope, _ = even_slope(u, data)
    return [slope, Condition(pieces.box, (theta, weight), "even")]


def of_norm(weight: Form, atom: Any, data: Data) -> Entry:
    """The dual norm of the slope is at most the weight."""
    u, p = atom.args[0], getattr(atom, "p", np.inf)
    if p < 1:
        return None
    if atom.axis is None and kind(u) == "reshape":
        u = u.args[0]
    q = 1 if p == np.inf else p / (p - 1)
    theta, slope, signs = even_slope(u, data)
    norm = partial(cp.pnorm, p=q, axis=atom.axis, approx=not isinstance(p, float) or p == 2)
    return [slope, *signs, Condition(partial(pieces.ball, norm), (theta, reduced(weight, atom)), "even")]


def of_matrix_norm(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.args[0].shape, "slope")
    norm = cp.normNuc if kind(atom) == "sigma_max" else cp.sigma_max
    return [Slope(theta, atom.args[0]), Condition(partial(pieces.ball, norm), (theta, weight))]


def of_maximum(weight: Form, atom: Any, data: Data) -> Entry:
    """The arguments share the weight, and the last, a constant if there is one, takes what is left."""
    if tube := _outside_a_tube(weight, atom, data):
        return tube
    args = sorted(atom.args, key=lambda arg: arg.is_constant())
    shares = [fresh(atom.shape, "share") for _ in args[1:]]
    shares.append(weight - Form.total(atom.shape, shares))
    sign = 1 if kind(atom) == "maximum" else -1
    slopes = [Slope(fitted(share * sign, arg.shape), arg) for share, arg in zip(shares, args, strict=True)]
    return [*slopes, *map(at_least_zero, shares)]


def _outside_a_tube(weight: Form, atom: Any, data: Data) -> Entry:
    """``pos(|u| − ε)`` has the slopes of ``|u|``, at the cost ``ε|θ|``."""
    excess = positive_part_of(atom, data)
    parts = [] if excess is None else sorted(signed_parts(excess), key=lambda part: part[1].is_constant())
    if len(parts) != 2 or parts[0][0] < 0 or kind(size := parts[0][1]) != "abs" or size.shape != atom.shape:
        return None
    width = parts[1][1] if parts[1][0] < 0 else -parts[1][1]
    if not (width.is_constant() and width.is_nonneg() and width.size in (1, atom.size)):
        return None
    theta, slope, signs = even_slope(size.args[0], data)
    cost = Cost(pieces.magnitudes, (theta, Form.number(1, atom.shape).times(data.factor(width))))
    return [slope, *signs, cost, Condition(pieces.box, (theta, weight))]


def of_max(weight: Form, atom: Any, data: Data) -> Entry:
    if kind(atom) == "max" and kind(atom.args[0]) == "abs":
        return [Rewritten(weight, cp.norm_inf(atom.args[0].args[0], axis=atom.axis, keepdims=atom.keepdims))]
    return [*shares_of(weight, atom, 1 if kind(atom) == "max" else -1)[1]]


def of_sum_largest(weight: Form, atom: Any, data: Data) -> Entry:
    if isinstance(atom.k, cp.Expression) or atom.k > atom.args[0].size / atom.size:
        return None
    theta, simplex = shares_of(weight * float(atom.k), atom)
    return [*simplex, at_least_zero(spread(weight, atom) - theta)]


def of_lambda_max(weight: Form, atom: Any, data: Data) -> Entry:
    """CVXPY requires the argument to be symmetric, which a slope that need not be symmetric enforces."""
    if (U := atom.args[0]).ndim != 2:
        return None
    Z = fresh(U.shape, "matrix", is_symmetric=_is_symmetric(U, data))
    trace = Z.mapped("trace", ()) if U.size > 1 else Z.reshaped(())
    cone = Condition(pieces.semidefinite, (Z.symmetrised(),))
    return [Slope(Z, U), cone, Condition(pieces.zero, (trace - weight.reshaped(()),))]


def _is_symmetric(U: Any, data: Data) -> bool:
    """CVXPY does not see that ``A + x·B`` is."""
    if U.is_constant():
        return (array := data.factor(U).array) is None or array.is_symmetric
    if kind(U) in ("AddExpression", "NegExpression", "multiply"):
        return all(_is_symmetric(arg, data) for arg in U.args)
    return bool(kind(U) == "Promote" or U.is_symmetric())
