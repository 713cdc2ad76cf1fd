"""Squares, quadratic forms and other powers."""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from typing import Any

import cvxpy as cp

from convexlin.duality import pieces
from convexlin.duality.adjoints import axes_of
from convexlin.duality.conjugates.entries import (
    Entry,
    Rewritten,
    Slope,
    at_least_zero,
    even_slope,
    fresh,
    spread,
)
from convexlin.duality.data import Data, Datum, Factor, kind, may_divide_by, signed_parts
from convexlin.duality.expressions import expression
from convexlin.duality.forms import Form
from convexlin.duality.pieces import Condition, Cost, is_positive


def _square(weight: Form, u: Any, data: Data) -> Entry:
    if kind(u) == "Pnorm" and u.p == 2:
        return [Rewritten(weight.spread(u.args[0].shape, axes_of(u)), cp.square(u.args[0]))]
    if weight.unknowns and (expanded := _distances_to_one_point(weight, u, data)):
        return expanded
    theta, slope, signs = even_slope(u, data)
    if weight.unknowns or is_positive(weight):
        return [slope, *signs, Cost(pieces.squares, (theta, weight), "even")]
    # A weight of zero cannot divide, so it multiplies the slope.
    slope = slope._replace(form=slope.form.times(data.factor(expression(weight))))
    return [slope, *signs, Cost(pieces.weighted_squares, (theta, weight), "even")]


def _distances_to_one_point(weight: Form, u: Any, data: Data) -> Entry:
    """``Σ λᵢ‖c + pᵢ‖² = (Σ λᵢ)‖c‖² + 2(Pᵀλ)ᵀc + Σ λᵢ‖pᵢ‖²`` needs one slope, not one for each point."""
    parts = sorted(signed_parts(u), key=lambda part: part[1].is_constant())
    spreads = {term.maps[-1].datum if term.ends_with("spread") else None for term in weight.terms}
    if u.ndim != 2 or len(parts) != 2 or not parts[1][1].is_constant() or spreads not in ({(0,)}, {(1,)}):
        return None
    (sign, repeated), (other_sign, points) = parts
    ((axis,),) = spreads
    if (centre := _repeated_vector(repeated, axis, data)) is None or points.shape != u.shape:
        return None
    shares = Form((u.shape[1 - axis],), ((term.inner, number) for term, number in weight.terms.items()))
    return [
        Rewritten(shares, cp.sum_squares(points, axis=axis)),
        Rewritten(shares * (2 * sign * other_sign), (points if axis else points.T) @ centre),
        Rewritten(shares.summed(), cp.sum_squares(centre)),
    ]


def _repeated_vector(matrix: Any, axis: int, data: Data) -> Any:
    """The affine vector that lies along ``axis`` in every row or column of the matrix, if there is one."""
    if kind(matrix) == "broadcast_to":
        inner = matrix.args[0]
    elif kind(matrix) == "MulExpression" and (ones := matrix.args[1 - axis]).is_constant():
        inner = matrix.args[axis] if data.factor(ones) == Factor() else matrix
    elif kind(matrix) == "Vstack" and all(row is matrix.args[0] for row in matrix.args):
        inner = matrix.args[0]
    else:
        return None
    if (1, *inner.shape)[-2:][1 - axis] != 1 or inner.size != matrix.shape[axis] or not inner.is_affine():
        return None
    return cp.reshape(inner, (inner.size,), order="F")


def of_quad_over_lin(weight: Form, atom: Any, data: Data) -> Entry:
    u, divisor = atom.args
    if not divisor.is_constant() or not may_divide_by(divisor):
        return None
    return [Rewritten(spread(weight.times(data.factor(divisor).reciprocal()), atom), cp.square(u))]


def of_quad_form(weight: Form, atom: Any, data: Data) -> Entry:
    """The slope is ``Pu``, so that no inverse is needed."""
    x, weight = atom.args[0], weight.reshaped(())
    matrix = atom.args[1] if atom.is_atom_convex() else -atom.args[1]
    scalars, P = data.matrix(matrix)
    if x.size == 1 or P.is_identity or not scalars.number:
        return [Rewritten(weight.times(scalars).spread(x.shape, tuple(range(x.ndim))), cp.square(x))]
    if scalars.number > 0 and all(symbol.expression.is_nonneg() for symbol, _ in scalars.symbols):
        weight = weight.times(scalars)
    else:
        P = Datum(matrix)
    u = fresh((x.size,), "slope", metric=P)
    slope = Slope(u.mapped("left", u.shape, P).reshaped(x.shape), x)
    return [slope, Cost(partial(pieces.quadratic, P), (u, weight))]


def of_power(weight: Form, atom: Any, data: Data) -> Entry:
    u, p = atom.args[0], atom.p_used
    if p == 2:
        return _square(weight, u, data)
    if p in (0, 1) or not is_positive(weight):
        return None
    is_exact = not isinstance(p, Fraction)
    write = partial(pieces.powers, p, is_exact)
    theta = fresh(u.shape, "slope")
    if p < 1:
        return [Slope(-theta, u), Cost(write, (theta, weight), "restricted")]
    is_even = p % 2 == 0 if is_exact else p.numerator.bit_count() == 1  # otherwise CVXPY requires u ≥ 0
    if is_even or u.is_nonneg():
        return [Slope(theta, u), Cost(write, (theta, weight), "even")]
    room = fresh(u.shape, "share")
    return [Slope(theta - room, u), at_least_zero(room), Cost(write, (theta, weight), "even")]


def of_huber(weight: Form, atom: Any, data: Data) -> Entry:
    theta, slope, signs = even_slope(atom.args[0], data)
    limit = Condition(pieces.box, (theta, weight.times(data.factor(atom.M)) * 2))
    return [slope, *signs, limit, Cost(pieces.squares, (theta, weight))]
